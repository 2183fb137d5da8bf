//! `impact prune` on real Minitest and RSpec suites.

mod support;

use serde_json::Value;
use support::Project;

const CALC: &str = r#"class Calc
  def add(a, b)
    a + b
  end

  def double(a)
    a * 2
  end

  def size(a)
    if a > 9
      :big
    else
      :small
    end
  end

  def sign(a) = a.negative? ? "-" : "+"

  def clamp(a)
    if a > 9
      a = 9
    end
    a
  end

  def shout(a)
    a&.upcase
  end

  def rare
    1
  end

  def flaky
    ENV["BREAK"].nil?
  end
"#;

fn with_calc() -> Project {
    let project = Project::new();
    let steps: String = (0..22).map(|step| format!("  def step{step}\n    {step}\n  end\n")).collect();
    project.write("lib/calc.rb", format!("{CALC}{steps}end\n"));
    project
}

fn minitest(class: &str, tests: &[(&str, &str)]) -> String {
    let body: String = tests.iter().map(|(name, body)| format!("  def test_{name}\n    {body}\n  end\n\n")).collect();
    format!("require 'minitest/autorun'\nrequire 'calc'\n\nclass {class} < Minitest::Test\n{body}end\n")
}

fn recorded(tests: &[(&str, &str)]) -> Project {
    let project = with_calc();
    project.write("test/calc_test.rb", minitest("CalcTest", tests));
    record(&project, 0);
    project
}

fn record(project: &Project, exit: i32) {
    project.commit("tests");
    project.impact(&["record"]).exits(exit);
}

fn report(project: &Project, options: &[&str]) -> Value {
    let baseline: &[&str] = if options.contains(&"--baseline") { &[] } else { &["--baseline", "0"] };
    project.impact(&[&["prune", "report", "--json"], baseline, options].concat()).success().json()
}

/// "name kind confidence safety kept" for each candidate.
fn findings(report: &Value) -> Vec<String> {
    let line = |candidate: &Value| {
        let text = |name: &str| candidate[name].as_str().unwrap().rsplit("#test_").next().unwrap();
        let safety = if candidate["safe"] == true { "safe" } else { "unsafe" };
        [text("name"), text("kind"), text("confidence"), safety, text("kept_by")].join(" ")
    };
    report["candidates"].as_array().unwrap().iter().map(line).collect()
}

const ADD: &str = "assert_equal 3, Calc.new.add(1, 2)";
const APPLY: &str = "impact prune apply --baseline 0";

#[test]
fn each_kind_of_finding() {
    let project = with_calc();
    let steps = |range: &str| format!("({range}).each {{ |n| assert Calc.new.send(\"step#{{n}}\") }}");
    let tests = [
        ("both", "assert_equal 4, Calc.new.double(2)\n    assert_equal 3, Calc.new.add(1, 2)"),
        ("add", ADD),
        ("rare", "assert Calc.new.rare"),
        ("rare_again", "assert Calc.new.rare"),
        ("big", "assert_equal :big, Calc.new.size(10)"),
        ("small", "assert_equal :small, Calc.new.size(9)"),
        ("early", &steps("0..20")),
    ];
    project.write("test/calc_test.rb", minitest("CalcTest", &tests));
    let others = [("elsewhere", "assert Calc.new.rare"), ("late", &format!("_ = {}", steps("1..21")))];
    project.write("test/other_test.rb", minitest("OtherTest", &others));
    record(&project, 0);

    let found = report(&project, &[]);
    let expected = [
        "add subset high safe both",
        "rare_again identical high safe rare",
        "small structural medium unsafe big",
        "elsewhere identical low safe rare",
        "late overlap low unsafe early",
    ];
    assert_eq!(findings(&found), expected);
    assert_eq!(found["candidates"][0]["covers"][0], "Calc#add");
    assert!(found["seconds_saved"].as_f64().unwrap() > 0.0);
    let text = project.impact(&["prune", "report"]);
    for expected in ["Confidence high: 2 tests", "test/calc_test.rb:10 CalcTest#test_add", "not assertion strength"] {
        assert!(text.success().stdout.contains(expected), "{text}");
    }
    project.shell("test -z \"$(git status --porcelain)\" && test ! -e tmp/impact/removal.patch").success();
    project.impact(&["prune", "report", "-s", "nowhere"]).exits(2);
    project.impact(&["prune", "report", "--baseline", "2"]).exits(2);
    assert!(findings(&report(&project, &["-s", "test"])).is_empty());
    assert_eq!(findings(&report(&project, &["-s", "."])), expected);
}

