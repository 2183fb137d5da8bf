//! A recorded suite behaves as a plain one does.

use crate::support::samples::{skip, test_file};
use crate::support::{Finished, Project};
use crate::traps::extension;
use crate::{APP, ONE_AND_TWO, assert_each_ran_its_own};

/// Without the lines that hold times, and impact's own.
fn steady(run: &Finished) -> (Vec<&str>, Vec<&str>, Option<i32>) {
    let is_kept =
        |line: &&str| !["Finished in", "impact:", "warning:", "hint:"].iter().any(|start| line.starts_with(start));
    (run.stdout.lines().filter(is_kept).collect(), run.stderr.lines().filter(is_kept).collect(), run.status.code())
}

#[track_caller]
fn assert_same_as_plain(project: &Project, command: &[&str]) -> Finished {
    let (plain, recorded) = (project.run(command[0], &command[1..]), project.record(&[&["--"], command].concat()));
    assert_eq!(steady(&recorded), steady(&plain));
    recorded
}

const TALKATIVE: [(&str, &str); 7] = [
    ("passes", "puts name, rand(1000); warn 'careful', uplevel: 0; assert_equal 1, App.one"),
    ("fails", "puts name; assert_equal 3, App.two"),
    ("raises", "puts name; App.three"),
    ("skips", "puts name; skip 'not today'"),
    ("reads_nothing", "puts name; File.read('missing.txt')"),
    ("opens_nothing", "puts name; File.open('missing.txt') { flunk }"),
    ("finds_no_constant", "puts name; App.const_get(:Missing)"),
];

const MINITEST: [&str; 7] = ["ruby", "-w", "-Ilib", "-Itest", "test/app_test.rb", "--seed", "7"];

fn talkative() -> Project {
    let project = Project::app(APP, &TALKATIVE);
    project.write("test/test_helper.rb", "require 'minitest/autorun'\nrequire 'app'\n");
    // Ruby's message for a missing method may hold an address.
    project.edit("test/app_test.rb", "App.three", "raise IOError, 'broken'");
    project
}

#[test]
fn minitest_has_the_same_output_order_and_results() {
    assert_same_as_plain(&talkative(), &MINITEST).prints("7 runs, 2 assertions, 1 failures, 4 errors, 1 skips");
}

#[test]
fn minitest_6_has_the_same_output_order_and_results() {
    let mut project = talkative();
    if project.use_newest_ruby() {
        assert_same_as_plain(&project, &MINITEST).prints("7 runs, 2 assertions, 1 failures, 4 errors, 1 skips");
    }
}

#[test]
fn rspec_has_the_same_output_order_and_results() {
    let project = Project::new();
    project.write("lib/app.rb", APP);
    let examples = "it('passes') { expect(App.one).to eq(1) }\n  it('fails') { expect(App.two).to eq(3) }\n  it('waits')\n  it('raises') { raise IOError }";
    project.write("spec/app_spec.rb", format!("require 'app'\nRSpec.describe App do\n  {examples}\nend\n"));
    if project.has_gem("rspec") {
        assert_same_as_plain(&project, &["rspec", "-fd", "--order", "rand:7"])
            .prints("4 examples, 2 failures, 1 pending");
    }
}

#[test]
fn the_methods_that_are_watched_behave_as_before() {
    let body = r#"File.write("tmp.txt", "año\nb\n", mode: "w", encoding: "UTF-8")
    p File.readlines("tmp.txt", chomp: true), IO.foreach("tmp.txt").to_a, File.open("tmp.txt", "rb") { |file| break file.read(2) }
    p Dir.glob("*.txt", base: "."), Dir["lib/*", "test/*"], Dir.each_child("lib").to_a, open("tmp.txt", &:gets)
    p Class.new(File).open("tmp.txt", &:lineno), File.size?("none"), Object.const_defined?("App::None", false)
    p Marshal.load(Marshal.dump([Plain.new, Pair.new(1, 2), Oops.new("x"), Span.new(1, 2)])).map(&:class), Plain.dup.new.class.name
    p File.stub(:read, "stubbed") { File.read("tmp.txt") }, File.read("tmp.txt"), respond_to?(:open), Kernel.respond_to?(:open)
    p (File.read(nil) rescue $!.class), (File.read rescue $!.class), (Dir.glob("a\0b") rescue $!.class)"#;
    let source = "require 'minitest/mock'\nmodule App; end\nclass Plain; end\nclass Pair < Struct.new(:a, :b); end\nclass Oops < IOError; end\nclass Span < Range; end\n";
    let project = Project::app(source, &[("watched", body)]);
    if project.ruby_has("require 'minitest/mock'") {
        assert_same_as_plain(&project, &MINITEST).success();
    }
}

