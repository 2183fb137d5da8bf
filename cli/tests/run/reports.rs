//! What a run says is true, and enough to act on.

use serde_json::json;

use crate::support::Project;
use crate::support::answers::{cases, column, items};
use crate::support::samples::test_file;
use crate::{result, with};

#[test]
fn tests_that_the_change_skips_or_deletes_are_named() {
    let project = Project::app("", &[("idle", "skip"), ("paused", "pass"), ("gone", "pass"), ("moved", "pass")]);
    project.commit_and_record();
    project
        .write("test/app_test.rb", test_file("AppTest", &[("moved", "pass"), ("idle", "skip ''"), ("paused", "skip")]));
    let run = project.impact(&["run"]);
    run.success().prints("Newly skipped\n  AppTest#test_paused (test/app_test.rb)\n\n");
    run.prints("Deleted or renamed by the change\n  AppTest#test_gone (test/app_test.rb)\n\n");
    project.shell("rm test/app_test.rb").success();
    assert_eq!(column(&project.tested(0, &[])["deleted"], "name").len(), 4);
}

#[test]
fn code_that_a_run_has_executed_is_no_gap() {
    let project = Project::app("def one\n  1\nend\n", &[("one", "assert_equal 1, one")]);
    project.commit_and_record();
    project.write("lib/extra.rb", "module Extra\n  def self.uno\n    1\n  end\n\n  def self.idle\n    0\n  end\nend\n");
    project.edit("lib/app.rb", "  1", "  require 'extra'\n  Object.const_get('artxE'.reverse).send('onu'.reverse)");
    for _ in 0..2 {
        let report = project.tested(0, &[]);
        let gaps = items(&report["selection"]["gaps"]);
        assert!(gaps.iter().all(|gap| gap["symbol"] != "Extra.uno" && !gap["symbol"].is_null()), "{gaps:?}");
    }
    for target in ["Extra.uno", "lib/extra.rb:3", "lib/extra.rb"] {
        assert_eq!(
            cases(&project.impact(&["who", target, "--format", "json"]).json()),
            ["AppTest#test_one"],
            "{target}"
        );
    }
}

#[test]
fn after_the_whole_suite_nothing_asks_for_it_again() {
    let project = Project::recorded_shop();
    project.edit("test/test_helper.rb", "require 'tax'", "require 'tax'\nX = 1");
    let run = project.impact(&["run"]);
    assert!(!run.success().prints("; the whole suite)").stdout.contains("onfidence"), "{run}");
    assert_eq!(project.tested(0, &[])["selection"]["confidence"], "low");
}

#[test]
fn translations_fixtures_and_templates_are_implicated() {
    let project = crate::verdicts::rails();
    project.write("config/locales/till.yml", "en:\n  paid: Thanks\n");
    project.write("app/views/tills/_sign.html.erb", "Open");
    project.commit_and_record();
    let fixtures = project.shell("ls test/fixtures/*.yml | head -1").stdout.trim().to_owned();
    let table = fixtures.trim_start_matches("test/fixtures/").trim_end_matches(".yml");
    project.edit("config/locales/till.yml", "Thanks", "Cheers");
    project.edit("app/views/tills/_sign.html.erb", "Open", "Shut");
    project.write(&fixtures, project.read(&fixtures) + "\n# edited\n");
    let body = format!(
        "I18n.t('paid'); ApplicationController.render(partial: 'tills/sign')
        ActiveRecord::Base.connection.execute('SELECT * FROM {table}'); flunk"
    );
    project.write("test/till_test.rb", test_file("TillTest", &[("all", &body)]));
    let report = project.tested(1, &["--retries", "0"]);
    let implicated = items(&result(&report, "TillTest#test_all")["implicated"]);
    for changed in ["en.paid", "app/views/tills/_sign.html.erb", &fixtures] {
        assert!(implicated.contains(&json!(changed)), "{changed}: {implicated:?}");
    }
}

#[test]
fn a_long_message_is_cut_in_its_middle() {
    let wide = "flunk \"start #{'x' * 999} cause\"";
    let project = Project::app("", &[("fine", "pass")]);
    project.commit_and_record();
    project.write(
        "test/long_test.rb",
        test_file("LongTest", &[("wide", wide), ("tall", "flunk (1..99).to_a.join(\"\\n\")")]),
    );
    let run = project.impact(&["run"]);
    run.exits(1).prints("    start xxx").prints("xxx cause\n").prints("    6\n    ... 87 more lines ...\n    94\n");
}

#[test]
fn an_error_is_kept_when_files_load_inside_minitests_run() {
    let project = Project::app("def one\n  1\nend\n", &[("one", "one")]);
    // As Rails 8.1 loads them.
    let plugin = "require 'minitest/autorun'\nMinitest.extensions << 'files'\n\
        def Minitest.plugin_files_init(_) = require('./test/app_test')\n";
    project.write("runner.rb", plugin);
    project.write("impact.toml", "command = 'ruby -Ilib -Itest runner.rb'");
    project.commit_and_record();
    project.edit("lib/app.rb", "def one", "raise 'no boot'\ndef one");
    assert_eq!(
        project.tested(1, &[])["errors"],
        json!([{"message": "RuntimeError: no boot", "location": "lib/app.rb:1"}])
    );
}

#[test]
fn a_rerun_line_runs_exactly_its_test() {
    let project = Project::app("def one\n  1\nend\n", &[("one", "assert_equal 1, one")]);
    let specs = "describe 'API (v1)' do\n  it('GET /a?b=1 goes to /c') { _(one).must_equal 1 }\nend\n\
        class Twin < Minitest::Test\n  def test_one = assert_equal(1, one)\nend\n";
    project.write("test/app_test.rb", project.read("test/app_test.rb") + specs);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    let report = project.tested(1, &[]);
    assert_eq!(with(&report, "newly_failing").len(), 3);
    for line in column(&report["results"], "rerun") {
        project.shell(line).exits(1).prints("1 runs, 1 assertions, 1 failures");
    }
}

#[test]
fn thousands_of_failures_in_an_edited_file_are_each_implicated() {
    let names: Vec<String> = (0..3000).map(|number| number.to_string()).collect();
    let cases: Vec<_> = names.iter().map(|name| (name.as_str(), "assert_equal 1, one")).collect();
    let project = Project::app("def one\n  1\nend\n", &cases);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    project.edit("test/app_test.rb", "def test_7\n", "def test_7\n    one\n");
    let report = project.tested(1, &["--retries", "0"]);
    assert_eq!(result(&report, "AppTest#test_7")["implicated"], json!(["AppTest#test_7", "Object#one"]));
    assert_eq!(result(&report, "AppTest#test_2999")["implicated"], json!(["Object#one"]));
}