#[test]
fn different_boundary_values_are_not_safe_unless_allowed() {
    let project = recorded(&[("ten", "assert Calc.new.size(10)"), ("huge", "assert Calc.new.size(1000)")]);
    assert_eq!(findings(&report(&project, &[])), ["huge identical medium unsafe ten"]);
    assert_eq!(findings(&report(&project, &["--allow-different-values"])), ["huge identical high safe ten"]);
    project.shell(&format!("{APPLY} --yes; test ! -e tmp/impact/removal.patch")).success();
}

#[test]
fn the_only_test_that_asserts_on_an_attribute_is_not_safe() {
    let project = with_calc();
    project.write(
        "lib/pair.rb",
        "class Pair\n  attr_reader :left, :right\n  def initialize\n    @left = @right = 1\n  end\nend\n",
    );
    let tests = [("left", "assert_equal 1, Pair.new.left"), ("right", "assert_equal 1, Pair.new.right")];
    project.write("test/pair_test.rb", "require 'pair'\n".to_owned() + &minitest("PairTest", &tests));
    record(&project, 0);
    assert_eq!(report(&project, &["--baseline", "0"])["candidates"][0]["safe"], false);
    let text = project.impact(&["prune", "report", "--baseline", "0"]).stdout;
    assert!(text.starts_with("1 candidate among"), "{text}");
}

#[test]
fn two_removals_that_are_each_safe_may_not_be_together() {
    // `rare` is baseline, and only the two subsets and a test that fails run it.
    let project = with_calc();
    let tests = [
        ("kept_a", "assert Calc.new.step0 && Calc.new.step1"),
        ("kept_b", "assert Calc.new.step2 && Calc.new.step3"),
        ("a", "Calc.new.rare; assert Calc.new.step0"),
        ("b", "Calc.new.rare; assert Calc.new.step2"),
        ("failing", "refute Calc.new.rare"),
    ];
    project.write("test/calc_test.rb", minitest("CalcTest", &tests));
    record(&project, 1);
    let found = report(&project, &["--baseline", "0.5"]);
    assert_eq!(findings(&found), ["a subset high safe kept_a", "b subset high unsafe kept_b"]);
    assert_eq!(found["candidates"][1]["objections"][0], "no remaining test would cover Calc#rare");
    assert!(found["baseline_units"] == 1 && found["indistinct_tests"] == 1, "{found}");
}

#[test]
fn arms_that_share_a_line_need_a_confirming_run() {
    let mut project = recorded(&[
        ("minus", "assert Calc.new.sign(-1)"),
        ("plus", "assert Calc.new.sign(1)"),
        ("plus_again", "assert Calc.new.sign(1)"),
        ("clamped", "assert_equal 9, Calc.new.clamp(10)"),
        ("unclamped", "assert Calc.new.clamp(1)"),
        ("text", "assert Calc.new.shout('a')"),
        ("nothing", "assert_nil Calc.new.shout(nil)"),
    ]);
    let unconfirmed = report(&project, &["--allow-different-values"]);
    assert_eq!(unconfirmed["awaiting_confirmation"], 4);
    assert!(findings(&unconfirmed).iter().all(|finding| finding.contains("medium unsafe")), "{unconfirmed}");

    let no_suite = report(&project, &["--allow-different-values", "--confirm", "--", "no-such-program"]);
    assert_eq!(findings(&no_suite), findings(&unconfirmed));
    assert!(no_suite["warnings"].to_string().contains("no confirming run"));

    let expected = ["plus_again identical high safe plus"];
    assert_eq!(findings(&report(&project, &["--allow-different-values", "--confirm"])), expected);
    assert_eq!(findings(&report(&project, &["--allow-different-values"])), expected, "the evidence is kept");
    if project.use_newest_ruby() {
        assert_eq!(findings(&report(&project, &["--allow-different-values", "--confirm"])), expected);
    }
}

#[test]
fn one_confirming_run_finds_the_right_partner() {
    let project = recorded(&[
        ("minus", "assert Calc.new.sign(-1) && Calc.new.rare"),
        ("plus", "assert Calc.new.sign(1) && Calc.new.rare && Calc.new.step0"),
        ("only_minus", "assert Calc.new.sign(-1)"),
        ("only_plus", "assert Calc.new.sign(1)"),
    ]);
    let found = report(&project, &["--allow-different-values", "--confirm"]);
    assert_eq!(findings(&found), ["only_minus subset high safe minus", "only_plus subset high safe plus"]);
    assert_eq!(found["awaiting_confirmation"], 0);
    project.edit("lib/calc.rb", "a * 2", "a + a");
    let after_edit = report(&project, &["--allow-different-values"]);
    assert!(findings(&after_edit).iter().all(|finding| finding.contains("medium unsafe")), "{after_edit}");
}

