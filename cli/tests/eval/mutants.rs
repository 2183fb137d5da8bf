//! `--mutants`: faults of its own making, with the real suite for the truth.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use crate::support::Project;
use crate::support::answers::{column, items};

/// A busy machine must not turn a mutant into one that hangs.
const PATIENT: [&str; 2] = ["--time-limit", "2m"];
const DOUBLE: &str = "def double(n)\n  n + n\nend\n";

fn recorded_app(source: &str, cases: &[(&str, &str)]) -> Project {
    let mut project = Project::app(source, cases);
    std::fs::create_dir(project.path("../temporary")).unwrap();
    project.set_env("TMPDIR", project.path("../temporary"));
    project.commit_and_record();
    project
}

#[test]
fn mutants_of_several_kinds_are_run_in_a_copy_and_written_as_faults() {
    let project = Project::recorded_shop();
    let before = project.snapshot();
    let finished = project.impact(&[&["eval", "--format", "json", "--mutants", "6"], &PATIENT[..]].concat());
    let report = finished.success().says("mutant 1/6").says("mutant 6/6").says("tmp/impact/faults.json").json();
    assert_eq!(project.snapshot(), before);
    assert_eq!(items(&report["cases"]).len() + items(&report["skipped"]).len(), 6);
    assert_eq!(report["summary"]["all_cases_caught"], 1.0);

    let faults = project.read_json("tmp/impact/faults.json");
    assert!(BTreeSet::from_iter(column(&faults, "kind")).len() >= 3, "{faults:#}");
    assert_eq!(project.eval(&["--faults", "tmp/impact/faults.json"])["summary"], report["summary"]);
}

#[test]
fn the_seed_decides_the_mutants() {
    let project = recorded_app(
        "def sizes\n  [10, 20, 30, 40].sum +\n    [50].sum +\n    60\nend\n",
        &[("sizes", "assert_equal 210, sizes")],
    );
    let faults = |seed| {
        project.eval(&[&["--mutants", "2", "--seed", seed, "--out", "../faults.json"], &PATIENT[..]].concat());
        project.read("../faults.json")
    };
    let first = faults("1");
    assert_eq!(faults("1"), first);
    assert_ne!(faults("2"), first);
}

#[test]
fn only_the_failures_that_the_mutant_causes_are_the_answer() {
    let cases = [("broken", "flunk"), ("doubles", "assert_equal 4, double(2)"), ("zero", "assert_equal 0, double(0)")];
    let project = Project::app(DOUBLE, &cases);
    project.commit("Start");
    project.record(&[]).exits(1);
    project.eval(&[&["--mutants", "1"], &PATIENT[..]].concat());
    let fault = json!({
        "id": "arithmetic-app-2", "kind": "arithmetic", "path": "lib/app.rb", "line": 2, "find": "+", "replace": "-",
        "fails": {"test/app_test.rb": ["AppTest#test_doubles"]},
    });
    assert_eq!(project.read_json("tmp/impact/faults.json"), json!([fault]));
}

#[test]
fn a_mutant_that_hangs_is_stopped_and_counted() {
    let project = recorded_app(DOUBLE, &[("waits", "sleep 0.1 until double(2) == 4")]);
    let report = project.eval(&["--mutants", "1", "--time-limit", "1s"]);
    assert_eq!(column(&report["skipped"], "reason"), ["it ran past the time limit"]);
    assert_eq!(project.shell("ls -A ../temporary").success().stdout, "");
}

#[test]
fn an_interruption_leaves_no_copy_and_no_fault_in_the_tree() {
    let project = recorded_app(DOUBLE, &[("waits", "(File.write(ENV['SIGN'], ''); sleep 100) if double(2) != 4")]);
    let (before, sign) = (project.snapshot(), project.path("../sign"));
    let running = project
        .start("env", &[&format!("SIGN={}", sign.display()), "impact", "eval", "--mutants=1", "--time-limit=2m"]);
    (0..6000).take_while(|_| !sign.exists()).for_each(|_| std::thread::sleep(Duration::from_millis(20)));
    running.signal("INT");
    running.wait().refuses(3, "interrupted");
    assert_eq!((project.snapshot(), project.shell("ls -A ../temporary").success().stdout.as_str()), (before, ""));
}

#[test]
fn a_kill_leaves_no_process_and_no_copy() {
    // The test has a child of its own, and neither heeds a polite signal.
    let hang = "trap(:TERM) {}; child = fork { loop { sleep } }
        File.write(\"#{ENV['SIGN']}.new\", \"#{$$},#{child}\"); File.rename(\"#{ENV['SIGN']}.new\", ENV['SIGN'])
        loop { sleep }";
    let mut project = recorded_app(DOUBLE, &[("waits", &format!("({hang}) if double(2) != 4"))]);
    project.set_env("SIGN", project.path("../sign"));
    let mut running = project.start("impact", &["eval", "--mutants=1", "--time-limit=2m"]);
    project.shell("until [ -e ../sign ]; do sleep 0.02; done; ls ../temporary").success().prints("impact-mutants-");
    running.kill();
    assert_eq!(running.wait().status.code(), None);
    let calm = "while ps -o stat= -p $(cat ../sign) | grep -qv Z || [ -n \"$(ls ../temporary)\" ]; do sleep 0.02; done";
    project.shell(calm).success();
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    let project = recorded_app(DOUBLE, &[("doubles", "assert_equal 4, double(2)")]);
    let mutate = |arguments: &[&str]| project.impact(&[&["eval", "--mutants", "1"], arguments].concat());
    mutate(&["--", "sh", "-c", "echo no database; false"]).refuses(3, "no database");
    mutate(&["--files", "test"]).refuses(3, "no code to mutate");
    let finished = mutate(&["--out", "lib"]);
    assert!(!finished.refuses(2, "is a folder").stderr.contains("running the suite"), "{finished}");
}