#[test]
fn the_entry_loads_no_library_and_defines_one_constant() {
    let project = Project::app(APP, &ONE_AND_TWO);
    let listing = "ruby -e 'puts $LOADED_FEATURES.grep_v(/impact_recorder/), Gem.loaded_specs.keys, Object.constants.sort - [:ImpactRecorder], global_variables.sort'";
    let script = format!(
        "{listing} >../plain; impact record -- sh -c \"$LISTING >../recorded; ruby -Ilib -Itest test/app_test.rb\""
    );
    project
        .shell(&format!("LISTING={}; {script}; diff ../plain ../recorded", crate::support::quote(listing)))
        .success();
    assert!(project.read("../recorded").contains("rubygems.rb"));
}

#[test]
fn it_works_without_rubygems_and_with_frozen_literals() {
    let child = "assert_equal '1', `ruby --disable-gems --enable-frozen-string-literal -w -Ilib -e 'require %(app); print App.one' 2>&1`";
    let project = Project::app(APP, &[("one", child), ONE_AND_TWO[1]]);
    project.commit_and_record();
    project.edit("lib/app.rb", "    1\n", "    -1\n");
    assert_eq!(project.selected(&[]), ["AppTest#test_one"]);
}

#[test]
fn the_extension_exports_only_its_init_function() {
    if !cfg!(target_os = "linux") {
        return skip("it reads ELF");
    }
    let listed = Project::without_git().run("nm", &["-D", "--defined-only", &extension().to_string_lossy()]);
    let names: Vec<&str> = listed.success().stdout.lines().filter_map(|line| line.split(' ').next_back()).collect();
    // Ruby asks each extension for its own `ruby_abi_version`, so that one cannot clash.
    assert_eq!(names, ["Init_libimpact_recorder", "ruby_abi_version"]);
}

#[test]
fn a_shard_folder_that_cannot_be_written_fails_no_test() {
    let project = Project::app(APP, &ONE_AND_TWO);
    // Unlike permissions, a file in the folder's place stops root too.
    let script = "rm -r \"$IMPACT_SHARDS\"; touch \"$IMPACT_SHARDS\"; ruby -Ilib -Itest test/app_test.rb; echo \"status $?\"; rm \"$IMPACT_SHARDS\"";
    project
        .record(&["--", "sh", "-c", script])
        .exits(3)
        .prints("2 assertions, 0 failures, 0 errors")
        .prints("status 0")
        .says("hint:");
    assert!(!project.path("tmp/impact/map.bin").exists());
}

#[test]
fn a_shard_folder_that_fails_midway_leaves_a_partial_map() {
    let away = "File.rename(ENV['IMPACT_SHARDS'], ENV['IMPACT_SHARDS'] + '-away')";
    let back = "File.rename(ENV['IMPACT_SHARDS'] + '-away', ENV['IMPACT_SHARDS'])";
    let project = Project::app(APP, &[("a", "App.one"), ("b", away), ("c", back)]);
    project.commit("Start");
    project.record(&[]).success().prints("3 runs, 0 assertions, 0 failures, 0 errors").says("the map is partial");
    assert_eq!(project.export().cases(), ["AppTest#test_a"]);
}

#[test]
fn a_suite_may_empty_tmp_change_folder_and_clear_its_environment() {
    let project = Project::app(APP, &ONE_AND_TWO);
    let rude = [("rude", "FileUtils.rm_rf('tmp'); Dir.chdir('/'); ENV.clear")];
    project.write("test/rude_test.rb", format!("require 'fileutils'\n{}", test_file("RudeTest", &rude)));
    project.write(".gitignore", "");
    project.commit_and_record();
    assert_each_ran_its_own(&project);
    assert_eq!(project.shell("git status --porcelain").success().stdout, "");
}

#[test]
fn spring_is_switched_off_and_the_users_options_are_kept() {
    let mut project = Project::app(APP, &[("options", "assert ENV['DISABLE_SPRING']; assert defined?(Shellwords)")]);
    project.set_env("RUBYOPT", "-rshellwords");
    project.commit("Start");
    project.record(&[]).success().prints("2 assertions, 0 failures");
}
