//! Each runner's cases arrive with their names, files, outcomes and times.

use crate::support::Project;
use crate::support::answers::{cases, column, row};
use crate::{APP, ONE_AND_TWO, assert_each_ran_its_own};

fn assert_notes_minitest_cases(project: &Project) {
    project.write(
        "test/spec_test.rb",
        "require 'test_helper'\ndescribe App do\n  describe 'año' do\n    it('counts') { _(App.two).must_equal 2 }\n  end\nend\n",
    );
    project.record(&[]).exits(1);
    let map = project.export();
    assert_eq!(column(&map.0["cases"], "outcome"), ["passed", "failed", "failed", "skipped", "passed"]);
    let slow = row(&map.0["cases"], "name", "AppTest#test_slow");
    assert_eq!((&slow["test"], &slow["line"]), (&"test/app_test.rb".into(), &4.into()));
    assert!(slow["seconds"].as_f64() >= Some(0.05), "{slow}");
    assert_eq!(map.ran("lib/app.rb", "one"), ["AppTest#test_slow"]);
    assert_eq!(map.ran("lib/app.rb", "two"), ["App::año#test_0001_counts"]);
    assert_eq!(project.map_info()["partial"], false);
}

const OUTCOMES: [(&str, &str); 4] =
    [("slow", "sleep 0.05; App.one"), ("fails", "flunk"), ("raises", "raise \"\\xFF\".b"), ("skips", "skip")];

#[test]
fn minitest_in_test_and_spec_style() {
    assert_notes_minitest_cases(&Project::app(APP, &OUTCOMES));
}

#[test]
fn minitest_6_in_test_and_spec_style() {
    let mut project = Project::app(APP, &OUTCOMES);
    if project.use_newest_ruby() {
        project.shell("ruby -rminitest -e 'print Minitest::VERSION'").success().prints("6.");
        assert_notes_minitest_cases(&project);
        project
            .record(&["--force", "--", "ruby", "-Ilib", "-Itest", "test/app_test.rb", "-i", "test_slow"])
            .says("filtered");
    }
}

#[test]
fn set_up_and_teardown_belong_to_each_case() {
    let project = Project::app(APP, &[("a", "pass"), ("b", "pass")]);
    project.edit("test/app_test.rb", "Test\n  def", "Test\n  def setup = App.one\n  def teardown = App.two\n  def");
    project.commit_and_record();
    let map = project.export();
    for method in ["one", "two"] {
        assert_eq!(map.ran("lib/app.rb", method), ["AppTest#test_a", "AppTest#test_b"]);
    }
}

#[test]
fn rake_starts_the_tests_in_a_child() {
    let project = Project::app(APP, &ONE_AND_TWO);
    project.write("Rakefile", "require 'rake/testtask'\nRake::TestTask.new { |t| t.libs << 'test'; t.pattern = 'test/*_test.rb' }\nputs 'by rake'\n");
    project.commit("Start");
    project.record(&[]).success().prints("by rake");
    assert_each_ran_its_own(&project);
}

#[test]
fn several_commands_make_one_map() {
    let project = Project::shop();
    let script = "ruby -Ilib -Itest test/cart_test.rb && ruby -Ilib -Itest test/tax_test.rb";
    project.record(&["--", "sh", "-c", script]).success().says("4 tests in 2 files");
}

#[test]
fn a_test_that_runs_minitest_itself_adds_no_cases() {
    let nested = "inner = Class.new(Minitest::Test) { def test_inner = App.one }\n    assert inner.new('test_inner').run.passed?\n    Process.wait(fork { inner.new('test_inner').run; exit!(0) })";
    let project = Project::app(APP, &[("one", nested), ONE_AND_TWO[1]]);
    project.commit_and_record();
    assert_eq!(project.export().cases(), ["AppTest#test_one", "AppTest#test_two"]);
    assert_each_ran_its_own(&project);
}

#[test]
fn rspec_examples_also_from_several_runs_in_one_process() {
    let project = Project::new();
    if !project.has_gem("rspec") {
        return;
    }
    project.write("lib/app.rb", APP);
    project.write(
        "spec/one_spec.rb",
        "require 'app'\nRSpec.describe App do\n  it('is one') { App.one }\n  xit('waits') { App.two }\nend\n",
    );
    project.write(
        "spec/two_spec.rb",
        "require 'app'\nRSpec.describe App do\n  2.times { |n| it('twice') { App.two if n == 1 } }\nend\n",
    );
    let runs = "%w[one two].each { |name| RSpec::Core::Runner.run([\"spec/#{name}_spec.rb\"]); RSpec.reset }";
    project.record(&["--", "ruby", "-rrspec/core", "-e", runs]).success();
    let map = project.export();
    assert_eq!(map.cases(), ["App is one", "App waits", "App twice", "App twice"]);
    assert_eq!(column(&map.0["cases"], "outcome"), ["passed", "skipped", "passed", "passed"]);
    assert_eq!(map.ran("lib/app.rb", "one"), ["App is one"]);
    assert_eq!(map.ran("lib/app.rb", "two"), ["App twice"]);
}

#[test]
fn minitest_that_the_command_line_requires_before_the_recorder() {
    let project = Project::app(APP, &ONE_AND_TWO);
    project.commit("Start");
    project.record(&["--", "ruby", "-rminitest/autorun", "-Ilib", "-Itest", "test/app_test.rb"]).success();
    project.edit("lib/app.rb", "    1\n", "    -1\n");
    let selection = project.select(&[]);
    assert_eq!(cases(&selection), ["AppTest#test_one"]);
    assert_eq!(selection["confidence"], "high");
}
