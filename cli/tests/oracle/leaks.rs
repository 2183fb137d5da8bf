//! A part that every sequence's project has, and the edits to it that leave state behind for a later test.

use crate::model::{Framework, Project};

const TILL: &str = "module Till
  SEEN = []
  singleton_class.attr_accessor :discount
  def self.rate(country)
    RATE
  end
  def self.open
    OPEN
    1
  end
  def self.price = 10 - (discount || 0) - SEEN.size - ($rebate || 0) - ENV.fetch(\"TILL_OFF\", 0).to_i
  def self.sale! = (@discount = 2)
end
";

const BY_COUNTRY: &str = "country == :de ? 19 : 20";
/// What `rate` gives and `open` does. The first two are harmless.
const VARIANTS: &[(&str, &str)] = &[
    (BY_COUNTRY, ""),
    ("{ de: 19 }.fetch(country, 20)", "price"),
    ("@rate ||= country == :de ? 19 : 20", ""),
    ("$rate ||= country == :de ? 19 : 20", ""),
    (BY_COUNTRY, "$rebate = 1"),
    (BY_COUNTRY, "SEEN << 1"),
    (BY_COUNTRY, "self.discount = 1"),
    (BY_COUNTRY, "sale!"),
    (BY_COUNTRY, "ENV[\"TILL_OFF\"] = \"1\""),
];
pub const COUNT: usize = VARIANTS.len();

const CASES: [(&str, &str, u8); 4] =
    [("de", "Till.rate(:de)", 19), ("fr", "Till.rate(:fr)", 20), ("open", "Till.open", 1), ("price", "Till.price", 10)];

pub fn files(project: &Project, variant: usize) -> [(String, String); 3] {
    let (rate, open) = VARIANTS[variant];
    let (path, cases) = match project.framework {
        Framework::Minitest => {
            let cases = CASES.map(|(name, call, value)| format!("  def test_{name} = assert_equal({value}, {call})\n"));
            (
                "test/till_test.rb",
                format!("require \"test_helper\"\nclass TillTest < Minitest::Test\n{}", cases.concat()),
            )
        }
        Framework::RSpec => {
            let cases =
                CASES.map(|(name, call, value)| format!("  it(\"{name}\") {{ expect({call}).to eq({value}) }}\n"));
            ("spec/till_spec.rb", format!("RSpec.describe \"Till\" do\n{}", cases.concat()))
        }
    };
    [
        ("lib/till.rb".to_owned(), TILL.replace("RATE", rate).replace("OPEN", open)),
        (path.to_owned(), format!("require \"till\"\n{cases}end\n")),
        (".rspec".to_owned(), format!("--seed {}\n", project.order)),
    ]
}
