//! Environment variables, between a recording and a selection.

use crate::support::Project;
use crate::support::answers::NONE;

const SECRET: &str = "correct-horse-battery";

fn recorded() -> Project {
    let mut project = Project::new();
    project.write("lib/till.rb", "def rate = ENV.fetch('RATE', '1')\ndef home = ENV['HOME']\n");
    project.write(
        "test/till_test.rb",
        "require 'minitest/autorun'
        require_relative 'helper'
        require_relative '../lib/till'
        class TillTest < Minitest::Test
          def test_rate = assert_equal('1', rate)
          def test_home = assert(home)
        end",
    );
    project.write("test/helper.rb", "$store = ENV['STORE_URL']\n");
    project.commit("Add a till");
    project.set_env("STORE_URL", SECRET);
    project.impact(&["record", "--", "ruby", "test/till_test.rb"]).success();
    project
}

#[test]
fn a_variable_that_differs_selects_its_readers_and_an_ordinary_one_nothing() {
    let mut project = recorded();
    project.set_env("HOME", project.path("elsewhere"));
    assert_eq!(project.selected(&[]), NONE);
    project.set_env("RATE", "2");
    assert_eq!(project.selected(&[]), ["TillTest#test_rate"]);
    project.impact(&["select"]).success().prints("reads the environment variable RATE");
    project.impact(&["select", "--split", "1/2"]).success().says("differs from the recording's in RATE");
}

#[test]
fn no_value_is_stored() {
    let project = recorded();
    let export = project.impact(&["map", "export"]);
    assert!(!export.success().prints("STORE_URL").stdout.contains(SECRET));
    project.shell(&format!("! grep -r {SECRET} tmp")).success();
}

#[test]
fn what_the_boot_reads_does_not_spoil_a_map_from_elsewhere() {
    let mut project = recorded();
    project.set_env("STORE_URL", "another");
    assert_eq!(project.select(&[])["whole_suite"], true);

    project.shell("cp -r . ../laptop").success();
    project.cd("../laptop");
    assert_eq!(project.selected(&[]), NONE);
    project.impact(&["select"]).success().says("STORE_URL").says("quiet_variables");
    project.write("impact.toml", "quiet_variables = ['STORE_*']");
    assert!(!project.impact(&["select"]).success().stderr.contains("STORE_URL"));
}

#[test]
fn a_pass_under_one_value_spares_no_test_under_another() {
    let mut project = recorded();
    project.edit("lib/till.rb", "'1')", "'1').dup");
    let run = |project: &Project| project.impact(&["run", "--", "ruby", "test/till_test.rb"]);
    run(&project).success();
    project.set_env("RATE", "2");
    assert!(run(&project).stdout.contains("test_rate"));
}
