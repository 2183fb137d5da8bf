//! Rails, and boots that use a database.

use std::path::Path;

use super::Served;
use crate::support::Project;
use crate::support::postgres::Postgres;
use crate::with;

#[test]
fn rails_forks_with_its_parallel_workers() {
    let project = Project::new();
    if !project.has_gem("rails") {
        return;
    }
    project.copy_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios/bases/rails"));
    project.shell("chmod +x bin/rails; echo 'db/*.sqlite3*' >> .gitignore; rm -rf test/*/*_test.rb").success();
    project.edit("test/test_helper.rb", "workers: 1", "workers: 2");
    project.write("app/models/rate.rb", "class Rate\n  def self.value = 1\nend\n");
    let cases = "2.times { |n| test(n.to_s) { assert_equal ActiveRecord::Base.connection.select_value('SELECT 1'), Rate.value } }";
    project.write(
        "test/models/rate_test.rb",
        format!("require 'test_helper'\nclass RateTest < ActiveSupport::TestCase\n{cases}\nend\n"),
    );
    let project = Served::recorded(project);
    project.edit("app/models/rate.rb", "1", "2");
    let report = project.tested(1, &["--retries", "0"]);
    assert_eq!((with(&report, "newly_failing").len(), project.forks()), (2, 1));
}

#[test]
fn a_fork_asks_again_what_the_boot_read_and_shares_no_connection() {
    let boot = "require 'active_record'
ActiveRecord::Base.establish_connection(adapter: 'postgresql', username: 'shop', database: 'postgres')
RATE = ActiveRecord::Base.connection.select_value('SELECT rate FROM settings')
ActiveRecord::Base.connection.execute('UPDATE settings SET rate = 3') if File.exist?('../writes')
";
    let mut project = Served::app(boot, "RATE * ActiveRecord::Base.connection.select_value('SELECT 1')");
    let Some(server) = Postgres::start(&mut project) else { return };
    server.ask(&project, "CREATE TABLE settings AS SELECT 1 AS rate");
    let project = Served::recorded(project);
    let others =
        "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";
    assert_eq!(server.ask(&project, others), "0");
    assert!(project.runs_all("", 0));
    server.ask(&project, "UPDATE settings SET rate = 2");
    project.runs_all("", 1);

    project.write("../writes", "");
    project.shell("impact serve --stop; impact serve").success().says("it writes to the database");
    assert_eq!(server.ask(&project, "SELECT rate FROM settings"), "2");
}
