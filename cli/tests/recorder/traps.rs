//! The ways in which Ruby hides events, or makes them dear or dangerous.

use std::path::{Path, PathBuf};

use crate::support::answers::{NONE, how};
use crate::support::{IMPACT, Project, quote};
use crate::{APP, ONE_AND_TWO, assert_each_ran_its_own};

const HAS_YJIT: &str = "`ruby --yjit -v 2>&1`.include?('+YJIT')";
const TELL_JIT: &str = "puts \"jit: #{RubyVM::YJIT.enabled?}\"";

pub fn library() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("ruby").join("lib")
}

pub fn extension() -> PathBuf {
    Path::new(IMPACT).with_file_name(format!("libimpact_recorder.{}", std::env::consts::DLL_EXTENSION))
}

#[test]
fn an_empty_block_and_a_file_without_code_are_recorded() {
    let source = "require 'blank'\nNOTHING = proc {}\n";
    let project = Project::app(source, &[("calls", "assert_nil NOTHING.call"), ("other", "pass")]);
    project.write("lib/blank.rb", "# Nothing yet.\n");
    project.commit_and_record();
    let map = project.export();
    assert_eq!(map.ran("lib/app.rb", "NOTHING"), ["AppTest#test_calls"]);
    assert_eq!(map.file("lib/blank.rb")["role"], "required");
}

#[test]
fn yjit_is_off_unless_it_is_to_be_kept() {
    let mut project = Project::app(APP, &[("jit", TELL_JIT), ONE_AND_TWO[0], ONE_AND_TWO[1]]);
    if !project.ruby_has(HAS_YJIT) {
        return;
    }
    project.set_env("RUBY_YJIT_ENABLE", "1");
    project.record(&[]).success().prints("jit: false");
    project.shell("RUBYOPT=--yjit impact record").success().prints("jit: false");
    project.shell("IMPACT_KEEP_JIT=1 impact record").success().prints("jit: true");
    project.write("impact.toml", "keep_jit = true\n");
    project.record(&[]).success().prints("jit: true");
    assert_each_ran_its_own(&project);
}

#[test]
fn an_app_cannot_turn_yjit_on_unless_it_is_to_be_kept() {
    let mut project = Project::app("RubyVM::YJIT.enable\n", &[("jit", TELL_JIT)]);
    if project.use_newest_ruby() && project.ruby_has(HAS_YJIT) {
        project.record(&[]).success().prints("jit: false");
        project.write("impact.toml", "keep_jit = true\n");
        project.record(&[]).success().prints("jit: true");
    }
}

/// Evals as fixtures, templates and `class_eval` make them: with and without a method left behind.
const MANY_EVALS: &str = r#"require "erb"
module App
  def self.evaluate
    10_000.times do |round|
      ERB.new("<%= #{round} %>").tap { |erb| erb.filename = File.expand_path("lib/row.erb") }.result
      Class.new.class_eval("def value = #{round}", __FILE__, __LINE__)
    end
    puts "peak: #{File.read("/proc/self/status")[/VmHWM:\s*(\d+)/, 1]} KB"
  end
end
"#;

fn assert_evals_do_not_pile_up(project: &Project) {
    if !project.ruby_has("File.exist?('/proc/self/status')") {
        return;
    }
    project.write("lib/row.erb", "<%= 1 %>\n");
    let peak = |prefix: &str| -> u64 {
        let run = project.shell(&format!("{prefix} ruby -Ilib -Itest test/app_test.rb"));
        let said = run.success().stdout.split("peak: ").nth(1).and_then(|rest| rest.split(' ').next());
        said.and_then(|number| number.parse().ok()).expect("the test prints its peak")
    };
    let (plain, recorded) = (peak(""), peak("impact record --"));
    assert!(recorded < plain + 100_000, "{plain} KB became {recorded} KB");
}

#[test]
fn ten_thousand_evals_add_under_100_mb() {
    assert_evals_do_not_pile_up(&Project::app(MANY_EVALS, &[("evals", "App.evaluate")]));
}

#[test]
fn ten_thousand_evals_add_under_100_mb_on_the_newest_ruby() {
    let mut project = Project::app(MANY_EVALS, &[("evals", "App.evaluate")]);
    if project.use_newest_ruby() {
        assert_evals_do_not_pile_up(&project);
    }
}

#[test]
fn a_method_made_by_the_thousandth_eval_of_a_line_is_still_traced() {
    let source =
        "class App\n  1000.times do |n|\n    class_eval \"def value#{n}; #{n}; end\", __FILE__, __LINE__\n  end\nend\n";
    let project = Project::app(source, &[("last", "assert_equal 999, App.new.value999"), ("other", "pass")]);
    project.commit_and_record();
    project.edit("lib/app.rb", "; #{n};", "; -#{n};");
    assert_eq!(project.selected(&[]), ["AppTest#test_last"]);
}

