//! Small projects to record.

use super::{Finished, Project};

/// No line is relied on for a statement in parentheses, so an edit of the sum selects all who run `total`.
const CART: &str = r#"class Cart
  LIMIT = 3

  def initialize(*prices)
    @prices = prices
  end

  def total
    if @prices.empty?
      0
    else
      (@prices.sum)
    end
  end

  def full?
    @prices.size >= LIMIT
  end

  def label
    "cart"
  end
end
"#;

const TAX: &str = "module Tax\n  def self.on(amount)\n    amount / 10\n  end\nend\n";

const INVOICE: &str = "class Invoice
  def initialize(cart)
    @cart = cart
  end

  def amount
    @cart.total + Tax.on(@cart.total)
  end
end
";

const HELPER: &str = "require 'minitest/autorun'\nrequire 'cart'\nrequire 'tax'\nrequire 'invoice'\n";

/// The shop's cases that run `Cart#total`.
pub const TOTAL_CASES: [&str; 4] =
    ["CartTest#test_empty", "CartTest#test_total", "CheckoutTest#test_pays", "InvoiceTest#test_amount"];

/// A Minitest file. Each case is a name without `test_`, and a body.
pub fn test_file(class: &str, cases: &[(&str, &str)]) -> String {
    let methods: Vec<String> =
        cases.iter().map(|(name, body)| format!("  def test_{name}\n    {body}\n  end\n")).collect();
    format!("require 'test_helper'\n\nclass {class} < Minitest::Test\n{}end\n", methods.join("\n"))
}

impl Project {
    /// Three classes and seven cases, committed. No test runs `Cart#label`, and the checkout's are slow.
    pub fn shop() -> Self {
        let project = Self::new();
        project.write_shop();
        project.commit("Open the shop");
        project
    }

    pub fn recorded_shop() -> Self {
        let project = Self::shop();
        project.record(&[]).success();
        project
    }

    pub fn write_shop(&self) {
        self.write("lib/cart.rb", CART);
        self.write("lib/tax.rb", TAX);
        self.write("lib/invoice.rb", INVOICE);
        self.write("README.md", "# Shop\n");
        self.write("test/test_helper.rb", HELPER);
        let cart = [
            ("empty", "assert_equal 0, Cart.new.total"),
            ("total", "assert_equal 30, Cart.new(10, 20).total"),
            ("full", "assert Cart.new(1, 2, 3).full?"),
        ];
        let checkout = [
            ("pays", "sleep 0.15; assert_equal 22, Invoice.new(Cart.new(20)).amount"),
            ("has_room", "refute Cart.new(1).full?"),
        ];
        let invoice = [("amount", "assert_equal 11, Invoice.new(Cart.new(10)).amount")];
        self.write("test/cart_test.rb", test_file("CartTest", &cart));
        self.write("test/integration/checkout_test.rb", test_file("CheckoutTest", &checkout));
        self.write("test/invoice_test.rb", test_file("InvoiceTest", &invoice));
        self.write("test/tax_test.rb", test_file("TaxTest", &[("tenth", "assert_equal 5, Tax.on(50)")]));
    }

    /// Changes the line of the shop's `Cart#total` that an empty cart does not run.
    pub fn edit_total(&self) {
        self.edit("lib/cart.rb", "@prices.sum", "@prices.sum + 1");
    }

    /// `lib/app.rb`, and an `AppTest` whose cases run in the order of their names; not committed.
    pub fn app(source: &str, cases: &[(&str, &str)]) -> Self {
        let project = Self::new();
        project.write("lib/app.rb", source);
        project.write(
            "test/test_helper.rb",
            "require 'minitest/autorun'\nMinitest::Test.i_suck_and_my_tests_are_order_dependent!\nrequire 'app'\n",
        );
        project.write("test/app_test.rb", test_file("AppTest", cases));
        project
    }

    #[track_caller]
    pub fn record(&self, arguments: &[&str]) -> Finished {
        self.impact(&[&["record"], arguments].concat())
    }

    /// Commits everything, and records a suite that has to pass.
    #[track_caller]
    pub fn commit_and_record(&self) {
        self.commit("Get ready to record");
        self.record(&[]).success();
    }

    /// Puts Ruby 4.0 and Minitest 6 first on `PATH`, if they are there.
    pub fn use_newest_ruby(&mut self) -> bool {
        let Some(mut path) = super::tools::newest_ruby().map(std::ffi::OsString::from) else { return false };
        path.push(":");
        path.push(super::search_path());
        self.set_env("PATH", path);
        true
    }

    /// Whether the Ruby under test finds this true; if not, says that the test is skipped. For a gem, use `has_gem`.
    pub fn ruby_has(&self, condition: &str) -> bool {
        let holds = self.run("ruby", &["-e", &format!("exit !!({condition})")]).status.success();
        if !holds {
            skip(&format!("this Ruby lacks `{condition}`"));
        }
        holds
    }
}

/// For what nobody can install, such as a right or a feature of the system; a tool is for `tools::missing`.
/// Writes past the harness, which hides what a passing test prints.
pub fn skip(reason: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "skipped {}: {reason}", std::thread::current().name().unwrap_or("a test"));
}
