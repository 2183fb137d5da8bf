//! Coverage gates under a partial run, and `impact coverage` against SimpleCov's own full run.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Project;
use crate::support::samples::test_file;

const RESULTS: &str = "coverage/.resultset.json";
const SUITE: &str = r#"ruby -Ilib -Itest -e 'Dir["test/**/*_test.rb"].each { |file| require "./#{file}" }'"#;

/// The recorded shop, whose 19 of 20 lines pass its gate.
fn gated_shop() -> Option<Project> {
    gated(crate::lean(Project::shop()))
}

fn gated(project: Project) -> Option<Project> {
    let start = "require 'simplecov'\nSimpleCov.start { add_filter '/test/'; minimum_coverage 90 }\n";
    project.write("test/test_helper.rb", format!("{start}{}", project.read("test/test_helper.rb")));
    project.write(".gitignore", "tmp/\ncoverage/\n");
    project.has_gem("simplecov").then(|| project.commit_and_record()).map(|()| project)
}

/// For each file, whether each line runs; None if it does not count.
fn lines(result_set: &str) -> BTreeMap<String, Vec<Option<bool>>> {
    let all: BTreeMap<String, Value> = serde_json::from_str(result_set).unwrap();
    let of_file = |file: &Value| file["lines"].as_array().unwrap().iter().map(|it| Some(it.as_u64()? > 0)).collect();
    let files = all.values().next().unwrap()["coverage"].as_object().unwrap();
    files.iter().map(|(path, file)| (path.clone(), of_file(file))).collect()
}

#[track_caller]
fn agrees_with_simplecov(project: &Project) {
    let ours = project.impact(&["coverage", "--format", "simplecov"]);
    assert_eq!(ours.success().stderr, "");
    project.shell(&format!("rm -rf coverage; {SUITE} || true")).success();
    assert_eq!(lines(&ours.stdout), lines(&project.read(RESULTS)));
}

#[test]
fn a_partial_run_passes_the_gate_and_leaves_the_report_alone() {
    let Some(project) = gated(Project::shop()) else { return };
    let report = || project.shell("cat coverage/index.html coverage/.*.json").stdout;
    let before = report();
    project.edit("lib/cart.rb", ">= LIMIT", "> LIMIT - 1");
    project.impact(&["run"]).success().prints("OK: 2 passed");
    project.impact(&["run", "--rerun", "--no-record"]).success();
    // As Rails' workers are often told to.
    project.edit("test/tax_test.rb", "assert_equal", "SimpleCov.result; assert_equal");
    project.impact(&["run"]).success();
    assert_eq!(report(), before);
}

#[test]
fn a_resident_spares_the_gate_and_leaves_the_same_lines() {
    let Some(project) = gated_shop() else { return };
    let before = project.read(RESULTS);
    project.impact(&["serve", "--idle", "2m"]).success();
    project.edit("test/cart_test.rb", "0, Cart.new.total", "'cart', Cart.new.label");
    let (run, status) = (project.impact(&["run"]), project.impact(&["serve", "--status", "--format", "json"]));
    project.impact(&["serve", "--stop"]).success();
    run.success();
    assert!(status.json()["resident"]["forks"].as_u64() > Some(0), "{status}");
    assert_eq!(project.read(RESULTS), before);
    agrees_with_simplecov(&project);
}

#[test]
fn a_run_of_the_whole_suite_still_meets_the_gate() {
    let Some(project) = gated_shop() else { return };
    project.edit("test/test_helper.rb", "90", "99");
    project.impact(&["run", "-v"]).exits(1).says("below the expected minimum coverage");
}

