//! `impact eval ci-failures`, against a stand-in for the `gh` command. The logs are those of real
//! runners, in the frame that `gh run view --log-failed` gives them.

use serde_json::{Value, json};

use crate::support::answers::{column, items};
use crate::support::{Finished, Project};

const GH: &str = r#"#!/bin/sh
here=$(dirname "$0")
echo "$*" >>"$here/calls"
case "$1 $2" in
"run list") answer=$here/runs ;;
"run view") answer=$here/$3 ;;
esac
[ ! -f "$answer.out" ] || cat "$answer.out"
[ ! -f "$answer.err" ] || { cat "$answer.err" >&2; exit 1; }
"#;

const MINITEST: &str = "ruby -Ilib -Itest -e 'Dir[\"test/**/*_test.rb\"].each { require File.expand_path(_1) }' -- -v";

const RAILS: &str = "\
Run options: --seed 4242

# Running:

..F

Failure:
CartTest#test_total [/home/runner/work/shop/shop/test/cart_test.rb:9]:
Expected: 30
  Actual: 31


bin/rails test test/cart_test.rb:8

S

Skipped:
TaxTest#test_tenth [/home/runner/work/shop/shop/test/tax_test.rb:5]:
not on CI


bin/rails test test/tax_test.rb:4

\x1b[31mE\x1b[0m

\x1b[31mError:
CheckoutTest#test_pays:
NoMethodError: undefined method `sum' for nil:NilClass
    lib/cart.rb:12:in `total'
    test/test_helper.rb:20:in `pay'
\x1b[0m

rails test test/integration/checkout_test.rb:4

7 runs, 6 assertions, 1 failures, 1 errors, 1 skips";

struct GitHub {
    project: Project,
    runs: Vec<Value>,
}

impl GitHub {
    fn new(mut project: Project) -> Self {
        project.write("../gh/gh", GH);
        let path = project.shell("chmod +x ../gh/gh; cd ../gh; printf %s \"$PWD:$PATH\"").success().stdout.clone();
        project.set_env("PATH", path);
        Self { project, runs: Vec::new() }
    }

    /// Commits the working tree, and adds a run of it. Runs are numbered from 1.
    fn push(&mut self, conclusion: &str, log: &str) -> String {
        self.project.commit("Push");
        self.run(conclusion, log, "main");
        self.project.head()
    }

    fn run(&mut self, conclusion: &str, log: &str, branch: &str) {
        let id = self.runs.len() + 1;
        let run = json!({
            "databaseId": id, "attempt": 1, "conclusion": conclusion, "workflowName": "CI", "headBranch": branch,
            "status": if conclusion.is_empty() { "in_progress" } else { "completed" },
            "createdAt": format!("2026-03-{id:02}T10:00:00Z"), "displayTitle": format!("Change {id}"),
            "headSha": self.project.head(), "url": format!("https://example.invalid/runs/{id}"),
        });
        self.runs.insert(0, run);
        self.project.write("../gh/runs.out", json!(self.runs).to_string());
        let job = format!("##[group]Run tests\n##[endgroup]\n{log}\n##[error]Process completed with exit code 1.");
        let line = |(at, text)| {
            let mark = if at == 0 { "\u{feff}" } else { "" };
            format!("test (3.1)\tUNKNOWN STEP\t{mark}2026-03-01T10:00:01.1234567Z {text}\r\n")
        };
        self.project.write(&format!("../gh/{id}.out"), job.lines().enumerate().map(line).collect::<String>());
    }

    fn output_of(&self, command: &str) -> String {
        self.project.shell(&format!("{command} 2>&1")).exits(1).stdout.clone()
    }

    fn collect(&self) -> Finished {
        self.project.impact(&[
            "eval",
            "ci-failures",
            "--workflow",
            "ci.yml",
            "--branch",
            "main",
            "--out",
            "../cases.json",
        ])
    }

    fn expected(&self) -> Value {
        self.collect().success();
        items(&self.project.read_json("../cases.json")).iter().map(|case| case["expected"].clone()).collect()
    }

    fn downloads(&self, run: usize) -> usize {
        self.project.read("../gh/calls").matches(&format!("run view {run} ")).count()
    }
}

#[test]
fn pull_requests_from_forks_are_not_paired_by_the_name_of_their_branch() {
    let mut github = GitHub::new(Project::shop());
    github.run("success", "", "main");
    github.project.edit_total();
    github.push("failure", "Failure:\nCartTest#test_total [test/cart_test.rb:9]:");
    github.runs.iter_mut().for_each(|run| run["event"] = "pull_request".into());
    github.project.write("../gh/runs.out", json!(github.runs).to_string());
    github.collect().success().says("no green run comes before it");
}

#[test]
fn a_case_is_all_since_the_last_green_run_and_the_tests_that_began_to_fail() {
    let mut github = GitHub::new(Project::recorded_shop());
    github.push("success", "");
    let green = github.push("success", "");
    github.push("cancelled", "");
    github.project.edit_total();
    let first = github.push("failure", &github.output_of(MINITEST));
    github.push("failure", &github.output_of(MINITEST));
    github.project.edit("lib/tax.rb", "amount / 10", "amount / 0");
    let second = github.push("failure", &github.output_of(MINITEST));
    github.push("", "");

    github
        .collect()
        .success()
        .says("2 cases, from 3 failed of 7 runs")
        .says("1 skipped: its tests were already failing");
    let project = &github.project;
    let cases = project.read_json("../cases.json");
    assert_eq!((column(&cases, "base"), column(&cases, "head")), (vec![&*green, &green], vec![&*second, &first]));
    assert_eq!(cases[0]["expected"], json!(["test/tax_test.rb"]));
    let broken = ["test/cart_test.rb", "test/integration/checkout_test.rb", "test/invoice_test.rb"];
    assert_eq!((&cases[1]["expected"], &cases[1]["intent"]), (&json!(broken), &json!("Change 4")));
    assert!(project.read("../gh/calls").contains("--workflow ci.yml --branch main"));
    let summary = &project.eval(&["--cases", "../cases.json"])["summary"];
    assert_eq!((&summary["cases"], &summary["all_caught"]), (&json!(2), &json!(1.0)));
}

#[test]
fn rails_output_is_read_through_colours_and_skips_are_no_failures() {
    let mut github = GitHub::new(Project::shop());
    github.push("success", "");
    github.push("failure", RAILS);
    github.push("success", "");
    github.push("failure", &RAILS.replace('\x1b', "^["));
    let failed = ["test/cart_test.rb", "test/integration/checkout_test.rb"];
    assert_eq!(github.expected(), json!([failed, failed]));
}

#[test]
fn rspec_output_names_the_spec_to_run_again() {
    let project = Project::new();
    project.write("spec/support/shared.rb", "RSpec.shared_examples('odd') { it('is') { expect(2).to be_odd } }\n");
    project.write("spec/shares_spec.rb", "require_relative 'support/shared'\ndescribe(1) { it_behaves_like 'odd' }\n");
    project.write("spec/año fiscal_spec.rb", "describe(2) { it('fails') { raise }; it('too') { raise } }\n");
    project.write("spec/waits_spec.rb", "describe(3) { it('waits') { pending; raise } }\n");
    let mut github = GitHub::new(project);
    github.push("success", "");
    github.push("failure", &github.output_of("rspec --force-color"));
    github.project.write("spec/loads_spec.rb", "Absent\n");
    github.push("failure", &github.output_of("rspec"));
    assert_eq!(github.expected(), json!([["spec/loads_spec.rb"], ["spec/año fiscal_spec.rb", "spec/shares_spec.rb"]]));
}

#[test]
fn logs_are_cached_but_a_failed_download_is_not_and_expired_ones_are_counted() {
    let mut github = GitHub::new(Project::shop());
    for _ in 0..3 {
        github.push("success", "");
        github.push("failure", RAILS);
    }
    github.project.write("../gh/2.err", "failed to get run log: HTTP 410: Server Error\n");
    github.project.write("../gh/4.err", "unexpected EOF\n");
    let finished = github.collect();
    finished.success().says("holds 1 case").says("1 skipped: its log has expired (run-2)").says("unexpected EOF");
    github.project.shell("rm ../gh/4.err").success();
    github.collect().success().says("holds 2 cases");
    assert_eq!([github.downloads(4), github.downloads(6)], [2, 1]);
}

#[test]
fn runs_that_prove_nothing_are_skipped_with_the_reason() {
    let mut github = GitHub::new(Project::shop());
    github.push("failure", RAILS);
    github.push("success", "");
    github.run("failure", RAILS, "main");
    github.push("failure", "lib/cart.rb:3:1: C: Layout/TrailingWhitespace\nError:\n1 offense detected");
    github.run("failure", RAILS, "topic");
    let finished = github.collect();
    finished.success().says("holds 0 cases").says("2 skipped: no green run comes before it");
    finished.says("so it is flaky (run-3)").says("its log names no failed test (run-4)");
}

#[test]
fn trouble_with_gh_is_an_error_that_keeps_the_old_file() {
    let mut github = GitHub::new(Project::shop());
    github.project.write("../cases.json", "old");
    github.project.write("../gh/runs.out", "<html>");
    github.collect().refuses(3, "did not give a list of runs");
    github.project.write("../gh/runs.err", "To get started with GitHub CLI, please run:  gh auth login\n");
    github.collect().refuses(3, "gh auth login");
    github.project.set_env("PATH", "/nowhere");
    github.collect().refuses(3, "install the GitHub CLI");
    assert_eq!(github.project.read("../cases.json"), "old");
}
