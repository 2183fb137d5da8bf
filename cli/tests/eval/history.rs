//! `--co-changed`: commits whose edited tests are the answer.

use serde_json::json;

use crate::stand_in::{KEY, Reply, StandIn, answers};
use crate::support::Project;
use crate::support::answers::{column, items, row};
use crate::support::samples::test_file;

fn change_the_tax(project: &Project) {
    project.edit("lib/tax.rb", "amount / 10", "amount.div(10)");
    project.edit("test/tax_test.rb", "5, Tax.on(50)", "6, Tax.on(60)");
    project.commit("Divide by name");
}

/// The edited test has nothing to do with the edited code.
fn change_the_label(project: &Project) {
    project.edit("lib/cart.rb", "\"cart\"", "\"basket\"");
    project.edit("test/tax_test.rb", "assert_equal", "assert_same");
    project.commit("Call it a basket");
}

/// One commit that is caught, one that is missed, and two that are no case.
fn shop_with_a_past() -> Project {
    let project = Project::shop();
    change_the_tax(&project);
    project.edit("lib/invoice.rb", "@cart = cart", "@cart = cart.itself");
    project.commit("Only code");
    change_the_label(&project);
    project.edit("test/cart_test.rb", "Cart.new(1, 2, 3)", "Cart.new(3, 2, 1)");
    project.commit_and_record();
    project
}

#[test]
fn the_selector_sees_the_code_and_the_edited_tests_are_the_answer() {
    let report = shop_with_a_past().eval(&["--co-changed", "2"]);
    assert_eq!(column(&report["cases"], "intent"), ["Call it a basket", "Divide by name"]);
    let (missed, caught) = (&report["cases"][0], &report["cases"][1]);
    assert_eq!((&missed["changed"], &missed["missed"]), (&json!(["lib/cart.rb"]), &json!(["test/tax_test.rb"])));
    assert_eq!(missed["missed_cases"], json!(["TaxTest#test_tenth"]));
    assert_eq!((&caught["rank"], &caught["selected_share"]), (&json!(1), &json!(0.75)));
    assert_eq!(caught["precision"], json!(1.0 / 3.0));
    let summary = &report["summary"];
    for name in ["caught", "all_caught", "all_cases_caught", "recall", "first", "top5"] {
        assert_eq!(summary[name], 0.5, "{name} in {summary}");
    }
    assert_eq!((&summary["cases"], &summary["whole_suite"]), (&json!(2), &json!(0)));
}

