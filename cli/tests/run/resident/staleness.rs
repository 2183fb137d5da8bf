//! A fork does what a fresh process would.

use super::Served;
use crate::support::Project;
use crate::support::samples::test_file;
use crate::with;

#[test]
fn a_fork_gives_the_verdicts_of_a_fresh_process() {
    let project = Project::shop();
    project.write("test/test_helper.rb", "require 'minitest/autorun'\nFile.write('../boots', '.', mode: 'a')\n");
    project
        .shell(
            "rm test/invoice_test.rb test/integration/*; sed -i '1a require \"cart\"; require \"tax\"' test/*_test.rb",
        )
        .success();
    let project = Served::recorded(project);
    let boots = project.read("../boots");
    project.edit_total();

    let report = project.tested(1, &[]);
    assert_eq!(with(&report, "newly_failing"), ["CartTest#test_total"]);
    assert_eq!(crate::result(&report, "CartTest#test_total")["implicated"][0], "Cart#total");
    project.shell("git checkout lib").success();
    project.tested(0, &[]);
    assert_eq!((project.forks(), project.read("../boots")), (3, boots));
}

#[test]
fn all_that_the_boot_saw_of_the_files_is_checked() {
    // Each boot computes 1 until the change is made.
    let kinds = [
        ("File.read('ignored/rate').to_i", "echo 2 > ignored/rate"),
        ("File.read('../outside').to_i", "echo 22 > ../outside"),
        ("File.exist?('ignored/flag') ? 2 : 1", "touch ignored/flag"),
        ("Dir['{plugins,more}/**/*.rb'].size + 1", "mkdir -p plugins/a; touch plugins/a/b.rb"),
        ("begin; require 'extra'; 2; rescue LoadError; 1; end", "touch lib/extra.rb"),
        ("require('shellwords') && defined?(Shellwords) ? 1 : 2", "touch lib/shellwords.rb"),
    ];
    let sum = Vec::from_iter(kinds.map(|(boot, _)| format!("({boot})"))).join(" * ");
    let project = Served::app(&format!("VALUE = {sum}\n"), "VALUE");
    project.shell("echo ignored/ >> .gitignore; mkdir ignored; echo 1 > ignored/rate; echo 1 > ../outside").success();
    let project = Served::recorded(project);
    for (_, change) in kinds {
        project.shell(change).success();
        project.runs_all("", 1);
        project.shell("git clean -qfd; rm -f ignored/flag; echo 1 > ignored/rate; echo 1 > ../outside").success();
        project.settle();
    }
    assert!(project.runs_all("", 0));
}

#[test]
fn a_run_has_its_callers_variables_and_a_seed_of_its_own() {
    let value =
        "File.write('../draws', \"#{rand} #{Minitest.seed}\\n\", mode: 'a'); RATE * ENV.fetch('LATE', '1').to_i";
    let project = Served::recorded(Served::app("RATE = ENV.fetch('EARLY', '1').to_i\n", value));
    assert!(project.runs_all("UNREAD=2", 0));
    assert!(project.runs_all("LATE=2", 1));
    project.runs_all("EARLY=2", 1);
    let draws = project.read("../draws");
    assert_eq!(std::collections::BTreeSet::from_iter(draws.lines()).len(), draws.lines().count());
}

#[test]
fn what_the_boot_makes_is_there_for_each_run() {
    let boot = "require 'tmpdir'\nFOLDER = Dir.mktmpdir\nMinitest.after_run { FileUtils.rm_rf(FOLDER) }\n";
    let project = Served::recorded(Served::app(boot, "File.write(\"#{FOLDER}/file\", '.')"));
    assert!(project.runs_all("", 0));
    project.runs_all("", 0);
}

#[test]
fn a_boot_that_leaves_a_thread_is_repeated_and_the_reason_given_once() {
    let boot = "ANSWERS = Queue.new\nThread.new { sleep 0.5; ANSWERS << 1; sleep }\n";
    let project = Served::app(boot, "ANSWERS.pop");
    project.commit_and_record();
    project.impact(&["serve"]).success().says("it has left a thread running");
    let project = Served(project);
    let finished = project.impact(&["run", "--assume", "lib/app.rb"]);
    assert!(!finished.success().stderr.contains("thread"), "{finished}");
}

#[test]
fn a_fork_that_crashes_blames_no_test() {
    let project = Served::recorded(Served::app("BOOTED_IN = $$\n", "Process.kill('KILL', $$) if $$ != BOOTED_IN; 1"));
    project.impact(&["run", "--assume", "lib/app.rb"]).success().says("in a fresh process").prints("1 passed");
    project.impact(&["run", "--rerun", "--assume", "lib/app.rb"]).success().says("a fork of the booted suite crashed");
}

#[test]
fn a_fork_that_hangs_blames_no_test() {
    let project = Served::recorded(Served::app("BOOTED_IN = $$\n", "sleep if $$ != BOOTED_IN; 1"));
    let run = project.shell("IMPACT_PATIENCE=1 impact run --assume lib/app.rb");
    run.success().says("in a fresh process").prints("1 passed");
}