#[test]
fn oneshot_coverage_takes_no_line_from_a_later_test() {
    let project = Project::app(APP, &[("first", "App.one"), ("second", "App.one")]);
    let report = "Minitest.after_run { p Coverage.result.find { |path, _| path.end_with?('/app.rb') }.last[:oneshot_lines].sort }";
    let start = format!("require 'coverage'\nCoverage.start(oneshot_lines: true)\n{report}\nrequire 'app'");
    project.edit("test/test_helper.rb", "require 'app'", &start);
    project.commit("Start");
    project.record(&[]).success().prints("[1, 2, 3, 6]");
    assert_eq!(project.export().ran_line("lib/app.rb", 3), ["AppTest#test_first", "AppTest#test_second"]);
}

#[test]
fn a_ruby_without_its_own_extension_runs_untraced_and_the_user_is_told() {
    let Some(newest) = crate::support::tools::newest_ruby() else { return };
    let spawn = format!("assert_equal '1', `{newest}/ruby -Ilib -rapp -e 'print App.one'`");
    let mut project = Project::app(APP, &[("spawns", &spawn), ONE_AND_TWO[1]]);
    if !project.ruby_has(&format!("RUBY_VERSION != `{newest}/ruby -e 'print RUBY_VERSION'`")) {
        return;
    }
    // All that the other Ruby can find is the extension beside the binary, which is not for it.
    project
        .shell(&format!("cp -R {} ../lib; rm -rf ../lib/impact_recorder/native", quote(&library().to_string_lossy())))
        .success();
    project.set_env("IMPACT_RECORDER", project.path("../lib"));
    project.commit("Start");
    project.record(&[]).success().says("1 Ruby process ran untraced");
    project.edit("lib/app.rb", "    1\n", "    -1\n");
    assert_eq!(project.selected(&[]), ["AppTest#test_spawns"]);

    project
        .record(&["--", &format!("{newest}/ruby"), "-Ilib", "-Itest", "test/app_test.rb", "-n", "test_two"])
        .exits(3)
        .prints("1 runs, 1 assertions, 0 failures")
        .says("ran untraced");
}

#[test]
fn impact_and_the_project_may_lie_in_paths_with_spaces() {
    let mut project = Project::app(APP, &ONE_AND_TWO);
    let [library, extension] = [library(), extension()].map(|path| quote(&path.to_string_lossy()));
    let install = format!(
        "mkdir -p '../my tools/bin'; cp -RL {library} '../my tools/lib'; cp {} {extension} '../my tools/bin'; cp -R . '../my año'",
        quote(IMPACT)
    );
    project.shell(&install).success();
    project.cd("../my año");
    project.edit("test/app_test.rb", "App.one", "App.one; puts $LOADED_FEATURES.grep(/impact_recorder.rb/)");
    project.shell("'../my tools/bin/impact' record").success().prints("my tools/lib/impact_recorder.rb");
    assert_each_ran_its_own(&project);
}

#[test]
fn a_change_to_a_file_that_loaded_out_of_sight_selects_the_whole_suite() {
    let source = "TracePoint.new(:class) { require 'hidden' }.enable { class Seen; end }\n";
    let project = Project::app(source, &[("hidden", "assert_equal 1, hidden")]);
    project.write("lib/hidden.rb", "def hidden\n  1\nend\n");
    project.commit_and_record();
    assert_eq!(project.export().file("lib/hidden.rb")["role"], "untraced");
    project.edit("lib/hidden.rb", "1", "2");
    assert_eq!(how(&project.select(&[]), "lib/hidden.rb"), "whole_suite");
}

#[test]
fn a_file_that_loaded_before_the_recorder_selects_the_whole_suite() {
    let project = Project::app(APP, &ONE_AND_TWO);
    project.commit("Start");
    project.record(&["--", "ruby", "-Ilib", "-Itest", "-rapp", "test/app_test.rb"]).success();
    project.edit("lib/app.rb", "    1\n", "    -1\n");
    let selection = project.select(&[]);
    // Ruby versions differ in whether `-r` or RUBYOPT goes first.
    assert!(selection["whole_suite"] == true || project.selected(&[]) == ["AppTest#test_one"], "{selection:#}");
}

#[test]
fn code_compiled_by_hand_is_traced() {
    let project = Project::app(APP, &ONE_AND_TWO);
    let by_hand = "RubyVM::InstructionSequence.compile_file('lib/app.rb').eval";
    project.edit("test/test_helper.rb", "require 'app'", by_hand);
    project.commit_and_record();
    assert_each_ran_its_own(&project);
}

#[test]
fn an_eval_is_traced_however_its_path_is_spelled() {
    let project = Project::app(APP, &ONE_AND_TWO);
    project.shell("ln -s project/lib ../link").success();
    let evaluate = "eval(File.read('lib/app.rb'), TOPLEVEL_BINDING, 'test/../../link/app.rb')";
    project.edit("test/test_helper.rb", "require 'app'", evaluate);
    project.commit_and_record();
    assert_each_ran_its_own(&project);
}