#[test]
fn the_text_lists_each_miss_with_its_changed_files_and_the_tree_is_left_alone() {
    let project = shop_with_a_past();
    project.edit_total();
    let before = project.snapshot();
    let finished = project.impact(&["eval", "--co-changed", "5"]);
    finished.success().says("only 2 commits").prints("all caught").prints("50.0%");
    finished.prints("Call it a basket\n    confidence  high\n    changed     lib/cart.rb (exact)\n    missed      test/tax_test.rb\n");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn head_starts_further_back_and_merges_are_passed_over() {
    let project = shop_with_a_past();
    assert_eq!(
        column(&project.eval(&["--co-changed", "1", "--head", "HEAD~2"])["cases"], "intent"),
        ["Divide by name"]
    );
    project.shell("git checkout -q -b topic").success();
    project.edit("lib/tax.rb", "amount.div(10)", "amount.div(5 + 5)");
    project.edit("test/tax_test.rb", "6, Tax.on(60)", "7, Tax.on(70)");
    project.commit("On a branch");
    project.shell("git checkout -q main; git merge -q --no-ff -m Merge topic").success();
    let report = project.eval(&["--co-changed", "9"]);
    assert_eq!(column(&report["cases"], "intent"), ["On a branch", "Call it a basket", "Divide by name"]);
    project.impact(&["eval", "--co-changed", "1", "--head", "nowhere"]).refuses(2, "nowhere");
}

#[test]
fn a_file_that_the_commit_adds_is_not_looked_up_in_the_newer_map() {
    let project = Project::shop();
    project.write("lib/refund.rb", "module Refund\n  def self.days\n    30\n  end\nend\n");
    project.edit("test/tax_test.rb", "assert_equal 5, Tax.on(50)", "require 'refund'; assert_equal 30, Refund.days");
    project.commit_and_record();
    project.impact(&["who", "lib/refund.rb"]).success().prints("test/tax_test.rb");
    assert_eq!(project.eval(&["--co-changed", "1"])["cases"][0]["missed"], json!(["test/tax_test.rb"]));
}

#[test]
fn a_selected_file_whose_edited_case_is_left_out_is_caught_only_by_file() {
    let project = Project::shop();
    project.edit("lib/cart.rb", "@prices.sum", "@prices.sum(0)");
    project.edit("test/integration/checkout_test.rb", "Cart.new(1)", "Cart.new(2)");
    project.commit_and_record();
    let summary = &project.eval(&["--co-changed", "1"])["summary"];
    assert_eq!((&summary["all_caught"], &summary["all_cases_caught"]), (&json!(1.0), &json!(0.0)));
}

#[test]
fn the_whole_suite_counts_in_full() {
    let project = Project::shop();
    project.write(".ruby-version", "system\n");
    change_the_label(&project);
    project.commit_and_record();
    let summary = &project.eval(&["--co-changed", "1"])["summary"];
    assert_eq!(summary["whole_suite"], 1);
    for name in ["all_caught", "all_cases_caught", "selected_share", "seconds_share"] {
        assert_eq!(summary[name], 1.0, "{name} in {summary}");
    }
}

#[test]
fn a_commit_whose_tests_were_not_recorded_is_skipped_with_the_reason() {
    let project = Project::shop();
    change_the_tax(&project);
    project.record(&["--", "ruby", "-Ilib", "-Itest", "test/cart_test.rb"]).success();
    let report = project.eval(&["--co-changed", "1"]);
    assert!(items(&report["cases"]).is_empty());
    assert_eq!(row(&report["skipped"], "id", &project.head())["reason"], "its tests are not in the recorded suite");
    project.impact(&["eval", "--co-changed", "1"]).success().prints("1 skipped: its tests").says("no case to score");
}

#[test]
fn baselines_are_scored_on_the_same_cases() {
    let project = Project::shop();
    project.write("test/size_test.rb", test_file("SizeTest", &[("limit", "assert_equal 3, Cart::LIMIT")]));
    project.commit("Test the limit");
    project.edit("lib/cart.rb", "@prices.sum", "@prices.sum(0)");
    project.edit("test/invoice_test.rb", "11, Invoice.new(Cart.new(10))", "22, Invoice.new(Cart.new(20))");
    project.commit_and_record();
    let report = project.eval(&["--co-changed", "1", "--baselines"]);
    let of =
        |name: &str| ["recall", "selected_share"].map(|figure| report["baselines"][name][figure].as_f64().unwrap());
    assert_eq!([of("convention"), of("mentions"), of("file_coverage")], [[0.0, 0.2], [1.0, 0.8], [1.0, 0.6]]);
    project
        .impact(&["eval", "--co-changed", "1", "--baselines"])
        .success()
        .prints("convention  mentions  file coverage");
}

#[test]
fn an_app_below_the_git_root_has_only_its_own_commits() {
    let mut project = Project::new();
    project.write("other/lib/a.rb", "1\n");
    project.write("other/test/a_test.rb", "1\n");
    project.cd("año fiscal");
    project.write_shop();
    project.commit("Open the shop");
    change_the_tax(&project);
    project.write("../other/lib/a.rb", "2\n");
    project.write("../other/test/a_test.rb", "2\n");
    project.commit_and_record();
    let report = project.eval(&["--co-changed", "2"]);
    assert_eq!(
        (column(&report["cases"], "intent"), &report["summary"]["recall"]),
        (vec!["Divide by name"], &json!(1.0))
    );
}

#[test]
fn the_commits_on_trial_are_kept_out_of_the_history_that_ranks() {
    let project = Project::shop();
    for amount in 1..=3 {
        project.write(
            "lib/tax.rb",
            format!("module Tax\n  def self.on(amount)\n    amount / 10 + 0 * {amount}\n  end\nend\n"),
        );
        project.write("test/invoice_test.rb", project.read("test/invoice_test.rb") + "\n");
        project.commit("Change the tax and the invoice's test");
    }
    project.record(&[]).success();
    project.write("impact.toml", "[weights]\nco_change_bonus = 1\n");
    let first = |count| project.eval(&["--co-changed", count])["summary"]["first"].as_f64();
    assert_eq!([first("1"), first("3")], [Some(1.0), Some(0.0)]);
}

#[test]
fn a_later_map_stands_in_for_a_fresh_one_unless_drift_is_asked_for() {
    let project = Project::shop();
    project.edit("lib/cart.rb", ">= LIMIT", ">= LIMIT + Tax.on(0)");
    project.commit("Call the tax");
    change_the_tax(&project);
    project.edit("lib/cart.rb", " + Tax.on(0)", "");
    project.commit_and_record();
    let share =
        |more: &[&str]| project.eval(&[&["--co-changed", "1"], more].concat())["summary"]["selected_share"].clone();
    assert_eq!([share(&[]), share(&["--drift"])], [0.75, 1.0]);

    // The history is put under a recorded commit that had none.
    project.shell("git tag history && git checkout -q --orphan lone && git commit -qm Lone").success();
    project.impact(&["record"]).success();
    project.shell("git reset -q --soft history").success();
    assert_eq!([share(&[]), share(&["--drift"])], [0.75, 1.0]);
}

fn shop_with_an_untraceable_commit() -> Project {
    let project = Project::shop();
    project.write("data/tax_tenth.csv", "10\n");
    project.commit("Add the rate");
    project.write("data/tax_tenth.csv", "11\n");
    change_the_label(&project);
    project.commit_and_record();
    project
}

#[test]
fn jev_is_asked_once_for_each_case_and_scored_at_each_threshold() {
    let mut project = shop_with_an_untraceable_commit();
    let arguments = ["--co-changed", "1", "--jev"];
    project.impact(&[&["eval"], &arguments[..]].concat()).refuses(2, "TYPESAFE_API_KEY");
    let yes = |question: &str| if question.contains("tax_test") { 0.3 } else { 0.0 };
    let jev = StandIn::start(move |_, request| Reply::ok(answers(request, yes, "none")));
    project.set_env("TYPESAFE_BASE_URL", &jev.url);
    project.set_env("TYPESAFE_API_KEY", KEY);
    assert_eq!(project.eval(&arguments[..2])["summary"]["recall"], 0.0);
    assert!(jev.requests().is_empty());

    let report = project.eval(&arguments);
    assert_eq!(jev.requests().len(), 1);
    for at in items(&report["jev"]["thresholds"]) {
        assert_eq!(at["recall"], if at["threshold"].as_f64() <= Some(0.3) { 1.0 } else { 0.0 }, "{at}");
    }
    project.impact(&[&["eval"], &arguments[..]].concat()).success().prints("asked in 1 case").prints("threshold");
}

#[test]
fn a_failure_of_jev_is_counted_rather_than_passed_off_as_its_answer() {
    let mut project = shop_with_an_untraceable_commit();
    let jev = StandIn::start(|_, _| Reply::error(401, json!("no such key")));
    project.set_env("TYPESAFE_BASE_URL", &jev.url);
    project.set_env("TYPESAFE_API_KEY", KEY);
    assert_eq!(project.eval(&["--co-changed", "1", "--jev"])["jev"]["failed"], 1);
    project.impact(&["eval", "--co-changed", "1", "--jev"]).success().says("Jev failed in 1 case").says("401");
}
