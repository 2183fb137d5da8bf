//! `impact record`: what it runs, what it traces, and when it replaces the map.

mod support;

use std::time::{Duration, Instant};

use support::Project;
use support::answers::{case, how, items, row};
use support::samples::{TOTAL_CASES, test_file};

const MAP: &str = "tmp/impact/map.bin";

fn only(test: &str) -> [&str; 5] {
    ["--", "ruby", "-Ilib", "-Itest", test]
}

fn bytes(project: &Project, path: &str) -> Vec<u8> {
    std::fs::read(project.path(path)).expect("read a map")
}

/// A stand-in for a runner: it says that it was started, then runs one of the shop's files.
fn write_runner(project: &Project, path: &str) {
    project.write(path, "#!/bin/sh\necho \"started ${0##*/} $*\"\nruby -Ilib -Itest test/tax_test.rb\n");
    project.run("chmod", &["+x", path]).success();
}

#[test]
fn it_leaves_one_map_that_git_does_not_see() {
    let project = Project::shop();
    project.write(".gitignore", "");
    project.commit("Ignore nothing");
    project.record(&[]).success().prints("7 runs").says("tmp/impact/map.bin holds 7 tests in 4 files");
    assert_eq!(project.shell("git status --porcelain; ls tmp/impact").success().stdout, "map.bin\n");
}

#[test]
fn it_detects_the_usual_command() {
    let project = Project::shop();
    write_runner(&project, "bin/rails");
    project.record(&[]).success().prints("started rails test");
    project.write("spec/spec_helper.rb", "");
    write_runner(&project, "bin/rspec");
    project.record(&[]).success().prints("started rspec");
}

#[test]
fn it_goes_through_bundler_where_there_is_a_lock_file() {
    let project = Project::shop();
    project.write("Gemfile", "gem 'minitest'\n");
    project.shell("bundle install --local --quiet").success();
    project.write("test/bundler_test.rb", test_file("BundlerTest", &[("is_set_up", "assert ENV['BUNDLE_GEMFILE']")]));
    project.record(&[]).success().says("8 tests");
}

#[test]
fn it_finds_rspec_without_a_binstub_from_a_subfolder() {
    let mut project = Project::new();
    project.write("spec/sum_spec.rb", "RSpec.describe('sum') { it('adds') { expect(1 + 1).to eq(2) } }\n");
    project.cd("spec");
    if project.has_gem("rspec") {
        project.record(&[]).success().prints("1 example, 0 failures");
        assert!(project.path("..").join(MAP).is_file());
    }
}

#[test]
fn a_command_that_records_nothing_is_an_error_and_keeps_the_map() {
    Project::new().record(&[]).refuses(2, "found no test suite");
    let project = Project::recorded_shop();
    let before = bytes(&project, MAP);
    project.record(&["--", "no-such-runner"]).refuses(3, "cannot run `no-such-runner`");
    project.record(&["--force", "--", "true"]).refuses(3, "nothing was recorded");
    project
        .record(&["--force", "--", "env", "-u", "RUBYOPT", "ruby", "-Ilib", "-Itest", "test/tax_test.rb"])
        .exits(3)
        .says("RUBYOPT");
    assert_eq!(bytes(&project, MAP), before);
}

#[test]
fn a_map_may_go_elsewhere_and_a_bad_place_is_refused_before_the_suite_runs() {
    let project = Project::shop();
    project.record(&["--map", "README.md/map.bin"]).refuses(3, "README.md");
    project.record(&["--force", "--map", "lib"]).refuses(2, "is a folder");
    project.record(&["--map", "../maps/shop.bin"]).success();
    assert!(!project.path(MAP).exists());
    project.edit_total();
    assert_eq!(project.selected(&["--map", "../maps/shop.bin"]), TOTAL_CASES);
}

#[test]
fn sources_limit_what_is_traced_and_nothing_outside_them_is_quiet() {
    let project = Project::shop();
    project.shell("mkdir extra; git mv lib/tax.rb extra").success();
    project.edit("test/test_helper.rb", "require 'tax'", "require './extra/tax'");
    project.commit("Move the tax");
    project.record(&["-s", "missing"]).refuses(2, "`missing`");
    project.record(&["-s", ".."]).refuses(2, "outside");
    project.record(&["-s", "./lib/"]).success();
    assert_eq!(project.map_info()["sources"], serde_json::json!(["lib"]));
    project.edit_total();
    assert_eq!(project.selected(&[]), TOTAL_CASES);
    project.edit("extra/tax.rb", "10", "5");
    project.write("README.md", "Changed\n");
    let selection = project.select(&[]);
    assert_eq!([how(&selection, "extra/tax.rb"), how(&selection, "README.md")], ["whole_suite", "unresolved"]);
}