#[test]
fn it_follows_edits_runs_and_a_refresh() {
    let Some(project) = gated_shop() else { return };
    agrees_with_simplecov(&project);

    // The branch for an empty cart is no longer taken, though its line is the same.
    project.edit("lib/cart.rb", "if @prices.empty?", "# Año\n    if @prices.nil?");
    project
        .write("lib/tax.rb", project.read("lib/tax.rb").replace('\n', "\r\n").replace("/ 10", "/\r\n      10 # tenth"));
    project.impact(&["coverage"]).success().says("4 tests did not run on the present code");
    project.impact(&["run"]).success();
    agrees_with_simplecov(&project);

    // The first run's tests are verified now, and their lines move again.
    project.edit("lib/cart.rb", "  def total", "  # The sum.\n  def total");
    project.edit("lib/cart.rb", ">= LIMIT", "> LIMIT - 1");
    project.impact(&["run"]).success().prints("2 passed, 4 already verified");
    agrees_with_simplecov(&project);

    project.edit("lib/cart.rb", "  def initialize", "  def spare\n    1\n  end\n\n  def initialize");
    project.write("lib/año nuevo.rb", "\u{feff}def greet(loud)\n  return 'HI' if loud\n\n  'hi'\nend\n");
    let new = test_file("NewTest", &[("greets", "require 'año nuevo'; assert greet(true) + Cart.new.label")]);
    project.write("test/new_test.rb", new);
    project.shell("git rm -q test/integration/checkout_test.rb").success();
    project.edit("test/cart_test.rb", "  def test_full\n    assert Cart.new(1, 2, 3).full?\n  end\n", "");
    project.impact(&["run"]).success();
    agrees_with_simplecov(&project);
    let changed = project.impact(&["coverage", "--since", "main", "--minimum", "100"]);
    changed.exits(1).prints("  lib/año nuevo.rb: 4\n  lib/cart.rb: 5, 23\n").says("the minimum is 100%");

    project.impact(&["run", "--refresh"]).success();
    agrees_with_simplecov(&project);
}

const LOADING: &str = "module Kinds
  %w[a b].each do |name|
    define_method(name) do
      name
    end
  end
  LATER = lambda do
    1
  end
  if LATER
    def self.one
      1
    end
    ONE = 1
  else
    def self.two = 2
  end
  begin
    require 'set'
  rescue LoadError
    warn 'no sets'
  end
  class << self
    attr_reader :size
  end
end
";

#[test]
fn what_a_file_runs_as_it_loads_counts() {
    let Some(project) = gated_shop() else { return };
    project.write("lib/kinds.rb", LOADING);
    project.edit("test/tax_test.rb", "assert_equal", "require 'kinds'; Kinds.one; assert_equal");
    project.impact(&["run"]).success();
    agrees_with_simplecov(&project);
    project.impact(&["run", "--refresh"]).success();
    agrees_with_simplecov(&project);
}

#[test]
fn an_edit_that_is_undone_leaves_no_mark() {
    let project = crate::recorded_shop();
    let before = project.impact(&["coverage"]);
    before.success().prints("  lib/cart.rb: 21\n").prints("19 of 20 lines in 3 files: 95.00%");
    project.edit("lib/cart.rb", "if @prices.empty?", "if label.empty?");
    project.impact(&["run"]).success();
    project.impact(&["coverage"]).success().prints("  lib/cart.rb: 10\n");
    project.shell("git checkout -q .; for trace in tmp/impact/traces/*; do echo torn > $trace.2; done").success();
    assert_eq!(project.impact(&["coverage"]).stdout, before.stdout);
}

#[test]
fn other_tools_take_its_files() {
    let Some(project) = gated_shop() else { return };
    project.write("lib/unused.rb", "def unused\n  # :nocov:\n  1\n  # :nocov:\nend\n");
    project.impact(&["coverage", "--format", "lcov", "--track-files", "lib/**/*.rb", "-o", "tmp/lcov.info"]).success();
    let tracefile = project.read("tmp/lcov.info");
    assert!(tracefile.contains("SF:lib/tax.rb\nDA:1,1\nDA:2,3\nDA:3,3\nLF:3\nLH:3\nend_of_record\n"), "{tracefile}");
    assert!(tracefile.contains("SF:lib/unused.rb\nDA:1,0\nDA:5,0\nLF:2\nLH:0\n"), "{tracefile}");

    project.impact(&["coverage", "--format", "simplecov", "-o", "tmp/all.json", "--minimum", "95"]).success();
    let collate = "SimpleCov.collate(['tmp/all.json']) { minimum_coverage 96 }";
    project.shell("rm -r coverage").success();
    project.run("ruby", &["-rsimplecov", "-e", collate]).exits(2).says("(95.00%) is below");

    project.impact(&["coverage", "--track-files", "["]).refuses(2, "unclosed");
    project.impact(&["coverage", "--since", "nowhere"]).refuses(2, "nowhere");
    project.shell("PATH=$(dirname $(command -v impact)) impact coverage").refuses(3, "cannot ask Ruby");
}
