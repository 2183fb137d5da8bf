//! `--shadow`, `--budget`, `--fail-fast`, `--split`, `--junit` and the settings.

use serde_json::json;

use crate::support::Project;
use crate::support::answers::{NONE, items};
use crate::support::samples::{TOTAL_CASES, test_file};
use crate::{reword_total, with};

#[test]
fn a_shadow_run_reports_a_miss_and_keeps_a_tally() {
    let project = Project::shop();
    // No recorder sees what another program reads.
    project.write("test/shell_test.rb", test_file("ShellTest", &[("reads", "assert_equal '1', `cat d*/*`")]));
    project.write("data/one", "1");
    project.commit_and_record();
    project.write("data/one", "2");
    project.edit("lib/cart.rb", "      0\n", "      1\n");
    let report = project.tested(1, &["--shadow"]);
    assert_eq!(items(&report["results"]).len(), 8);
    assert_eq!(report["shadow"]["missed"], json!([{"test": "test/shell_test.rb", "name": "ShellTest#test_reads"}]));
    assert_eq!(report["shadow"]["failures"], 2);

    project.shell("git checkout -q .").success();
    project.record(&[]).success();
    project.impact(&["run", "--shadow"]).success().prints("in 2 shadow runs so far: missed 1 of 2 new failures");
    let saved = project.tested(0, &["--shadow"]);
    assert!(saved["shadow"]["seconds_saved"].as_f64().unwrap() >= 0.15, "{saved:#}");
}

#[test]
fn a_budget_says_what_it_dropped_and_is_not_spent_on_what_has_passed() {
    let project = Project::app("def one\n  1\nend\n", &[("a", "one; sleep 0.5"), ("b", "one; sleep 0.5")]);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    let both = project.select(&[])["suite"]["seconds"].as_f64().unwrap();
    let budget = format!("{}s", both - 0.01);
    project.impact(&["run", "--budget", &budget]).success().says("dropped 1 test").prints("1 passed, 1 dropped");
    project.impact(&["run", "--budget", &budget]).success().prints("1 passed, 1 already verified");
}

#[test]
fn the_likeliest_case_runs_first_and_fail_fast_stops_there() {
    let project = Project::recorded_shop();
    project.edit("lib/cart.rb", "      0\n", "      1\n");
    let report = project.tested(1, &["--fail-fast", "--granularity", "method"]);
    assert_eq!(with(&report, "newly_failing"), TOTAL_CASES[..1]);
    assert_eq!(with(&report, "not_run"), TOTAL_CASES[1..]);
}

#[test]
fn fail_fast_goes_on_after_a_flaky_failure() {
    let cases = [("a", "one; refute(File.exist?('../wobble') && File.delete('../wobble'))"), ("b", "one")];
    let project = Project::app("def one\n  1\nend\n", &cases);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    project.write("../wobble", "");
    project.impact(&["run", "--fail-fast"]).success().prints("OK: 1 flaky, 1 passed");
}

#[test]
fn the_parts_of_a_split_run_each_case_once_whatever_has_passed_here() {
    let project = Project::recorded_shop();
    reword_total(&project);
    project.tested(0, &[]);
    let parts = ["1/2", "2/2"].map(|part| project.impact(&["run", "--format", "json", "--split", part]));
    let reports = parts.each_ref().map(|part| part.success().says("plan digest").json());
    let mut passed = reports.each_ref().map(|report| with(report, "passed")).concat();
    passed.sort_unstable();
    assert_eq!(passed, TOTAL_CASES);
}

#[test]
fn low_confidence_is_said_and_a_setting_then_runs_everything() {
    let project = Project::recorded_shop();
    project.write("mystery.dat", "?");
    project.impact(&["run", "--", "false"]).success().prints("Confidence is low").prints("none ran");
    project.write("impact.toml", "[run]\non_low_confidence = \"run_everything\"\n");
    for content in ["??", "???"] {
        project.write("mystery.dat", content);
        project.impact(&["run"]).success().prints("7 passed");
    }
    project.write("impact.toml", "[run]\non_low_confidence = \"shrug\"\n");
    project.impact(&["run"]).refuses(2, "line 2");
}

#[test]
fn junit_is_well_formed_whatever_a_test_says() {
    let project = Project::recorded_shop();
    project.edit("test/tax_test.rb", "assert_equal 5, Tax.on(50)", "flunk \"<a> & ]]> \\0\\e[31m \\uFFFF é\"");
    reword_total(&project);
    project.impact(&["run", "--junit", "lib"]).refuses(2, "is a folder");
    project.impact(&["run", "--junit", "tmp/new/junit.xml"]).exits(1);
    let script = "d = REXML::Document.new(File.read('tmp/new/junit.xml')); p d.root['tests'], d.root['failures']; puts d.get_elements('//failure')[0]['message']";
    project.run("ruby", &["-rrexml/document", "-e", script]).success().prints("\"5\"\n\"1\"\n<a> & ]]>").prints("é");
}

#[test]
fn what_cannot_be_run_is_an_error() {
    let project = Project::shop();
    project.impact(&["run"]).refuses(3, "there is no map");
    project.record(&[]).success();
    assert_eq!(with(&project.tested(0, &[]), "passed"), NONE);
    reword_total(&project);
    project.impact(&["run", "--", "no-such-runner"]).refuses(3, "cannot run `no-such-runner`");
}
