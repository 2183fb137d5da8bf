//! Every verdict, under each runner.

use std::path::Path;

use serde_json::json;

use crate::support::Project;
use crate::support::answers::{NONE, items};
use crate::support::samples::{TOTAL_CASES, test_file};
use crate::{result, reword_total, with};

const TILL: &str =
    "class Till\n  def self.sum(list)\n    list.sum\n  end\n\n  def self.name_of\n    'till'\n  end\nend\n";

/// Each case's name, what it expects, and of what.
const CASES: [(&str, &str, &str); 8] = [
    ("steady", "3", "Till.sum([1, 2])"),
    ("breaks", "0", "Till.sum([1, -1])"),
    ("hopeless", "4", "Till.sum([1, 2])"),
    ("worsens", "9", "Till.sum([-2])"),
    ("mends", "1", "Till.sum([-1])"),
    ("wobbles", "3", "Till.sum([3]) + (File.exist?('../wobble') ? File.delete('../wobble') : 0)"),
    ("skips", "3", "(Till.sum([]); skip 'later')"),
    ("apart", "'till'", "Till.name_of"),
];

fn minitest_cases(parent: &str) -> String {
    let case = |(name, expected, actual): (&str, &str, &str)| {
        format!("  def test_{name}\n    assert_equal {expected}, {actual}\n  end\n")
    };
    format!("require 'test_helper'\n\nclass TillTest < {parent}\n{}end\n", CASES.map(case).concat())
}

fn minitest() -> Project {
    let project = Project::new();
    project.write("lib/till.rb", TILL);
    project.write("test/test_helper.rb", "require 'minitest/autorun'\nrequire 'till'\n");
    project.write("test/till_test.rb", minitest_cases("Minitest::Test"));
    project
}

fn shows_every_verdict(project: &Project, source: &str, prefix: &str, test: &str) {
    let names = |endings: &[&str]| Vec::from_iter(endings.iter().map(|ending| format!("{prefix}{ending}")));
    project.commit("Count the money");
    project.record(&[]).exits(1);
    project.edit(source, "list.sum", "list.sum(&:abs)");
    project.write("../wobble", "");

    let first = project.tested(1, &[]);
    let expected = [
        ("passed", &["steady"][..]),
        ("newly_failing", &["breaks", "worsens"]),
        ("already_failing", &["hopeless"]),
        ("newly_passing", &["mends"]),
        ("flaky", &["wobbles"]),
        ("skipped", &["skips"]),
    ];
    for (verdict, endings) in expected {
        assert_eq!(with(&first, verdict), names(endings), "{verdict}: {first:#}");
    }
    assert_eq!(items(&first["results"]).len(), 7);
    let broken = result(&first, &format!("{prefix}breaks"));
    assert_eq!(
        [&broken["implicated"], &broken["earlier"], &broken["attempts"]],
        [&json!(["Till.sum"]), &json!("passed"), &json!(2)]
    );
    assert_eq!(broken["location"], format!("{test}:8"));
    assert!(broken["message"].as_str().unwrap().contains(": 2"), "{broken}");
    assert_eq!(result(&first, &format!("{prefix}worsens"))["earlier"], "failed_differently");
    let again = project.shell(broken["rerun"].as_str().unwrap());
    assert!(["1 runs", "1 example"].iter().any(|count| again.exits(1).stdout.contains(count)), "{again}");

    // The change's own failures are not "already failing" the second time.
    let second = project.tested(1, &["--retries", "0"]);
    assert_eq!(with(&second, "newly_failing"), names(&["breaks", "worsens"]));
    assert_eq!(with(&second, "already_verified"), names(&["mends", "steady"]));

    project.edit(source, "class Till", "raise 'no till today'\nclass Till");
    project.edit(test, "\n\n", "\nTill\n");
    let died = project.tested(1, &[]);
    assert!(died["errors"][0]["message"].as_str().unwrap().contains("no till today"), "{died:#}");
    assert_eq!(died["errors"][0]["location"], format!("{source}:1"));
    assert_eq!(result(&died, &format!("{prefix}breaks"))["verdict"], "not_run");
}

