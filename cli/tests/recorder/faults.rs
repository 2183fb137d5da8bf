//! Whatever goes wrong in the recorder, the suite goes on.

use crate::support::Project;
use crate::{APP, ONE_AND_TWO, assert_each_ran_its_own};

#[test]
fn a_panic_in_any_callback_leaves_a_partial_map_and_a_passing_suite() {
    let callbacks = ["App.two", "File.exist?('x')", "Plain.new", "eval('1')", "ImpactRecorder::Native.signal('x')"];
    for callback in callbacks {
        let panics = format!("ImpactRecorder::Native.rehearse_panic; {callback}");
        let after = "assert_equal [2, true, Plain], [App.two, File.exist?('lib'), Plain.new.class]";
        let project =
            Project::app(&format!("{APP}class Plain; end\n"), &[("a", "App.one"), ("b", &panics), ("c", after)]);
        project.commit("Start");
        let run = project.record(&[]);
        run.success().prints("3 runs, 1 assertions, 0 failures, 0 errors").says("the map is partial");
        assert!(run.stderr.contains("a rehearsed panic") && !run.stderr.contains("panicked"), "{}", run.stderr);
        assert_eq!(project.export().cases(), ["AppTest#test_a"], "{callback}");
    }
}

#[test]
fn an_error_in_the_recorders_ruby_leaves_a_partial_map_and_a_passing_suite() {
    // Of a class that opens, of a file that is compiled, and of a case that ends.
    let faults = [
        "ImpactRecorder::Definitions.project.freeze; eval('class Late; end', TOPLEVEL_BINDING, __FILE__)",
        "RubyVM::InstructionSequence.prepend(Module.new { def path = raise(IOError) }); eval('1')",
        "self.class.define_singleton_method(:instance_method) { |_| raise NotImplementedError }",
    ];
    for fault in faults {
        let project = Project::app(APP, &[("a", "App.one"), ("b", fault), ("c", "assert_equal 2, App.two")]);
        project.commit("Start");
        let run = project.record(&[]);
        run.success().prints("3 runs, 1 assertions, 0 failures, 0 errors").says("the recorder failed");
        assert_eq!(project.map_info()["partial"], true);
    }
}

#[test]
fn an_error_from_another_thread_is_not_taken_for_the_recorders() {
    let slow = "RubyVM::InstructionSequence.prepend(Module.new { def path = Thread.new { Thread.main.raise(IOError) }.join && super })";
    let project = Project::app(APP, &[("interrupted", &format!("{slow}; assert_raises(IOError) {{ eval('1') }}"))]);
    project.commit_and_record();
    assert_eq!(project.map_info()["partial"], false);
}

#[test]
fn a_folder_with_an_accent_is_recorded_in_the_c_locale() {
    let mut project = Project::app(APP, &ONE_AND_TWO);
    project.shell("cp -R . ../josé").success();
    project.cd("../josé");
    project.set_env("LC_ALL", "C");
    project.record(&[]).success();
    assert_each_ran_its_own(&project);
    assert_eq!(project.map_info()["partial"], false);
    if project.ruby_has("Gem::Specification.find_all_by_name('rspec').any?") {
        project.write("spec/app_spec.rb", "require 'app'\nRSpec.describe('año') { it('dós') { App.two } }\n");
        project.record(&["--force", "--", "rspec"]).success();
        assert_eq!(project.export().ran("lib/app.rb", "two"), ["año dós"]);
        assert_eq!(project.map_info()["partial"], false);
    }
}

#[test]
fn a_commands_arguments_may_move_while_they_are_read() {
    let body = r#"File.write("said.txt", "said")
    GC.auto_compact = GC.stress = true
    said = IO.popen([{ "A" => "1" }, ["cat", "cat"], "said.txt", { chdir: "." }], &:read)
    GC.auto_compact = GC.stress = false
    assert_equal "said", said
    assert_raises(TypeError, ArgumentError) { system([].tap { |own| own << own << own }) }"#;
    let project = Project::app(APP, &[("spawns", body), ONE_AND_TWO[0]]);
    project.write("said.txt", "said");
    project.commit_and_record();
    project.write("said.txt", "other");
    assert_eq!(project.selected(&[]), ["AppTest#test_spawns"]);
}

/// The Ractor spends most of its time under the recorder's lock, resolving paths that are new to it.
const FORKS_BESIDE_A_RACTOR: &str = r#"Ractor.new { (1..).each { |n| File.exist?("a/" * 200 + n.to_s) } }
    sleep 0.05
    10.times do
      child = Process.detach(fork { exit!(App.one) })
      Process.kill(:KILL, child.pid) unless child.join(10)
      assert_equal 1, child.value.exitstatus
    end"#;

#[test]
fn a_fork_while_another_thread_holds_the_recorder_does_not_hang() {
    let project = Project::app(APP, &[("forks", FORKS_BESIDE_A_RACTOR)]);
    project.commit("Start");
    project.record(&[]).success().prints("10 assertions, 0 failures");
    assert_eq!(project.export().ran("lib/app.rb", "one"), ["AppTest#test_forks"]);
}
