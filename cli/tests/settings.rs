//! `impact.toml`. `keep_jit` is tested with the recorder.

mod support;

use support::Project;
use support::answers::{NONE, case, column, how, row};
use support::samples::{TOTAL_CASES, test_file};

fn shop_with(settings: &str) -> Project {
    let project = Project::shop();
    project.write("impact.toml", settings);
    project.commit_and_record();
    project
}

#[test]
fn command_is_a_shell_line_or_a_list_of_words_and_runs_in_the_root() {
    let mut project = shop_with("command = 'echo $((1 + 1)) runners && ruby -Ilib -Itest test/tax_test.rb'\n");
    project.record(&[]).success().prints("2 runners").says("1 test in 1 file");
    project.write("impact.toml", "command = ['ruby', '-Ilib', '-Itest', 'test/cart_test.rb']\n");
    project.cd("lib");
    project.record(&["--force"]).success().says("3 tests in 1 file");
}

#[test]
fn sources_stand_in_for_the_flag() {
    let project = shop_with("sources = ['lib']\n");
    assert_eq!(project.map_info()["sources"], serde_json::json!(["lib"]));
    project.record(&["-s", "test"]).success();
    assert_eq!(project.map_info()["sources"], serde_json::json!(["test"]));
}

#[test]
fn roots_keep_conventions_within_a_folder() {
    let project = Project::shop();
    project.write("parts/one/checks/test/gift_test.rb", test_file("OneGiftTest", &[("it", "pass")]));
    project.write("test/gift_test.rb", test_file("GiftTest", &[("it", "pass")]));
    project.commit_and_record();
    project.write("parts/one/code/gift.rb", "class Present; end\n");
    project.write("impact.toml", "roots = ['parts/one']\n");
    assert_eq!(column(&project.select(&[])["tests"], "test"), ["parts/one/checks/test/gift_test.rb"]);
}

#[test]
fn whole_suite_and_quiet_globs_add_to_the_usual_ones() {
    let project = shop_with("whole_suite = ['ci/*.sh']\nquiet = ['notes/', 'lib/*.rb']\n");
    project.write("notes/deep/plan.txt", "Later\n");
    project.write("README.md", "Changed\n");
    let selection = project.select(&[]);
    assert_eq!([how(&selection, "notes/deep/plan.txt"), how(&selection, "README.md")], ["quiet", "quiet"]);
    // What the recording saw outranks a quiet glob.
    project.edit_total();
    assert_eq!(project.selected(&[]), TOTAL_CASES);
    project.write("ci/old/setup.sh", "true\n");
    assert_eq!(project.select(&[])["whole_suite"], false);
    project.write("ci/setup.sh", "true\n");
    assert_eq!(how(&project.select(&[]), "ci/setup.sh"), "whole_suite");
}

#[test]
fn always_run_joins_every_change() {
    let project = shop_with("always_run = ['test/tax_*.rb']\n");
    assert_eq!(project.selected(&[]), NONE);
    project.write("README.md", "Changed\n");
    let selection = project.select(&[]);
    assert_eq!(column(&selection["tests"], "test"), ["test/tax_test.rb"]);
    assert!(selection["tests"][0]["reasons"].to_string().contains("always_run"), "{selection:#}");
}

#[test]
fn a_rule_ties_paths_to_tests() {
    let project = shop_with("[[rules]]\npaths = ['data/**/*.{csv,tsv}']\ntests = ['test/integration']\n");
    project.write("data/prices.csv", "1\n");
    let selection = project.select(&[]);
    assert_eq!(row(&selection["tests"], "test", "test/integration/checkout_test.rb")["whole_file"], true);
    assert_eq!([how(&selection, "data/prices.csv"), &selection["confidence"]], ["convention", "medium"]);
}

#[test]
fn contract_tests_replace_the_usual_folders() {
    let project = shop_with("contract_tests = ['test/cart_test.rb']\n");
    project.edit("lib/cart.rb", "LIMIT = 3", "LIMIT = 4");
    let selection = project.select(&[]);
    assert_eq!(
        [&case(&selection, "CartTest#test_full")["tier"], &case(&selection, "CheckoutTest#test_has_room")["tier"]],
        [3, 2]
    );
}

#[test]
fn weights_reorder_tests_and_drop_none() {
    let project = shop_with("[weights]\nline = 0\nruns = 0\nmention_bonus = 0.0\nconvention_bonus = 0\nnames = 1\n");
    project.edit_total();
    assert_eq!(project.selected(&[]), TOTAL_CASES);
    project.edit("lib/cart.rb", "LIMIT = 3", "LIMIT = 4");
    assert_eq!(project.select(&[])["tests"][0]["cases"][0]["name"], "CartTest#test_full");
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let project = shop_with("\u{feff}# Año\r\nquiet = [\r\n  'notas de año',\r\n]\r\n");
    project.write("notas de año/plan.txt", "Later\n");
    assert_eq!(how(&project.select(&[]), "notas de año/plan.txt"), "quiet");
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    let project = Project::recorded_shop();
    let deep = format!("\nquiet = {}", "[".repeat(10_000));
    let mistakes: [(&[u8], &str, &str); 10] = [
        (b"# Settings\n\nalways_rn = []\n", "line 3", "always_rn"),
        (b"[weights]\r\nline = 0.5\r\nlines = 0.5\r\n", "line 3", "lines"),
        (b"[weights]\nline = 2\n", "line 2", "from 0 to 1"),
        (b"[[rules]]\npaths = []\ntests = []\n\n[[rules]]\npath = []\n", "line 6", "path"),
        (b"\nquiet = 'docs'\n", "line 2", "list"),
        (b"\nquiet = ['a[']\n", "line 2", "a["),
        (b"keep_jit = true\nkeep_jit = false\n", "line 2", "duplicate"),
        (b"\ncommand = 3\n", "line 2", "command line"),
        (b"\n# a\xF1o\n", "line 2", "UTF-8"),
        (deep.as_bytes(), "line 2", "impact.toml"),
    ];
    for (settings, line, word) in mistakes {
        project.write("impact.toml", settings);
        project.impact(&["select"]).refuses(2, &format!("impact.toml, {line}:")).says(word);
    }
    project.record(&[]).refuses(2, "impact.toml");
    project.write("impact.toml", "#".repeat(2 << 20));
    project.impact(&["select"]).refuses(2, "over 1 MB");
}