#[test]
fn the_test_that_happened_to_set_off_an_autoload_can_go() {
    let tests = [("a", "assert Late.new.one"), ("b", "assert Late.new.one && Late.new.two")];
    let project = Project::app("autoload :Late, 'late'\n", &tests);
    project.write("lib/late.rb", "class Late\n  def one = 1\n  def two = 2\nend\n");
    record(&project, 0);
    let found = report(&project, &[]);
    assert_eq!(findings(&found), ["a subset high safe b"]);
    assert_eq!(found["candidates"][0]["covers"], serde_json::json!(["Late#one"]));
}

#[test]
fn tests_that_overlapped_on_threads_are_left_out() {
    let mut project = with_calc();
    let tests = [
        ("a", "MET[0] << MET[1].pop; assert Calc.new.step0; MET[2] << 1; MET[3].pop"),
        ("b", "MET[1] << 1; MET[0].pop; assert Calc.new.step1; MET[3] << MET[2].pop"),
    ];
    let threaded = "Minitest::Test\n  parallelize_me!\n  MET = Array.new(4) { Queue.new }";
    project.write("test/calc_test.rb", minitest("CalcTest", &tests).replace("Minitest::Test", threaded));
    project.set_env("MT_CPU", "2");
    record(&project, 0);
    let found = report(&project, &["--allow-different-values"]);
    assert!(findings(&found).is_empty() && found["warnings"].to_string().contains("2 tests that ran on threads"));
}

#[test]
fn a_group_hook_is_no_part_of_a_test_and_keeps_one() {
    let project = with_calc();
    let source = r#"require "calc"
RSpec.describe Calc do
  it("is plus") { expect(subject.sign(1) + subject.rare.to_s).to eq("+1") }
  it("is minus") { expect(subject.sign(-1)).to eq("-") }

  context "with a hook" do
    before(:context) { Calc.new.sign(-1) && Calc.new.step0 }
    it("is plus") { expect(subject.sign(1)).to eq("+") }
  end
end
"#;
    project.write("spec/calc_spec.rb", source);
    record(&project, 0);
    let found = report(&project, &["--allow-different-values", "--confirm"]);
    assert_eq!(findings(&found), ["Calc with a hook is plus subset high unsafe Calc is plus"]);
    assert!(found["candidates"][0]["objections"].to_string().contains("group hook"));
}

#[test]
fn a_test_that_fails_or_is_skipped_is_never_kept() {
    let mut project = with_calc();
    let tests = [
        ("failing", "refute Calc.new.rare"),
        ("skipped", "Calc.new.rare; skip"),
        ("passing", "assert Calc.new.rare"),
        ("flaky", "assert Calc.new.sign(1) && Calc.new.flaky"),
        ("steady", "assert Calc.new.sign(1)"),
    ];
    project.write("test/calc_test.rb", minitest("CalcTest", &tests));
    record(&project, 1);
    assert_eq!(findings(&report(&project, &["--confirm"])), ["steady subset high safe flaky"]);
    project.set_env("BREAK", "1");
    assert!(findings(&report(&project, &["--confirm"])).is_empty());
}

#[test]
fn a_test_that_a_run_found_flaky_is_never_kept() {
    let once = "flunk if ENV['BREAK'] && !File.exist?('../broke') && File.write('../broke', '')";
    let flaky = format!("assert Calc.new.rare && Calc.new.step0\n    {once}");
    let mut project = recorded(&[("flaky", &flaky), ("steady", "assert Calc.new.rare")]);
    assert_eq!(findings(&report(&project, &[])), ["steady subset high safe flaky"]);
    project.set_env("BREAK", "1");
    let run = project.impact(&["run", "--assume", "lib/calc.rb", "--format", "json"]).success().json();
    assert_eq!(support::answers::row(&run["results"], "name", "CalcTest#test_flaky")["verdict"], "flaky");
    let after = report(&project, &[]);
    assert!(findings(&after).is_empty() && after["warnings"].to_string().contains("1 test that `impact run`"));
}

