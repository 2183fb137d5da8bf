//! `--refresh`: what runs, what the map knows afterwards, and what stays due.

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::answers::NONE;
use crate::support::samples::{TOTAL_CASES, test_file};
use crate::{reword_total, with};

const TAXED: [&str; 3] = ["CheckoutTest#test_pays", "InvoiceTest#test_amount", "TaxTest#test_tenth"];

#[track_caller]
fn refreshed(project: &Project, status: i32, arguments: &[&str]) -> Value {
    let report = project.tested(status, &[&["--refresh"], arguments].concat());
    project.impact(&["map", "verify"]).success();
    report
}

/// What an edit would select on a machine that has only the map.
#[track_caller]
fn reached_by(project: &Project, path: &str, old: &str, new: &str) -> Vec<String> {
    project.shell("rm -f tmp/impact/local.bin").success();
    project.edit(path, old, new);
    let selected = project.selected(&[]);
    project.edit(path, new, old);
    selected
}

#[test]
fn it_runs_what_differs_and_a_pass_replaces_a_footprint() {
    let project = Project::recorded_shop();
    project.edit("lib/invoice.rb", "Tax.on(@cart.total)", "(@cart.total / 10)");
    project.commit("Work out the tax in place");
    let report = refreshed(&project, 0, &[]);
    assert_eq!(with(&report, "passed"), TAXED[..2]);
    assert_eq!((&report["refresh"]["recorded"], &report["refresh"]["due"]), (&json!(2), &json!(0)));
    let info = project.map_info();
    assert_eq!([&info["segments"], &info["cases"], &info["clean"]], [&json!(1), &json!(7), &json!(true)]);
    assert_eq!(info["commit"], project.shell("git rev-parse HEAD").stdout.trim());
    assert_eq!(reached_by(&project, "lib/tax.rb", "/ 10", "/ 5"), TAXED[2..]);
    assert_eq!(reached_by(&project, "lib/cart.rb", "@prices.sum", "@prices.max"), TOTAL_CASES);

    assert_eq!(refreshed(&project, 0, &[])["results"], json!([]));
    assert_eq!(project.map_info()["segments"], 1);
}

#[test]
fn with_no_map_it_records_the_whole_suite() {
    let project = Project::shop();
    project.impact(&["run"]).refuses(3, "impact map pull");
    project.impact(&["run", "--refresh"]).success().prints("recorded 7 of 7 tests. Due: none.");
    assert_eq!(reached_by(&project, "lib/tax.rb", "/ 10", "/ 5"), TAXED);
}

#[test]
fn lines_move_with_their_symbols() {
    let project = Project::recorded_shop();
    project.edit("lib/cart.rb", "class Cart\n", "# What a customer has picked.\n\nclass Cart\n");
    assert_eq!(refreshed(&project, 0, &[])["results"], json!([]));
    assert_eq!(project.export().ran_line("lib/cart.rb", 12), ["CartTest#test_empty"]);
}

#[test]
fn new_tests_join_and_deleted_ones_leave() {
    let project = Project::recorded_shop();
    project.write("test/label_test.rb", test_file("LabelTest", &[("label", "assert Cart.new.label")]));
    project.shell("rm test/tax_test.rb").success();
    project.edit("test/cart_test.rb", "test_empty", "test_nothing");
    project.commit("Rework the tests");
    refreshed(&project, 0, &[]);
    let export = project.export();
    let has = |name| export.cases().contains(&name);
    assert!(has("LabelTest#test_label") && has("CartTest#test_nothing") && export.cases().len() == 7);
    assert_eq!(reached_by(&project, "lib/cart.rb", "\"cart\"", "nil # none"), ["LabelTest#test_label"]);
    assert_eq!(reached_by(&project, "lib/tax.rb", "/ 10", "/ 5"), TAXED[..2]);
}

#[test]
fn a_failure_stays_due_and_red_on_any_machine_until_it_passes() {
    let project = Project::recorded_shop();
    project.edit("lib/tax.rb", "amount / 10", "raise 'the database is down'");
    project.commit("Break the tax");
    for _ in 0..2 {
        assert_eq!(with(&refreshed(&project, 1, &[]), "newly_failing"), TAXED);
        project.shell("rm tmp/impact/local.bin").success();
        assert_eq!((project.selected(&[]), &project.map_info()["due"]), (TAXED.map(String::from).into(), &json!(3)));
    }
    project.edit("lib/tax.rb", "raise 'the database is down'", "amount / 10");
    project.commit("Mend the tax");
    refreshed(&project, 0, &[]);
    assert_eq!(project.selected(&[]), NONE);
    project.impact(&["map", "info"]).success().prints("Due          none");
}

