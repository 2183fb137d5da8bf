//! `impact why`, `impact who` and `--evidence`.

mod support;

use serde_json::Value;
use support::Project;
use support::answers::{NONE, cases, column, row};
use support::samples::{TOTAL_CASES, test_file};

fn edited_shop() -> Project {
    let project = Project::recorded_shop();
    project.edit_total();
    project
}

#[track_caller]
fn who(project: &Project, target: &str) -> Vec<String> {
    cases(&project.impact(&["who", target, "--format", "json"]).success().json())
}

fn document(project: &Project, path: &str) -> Value {
    serde_json::from_str(&project.read(path)).expect("evidence is JSON")
}

#[test]
fn why_gives_the_chain_from_the_change_to_the_test() {
    let project = Project::recorded_shop();
    project.edit("lib/cart.rb", "LIMIT = 3", "LIMIT = 4");
    project
        .impact(&["why", "CartTest#test_full"])
        .success()
        .prints("CartTest#test_full is selected")
        .prints("Cart::LIMIT");
    let answer = project.impact(&["why", "CartTest#test_full", "--format", "json"]).success().json();
    let chain = answer["tests"][0]["chains"][0].to_string();
    assert!(answer["tests"][0]["selected"] == true && chain.contains("LIMIT"), "{answer:#}");
}

#[test]
fn why_says_why_a_test_is_not_selected() {
    let project = Project::recorded_shop();
    project.impact(&["why", "test_tenth"]).success().prints("is not selected: nothing has changed");
    project.edit_total();
    project
        .impact(&["why", "test_tenth"])
        .success()
        .prints("is not selected")
        .prints("nothing that the change reaches");
    project.impact(&["why", "test_pays", "--max", "1"]).success().prints("is not selected").prints("--max");
    project.shell("rm test/invoice_test.rb").success();
    project.impact(&["why", "test_amount"]).success().prints("is not selected: the change deletes it");
    project.write("Gemfile.lock", "GEM\n");
    project.impact(&["why", "test_tenth"]).success().prints("the whole suite").prints("Gemfile.lock");
}

#[test]
fn why_takes_a_file_a_line_or_part_of_a_name() {
    let project = edited_shop();
    let asked = |test: &str| {
        let answer = project.impact(&["why", test, "--format", "json"]).success().json();
        column(&answer["tests"], "name").join(" ")
    };
    assert_eq!(asked("test/cart_test.rb"), "CartTest#test_empty CartTest#test_total CartTest#test_full");
    assert_eq!(asked("./test/cart_test.rb:9"), "CartTest#test_total");
    assert_eq!(asked("room"), "CheckoutTest#test_has_room");
    project.impact(&["why", "test/cart_test.rb"]).success().prints("2 of these 3 tests");
    project.write("test/new_test.rb", test_file("NewTest", &[("it", "pass")]));
    project.impact(&["why", "test/new_test.rb"]).success().prints("is selected");
    project.impact(&["why", "NoSuchTest"]).refuses(2, "`NoSuchTest`");
    project.impact(&["why", ""]).refuses(2, "no test");
}

#[test]
fn why_gives_a_chain_once_for_all_the_tests_that_share_it() {
    let project = Project::recorded_shop();
    let together = "CartTest#test_empty is selected\nCartTest#test_total is selected\n  Cart#total";
    project.impact(&["why", "test/cart_test.rb", "--assume", "Cart#total"]).success().prints(together);
}

#[test]
fn why_takes_the_options_of_select() {
    let project = edited_shop();
    project.commit("Add a fee");
    project.impact(&["why", "test_total", "--since", "HEAD~", "--evidence", "../out"]).success().prints("is selected");
    assert!(project.path("../out/summary.md").is_file());
    project.impact(&["why", "test_tenth", "--assume", "Tax.on"]).success().prints("is selected");
    project.impact(&["why", "test_total", "--files", "lib/crat.rb"]).success().says("lib/crat.rb");
}

#[test]
fn who_lists_the_tests_of_a_symbol_a_line_or_a_file() {
    let mut project = Project::recorded_shop();
    project.write("impact.toml", "always_run = ['test/tax_test.rb']\n");
    assert_eq!(who(&project, "Cart#total"), TOTAL_CASES);
    assert_eq!(who(&project, "total"), TOTAL_CASES);
    assert_eq!(who(&project, "Cart::LIMIT"), ["CartTest#test_full", "CheckoutTest#test_has_room"]);
    assert_eq!(who(&project, "Invoice"), ["CheckoutTest#test_pays", "InvoiceTest#test_amount"]);
    assert_eq!(who(&project, "lib/cart.rb").len(), 6);
    assert_eq!(who(&project, "lib/cart.rb:17"), ["CartTest#test_full", "CheckoutTest#test_has_room"]);
    assert_eq!(who(&project, "Cart#label"), NONE);
    project.cd("lib");
    assert_eq!(who(&project, "invoice.rb"), ["CheckoutTest#test_pays", "InvoiceTest#test_amount"]);
}

