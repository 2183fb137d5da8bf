//! The ways in which a suite is started.

use std::path::Path;

use crate::support::samples::{TOTAL_CASES, test_file};
use crate::support::{IMPACT, Project};
use crate::verdicts::rails;
use crate::{reword_total, with};

fn task_file(name: &str) -> String {
    format!("{:?}", Path::new(env!("CARGO_MANIFEST_DIR")).join("../ruby/tasks").join(name))
}

#[test]
fn rake_loads_only_the_planned_files_and_has_a_task() {
    let mut project = Project::shop();
    let tasks = "require 'rake/testtask'\nRake::TestTask.new { |t| t.libs << 'test'; t.pattern = 'test/**/*_test.rb' }";
    project.write("Rakefile", format!("{tasks}\nrequire {}\n", task_file("impact/rake_task")));
    project.edit("test/tax_test.rb", "class TaxTest", "File.write('../loaded', '')\nclass TaxTest");
    project.commit_and_record();
    project.shell("rm ../loaded; git checkout -q -b work").success();
    project.edit_total();
    project.commit("Break the total");
    project.set_env("IMPACT_BINARY", IMPACT);
    project.shell("rake test:impact SINCE=main IMPACT_OPTS='--retries 0'").exits(1).prints("3 newly failing, 1 passed");
    assert!(!project.path("../loaded").exists());
}

#[test]
fn rails_has_the_task_and_runs_its_whole_suite() {
    let mut project = rails();
    project.edit("config/application.rb", "module Shop", &format!("require {}\n\nmodule Shop", task_file("impact")));
    project.commit_and_record();
    project.shell("git checkout -q -b work").success();
    project.write("config/initializers/new.rb", "Rails.application.config.x.flag = true\n");
    project.write(".ruby-version", "3\n");
    project.commit("Touch everything");
    project.set_env("IMPACT_BINARY", IMPACT);
    let cases = project.select(&[])["suite"]["cases"].clone();
    project.shell("bin/rails test:impact SINCE=main").success().prints(&format!("OK: {cases} passed"));
}

#[test]
fn the_settings_command_runs_from_the_root() {
    let mut project = Project::recorded_shop();
    let command = r#"touch ../used; ruby -Ilib -Itest -e 'Dir["./test/**/*_test.rb"].each { |f| require f }'"#;
    project.write("impact.toml", format!("command = '''{command} '''\n"));
    reword_total(&project);
    project.cd("lib");
    assert_eq!(with(&project.tested(0, &[]), "passed"), TOTAL_CASES);
    assert!(project.path("../../used").exists());
}

#[test]
fn threads_odd_names_and_a_suite_within_a_test() {
    let mut project = Project::app(
        "def one\n  1\nend\n",
        &[("nested", "one; assert_match(/2 runs/, `ruby -Ilib -Itest test/año*`)")],
    );
    let spec = "require 'test_helper'\ndescribe 'É' do\n  parallelize_me!\n  it(\"a\\tb\\n\\\\ $(x)\") { one }\n  it('idles') {}\nend\n";
    project.write(
        "test/año fiscal_test.rb",
        spec.replace("require 'test_helper'", "require 'minitest/autorun'\nrequire 'app'"),
    );
    project.write("test/test_helper.rb", "require 'minitest/autorun'\nrequire 'app'\n");
    project.set_env("MT_CPU", "2");
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    let report = project.tested(0, &[]);
    assert!(with(&report, "passed").starts_with(&["AppTest#test_nested", "É#test_0001_a\tb\n\\ $(x)"]), "{report:#}");
}

#[test]
fn a_class_without_a_selected_case_runs_no_hook() {
    let project = Project::app("def one\n  1\nend\n", &[("a", "one")]);
    let hooked = "def self.run(*) = (File.write('../hook', ''); super)\n  def test_b";
    let other = test_file("OtherTest", &[("b", "pass")]).replace("def test_b", hooked);
    project.write("test/app_test.rb", project.read("test/app_test.rb") + &other);
    project.commit_and_record();
    project.shell("rm ../hook").success();
    project.edit("lib/app.rb", "1", "2");
    assert_eq!(with(&project.tested(0, &[]), "passed"), ["AppTest#test_a"]);
    assert!(!project.path("../hook").exists());
}

#[test]
fn twenty_thousand_cases_fit() {
    let project = Project::app("def one\n  1\nend\n", &[("a", "pass")]);
    let cases = "20_000.times { |n| define_method(\"test_#{n}_#{'x' * 120}\") { one } }\n  def test_a";
    project.edit("test/app_test.rb", "def test_a", cases);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    project.impact(&["run"]).success().prints("OK: 20,000 passed");
}

#[test]
fn spring_may_stay_on_without_the_recorder() {
    let mut project = rails();
    project.write(
        "Gemfile",
        "%w[actionmailer activerecord railties spring sqlite3 matrix net-imap net-pop net-smtp].each { gem _1 }\n",
    );
    project.write("config/boot.rb", "require 'bundler/setup'\n");
    project.edit("bin/rails", "APP_PATH", "require 'spring/binstub' unless defined?(Spring)\nAPP_PATH");
    project.edit("config/environments/test.rb", "cache_classes = true", "cache_classes = false");
    project.set_env("SPRING_TMP_PATH", "tmp");
    project.shell("bundle lock --local").success();
    project.commit_and_record();
    project.edit("app/models/invoice.rb", "line_items.sum(:cents)", "line_items.sum(:cents) + 100");

    let _server = project.start("sh", &["-c", "exec spring server > tmp/server.log"]);
    project.shell("until grep -qs started tmp/server.log; do sleep 0.05; done").success();
    let run = project.impact(&["run", "--no-record", "--format", "json"]);
    project.shell("spring stop").success();
    assert_eq!(with(&run.exits(1).says("Running via Spring").json(), "newly_failing").len(), 4);
}

#[test]
fn a_system_test_that_cannot_load_does_not_stop_the_others() {
    let project = Project::recorded_shop();
    let source = test_file("BrowserTest", &[("total", "Cart.new.total")]);
    project.write("test/system/cart_test.rb", format!("require 'no_such_driver'\n{source}"));
    project.commit("Add a system test");
    reword_total(&project);
    project.impact(&["run"]).exits(1).prints("no_such_driver").prints("1 not run, 4 passed");
    project.impact(&["run", "--since", "HEAD", "--files", "README.md"]).success().prints("no test ran");
    project.write("impact.toml", "[run]\nleave_out = [\"test/system\"]\n");
    project.impact(&["run"]).success().says("leaves out 1 selected test file");
}
