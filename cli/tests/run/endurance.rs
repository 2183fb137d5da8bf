//! Signals, kills, several runs at once and a state folder that cannot be used.

use std::time::Duration;

use crate::support::answers::NONE;
use crate::support::samples::{TOTAL_CASES, test_file};
use crate::support::{IMPACT, Project};
use crate::{reword_total, wait_for, with};

/// Fifty selected cases, of which the sixth waits while `../hold` exists.
fn fifty() -> Project {
    let hold =
        "one; (File.write('../pid.new', $$); File.rename('../pid.new', '../pid'); sleep) if File.exist?('../hold')";
    let names: Vec<String> = (0..50).map(|number| format!("{number:02}")).collect();
    let cases: Vec<_> = names.iter().map(|name| (name.as_str(), if name == "05" { hold } else { "one" })).collect();
    let mut project = Project::app("def one\n  1\nend\n", &cases);
    project.commit_and_record();
    project.write("../scratch/.keep", "");
    project.set_env("TMPDIR", project.path("../scratch"));
    project.edit("lib/app.rb", "1", "2");
    project.write("../hold", "");
    project
}

/// Waits until the test process and the scratch folder are gone. One that nobody has reaped counts as gone.
fn leaves_nothing(project: &Project) {
    let script = "while ps -o stat= -p $(cat ../pid) | grep -qv Z || [ -n \"$(ls ../scratch)\" ]; do sleep 0.02; done";
    project.shell(script).success();
}

#[test]
fn an_interrupted_run_leaves_the_rest_selected() {
    for signal in ["INT", "TERM"] {
        let project = fifty();
        let running = project.start(IMPACT, &["run"]);
        wait_for(&project, "../pid");
        running.signal(signal);
        running.wait().exits(1).prints("INTERRUPTED: 45 not run, 5 passed");
        leaves_nothing(&project);
        project.shell("rm ../hold; git commit -qam Go").success();
        assert_eq!(project.selected(&[]).len(), 45);
        assert_eq!(with(&project.tested(0, &[]), "passed").len(), 45);
        assert_eq!(project.selected(&[]), NONE);
    }
}

#[test]
fn a_killed_run_leaves_no_process_and_loses_no_test() {
    let project = fifty();
    let running = project.start(IMPACT, &["run"]);
    wait_for(&project, "../pid");
    running.signal("KILL");
    assert_eq!(running.wait().status.code(), None);
    leaves_nothing(&project);
    project.shell("rm ../hold; git commit -qam Go").success();
    assert_eq!(with(&project.tested(0, &[]), "passed").len(), 50);
}

#[test]
fn kills_at_any_moment_never_hide_a_failure() {
    let project = Project::recorded_shop();
    project.edit_total();
    for millis in (0..12).map(|step| step * step * 7) {
        let running = project.start(IMPACT, &["run"]);
        std::thread::sleep(Duration::from_millis(millis));
        drop(running);
        assert_eq!(project.impact(&["select"]).success().stderr, "");
    }
    assert_eq!(with(&project.tested(1, &[]), "newly_failing"), TOTAL_CASES[1..]);
}

#[test]
fn eight_runs_at_once_all_count() {
    let project = Project::recorded_shop();
    let path = |number: usize| format!("test/new{number}_test.rb");
    for number in 0..8 {
        project.write(
            &path(number),
            test_file(&format!("New{number}Test"), &[("it", if number < 2 { "flunk" } else { "pass" })]),
        );
    }
    let runs: Vec<_> = (0..8).map(|it| project.start(IMPACT, &["run", "--files", &path(it)])).collect();
    // A run may also take up what another has begun. Only a retry then clears the tests before a failure.
    runs.into_iter().map(|run| run.wait()).for_each(|run| assert!(matches!(run.status.code(), Some(0 | 1)), "{run}"));
    let report = project.tested(1, &["--retries", "0"]);
    assert_eq!(with(&report, "already_verified").len(), 6, "{report:#}");
    project.commit("Add tests");
    assert_eq!(project.selected(&[]), ["New0Test#test_it", "New1Test#test_it"]);
    assert_eq!(project.shell("ls -A tmp/impact").stdout, ".gitignore\nlocal.bin\nmap.bin\nrun.log\ntraces\n");
}

#[test]
fn a_layer_that_cannot_be_written_or_read_costs_only_time() {
    let project = Project::recorded_shop();
    reword_total(&project);
    // Unlike permissions, this stops root too.
    project.shell("mkdir tmp/impact/local.new").success();
    project.impact(&["run"]).success().says("is not kept").prints("4 passed");
    project.shell("rmdir tmp/impact/local.new").success();
    project.impact(&["run"]).success().prints("4 passed");

    let mut bytes = std::fs::read(project.path("tmp/impact/local.bin")).unwrap();
    bytes[30] ^= 1;
    project.write("tmp/impact/local.bin", bytes);
    project.impact(&["run"]).success().says("is damaged").prints("4 passed");
    project.impact(&["run"]).success().prints("4 already verified");
}
