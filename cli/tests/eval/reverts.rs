//! `--reverts`: real failures from the project's own history.

use serde_json::json;

use crate::support::Project;
use crate::support::answers::{column, items};
use crate::support::samples::test_file;

fn with_history() -> Project {
    let project = Project::shop();
    project.edit("lib/cart.rb", "\"cart\"", "\"trolley\"");
    project.commit("Call it a trolley");
    project.edit("lib/cart.rb", "\"trolley\"", "\"basket\"");
    project.write("test/label_test.rb", test_file("LabelTest", &[("label", "assert_equal 'basket', Cart.new.label")]));
    project.commit("Call it a basket");
    project.edit(
        "test/test_helper.rb",
        "require 'tax'",
        "require 'tax'\nFile.write(ENV['BOOTS'], '.', mode: 'a') if ENV['BOOTS']",
    );
    project.commit("Count the boots");
    project.write("README.md", "# The shop\n");
    project.commit_and_record();
    project
}

#[test]
fn each_commit_is_undone_outside_its_tests_and_no_suite_runs_twice() {
    let mut project = with_history();
    project.set_env("BOOTS", project.path("../boots"));
    project.edit("lib/tax.rb", "/ 10", "/ 5");
    let before = project.snapshot();
    let finished = project.impact(&["eval", "--reverts", "9", "--format", "json"]);
    let report = finished.success().says("revert 3/4").says("Call it a basket: 1 test failed").json();
    assert_eq!(project.snapshot(), before);
    assert_eq!(column(&report["cases"], "intent"), ["Call it a basket"]);
    assert_eq!(report["by_confidence"], json!({"high": {"cases": 1, "missed": 0}}));
    assert!(report["expected_seconds_share"].as_f64() > Some(0.0) && report["summary"]["all_cases_caught"] == 1.0);
    let reasons = ["no test fails with it", "it changes only tests", "later commits have changed the same lines"];
    assert_eq!(column(&report["skipped"], "reason"), reasons);

    assert_eq!(project.read("../boots").len(), 3);
    project.impact(&["eval", "--reverts", "9"]).success().prints("At high confidence: 0 missed of 1 case.");
    assert_eq!(project.read("../boots").len(), 3);
}

#[test]
fn a_miss_names_the_commit_its_files_and_the_tests() {
    let project = Project::app("def one\n  1\nend\n", &[("size", "assert_equal '4', `cat d*/n`.size.to_s")]);
    project.write("docs/n", "123");
    project.commit("Start");
    project.write("docs/n", "1234");
    project.commit_and_record();
    let text = project.impact(&["eval", "--reverts", "1"]);
    text.success().prints("confidence  high").prints("docs/n (quiet)").prints("missed case AppTest#test_size");
    assert_eq!(items(&project.eval(&["--reverts", "1"])["cases"]).len(), 1);
}

#[test]
fn a_failure_that_does_not_come_again_is_no_miss() {
    let fails_once = "File.write(ENV['RUNS'], '.', mode: 'a'); refute_equal 3, File.size(ENV['RUNS'])";
    let mut project = Project::app("def one\n  1\nend\n", &[("chance", fails_once)]);
    project.set_env("RUNS", project.path("../runs"));
    project.commit("Start");
    project.write("README.md", "# An app\n");
    project.commit_and_record();
    assert_eq!(column(&project.eval(&["--reverts", "1"])["skipped"], "reason"), ["no test fails with it twice"]);
}
