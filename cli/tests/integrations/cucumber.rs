//! Recording and running Cucumber's scenarios, alone and beside other frameworks.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::answers::{items, row};
use crate::verdicts;

const STEPS: &str = "features/step_definitions/steps.rb";

fn shop() -> Option<Project> {
    let project = crate::lean(Project::new());
    project.copy_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios/bases/cucumber"));
    project.has_gem("cucumber").then_some(project)
}

fn only_features() -> Option<Project> {
    shop().inspect(|project| _ = project.shell("rm -r spec").success())
}

fn run(project: &Project, exit: i32) -> Value {
    project.impact(&["run", "--format", "json", "--retries", "0"]).exits(exit).json()
}

#[test]
fn one_record_and_one_run_cover_three_frameworks() {
    let Some(project) = shop() else { return };
    let test = "require 'minitest/autorun'\nrequire 'cart'\nclass CartTest < Minitest::Test
      def test_total = assert_equal(0, Cart.new.total)\n  def test_empty = assert_empty(Cart.new)\nend\n";
    project.write("test/cart_test.rb", test);
    project.edit("spec/cart_spec.rb", "RSpec.describe", "File.write('../specs', '')\nRSpec.describe");
    project.commit("Add the shop");
    project.impact(&["init"]).success().prints("with RSpec and Minitest and Cucumber");
    project.record(&[]).success().says("9 tests in 4 files");

    project.edit("lib/cart.rb", "@prices.sum", "@prices == [1] ? 1 : -1");
    let report = run(&project, 1);
    let expected = json!({
        "Cart starts at nothing": "newly_failing",
        "CartTest#test_total": "newly_failing",
        "Cart: A gift": "newly_failing",
        "Cart: Totals | 1 | 1 |": "passed",
        "Cart: Totals | 3 | 3 |": "newly_failing",
    });
    assert_eq!((verdicts(&report), &report["errors"]), (expected, &json!([])));
    let failure = row(&report["results"], "name", "Cart: Totals | 3 | 3 |");
    assert_eq!(failure["implicated"], json!(["Cart#total"]));
    project.shell(failure["rerun"].as_str().unwrap()).exits(1).prints("1 scenario (1 failed)");

    project.shell("git checkout -q .; rm ../specs tmp/impact/local.bin").success();
    project.edit("lib/door.rb", "\"open\"", "'OPEN'.downcase");
    assert_eq!(verdicts(&run(&project, 0)), json!({"Door: By day": "passed"}));
    assert!(!project.path("../specs").exists(), "a runner with no selected test was started");
}

#[test]
fn a_suite_that_cannot_start_does_not_cost_the_others_their_map() {
    let Some(project) = shop() else { return };
    project.write("bin/rspec", "");
    project.commit("Add the shop");
    project.record(&[]).exits(1).says("bin/rspec").says("set `command`").says("5 tests in 2 files");
    project.impact(&["doctor"]).exits(3).prints("`bin/rspec` cannot be run");
}

#[test]
fn a_step_that_becomes_ambiguous_or_undefined_is_noticed() {
    let Some(project) = only_features() else { return };
    project.write("bin/cucumber", "#!/usr/bin/env ruby\nload `sh -c 'command -v cucumber'`.chomp\n");
    project.shell("chmod +x bin/cucumber").success();
    project.commit_and_record();
    project.write("features/step_definitions/more.rb", "Then(/^the sign (.*)$/) { |_| }\n");
    assert_eq!(project.selected(&[]), ["Door: By day"]);
    project.impact(&["run"]).exits(1).prints("Ambiguous match");

    project.shell("rm features/step_definitions/more.rb tmp/impact/local.bin").success();
    project.edit(STEPS, "the cart is empty", "the cart has nothing");
    assert_eq!(verdicts(&run(&project, 0)), json!({"Cart: Nothing yet": "skipped"}));
    project.impact(&["run", "--retries", "0", "--", "cucumber", "--strict"]).exits(1).prints("Undefined step");
}

#[test]
fn edited_features_run_by_case_under_the_suites_own_tags() {
    let Some(project) = only_features() else { return };
    let modern = project.shell("cucumber --version").success().stdout.split('.').next() != Some("2");
    project.write("cucumber.yml", format!("default: --tags '{}@wip'\n", if modern { "not " } else { "~" }));
    project.edit(
        "features/door.feature",
        "Feature: Door\n",
        "Feature: Door\n@wip\nScenario: Later\nThen no such step\n",
    );
    project.commit_and_record();
    assert_eq!(project.map_info()["partial"], false);
    project.record(&["--map", "../part.bin", "--", "cucumber", "--tags", "@gift"]).success().says("filtered");

    project.edit("features/cart.feature", "| 1 | 1 |", "|  2 |  5 |\n| 1 | 1 |");
    project.edit("features/door.feature", "no such step", "still no such step");
    let french = "# language: fr\nFonctionnalité: Année\n  Scénario: Vide\n    Soit a cart\n";
    project.write("features/año.feature", french);
    let report = run(&project, 1);
    assert_eq!(verdicts(&report), json!({"Cart: Totals | 2 | 5 |": "newly_failing", "Année: Vide": "passed"}));

    project.write("features/año.feature", format!("{french}  no step\n"));
    assert!(items(&run(&project, 1)["errors"]).iter().any(|it| it["message"].to_string().contains("no step")));
}

#[test]
fn a_refresh_takes_in_a_new_scenario() {
    let Some(project) = only_features() else { return };
    project.commit_and_record();
    project.edit(
        "features/cart.feature",
        "  @gift\n",
        "  Scenario: At the door\n Then the sign says \"open\"\n  @gift\n",
    );
    project.commit("Add a scenario");
    project.impact(&["run", "--refresh"]).success().prints("recorded 5 of 6 tests");
    project.shell("rm -f tmp/impact/local.bin").success();
    project.edit("lib/door.rb", "open", "shut");
    assert_eq!(project.selected(&[]), ["Cart: At the door", "Door: By day"]);
    project.impact(&["run", "--fail-fast", "--retries", "0"]).exits(1).prints("FAILED: 1 newly failing");
}