#[test]
fn under_minitest_5() {
    shows_every_verdict(&minitest(), "lib/till.rb", "TillTest#test_", "test/till_test.rb");
}

#[test]
fn under_minitest_6() {
    let mut project = minitest();
    if project.use_newest_ruby() {
        shows_every_verdict(&project, "lib/till.rb", "TillTest#test_", "test/till_test.rb");
    }
}

pub fn rails() -> Project {
    let project = Project::new();
    project.copy_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios/bases/rails"));
    project
}

#[test]
fn under_rails_with_two_workers() {
    let project = rails();
    project.edit("test/test_helper.rb", "workers: 1", "workers: 2");
    project.write("app/models/till.rb", TILL);
    project.write("test/models/till_test.rb", minitest_cases("ActiveSupport::TestCase"));
    shows_every_verdict(&project, "app/models/till.rb", "TillTest#test_", "test/models/till_test.rb");
}

#[test]
fn under_rspec() {
    let project = Project::new();
    let case = |(name, expected, actual): (&str, &str, &str)| {
        format!("  it '{name}' do\n    expect({actual}).to eq({expected})\n  end\n")
    };
    project.write("lib/till.rb", TILL);
    project.write(
        "spec/till_spec.rb",
        format!("require 'till'\n\nRSpec.describe Till do\n{}end\n", CASES.map(case).concat()),
    );
    shows_every_verdict(&project, "lib/till.rb", "Till ", "spec/till_spec.rb");
}

#[test]
fn the_text_says_what_broke_and_a_pass_fits_on_a_screen() {
    let project = Project::recorded_shop();
    project.impact(&["run"]).success().prints("Nothing has changed");
    project.edit_total();
    project.write("test/new_test.rb", test_file("NewTest", &[("rude", "flunk \"bad\\e[2J\\xFF\"")]));
    let failed = project.impact(&["run"]);
    failed.exits(1).says("failed: NewTest#test_rude").prints("FAILED: 4 newly failing, 1 passed");
    failed.prints("Newly failing: CartTest#test_total (test/cart_test.rb:9)\n    Expected: 30\n      Actual: 31\n  implicated: Cart#total\n  before: passed\n");
    failed.prints("bad\\u{1b}[2J").prints("before: did not exist");
    project.shell("grep -aq '5 runs' tmp/impact/run.log").success();

    project.shell("git checkout -q lib; rm test/new_test.rb").success();
    project.edit("test/test_helper.rb", "require 'cart'", "require 'cart'\n99.times { puts 'noise' }");
    let passed = project.impact(&["run"]);
    passed.success().prints("OK: 7 passed").prints("The whole suite is selected for test/test_helper.rb");
    assert!(passed.stdout.lines().count() + passed.stderr.lines().count() < 10, "{passed}");
}

#[test]
fn an_error_is_the_same_failure_in_another_checkout_and_on_other_lines() {
    let mut project = Project::app("def broken\n  File.read(\"#{__dir__}/missing\")\nend\n", &[("errs", "broken")]);
    project.commit("Lose a file");
    project.record(&[]).exits(1);
    project.shell("cp -R . ../elsewhere").success();
    project.cd("../elsewhere");
    project.edit("lib/app.rb", "def broken\n", "def broken\n  @tries = 1\n");
    assert_eq!(with(&project.tested(0, &[]), "already_failing"), ["AppTest#test_errs"]);
}

