//! Recording and running a suite of test-unit.

use serde_json::json;

use crate::support::Project;
use crate::support::answers::{items, row};
use crate::verdicts;

const TESTS: &str = r#"require "test/unit"
require "bell"

class BellTest < Test::Unit::TestCase
  data("año", 13)
  data("noon", 12)
  test("rings") { |hour| assert_equal(hour % 12, Bell.rings(hour)) }

  def test_later = Bell.rings(1) && omit("not today")

  sub_test_case "at night (late)" do
    def self.startup = File.write("../started", Bell.metal)
    test("is heard") { assert_equal(1, Bell.rings(1)) }
  end

  sub_test_case "by day" do
    test("is heard") { assert_equal(1, Bell.rings(13)) }
  end

  sub_test_case "when idle" do
    def self.startup = File.write("../idle", "")
    test("is still") { assert(true) }
  end
end
"#;

fn belfry() -> Option<Project> {
    let project = Project::new();
    project.write("lib/bell.rb", "module Bell\n  def self.rings(hour) = hour % 12\n  def self.metal = 'tin'\nend\n");
    project.write("test/bell_test.rb", TESTS);
    project.has_gem("test-unit").then(|| project.commit_and_record()).map(|()| project)
}

#[track_caller]
fn runs_only_what_is_selected(project: &Project) {
    project.shell("rm ../idle").success();
    project.edit("lib/bell.rb", "hour % 12", "hour == 13 ? 0 : hour % 12");
    let report = project.impact(&["run", "--format", "json"]).exits(1).json();
    let expected = json!({
        "BellTest#test: rings[año]": "newly_failing",
        "BellTest#test: rings[noon]": "passed",
        "BellTest#test_later": "skipped",
        "BellTest::at night (late)#test: is heard": "passed",
        "BellTest::by day#test: is heard": "newly_failing",
    });
    assert_eq!(verdicts(&report), expected);
    assert!(!project.path("../idle").exists());
    let failure = row(&report["results"], "name", "BellTest::by day#test: is heard");
    assert_eq!(
        (&failure["location"], &failure["implicated"]),
        (&json!("test/bell_test.rb:17"), &json!(["Bell.rings"]))
    );
    for failure in items(&report["results"]).iter().filter(|it| it["verdict"] == "newly_failing") {
        project.shell(failure["rerun"].as_str().unwrap()).exits(1).prints("1 tests, 1 assertions, 1 failures");
    }
}

#[test]
fn a_run_keeps_to_the_selected_cases() {
    belfry().inspect(runs_only_what_is_selected);
}

#[test]
fn the_newest_test_unit_does_the_same() {
    let Some(mut project) = belfry() else { return };
    if project.use_newest_ruby() {
        runs_only_what_is_selected(&project);
    }
}

#[test]
fn rake_runs_a_new_row_and_a_new_file() {
    let Some(project) = belfry() else { return };
    project.write("Rakefile", "require 'rake/testtask'\nRake::TestTask.new { |it| it.pattern = 'test/*_test.rb' }\n");
    project.commit("Use Rake");
    project.edit("test/bell_test.rb", "  data(\"noon\"", "  data(\"none\", nil)\n  data(\"noon\"");
    project.write(
        "test/new_test.rb",
        "require 'test/unit'\nclass NewTest < Test::Unit::TestCase\n  test('a b') {}\nend\n",
    );
    let found = verdicts(&project.impact(&["run", "--format", "json", "--retries", "0"]).exits(1).json());
    assert_eq!([&found["BellTest#test: rings[none]"], &found["NewTest#test: a b"]], ["newly_failing", "passed"]);
}

#[test]
fn what_keeps_a_case_from_running_is_no_pass() {
    let Some(project) = belfry() else { return };
    let command = ["--", "ruby", "-Ilib", "test/bell_test.rb", "-n", "test_later"];
    project.record(&[&["--map", "../part.bin"], &command[..]].concat()).success().says("filtered");
    project.edit("lib/bell.rb", "'tin'", "raise('cracked')");
    project.impact(&[&["run"], &command[..]].concat()).exits(1).prints("1 not run");
    project.impact(&["run"]).exits(1).prints("outside any test, at lib/bell.rb:3").prints("cracked");

    project.shell("git checkout -q .").success();
    project.edit("lib/bell.rb", "hour % 12", "7");
    project.impact(&["run", "--fail-fast"]).exits(1).prints("FAILED: 1 newly failing");
}