#[test]
fn who_puts_the_tests_of_the_very_line_first() {
    let project = Project::recorded_shop();
    let answer = project.impact(&["who", "lib/cart.rb:10", "--format", "json"]).success().json();
    assert_eq!(answer["tests"][0]["cases"][0]["name"], "CartTest#test_empty");
}

#[test]
fn a_line_is_one_of_the_file_as_it_is_now() {
    let project = Project::recorded_shop();
    project.edit("lib/cart.rb", "  def total\n", "  def fresh\n    1\n  end\n\n\n\n\n\n  def total\n");
    assert_eq!(who(&project, "lib/cart.rb:17"), TOTAL_CASES);
    assert_eq!(who(&project, "lib/cart.rb:9"), NONE);
    project.edit("test/cart_test.rb", "  def test_empty", "  def test_fresh\n    pass\n  end\n\n  def test_empty");
    project.impact(&["why", "test/cart_test.rb:9"]).success().prints("CartTest#test_empty is");
    project.impact(&["why", "test/cart_test.rb:5"]).success().prints("CartTest#test_fresh is selected");
}

#[test]
fn who_reads_well_and_refuses_what_it_does_not_know() {
    let project = Project::recorded_shop();
    project.impact(&["who", "Cart#total"]).success().prints("Cart#total is exercised by 4 of 7 tests");
    project.impact(&["who", "Cart#label"]).success().prints("No recorded test exercises Cart#label");
    project.impact(&["who", "README.md"]).success().prints("No recorded test");
    project.impact(&["who", "test/test_helper.rb"]).success().prints("Every test");
    assert_eq!(project.impact(&["who", "Invoice#amount", "--format", "paths"]).success().stdout.lines().count(), 2);
    let all = project.impact(&["who", "test/test_helper.rb", "--format", "paths"]);
    assert_eq!(all.success().stdout.lines().count(), 4);
    for unknown in ["Cart#totl", "lib/crat.rb", "lib/crat.rb:3"] {
        project.impact(&["who", unknown]).refuses(2, unknown.split(':').next().unwrap_or_default());
    }
    project.impact(&["who", "lib/cart.rb:0"]).refuses(2, "line 0");
    project.impact(&["who", "lib/cart.rb:900"]).refuses(2, "line 900");
    project.impact(&["who", ""]).exits(2);
}

#[test]
fn evidence_holds_the_change_the_ranking_the_weights_and_the_gaps() {
    let project = edited_shop();
    project.edit("lib/cart.rb", "\"cart\"", "\"basket\"");
    project.write("impact.toml", "[weights]\nruns = 0.55\n");
    let selection = project.select(&["--evidence", "../out/deep"]);
    let ranking = document(&project, "../out/deep/ranking.json");
    assert_eq!((&ranking["selection"], &ranking["weights"]["runs"]), (&selection, &0.55.into()));
    assert_eq!(
        row(&document(&project, "../out/deep/changed_files.json")["files"], "path", "lib/cart.rb")["how"],
        "exact"
    );
    assert_eq!(
        column(&document(&project, "../out/deep/changed_symbols.json")["symbols"], "name"),
        ["Cart#total", "Cart#label"]
    );
    let summary = project.read("../out/deep/summary.md");
    assert!(summary.contains("4 of 7 tests") && summary.contains("test/cart_test.rb"), "{summary}");
    assert!(project.read("../out/deep/gaps.md").contains("Cart#label"));
    project.impact(&["select", "--evidence", "README.md"]).refuses(3, "README.md");
}

#[test]
fn evidence_keeps_names_as_text() {
    let project = edited_shop();
    project.write("data/a|b `c` <img src=x> @team [d](e).csv", "1\n");
    project.select(&["--evidence", "../out"]);
    for page in ["../out/summary.md", "../out/gaps.md"] {
        let text = project.read(page);
        assert!(text.contains("| ``data/a\\|b `c` <img src=x> @team [d](e).csv`` |"), "{text}");
    }
}

#[test]
fn a_signal_that_was_unavailable_is_named() {
    let project = Project::recorded_shop();
    project.write("config/locales/en.yml", "en:\n  hello: Hello\n");
    project.impact(&["select", "--evidence", "../out"]).success().says("`i18n`");
    assert_eq!(document(&project, "../out/ranking.json")["unavailable_signals"], serde_json::json!(["i18n"]));
}