#[test]
fn an_eval_may_claim_any_line_and_any_path() {
    let source = r#"class App
  class_eval "def high\n  1\nend", __FILE__, 2_000_000_000
  class_eval "def low\n  2\nend", __FILE__, -2_000_000_000
  class_eval "def nowhere\n  3\nend", "lib/no\xFFwhere.rb".b, 0
  class_eval "def folder\n  4\nend", "lib", 1
end
"#;
    let cases = [
        ("high", "App.new.high"),
        ("low", "App.new.low"),
        ("odd", "App.new.nowhere + App.new.folder"),
        ("other", "pass"),
    ];
    let project = Project::app(source, &cases);
    project.commit_and_record();
    project.impact(&["map", "verify"]).success();
    project.edit("lib/app.rb", "  1\\n", "  -1\\n");
    let selected = project.selected(&[]);
    assert!(
        selected.contains(&"AppTest#test_high".into()) && !selected.contains(&"AppTest#test_other".into()),
        "{selected:?}"
    );
}

#[test]
fn a_forked_child_works_for_the_test_that_forked_it() {
    let forks = "App.one; Process.wait(fork { App.two; exit!(0) }); assert $?.success?";
    let project = Project::app(APP, &[("a_forks", forks), ("b_one", "App.one"), ("c_idle", "pass")]);
    project.commit_and_record();
    let map = project.export();
    assert_eq!(map.cases().len(), 3);
    assert_eq!(map.ran("lib/app.rb", "one"), ["AppTest#test_a_forks", "AppTest#test_b_one"]);
    assert_eq!(map.ran("lib/app.rb", "two"), ["AppTest#test_a_forks"]);
    assert_eq!(project.map_info()["partial"], false);
}

#[test]
fn a_forked_worker_does_not_inherit_its_parents_hits() {
    let project = Project::app(APP, &ONE_AND_TWO);
    project.write(
        "workers.rb",
        "require './test/app_test'\nApp.one\n%w[one two].each do |name|\n  Process.wait(fork { exit!(AppTest.new(\"test_#{name}\").run.passed?) })\nend\nexit!(0)\n",
    );
    project.record(&["--", "ruby", "-Ilib", "-Itest", "workers.rb"]).success();
    assert_each_ran_its_own(&project);
}

fn assert_ractors_are_safe(project: &Project) {
    project.commit_and_record();
    assert_eq!(project.export().ran("lib/app.rb", "two"), ["AppTest#test_z_two"]);
    project.edit("lib/app.rb", "    1\n", "    -1\n");
    assert_eq!(project.selected(&[]), ["AppTest#test_ractors"]);
}

const RACTORS: [(&str, &str); 2] = [
    (
        "ractors",
        "all = 4.times.map { Ractor.new { 20_000.times.sum { App.one } } }; App.one\n    assert_equal 80_000, all.sum { |one| one.respond_to?(:value) ? one.value : one.take }",
    ),
    ("z_two", "App.two"),
];

#[test]
fn ractors_may_run_traced_code_in_parallel() {
    assert_ractors_are_safe(&Project::app(APP, &RACTORS));
}

#[test]
fn ractors_may_run_traced_code_in_parallel_on_the_newest_ruby() {
    let mut project = Project::app(APP, &RACTORS);
    if project.use_newest_ruby() {
        assert_ractors_are_safe(&project);
    }
}

#[test]
fn a_ractor_may_use_the_methods_that_are_watched() {
    let body = "one = Ractor.new { [File.read('lib/app.rb').size, Object.const_get(:App).name, eval('1'), Dir.glob('lib/*')] }\n    assert_equal 4, (one.respond_to?(:value) ? one.value : one.take).size";
    Project::app(APP, &[("ractor", body)]).commit_and_record();
}

#[test]
fn gc_stress_changes_nothing() {
    let stressed = "GC.stress = true\n    require 'late'\n    Late.new.call\n  ensure\n    GC.stress = false";
    let project = Project::app(APP, &[("one", stressed), ("two", "GC.start; App.two")]);
    project.write("lib/late.rb", "class Late\n  def call\n    File.exist?('x') || App.one\n  end\nend\n");
    project.commit_and_record();
    assert_each_ran_its_own(&project);
    assert_eq!(project.export().ran("lib/late.rb", "call"), ["AppTest#test_one"]);
}

#[test]
fn files_that_reuse_the_memory_of_freed_code_are_told_apart() {
    let body = "20.times { |n| load \"lib/step#{n}.rb\"; assert_equal n, step; Object.remove_method(:step); GC.start }";
    let project = Project::app(APP, &[("steps", body)]);
    (0..20).for_each(|n| project.write(&format!("lib/step{n}.rb"), format!("def step\n  {n}\nend\n")));
    project.commit_and_record();
    let map = project.export();
    (0..20).for_each(|n| assert_eq!(map.ran(&format!("lib/step{n}.rb"), "step"), ["AppTest#test_steps"]));
    assert_eq!(map.ran("lib/app.rb", "one"), NONE);
}
