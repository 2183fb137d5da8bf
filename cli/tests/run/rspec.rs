//! Telling examples apart, and leaving the others alone.

use crate::support::Project;
use crate::support::answers::{NONE, column, items};
use crate::with;

fn specs(body: &str) -> Project {
    let project = Project::new();
    project.write("lib/app.rb", "def a\n  1\nend\n\ndef b\n  1\nend\n");
    project.write(".rspec", "--require app\n");
    project.write("spec/app_spec.rb", format!("RSpec.describe 'App' do\n{body}end\n"));
    project.commit("Specify the app");
    project
}

fn break_a(project: &Project) {
    project.edit("lib/app.rb", "def a\n  1", "def a\n  2");
}

#[test]
fn history_follows_an_unnamed_example_and_one_with_a_changing_name() {
    let project = specs(
        "  it { expect(a > 5).to be(true) }\n  it(\"at #{Time.now.to_f}\") { expect(a > 6).to be(true) }\n  it(\"b #{rand}\") { b }\n",
    );
    project.record(&[]).exits(1);
    project.edit("spec/app_spec.rb", "'App' do\n", "'App' do\n  it { expect(b > 7).to be(true) }\n");
    let report = project.tested(1, &[]);
    let mut failures: Vec<_> = items(&report["results"])
        .iter()
        .filter_map(|it| Some((it["location"].as_str()?, it["verdict"].as_str()?)))
        .collect();
    failures.sort_unstable();
    let expected = [
        ("spec/app_spec.rb:2", "newly_failing"),
        ("spec/app_spec.rb:3", "already_failing"),
        ("spec/app_spec.rb:4", "already_failing"),
    ];
    assert_eq!(failures, expected, "{report:#}");
}

#[test]
fn only_the_namesake_that_reaches_the_edit_runs() {
    let project = specs("  %i[b b a].each do |name|\n    it('is one') { expect(send(name)).to eq(1) }\n  end\n");
    project.record(&[]).success();
    break_a(&project);
    let report = project.tested(1, &[]);
    assert_eq!(column(&report["results"], "rerun"), ["rspec 'spec/app_spec.rb[1:3]'"]);
}

#[test]
fn a_whole_file_runs_though_one_of_its_examples_is_selected_by_itself() {
    let project = specs("  it('uses a') { a }\n  it('uses b') { b }\n");
    project.write("impact.toml", "always_run = [\"spec/app_spec.rb\"]\n");
    project.commit_and_record();
    break_a(&project);
    assert_eq!(with(&project.tested(0, &[]), "passed"), ["App uses a", "App uses b"]);
}

#[test]
fn a_group_without_a_selected_example_runs_no_hook() {
    let hooks = "before(:context) { File.write('../hook', '') }\n    after(:context) { File.write('../hook', '') }";
    let project =
        specs(&format!("  it('uses a') {{ a }}\n  context 'apart' do\n    {hooks}\n    it('uses b') {{ b }}\n  end\n"));
    project
        .write("spec/other_spec.rb", "File.write('../loaded', '')\nRSpec.describe('Other') { it('uses b') { b } }\n");
    project.commit_and_record();
    project.shell("rm ../hook ../loaded").success();
    break_a(&project);
    assert_eq!(with(&project.tested(0, &[]), "passed"), ["App uses a"]);
    assert!(!project.path("../hook").exists() && !project.path("../loaded").exists());
}

#[test]
fn a_tag_that_excludes_a_selected_example_is_obeyed_and_reported() {
    let project = specs("  it('is slow', :slow) { a }\n  it('is quick') { a }\n");
    project.record(&[]).success();
    break_a(&project);
    project
        .impact(&["run", "--", "rspec", "--tag", "~slow"])
        .exits(1)
        .prints("own filters left it out)\n  App is slow");
}

#[test]
fn a_retry_inside_rspec_counts() {
    // What rspec-retry does.
    let retrying = "  around do |ex|\n    ex.run\n    next unless ex.example.exception\n    ex.example.instance_variable_set(:@exception, nil)\n    ex.run\n  end\n";
    let project =
        specs(&format!("{retrying}  it('wobbles') {{ $tries = $tries.to_i + 1; expect($tries).to be >= a }}\n"));
    project.record(&[]).success();
    break_a(&project);
    let run = project.impact(&["run"]);
    assert!(!run.success().prints("1 flaky").stderr.contains("retrying"), "{run}");
}

#[test]
fn parallel_processes_share_the_plan() {
    let project = specs("  it('uses a') { expect(a).to eq(1) }\n  it('uses b') { b }\n");
    project.write("spec/other_spec.rb", "RSpec.describe('Other') { it('uses a') { a } }\n");
    project.commit_and_record();
    break_a(&project);
    let report = project.tested(1, &["--", "parallel_rspec", "-n", "2", "spec"]);
    assert_eq!([with(&report, "newly_failing"), with(&report, "passed")], [["App uses a"], ["Other uses a"]]);
    assert_eq!(with(&report, "not_run"), NONE);
}

#[test]
fn a_project_with_both_frameworks_gets_both_runners() {
    let project = specs("  it('uses a') { a }\n");
    project.write(
        "test/app_test.rb",
        "require 'minitest/autorun'\nrequire 'app'\nclass AppTest < Minitest::Test\n  def test_a = a\nend\n",
    );
    project.commit("Test it twice");
    project.record(&["--", "sh", "-c", "rspec && ruby -Ilib test/app_test.rb"]).success();
    break_a(&project);
    assert_eq!(with(&project.tested(0, &[]), "passed"), ["App uses a", "AppTest#test_a"]);
}

#[test]
fn the_file_of_statuses_does_not_void_a_pass() {
    let project = specs("  it('uses a') { a }\n");
    project.edit(
        "spec/app_spec.rb",
        "RSpec.d",
        "RSpec.configuration.example_status_persistence_file_path = 'spec/examples.txt'\nRSpec.d",
    );
    project.write(".gitignore", "tmp/\nexamples.txt\n");
    project.commit_and_record();
    break_a(&project);
    project.tested(0, &[]);
    assert_eq!(with(&project.tested(0, &[]), "already_verified"), ["App uses a"]);
}
