//! A failure is excused only on evidence.

use serde_json::json;

use crate::support::Project;
use crate::support::answers::{NONE, items};
use crate::{result, with};

const RATE: &str = "def rate(country)\n  country == :de ? 19 : 20\nend\n";

fn one_and(cases: &[(&str, &str)]) -> Project {
    Project::app("def one\n  1\nend\n", cases)
}

#[test]
fn a_failure_that_passes_alone_depends_on_order_and_stays_open_until_it_is_mended() {
    let project = Project::app(RATE, &[("de", "assert_equal 19, rate(:de)"), ("fr", "assert_equal 20, rate(:fr)")]);
    project.commit_and_record();
    project.edit("lib/app.rb", "  country", "  $rate ||= country");
    for options in [&[][..], &[], &["--check-base"], &["--retries", "0"]] {
        assert_eq!(with(&project.tested(1, options), "newly_failing"), ["AppTest#test_fr"], "{options:?}");
    }
    assert_eq!(result(&project.tested(1, &[]), "AppTest#test_fr")["ran_after"], json!(["AppTest#test_de"]));
    project.impact(&["run"]).prints("it depends on order").prints("the nearest first:\n    AppTest#test_de");

    for (step, status) in [("git stash -q", 0), ("git stash pop -q", 1)] {
        project.shell(step).success();
        project.tested(status, &[]);
    }

    // An edit to the failing test alone mends nothing, and spares no test that has a part in it.
    project.edit("test/app_test.rb", "assert_equal 20,", "assert_equal 10 * 2,");
    project.tested(1, &[]);
    project.edit("lib/app.rb", "$rate ||= ", "$rate = ");
    assert_eq!(with(&project.tested(0, &[]), "passed").len(), 2);
}

#[test]
fn an_order_that_fails_at_the_base_too_is_not_the_changes_doing() {
    let project = one_and(&[("a", "$spoilt = one > 0"), ("b", "one; refute $spoilt")]);
    project.commit("Start");
    project.record(&["--", "ruby", "-Ilib", "-Itest", "test/app_test.rb", "-n", "test_a"]).success();
    project.edit("lib/app.rb", "1", "2");
    project.tested(1, &[]);
    assert_eq!(with(&project.tested(0, &["--check-base"]), "already_failing"), ["AppTest#test_b"]);
}

#[test]
fn a_test_that_fails_at_random_is_flaky() {
    let toss =
        "one; File.write('../tosses', '.', mode: 'a'); refute_equal 0, Random.new(File.size('../tosses')).rand(3)";
    let project = one_and(&[("a", "one"), ("tosses", toss)]);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    let verdict = |_| {
        let report = project.impact(&["run", "--rerun", "--retries", "3", "--format", "json"]).json();
        result(&report, "AppTest#test_tosses")["verdict"].as_str().unwrap().to_owned()
    };
    let verdicts: std::collections::BTreeSet<String> = (0..8).map(verdict).collect();
    assert_eq!(Vec::from_iter(verdicts), ["flaky", "passed"]);
}

#[test]
fn a_pass_in_the_next_run_is_flaky_in_the_same_company() {
    let project = one_and(&[("a", "one"), ("b", "one; refute File.exist?('../down')")]);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    project.write("../down", "");
    project.tested(1, &["--retries", "0"]);
    project.shell("rm ../down").success();
    project.impact(&["run"]).success().prints("AppTest#test_b (test/app_test.rb): it failed in the last run");
}

#[test]
fn two_processes_of_one_command_are_one_attempt() {
    let project = Project::app("def size\n  ENV['DB'] ? 1 : 1\nend\n", &[("size", "assert_equal 1, size")]);
    let once = "ruby -Ilib -Itest test/app_test.rb";
    project.write("impact.toml", format!("command = '{once} && DB=other {once}'"));
    project.commit_and_record();
    project.edit("lib/app.rb", "? 1", "? 2");
    assert_eq!(with(&project.tested(1, &[]), "newly_failing"), ["AppTest#test_size"]);
}