#[test]
fn a_test_that_dies_early_or_is_skipped_loses_no_edge() {
    for outage in ["flunk", "skip"] {
        let body = format!("{outage} if File.exist?('../down'); one");
        let project = Project::app("def one\n  1\nend\n", &[("one", &body)]);
        project.commit_and_record();
        project.write("../down", "");
        let _ = project.impact(&["run", "--refresh", "--rotate", "1"]);
        assert_eq!(project.export().ran_line("lib/app.rb", 2), ["AppTest#test_one"], "{outage}");
        assert_eq!(project.map_info()["due"], 1, "{outage}");
    }
}

#[test]
fn a_limit_leaves_the_rest_due() {
    let project = Project::recorded_shop();
    reword_total(&project);
    project.commit("Reword the total");
    let first = refreshed(&project, 0, &["--max", "1"]);
    let left = Vec::from_iter(TOTAL_CASES.into_iter().filter(|it| !with(&first, "passed").contains(it)));
    assert!(!left.is_empty() && project.selected(&[]) == left && project.map_info()["due"] == left.len());
    assert_eq!(with(&refreshed(&project, 0, &[]), "passed"), left);
    assert_eq!(project.map_info()["due"], 0);
}

#[test]
fn rotation_comes_round_to_every_test_and_names_a_failure_that_nothing_selected() {
    let cases = [("a", "assert true"), ("b", "assert true"), ("c", "assert_equal '', `cat ../note 2>&-`")];
    let project = Project::app("", &cases);
    project.commit_and_record();
    for name in ["a", "b", "c", "a", "b"] {
        assert_eq!(with(&refreshed(&project, 0, &["--rotate", "0.3"]), "passed"), [format!("AppTest#test_{name}")]);
    }
    project.write("../note", "changed");
    let run = project.impact(&["run", "--refresh", "--rotate", "0.3"]);
    run.exits(1).prints("1 failure that the selection would have missed").prints("missed: AppTest#test_c");
}

#[test]
fn an_edit_that_is_undone_takes_nothing_from_the_map() {
    let project = Project::recorded_shop();
    project.edit("lib/invoice.rb", "Tax.on(@cart.total)", "(@cart.total / 10)");
    refreshed(&project, 0, &[]);
    project.shell("git checkout -q lib").success();
    assert_eq!(reached_by(&project, "lib/tax.rb", "/ 10", "/ 5"), TAXED);
    assert_eq!(with(&refreshed(&project, 0, &[]), "passed"), TAXED[..2]);
}

#[test]
fn a_new_test_is_tied_to_a_registration_that_its_run_did_not_load() {
    let registry = "class Rates\n  def self.add(rate) = (@all ||= []) << rate\n  def self.all = @all || []\nend\n";
    let project = Project::app(registry, &[("any", "assert Rates.all")]);
    project.write("lib/reduced.rb", "class Reduced\n  Rates.add(5)\nend\n");
    project
        .write("test/reduced_test.rb", test_file("ReducedTest", &[("loads", "assert true")]) + "require 'reduced'\n");
    project.commit_and_record();
    project.write("test/sum_test.rb", test_file("SumTest", &[("sum", "assert_operator Rates.all.sum, :<, 9")]));
    project.commit("Test the sum");
    assert_eq!(with(&refreshed(&project, 0, &[]), "passed"), ["SumTest#test_sum"]);
    assert!(reached_by(&project, "lib/reduced.rb", "(5)", "(10)").contains(&"SumTest#test_sum".to_owned()));
}

#[test]
fn segments_are_compacted_into_a_map_that_says_the_same() {
    let project = Project::recorded_shop();
    let mut counts = Vec::new();
    for number in 0..17 {
        project.write("lib/cart.rb", format!("# {number}\n{}", project.read("lib/cart.rb")));
        project.commit("Add a comment");
        refreshed(&project, 0, &[]);
        counts.push(project.map_info()["segments"].clone());
    }
    assert_eq!(counts[15..], [16, 0]);
    assert_eq!(project.export().ran_line("lib/cart.rb", 27), ["CartTest#test_empty"]);
}

#[test]
fn a_dry_run_takes_nothing_from_the_map_and_leaves_its_tests_due() {
    let project = Project::new();
    project.write("lib/one.rb", "def one\n  1\nend\n");
    project.write("spec/one_spec.rb", "require 'one'\nRSpec.describe('one') { it('is 1') { expect(one).to eq 1 } }\n");
    project.commit("Start");
    project.record(&["--", "sh", "-c", "rspec --dry-run && rspec"]).success();
    assert_eq!(project.map_info()["partial"], false);
    project.edit("lib/one.rb", "  1", "  2");
    refreshed(&project, 1, &["--", "rspec", "--dry-run"]);
    assert_eq!(project.export().ran_line("lib/one.rb", 2), ["one is 1"]);
    assert_eq!(with(&refreshed(&project, 1, &[]), "newly_failing"), ["one is 1"]);
}

