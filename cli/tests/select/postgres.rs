//! Views, functions and triggers, on a real PostgreSQL.

use crate::support::Project;
use crate::support::postgres::Postgres;

const STRUCTURE: &str = "CREATE TABLE items (id serial, price integer);

CREATE TABLE audits (id serial, note text);

CREATE TABLE rates (id serial, percent integer DEFAULT 10);

CREATE VIEW dear_items AS
 SELECT id FROM items WHERE price > 5;

CREATE FUNCTION audit_item() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO audits (note) VALUES ('added');
  RETURN NEW;
END $$;

CREATE FUNCTION top_rate() RETURNS integer LANGUAGE sql AS $$ SELECT max(percent) FROM rates $$;

CREATE TRIGGER audit AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION audit_item();
";

const TESTS: &str = "require 'active_record'
require 'minitest/autorun'
ActiveRecord::Base.establish_connection(adapter: 'postgresql', host: ENV['PGHOST'], username: 'shop', database: 'postgres')
class ShopTest < Minitest::Test
  def ask(sql) = ActiveRecord::Base.connection.select_value(sql)
  def test_view = assert_nil(ask('SELECT id FROM dear_items'))
  def test_trigger = assert(ask('INSERT INTO items (price) VALUES (1) RETURNING id'))
  def test_function = assert_nil(ask('SELECT top_rate()'))
  def test_none = assert_equal(1, ask('SELECT 1'))
end";

#[test]
fn a_table_reaches_those_who_use_it_through_a_view_a_trigger_or_a_function() {
    let mut project = Project::new();
    let Some(server) = Postgres::start(&mut project) else { return };
    project.write("db/structure.sql", STRUCTURE);
    project.write("test/shop_test.rb", TESTS);
    project.commit("Add a shop");
    server.ask(&project, STRUCTURE);
    project.impact(&["record", "--", "ruby", "test/shop_test.rb"]).success();

    for (old, new, expected) in [
        ("price > 5", "price > 0", vec!["ShopTest#test_view"]),
        ("price integer", "price bigint", vec!["ShopTest#test_trigger", "ShopTest#test_view"]),
        // Any use of a table counts as setting off its triggers.
        ("note text", "note integer", vec!["ShopTest#test_trigger", "ShopTest#test_view"]),
        ("DEFAULT 10", "DEFAULT 20", vec!["ShopTest#test_function"]),
    ] {
        project.write("db/structure.sql", STRUCTURE.replace(old, new));
        assert_eq!(project.selected(&[]), expected, "{new}");
    }
    project.write("db/structure.sql", STRUCTURE.replace("'added'", "NULL"));
    assert_eq!(project.select(&[])["whole_suite"], true);
}