#[test]
fn a_base_that_shares_the_change_proves_nothing() {
    let shares = |project: &Project, path: &str| {
        project.impact(&["run", "--check-base"]).exits(1).says(&format!("it would share {path}"));
        project.tested(1, &[]);
    };
    let generated = one_and(&[("one", "assert_equal 1, one")]);
    generated.write(".gitignore", "lib/app.rb\n");
    generated.commit_and_record();
    generated.edit("lib/app.rb", "1", "2");
    shares(&generated, "lib/app.rb");

    let borrowed = one_and(&[("one", "assert_equal 1, one")]);
    borrowed.edit("test/test_helper.rb", "'app'", &format!("'{}'", borrowed.path("lib/app").display()));
    borrowed.commit_and_record();
    borrowed.edit("lib/app.rb", "1", "2");
    shares(&borrowed, "lib/app.rb");

    let submodule = one_and(&[("one", "assert_equal 1, one")]);
    submodule.shell("cd lib && git init -q && git add . && git commit -qm Start").success();
    submodule.commit_and_record();
    submodule.edit("lib/app.rb", "1", "2");
    shares(&submodule, "lib");
}

#[test]
fn state_that_the_change_has_spoilt_does_not_overrule_the_recording() {
    let project = Project::app("def one\n  File.read('../db').to_i\nend\n", &[("one", "assert_equal 1, one")]);
    project.write("../db", "1");
    project.edit("lib/app.rb", "../db", &project.path("../db").to_string_lossy());
    project.commit_and_record();
    project.edit("lib/app.rb", "def one\n", "def one\n  File.write('../db', '2')\n");
    project.impact(&["run", "--check-base"]).exits(1).prints("though the recording saw it pass");
    for step in ["git stash -q", "git stash pop -q"] {
        project.shell(step).success();
        assert_eq!(with(&project.tested(1, &[]), "already_failing"), NONE, "{step}");
    }
}

#[test]
fn a_message_that_differs_only_by_an_id_is_the_same_failure_and_another_is_shown_beside_it() {
    let source = "def mail\n  \"ann#{$sent = $sent.to_i + 1}@example.com\"\nend\n\ndef word\n  'old'\nend\n";
    let project = Project::app(source, &[("a", "$sent = 5"), ("b", "flunk mail"), ("c", "flunk word")]);
    project.commit("Start");
    project.record(&[]).exits(1);
    project.edit("lib/app.rb", "+ 1", "+ 2");
    project.impact(&["run"]).success().prints("it failed the same way in the recording");
    project.edit("lib/app.rb", "old", "new");
    project.impact(&["run"]).exits(1).prints("    new\n").prints("`--check-base` shows it\n    old\n");
}

#[test]
fn an_unrelated_file_neither_gives_nor_takes_an_excuse() {
    let project = one_and(&[("one", "assert_equal 1, one")]);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    project.tested(1, &[]);
    project.commit("Break it");
    for _ in 0..2 {
        project.tested(1, &[]);
        project.write("NOTES.md", "to do");
    }
}

#[test]
fn excused_failures_explain_only_their_own_exit_status() {
    for (hook, command, status) in [
        ("", "", 0),
        ("", "; true && false", 1),
        ("", " || exit 1", 0),
        ("Minitest.after_run { abort 'leak' if one > 1 }", "", 1),
        ("Minitest.after_run { exit 1 if one > 1 }", "", 1),
        ("Minitest.after_run { exit! 1 if one > 1 }", "", 1),
    ] {
        let project = one_and(&[("old", "one; flunk"), ("fine", "one")]);
        project.edit("test/test_helper.rb", "require 'app'", &format!("require 'app'\n{hook}"));
        project.commit("Start");
        project.record(&[]).exits(1);
        project.edit("lib/app.rb", "1", "2");
        let report =
            project.tested(status, &["--", "sh", "-c", &format!("ruby -Ilib -Itest test/app_test.rb{command}")]);
        assert_eq!(with(&report, "already_failing"), ["AppTest#test_old"]);
        assert_eq!(items(&report["errors"]).len() as i32, status, "{hook}{command}");
    }
}