#[test]
fn the_map_names_the_locked_gems_and_leaves_installed_ones_and_its_own_files_out() {
    let project = Project::app("", &[("reads", "assert Dir['tmp/impact/*'].each { File.read(_1) }")]);
    project.write("Gemfile.lock", "GEM\n  specs:\n    rack (3.1.0)\n      logger\n");
    project.commit("Start");
    project.write("vendor/bundle/ruby/3.1.0/gems/rack-3.1.0/lib/rack.rb", "module Rack; end\n");
    let suite = ["--", "ruby", "-Ilib", "-Itest", "test/app_test.rb"];
    project.record(&suite).success();
    refreshed(&project, 0, &[&["--rotate", "1"], &suite[..]].concat());
    let info = project.map_info();
    assert_eq!([&info["gems"], &info["clean"], &info["extractor"]], [&json!(["rack 3.1.0"]), &json!(true), &json!(1)]);
    project.shell("rm -r vendor").success();
    assert_eq!(project.selected(&["--since-map"]), NONE);
}

#[test]
fn a_mode_is_part_of_a_file_and_line_ends_that_git_converts_are_not() {
    let project = Project::app("", &[("runs", "assert system('bin/go')")]);
    project.write(".gitattributes", "*.rb text\n");
    project.shell("mkdir bin && echo '#!/bin/sh' >bin/go && chmod +x bin/go").success();
    project.commit_and_record();
    project.shell("sed -i 's/$/\\r/' test/app_test.rb").success();
    assert_eq!(refreshed(&project, 0, &[])["results"], json!([]));
    project.shell("chmod -x bin/go").success();
    assert_eq!(with(&refreshed(&project, 1, &[]), "newly_failing"), ["AppTest#test_runs"]);
    project.shell("chmod +x bin/go").success();
    refreshed(&project, 0, &[]);
    assert_eq!(project.selected(&["--since-map"]), NONE);
}

#[test]
fn an_edit_of_the_same_size_and_time_is_still_one() {
    let project = Project::recorded_shop();
    project
        .shell("cp -p lib/tax.rb ../tax.rb && sed -i 's|/ 10|/ 11|' lib/tax.rb && touch -r ../tax.rb lib/tax.rb")
        .success();
    assert_eq!(with(&refreshed(&project, 1, &[]), "newly_failing"), TAXED);
}

#[test]
fn going_back_to_a_branch_runs_only_what_differs() {
    let project = Project::recorded_shop();
    project.shell("git checkout -qb topic").success();
    project.edit("lib/tax.rb", "amount / 10", "amount.div(10)");
    project.commit("Reword the tax");
    refreshed(&project, 0, &[]);
    project.shell("git checkout -q main").success();
    assert_eq!(project.tested(0, &[])["results"], json!([]));
    assert_eq!(with(&refreshed(&project, 0, &[]), "passed"), TAXED);
}

#[test]
fn unrecorded_files_run_if_they_are_the_suites_own() {
    let project = Project::shop();
    project.write("lib/plugins/tree/test/tree_test.rb", "require 'a_gem_that_only_this_plugin_has'\n");
    project.commit("Vendor a plugin");
    project.record(&["--", "ruby", "-Ilib", "-Itest", "test/tax_test.rb"]).success();
    assert_eq!(with(&refreshed(&project, 0, &[]), "passed").len(), 6);
    assert_eq!(refreshed(&project, 0, &[])["results"], json!([]));
}

#[test]
fn a_file_that_nothing_loads_any_more_counts_as_new_when_it_is_required_again() {
    let project = Project::app("class Till\n  def sum = 1\nend\nrequire 'patch'\n", &[("sum", "assert Till.new.sum")]);
    project.write("lib/patch.rb", "class Till\n  def sum = 2\nend\n");
    project.commit_and_record();
    project.edit("lib/app.rb", "require 'patch'", "# Unpatched");
    project.commit("Leave the patch out");
    refreshed(&project, 0, &[]);
    assert_eq!(project.map_info()["segments"], 1);
    assert_eq!(reached_by(&project, "lib/app.rb", "# Unpatched", "require 'patch'"), ["AppTest#test_sum"]);
}

#[test]
fn a_file_that_only_has_the_name_of_a_constant_leaves_no_test_due() {
    let project = Project::shop();
    project.write("script/tax.rb", "$stdout.sync = true\n");
    project.commit("Add a script");
    refreshed(&project, 0, &[]);
    project.edit("lib/invoice.rb", "Tax.on(@cart.total)", "Tax.on(@cart.total + 0)");
    let report = refreshed(&project, 0, &[]);
    assert_eq!((&report["refresh"]["recorded"], &report["refresh"]["due"]), (&json!(2), &json!(0)));
}