#[test]
fn a_boot_that_fails_is_shown_and_tried_again() {
    let project = Served::app("", "1");
    project.commit_and_record();
    project.write("lib/app.rb", "module App\n  def self.value\n");
    project.impact(&["serve"]).success().says("does not boot").says("lib/app.rb");
    let project = Served(project);
    project.impact(&["run"]).exits(1).prints("SyntaxError");
    project
        .shell("git checkout lib; until impact serve --status | grep -q 'the test files'; do sleep 0.1; done")
        .success();
    assert!(project.runs_all("", 0));
}

#[test]
fn the_helper_is_loaded_ahead_only_for_files_that_begin_with_it() {
    let project = Served::app("MODE = ENV.fetch('MODE', '0').to_i\n", "MODE");
    project.write(
        "test/app_test.rb",
        format!("ENV['MODE'] = '1'\n{}", test_file("AppTest", &[("a", "assert_equal 1, App.value")])),
    );
    Served::recorded(project).runs_all("", 0);
}

#[test]
fn rspec_and_rake_fork_too() {
    let project = Project::new();
    project.write("lib/app.rb", "module App\n  def self.value = 1\nend\n");
    project.write("spec/spec_helper.rb", "RSpec.configure { |config| config.order = :random }\n");
    let spec =
        "require 'spec_helper'\nrequire 'app'\nRSpec.describe(App) { it('is 1') { expect(App.value).to eq(1) } }\n";
    project.write("spec/app_spec.rb", spec);
    if project.has_gem("rspec") {
        let project = Served::recorded(project);
        project.edit("lib/app.rb", "1", "2");
        let seeds = [(); 3].map(|()| {
            let finished = project.impact(&["run", "-v", "--retries", "0"]);
            finished.exits(1).stderr.lines().find(|line| line.contains("with seed")).unwrap().to_owned()
        });
        assert!(project.forks() == 3 && (seeds[0] != seeds[1] || seeds[1] != seeds[2]), "{seeds:?}");
    }
    let project = Served::app("", "1");
    project.write(
        "Rakefile",
        "require 'rake/testtask'\nRake::TestTask.new { |t| t.libs << 'test'; t.pattern = 'test/*_test.rb' }\n",
    );
    let project = Served::recorded(project);
    project.edit("test/app_test.rb", "1,", "2,");
    assert!(project.runs_all("", 1));
}

#[test]
fn a_run_forks_from_just_before_the_edited_file_also_in_the_middle_of_an_autoload() {
    for is_newest in [false, true] {
        let mut project = Served::app("autoload :Slow, 'slow'\nSlow\n", "Slow::Rate::VALUE");
        let wait = "File.write('../boots', '.', mode: 'a'); sleep 0.5";
        project.write("lib/slow.rb", format!("module Slow\n  autoload :Rate, 'rate'\n  {wait}\n  Rate\nend\n"));
        project.write("lib/rate.rb", "module Slow::Rate\n  VALUE = 1\nend\n");
        if !is_newest || project.use_newest_ruby() {
            let project = Served::recorded(project);
            let boots = project.read("../boots");
            project.edit("lib/rate.rb", "1", "2");
            assert!(project.runs_all("", 1));
            assert_eq!(project.read("../boots"), boots);
        }
    }
}

#[test]
fn a_fork_leaves_the_parameters_of_psych_as_rails_expects_them() {
    let parameters = "%i[safe_load unsafe_load].map { Psych.method(_1).parameters }.inspect";
    let project = Served::app("require 'yaml'\n", &format!("{parameters} == File.read('plain') ? 1 : 0"));
    project.shell(&format!("ruby -ryaml -e 'print {parameters}' > plain")).success();
    assert!(Served::recorded(project).runs_all("", 0));
}

#[test]
fn translations_are_parsed_ahead_and_a_test_may_still_add_to_them() {
    let boot = "require 'yaml'
require 'i18n'
I18n.load_path << 'en.yml'
Psych.singleton_class.prepend(Module.new { def parse(...) = File.write('../parses', '.', mode: 'a') && super })
";
    let project = Served::app(boot, "I18n.load_path << 'more.rb'; I18n.t(:rate) * I18n.t(:more)");
    let filler: String = (0..900).map(|number| format!("  key{number}: é\n")).collect();
    project.write("en.yml", format!("en:\n  rate: 1\n{filler}"));
    project.write("more.rb", "{ en: { more: 1 } }");
    if project.has_gem("rails") {
        let project = Served::recorded(project);
        let (parses, pids) = (project.read("../parses"), project.pids());
        assert!(project.runs_all("", 0) && project.read("../parses") == parses);
        project.edit("en.yml", "rate: 1", "rate: 2");
        assert!(project.runs_all("", 1) && project.pids() == pids);
    }
}

#[test]
fn long_yaml_is_parsed_again_when_its_text_differs() {
    let boot = "require 'yaml'
def Marshal.load(source, proc = nil) = raise
Psych.singleton_class.prepend(Module.new { def parse(...) = File.write('../parses', '.', mode: 'a') && super })
";
    let project = Served::app(boot, "YAML.load_file('data.yml')['rate']");
    let filler: String = (0..900).map(|number| format!("key{number}: é\n")).collect();
    project.write("data.yml", format!("\u{feff}rate: 1\n{filler}"));
    let project = Served::recorded(project);
    assert!(project.runs_all("", 0));
    let parses = project.read("../parses");
    assert!(project.runs_all("", 0) && project.read("../parses") == parses);
    project.edit("data.yml", "rate: 1", "rate: 2");
    assert!(project.runs_all("", 1));
}
