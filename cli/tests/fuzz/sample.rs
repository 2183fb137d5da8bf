//! A recorded project with a little of everything, and an edit to each part of it.

use crate::support::Project;
use crate::support::samples::test_file;

const RATES: &str = r#"require "erb"
require "yaml"

module Named
  def name = self.class.name
end

class Rates
  include Named
  attr_reader :zone
  KINDS = %i[low high].freeze

  def self.table
    @table ||= YAML.load_file("data/rates.yml")
  end

  KINDS.each { |kind| define_method(kind) { Rates.table.fetch(kind.to_s) } }

  def page = ERB.new(File.read("lib/page.erb")).result(binding)
end

class LocalRates < Rates
end
"#;

const EDITS: &[(&str, &str, &str)] = &[
    ("lib/cart.rb", "@prices.sum", "@prices.sum + 1"),
    ("lib/cart.rb", "LIMIT = 3", "LIMIT = 4"),
    ("lib/rates.rb", "attr_reader :zone", "attr_accessor :zone\n  def to_s = name"),
    ("lib/rates.rb", "YAML.load_file", "YAML.safe_load_file"),
    ("lib/page.erb", "low", "high"),
    ("data/rates.yml", "5", "6"),
    ("test/tax_test.rb", "def test_tenth", "def test_a_tenth"),
];

/// Its shards are left in `../shards`.
pub fn recorded() -> Project {
    let project = Project::shop();
    project.write("lib/rates.rb", RATES);
    project.write("lib/page.erb", "<%= low %>\n");
    project.write("data/rates.yml", "low: 5\nhigh: 9\n");
    project.edit("test/test_helper.rb", "require 'tax'", "require 'tax'\nrequire 'rates'");
    let rates = [
        ("low", "assert_equal 5, Rates.new.low"),
        ("low_again", "assert_equal 5, Rates.new.low"),
        ("name", "assert_equal 'LocalRates', LocalRates.new.name"),
        ("page", "assert_match '5', Rates.new.page"),
        ("child", "assert system('ruby', '-Ilib', '-rtax', '-e', 'Tax.on(1)')"),
    ];
    project.write("test/rates_test.rb", test_file("RatesTest", &rates));
    project.commit("Add the rates");
    let suite = r#"ruby -Ilib -Itest -e 'Dir["./test/**/*_test.rb"].each { require _1 }' -- --seed 1"#;
    project.record(&["--", "sh", "-c", &format!("{suite} && cp -R \"$IMPACT_SHARDS\" ../shards")]).success();
    project
}

/// Gives the edited paths.
pub fn edit(project: &Project) -> Vec<&'static str> {
    EDITS.iter().for_each(|(path, old, new)| project.edit(path, old, new));
    project.shell("rm lib/invoice.rb").success();
    let mut paths: Vec<_> = EDITS.iter().map(|(path, ..)| *path).chain(["lib/invoice.rb"]).collect();
    paths.dedup();
    paths
}