#[test]
fn vendored_gems_are_left_out_but_not_folders_that_look_like_them() {
    let gem = "vendor/bundle/ruby/3.1.0/gems/tiny-1.0/lib/tiny.rb";
    let project = Project::app(&format!("require './{gem}'\nrequire './vendors/own'\n"), &[("both", "tiny + own")]);
    project.write(gem, "def tiny\n  1\nend\n");
    project.write("vendors/own.rb", "def own\n  2\nend\n");
    project.commit_and_record();
    let map = project.export();
    assert!(items(&map.file(gem)["symbols"]).is_empty());
    assert_eq!(map.ran("vendors/own.rb", "own"), ["AppTest#test_both"]);
    project.edit(gem, "1", "3");
    assert_eq!(project.select(&[])["confidence"], "low");
}

#[test]
fn a_failing_suite_exits_1_and_leaves_its_map() {
    let project = Project::shop();
    project.edit("test/cart_test.rb", "assert_equal 30", "assert_equal 31");
    project.commit("Break a test");
    project.record(&[]).exits(1).says("1 test failed");
    // A later command's success hides nothing.
    project.record(&["--force", "--", "sh", "-c", "ruby -Ilib -Itest test/cart_test.rb; true"]).exits(1);
    project.edit_total();
    assert_eq!(case(&project.select(&[]), "CartTest#test_total")["last_outcome"], "failed");
}

fn stopped_by(signal: &str) {
    let cases = [("a_done", "app"), ("b_hangs", "File.write('../waiting', ''); sleep 60"), ("c_never", "app")];
    let project = Project::app("def app\n  1\nend\n", &cases);
    project.commit("Start");
    let running = project.start(support::IMPACT, &["record"]);
    let deadline = Instant::now() + Duration::from_secs(60);
    while !project.path("../waiting").exists() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    running.signal(signal);
    running.wait().exits(1).says("the map is partial");
    assert_eq!(project.export().ran("lib/app.rb", "app"), ["AppTest#test_a_done"]);
    project.edit("lib/app.rb", "1", "2");
    assert_eq!(project.select(&[])["confidence"], "low");
}

#[test]
fn ctrl_c_keeps_the_finished_tests_in_a_partial_map() {
    stopped_by("INT");
}

#[test]
fn a_cancelled_job_keeps_the_finished_tests_in_a_partial_map() {
    stopped_by("TERM");
}

#[test]
fn a_killed_worker_leaves_a_partial_map() {
    let project = Project::shop();
    project.edit("test/tax_test.rb", "assert_equal 5, Tax.on(50)", "Process.kill(:KILL, Process.pid)");
    let workers = "for name in cart tax; do ruby -Ilib -Itest test/${name}_test.rb & done; wait";
    project.record(&["--", "sh", "-c", workers]).says("3 tests in 1 file").says("the map is partial");
    assert_eq!(project.map_info()["partial"], true);
}

#[test]
fn a_much_smaller_map_is_set_aside_unless_forced() {
    let project = Project::recorded_shop();
    let before = bytes(&project, MAP);
    project.record(&only("test/tax_test.rb")).exits(3).says("lacks 6 of the 7 tests").says("--update").says("--force");
    assert_eq!(bytes(&project, MAP), before);
    project.impact(&["map", "info", "--map", "tmp/impact/map.bin.new"]).success().prints("1 in 1 file");
    project.record(&["--update", "--force"]).exits(2);
    project.record(&[&["--force"], &only("test/tax_test.rb")[..]].concat()).success();
    assert_eq!(project.export().cases(), ["TaxTest#test_tenth"]);
}

#[test]
fn a_map_may_lose_a_tenth_but_never_silently() {
    let names: Vec<String> = (0..9).map(|number| number.to_string()).collect();
    let project = Project::app("", &names.iter().map(|name| (name.as_str(), "pass")).collect::<Vec<_>>());
    project.write("test/tenth_test.rb", test_file("TenthTest", &[("it", "pass")]));
    project.commit_and_record();
    project.record(&only("test/app_test.rb")).success().says("1 test of the old map did not run");
    assert_eq!(project.map_info()["unrecorded_test_files"], 1);

    // What a filter left out is kept.
    project.commit_and_record();
    let filtered = "ruby -Ilib -Itest test/app_test.rb --exclude test_3; ruby -Ilib -Itest test/tenth_test.rb";
    project.record(&["--", "sh", "-c", filtered]).success().says("is kept");
    assert_eq!(project.map_info()["cases"], 10);
}

#[test]
fn deleted_tests_do_not_count_as_lacking() {
    let project = Project::recorded_shop();
    project.shell("git rm -q test/integration/checkout_test.rb").success();
    project.write("test/cart_test.rb", test_file("CartTest", &[("empty", "assert_equal 0, Cart.new.total")]));
    project.record(&[]).success().says("3 tests in 3 files");
}