#[test]
fn an_outcome_of_other_code_is_unknown_until_the_base_is_checked() {
    let project = Project::recorded_shop();
    project.write(".gitignore", "tmp/\nsecret/\n");
    project.write("secret/key", "");
    project.edit("lib/tax.rb", "amount / 10", "File.size('secret/key') + amount / 5");
    project.commit("Break the tax on main");
    project.edit("lib/cart.rb", "      0\n", "      1\n");

    let unsure = project.tested(1, &[]);
    assert_eq!(result(&unsure, "InvoiceTest#test_amount")["earlier"], "unknown");
    assert_eq!(result(&unsure, "CartTest#test_empty")["earlier"], "passed");
    let settled = project.tested(1, &["--check-base"]);
    assert_eq!(with(&settled, "newly_failing"), ["CartTest#test_empty"]);
    let broken = ["CheckoutTest#test_pays", "InvoiceTest#test_amount", "TaxTest#test_tenth"];
    assert_eq!(with(&settled, "already_failing"), broken);

    project.shell("git checkout -q lib").success();
    reword_total(&project);
    assert_eq!(with(&project.tested(0, &[]), "already_failing"), broken, "the check is remembered");
    assert_eq!(project.shell("git worktree list").stdout.lines().count(), 1);
}

#[test]
fn a_commit_does_not_excuse_a_failure() {
    let project = Project::recorded_shop();
    project.shell("git checkout -q -b work").success();
    project.edit_total();
    project.tested(1, &[]);
    project.commit("Break the total");
    for range in [&[][..], &["--since", "main"]] {
        assert_eq!(with(&project.tested(1, range), "newly_failing"), TOTAL_CASES[1..]);
    }
}

#[test]
fn a_flaky_test_that_fails_every_retry_is_not_excused() {
    let body = "assert_equal 1, one; refute(File.exist?('../wobble') && File.delete('../wobble'))";
    let project = Project::app("def one\n  1\nend\n", &[("wobbles", body)]);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2 - 1");
    project.write("../wobble", "");
    assert_eq!(with(&project.tested(0, &[]), "flaky"), ["AppTest#test_wobbles"]);
    project.edit("lib/app.rb", "2 - 1", "2");
    let report = project.tested(1, &[]);
    assert_eq!(with(&report, "flaky"), NONE);
    assert_eq!(result(&report, "AppTest#test_wobbles")["attempts"], 4);
}

#[test]
fn a_runner_that_ends_early_or_badly_is_no_pass() {
    let cases = [("a", "one"), ("b", "one; exit!(0) if ENV['QUIT']"), ("c", "one")];
    let mut project = Project::app("def one\n  1\nend\n", &cases);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    assert_eq!(with(&project.tested(1, &["--", "true"]), "not_run").len(), 3);
    let badly = ["run", "--", "sh", "-c", "ruby -Ilib -Itest test/app_test.rb; echo too little coverage; exit 2"];
    for _ in 0..2 {
        project.impact(&badly).exits(1).prints("too little coverage").prints("3 passed");
    }
    project.set_env("QUIT", "1");
    assert_eq!(with(&project.tested(1, &[]), "not_run"), ["AppTest#test_b", "AppTest#test_c"]);
}

#[test]
fn a_failure_that_stays_when_the_change_is_undone_was_there_before() {
    let project = Project::recorded_shop();
    project.write("test/late_test.rb", test_file("LateTest", &[("fails", "assert_equal 0, Tax.on(50)")]));
    project.commit("Add a test that was never recorded");
    project.edit("lib/tax.rb", "amount / 10", "amount.div(10)");
    assert_eq!(result(&project.tested(1, &[]), "LateTest#test_fails")["earlier"], "unknown");
    project.shell("git checkout -q lib").success();
    assert_eq!(with(&project.tested(0, &[]), "already_failing"), ["LateTest#test_fails"]);
    assert_eq!(project.selected(&[]), NONE);
}

#[test]
fn a_test_that_needs_its_neighbour_is_not_blamed_on_the_edit() {
    let project = Project::app("def one\n  1\nend\n", &[("a", "$ready = true"), ("b", "one; assert $ready")]);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    assert_eq!(with(&project.tested(0, &["--check-base"]), "already_failing"), ["AppTest#test_b"]);
    project.shell("rm tmp/impact/local.bin").success();
    project.tested(1, &[]);
    project.shell("git checkout -q lib").success();
    assert_eq!(with(&project.tested(0, &[]), "already_failing"), ["AppTest#test_b"]);
    project.edit("lib/app.rb", "1", "3");
    assert_eq!(with(&project.tested(0, &[]), "already_failing"), ["AppTest#test_b"]);
}