#[test]
fn what_changed_since_the_recording_is_not_proposed() {
    let rare = "assert Calc.new.rare";
    let project = recorded(&[("a", ADD), ("b", &format!("{ADD} # b")), ("c", rare), ("d", rare)]);
    project.edit("test/calc_test.rb", " # b", "\n    assert true\n");
    let found = report(&project, &[]);
    assert_eq!(findings(&found), ["d identical high safe c"]);
    assert_eq!(found["candidates"][0]["line"], 19);
    project.shell(&format!("{APPLY} --yes && git apply tmp/impact/removal.patch")).success();
    assert!(project.read("test/calc_test.rb").contains("  # def test_d\n"));
    assert!(findings(&report(&project, &[])).is_empty());

    project.shell("git checkout -q .").success();
    project.edit("lib/calc.rb", "a + b", "b + a");
    assert!(findings(&report(&project, &[])).iter().all(|finding| finding.starts_with("d ")));
    project.edit("test/calc_test.rb", "  def test_a\n", "  def setup = nil\n\n  def test_a\n");
    assert!(findings(&report(&project, &[])).is_empty());
}

#[test]
fn apply_asks_and_its_patch_takes_out_only_plain_tests() {
    let mut project = Project::new();
    project.write("my app/lib/calc.rb", format!("{CALC}end\n"));
    project.write("my app/Gemfile", "");
    project.cd("my app");
    let source = r##"require "minitest/autorun"
require "calc"
require "active_support/testing/declarative"

module Shared
  def test_shared
    assert Calc.new.add(1, 2)
  end
end

class Parent < Minitest::Test
  def test_inherited
    assert Calc.new.add(1, 2)
  end
end

class CalcTest < Parent
  extend ActiveSupport::Testing::Declarative
  include Shared

  %w[x].each do |name|
    test "looped #{name}" do
      assert Calc.new.add(1, 2)
    end
  end

  test "déclaré" do
    assert Calc.new.add(1, 2)

    assert <<TEXT
end
TEXT
  end

  test("one line") { assert Calc.new.add(1, 2), <<~TEXT }
    text
  TEXT

  def test_kept
    assert Calc.new.add(1, 2) && Calc.new.rare
  end

  def test_crowded; assert Calc.new.add(1, 2); end; KEPT = 1

  def test_plain
    assert Calc.new.add(1, 2)
  end
end"##;
    let path = "test/é calc_test.rb";
    project.write(path, format!("\u{FEFF}{}", source.replace('\n', "\r\n")));
    record(&project, 0);

    let apply = format!("{APPLY} --allow-different-values");
    project.shell(&format!("{apply}; echo n | {apply}; test ! -e tmp/impact/removal.patch")).success();
    project.shell(&format!("echo y | {apply} -o ../../out; test -z \"$(git status --porcelain)\"")).success();
    project.shell("git apply ../../out/removal.patch").success();
    let patched = project.read(path);
    assert_eq!(patched.matches("# impact prune: redundant").count(), 3, "{patched}");
    assert_eq!(patched.matches('\n').count(), patched.matches("\r\n").count());
    let run = project.run("ruby", &["-Ilib", path]);
    assert!(run.success().stdout.contains("6 runs"), "{run}");
}

#[test]
fn rspec_examples_are_confirmed_and_patched_beside_simplecov() {
    let project = with_calc();
    project.write(".rspec", "--require spec_helper\n");
    project.write("spec/spec_helper.rb", "require 'simplecov'\nSimpleCov.start\nrequire 'calc'\n");
    let source = r#"RSpec.describe Calc do
  it "has a sign" do
    expect(subject.sign(1)).to eq("+")
  end

  it "has a sign " \
     "again" do
    expect(subject.sign(1)).to eq("+")
  end

  it { expect(subject.sign(1)).to eq("+") }

  context "when low" do
    let(:value) { 10 }
    it("is sized") { expect(subject.size(value)).to be_truthy }
  end

  context "when high" do
    let(:value) { 1000 }
    it("is sized") { expect(subject.size(value)).to be_truthy }
  end

  shared_examples "a sum" do
    it("adds") { expect(subject.add(1, 2)).to eq(3) }
  end
  it_behaves_like "a sum"
  it_behaves_like "a sum"
end
"#;
    project.write("spec/calc_spec.rb", source);
    project.write(".gitignore", "tmp/\ncoverage/\n");
    record(&project, 0);
    project.shell(&format!("{APPLY} --yes && git apply tmp/impact/removal.patch")).success();
    let run = project.run("rspec", &[]);
    assert!(run.success().stdout.contains("5 examples"), "{run}");
    assert!(project.read("spec/calc_spec.rb").contains("  # it { expect"));
}