#[test]
fn update_adds_to_the_map_and_keeps_what_it_knew_of_edited_code() {
    let project = Project::shop();
    project.record(&[&["--update"], &only("test/cart_test.rb")[..]].concat()).success();
    project.edit("lib/cart.rb", "  def total\n", "  def spare; end\n\n  def total\n    spare\n");
    project.commit("Move the lines");
    project.record(&[&["--update"], &only("test/invoice_test.rb")[..]].concat()).success().says("4 tests in 2 files");
    project.impact(&["map", "verify"]).success();
    project.edit_total();
    assert_eq!(project.selected(&[]), ["CartTest#test_empty", "CartTest#test_total", "InvoiceTest#test_amount"]);
}

#[test]
fn update_remembers_that_the_other_tests_were_recorded_on_older_code() {
    let project = Project::recorded_shop();
    project.edit("lib/cart.rb", ">= LIMIT", ">= LIMIT + Tax.on(0)");
    project.commit("Have a full cart ask for the tax");
    project.record(&[&["--update"], &only("test/invoice_test.rb")[..]].concat()).success();
    project.edit("lib/tax.rb", "amount / 10", "amount / 10 + 1");
    assert!(project.selected(&[]).contains(&"CartTest#test_full".to_owned()));

    project.shell("git checkout -q lib").success();
    project.record(&["--update"]).success();
    project.edit("lib/invoice.rb", "@cart.total +", "1 + @cart.total +");
    assert_eq!(project.selected(&[]), ["CheckoutTest#test_pays", "InvoiceTest#test_amount"], "now none is older");
}

#[test]
fn update_keeps_what_it_knew_of_an_edited_file_that_it_did_not_load() {
    let project = Project::shop();
    project.write("lib/gift.rb", "def wrap\n  1\nend\n\ndef tie\n  2\nend\n");
    project.write("test/paper_test.rb", test_file("PaperTest", &[("wraps", "require 'gift'; assert_equal 1, wrap")]));
    project.commit("Wrap gifts");
    project.record(&[]).success();
    project.edit("lib/gift.rb", "  2\n", "  3\n");
    project.commit("Tie them otherwise");
    project.record(&[&["--update"], &only("test/tax_test.rb")[..]].concat()).success();
    project.edit("lib/gift.rb", "  1\n", "  0\n");
    assert_eq!(project.selected(&[]), ["PaperTest#test_wraps"]);
}

#[test]
fn update_takes_the_latest_outcome_and_a_whole_run_completes_a_partial_map() {
    let project = Project::shop();
    project.edit("test/tax_test.rb", "assert_equal 5", "flunk if ENV['DOWN']; assert_equal 5");
    project.shell("DOWN=1 impact record -- ruby -Ilib -Itest test/tax_test.rb -n test_tenth").exits(1);
    assert_eq!(project.map_info()["partial"], true);
    project.record(&["--update"]).success();
    assert_eq!(row(&project.export().0["cases"], "name", "TaxTest#test_tenth")["outcome"], "passed");
    assert_eq!(project.map_info()["partial"], false);
}

#[test]
fn a_damaged_map_is_replaced_but_someone_elses_file_is_not() {
    let project = Project::recorded_shop();
    project.write(MAP, &bytes(&project, MAP)[..300]);
    project.record(&["--update"]).exits(3).says("damaged");
    project.record(&[]).success().says("damaged");
    project.record(&["--map", "README.md"]).exits(3).says("not a file that impact wrote");
    assert_eq!(project.read("README.md"), "# Shop\n");
}

#[test]
fn a_file_saved_during_the_recording_selects_its_tests_until_the_next() {
    let save = "File.write('../saved', '') && system('sed -i.bak s/1/2/ lib/app.rb && rm lib/app.rb.bak') unless File.exist?('../saved')";
    let project = Project::app("def app\n  1\nend\n", &[("a_uses", "app"), ("b_editor", save)]);
    project.commit("Start");
    project.record(&[]).success().says("lib/app.rb");
    project.commit("Keep what was saved");
    assert!(project.selected(&[]).contains(&"AppTest#test_a_uses".into()));
    project.commit_and_record();
    assert!(project.selected(&[]).is_empty());
}

#[test]
fn a_dirty_tree_can_be_recorded() {
    let project = Project::shop();
    project.edit("lib/cart.rb", "class Cart\n", "class Cart\n  def spare\n    1\n  end\n\n");
    project.record(&[]).success();
    assert_eq!(project.map_info()["clean"], false);
    project.edit_total();
    assert_eq!(project.selected(&["--since-map"]), TOTAL_CASES);
}
