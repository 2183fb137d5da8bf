//! A test is spared only on evidence.

use crate::support::Project;
use crate::support::samples::test_file;
use crate::with;

fn specs() -> Project {
    let project = Project::new();
    project.write("lib/app.rb", "def one\n  1\nend\n");
    project.write(".rspec", "--require spec_helper\n");
    project.write("spec/spec_helper.rb", "require 'app'\nRSpec.configure { _1.filter_run_when_matching :focus }\n");
    project.write("spec/one_spec.rb", "RSpec.describe 'one' do\n  it('is') { expect(one).to eq 1 }\nend\n");
    project.commit_and_record();
    project
}

#[test]
fn a_dry_run_verifies_nothing() {
    let project = specs();
    project.edit("lib/app.rb", "1", "2");
    project.shell("SPEC_OPTS=--dry-run impact run").exits(1).prints("a dry run");
    assert_eq!(with(&project.tested(1, &[]), "newly_failing"), ["one is"]);
}

#[test]
fn what_a_focus_kept_from_running_is_still_owed_after_a_commit() {
    let project = specs();
    project.write("spec/two_spec.rb", "RSpec.describe 'two' do\n  it { expect(one).to eq 2 }\nend\n");
    project.edit("spec/one_spec.rb", "it(", "fit(");
    assert_eq!(with(&project.tested(1, &[]), "not_run").len(), 1);
    project.shell("git checkout -q spec/one_spec.rb").success();
    project.commit("Add a spec");
    assert_eq!(with(&project.tested(1, &[]), "newly_failing").len(), 1);
}

#[test]
fn an_ignored_file_that_was_looked_for_voids_a_pass_when_it_comes() {
    for look in ["File.exist?('local/a.txt')", "Dir['local/*.txt'].any?"] {
        let project = Project::app(&format!("def one\n  {look} ? 0 : 1\nend\n"), &[("one", "assert_equal 1, one")]);
        project.write(".gitignore", "local/\n");
        project.commit_and_record();
        project.edit("lib/app.rb", ": 1", ": 2 - 1");
        project.tested(0, &[]);
        assert_eq!(with(&project.tested(0, &[]), "already_verified").len(), 1);
        project.write("local/a.txt", "");
        project.tested(1, &[]);
    }
}

#[test]
fn bootsnap_serves_no_bytecode_of_an_earlier_save() {
    let project = Project::app("def one\n  1\nend\n", &[("one", "assert_operator one, :<, 3")]);
    if !project.has_gem("bootsnap") {
        return;
    }
    let setup = "require 'bootsnap'\n\
        Bootsnap.setup(cache_dir: 'tmp/cache', load_path_cache: false, compile_cache_yaml: false,\n\
        compile_cache_json: false)\nrequire 'app'";
    project.edit("test/test_helper.rb", "require 'app'", setup);
    project.commit_and_record();
    for (old, new, status) in [("1", "2", 0), ("2", "3", 1)] {
        project.edit("lib/app.rb", old, new);
        project.shell("touch -t 202001010000 lib/app.rb; ruby -Ilib -Itest test/app_test.rb").success();
        project.tested(status, &[]);
    }
}

#[test]
fn the_parts_of_a_whole_suite_cover_what_only_the_command_finds() {
    let project = Project::shop();
    project.write(
        "Rakefile",
        "require 'rake/testtask'\nRake::TestTask.new { _1.libs << 'test'; _1.pattern = 'test/*.rb' }",
    );
    project.write("test/tc_old.rb", test_file("OldTest", &[("passes", "pass")]));
    project.shell("rm -r test/integration").success();
    project.commit_and_record();
    project.write("test/tc_new.rb", test_file("NewTest", &[("fails", "flunk")]));
    assert_eq!(with(&project.tested(1, &[]), "newly_failing"), ["NewTest#test_fails"], "it is named like a test");

    project.write("test/odd.rb", test_file("OddTest", &[("fails", "flunk")]));
    project.edit("test/test_helper.rb", "require 'tax'", "require 'tax'\nX = 1");
    let reports = ["1/2", "2/2"].map(|part| project.impact(&["run", "--split", part, "--format", "json"]).json());
    let mut failing: Vec<_> = reports.iter().flat_map(|report| with(report, "newly_failing")).collect();
    failing.sort_unstable();
    assert_eq!(failing, ["NewTest#test_fails", "OddTest#test_fails"]);
    assert_eq!(reports.iter().map(|report| with(report, "passed").len()).sum::<usize>(), 6);
}

#[test]
fn a_scripts_mode_and_line_ends_are_part_of_it() {
    for save in [
        "chmod -x tool.rb",
        r#"ruby -pi -e 'sub(/$/, "\r")' tool.rb"#,
        r#"ruby -pi -e 'sub(/^#!/, "\uFEFF#!")' tool.rb"#,
    ] {
        let project = Project::app("", &[("tool", "assert_equal '1', `./tool.rb`")]);
        project.write("tool.rb", "#!/usr/bin/env ruby\nprint 1\n");
        project.shell("chmod +x tool.rb").success();
        project.commit_and_record();
        project.shell(save).success();
        project.commit("Save the tool");
        project.tested(1, &["--since-map"]);
    }
}

#[test]
fn an_ignored_lock_file_counts() {
    let project = Project::shop();
    project.write(".gitignore", "Gemfile.lock\n");
    project.write("Gemfile.lock", "rake (13.0)\n");
    project.commit("Ignore the lock");
    project.record(&["--", "ruby", "-Ilib", "-Itest", "test/tax_test.rb"]).success();
    assert_eq!(project.select(&[])["whole_suite"], false);
    project.edit("Gemfile.lock", "13.0", "13.1");
    assert_eq!(project.select(&[])["whole_suite"], true);
}

#[test]
fn a_test_that_failed_in_the_recording_may_run_anything_past_its_failure() {
    let source = "def outer\n  inner\nend\n\ndef inner\n  1\nend\n";
    let mut project = Project::app(source, &[("late", "flunk if ENV['DOWN']; assert_equal 1, outer")]);
    project.commit("Start");
    project.set_env("DOWN", "1");
    project.record(&[]).exits(1);
    project.edit("lib/app.rb", "1", "2");
    assert_eq!(project.selected(&[]), ["AppTest#test_late"]);
}

#[test]
fn rails_prepares_the_tests_as_it_does_for_a_plain_command() {
    let project = crate::verdicts::rails();
    // Rails has had this method since 7.1.
    let command = "require 'rails/command'\nrequire 'rails/commands/test/test_command'\n\
        class Rails::Command::TestCommand; private def run_prepare_task = File.write('../prepared', ''); end\n";
    project.edit("bin/rails", "require \"rails/commands\"", &format!("{command}require \"rails/commands\""));
    project.commit_and_record();
    project.write("test/new_test.rb", test_file("NewTest", &[("assets", "assert File.exist?('../prepared')")]));
    assert_eq!(with(&project.tested(0, &[]), "passed"), ["NewTest#test_assets"]);
}
