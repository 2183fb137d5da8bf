//! What a newcomer tries first.

use std::path::Path;

use crate::support::Project;
use crate::support::answers::cases;

const MODEL: &str = r#"class Product < ApplicationRecord
  enum stock: { sold_out: 0, last_one: 1 }
  scope :cheap, -> { where("price_cents < 5") }
  delegate :upcase, to: :name
end
"#;

const TESTS: &str = r#"require "test_helper"

class ProductTest < ActiveSupport::TestCase
  test("scope") { assert_empty Product.public_send("che" + "ap").where(id: -1) }
  test("enum") { assert Product.new.sold_out? }
  test("delegate") { assert_equal "A", Product.new(name: "a").upcase }
  test("column") { assert_nil Product.new.price_cents }
  test("namesake") { assert_equal "A", "a".upcase }
end
"#;

#[test]
fn who_knows_the_methods_that_rails_makes() {
    let project = Project::new();
    if !project.has_gem("rails") {
        return;
    }
    project.copy_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios/bases/rails"));
    project.write("app/models/product.rb", MODEL);
    project.write("test/models/product_test.rb", TESTS);
    project.commit("Add the shop");
    project.record(&["--", "bin/rails", "test", "test/models/product_test.rb"]).success();
    let asked = [
        ("Product.cheap", "scope"),
        ("Product#sold_out?", "enum"),
        ("Product#upcase", "delegate"),
        ("Product#price_cents", "column"),
    ];
    for (target, test) in asked {
        let answer = project.impact(&["who", target, "--format", "json"]).success().json();
        assert_eq!(cases(&answer), [format!("ProductTest#test_{test}")], "{target}");
    }
    project.impact(&["who", "Product#last_one!"]).success().prints("No recorded test exercises");
    project.impact(&["who", "Product.chaep"]).refuses(2, "did you mean `Product.cheap`");
    project.impact(&["who", "Product#price_cent"]).refuses(2, "did you mean `Product#price_cents`");
}

#[test]
fn who_suggests_the_names_that_are_near() {
    let project = crate::recorded_shop();
    for (typed, meant) in
        [("Cart#totl", "Cart#total"), ("Kart#total", "Cart#total"), ("Tax#on", "Tax.on"), ("invoise", "Invoice")]
    {
        project.impact(&["who", typed]).refuses(2, &format!("did you mean `{meant}`"));
    }
    project.impact(&["who", "Cart#año_nuevo"]).refuses(2, "give a path, or a name");
}

#[test]
fn a_lack_of_the_map_is_told_once_for_each_map() {
    let project = crate::lean(Project::shop());
    let record = || project.record(&["--", "ruby", "-Ilib", "-Itest", "test/cart_test.rb"]);
    let is_told = || project.impact(&["select"]).success().stderr.contains("the recording left out 3 test files");
    record().success();
    project.edit("lib/cart.rb", "@prices.sum", "@prices.sum + 0");
    assert_eq!([is_told(), is_told()], [true, false]);
    assert!(project.select(&[])["warnings"].to_string().contains("left out 3 test files"));
    project.impact(&["doctor"]).prints("1 of 4 test files recorded");
    record().success();
    assert!(is_told());
}

#[test]
fn minitests_own_rake_task_loads_only_the_selected_files() {
    let project = crate::lean(Project::shop());
    project.write("Rakefile", "require 'minitest/test_task'\nMinitest::TestTask.create\n");
    project
        .shell(
            "mv test/tax_test.rb 'test/tax [año]_test.rb'; echo 'File.write(\"../loaded\", \"\")' >> test/cart_test.rb",
        )
        .success();
    if !project.ruby_has("Gem.find_files('minitest/test_task').any?") {
        return;
    }
    project.commit_and_record();
    project.shell("rm ../loaded").success();
    project.edit("lib/tax.rb", "/ 10", "/ 5");
    project.impact(&["run"]).exits(1).prints("FAILED: 3 newly failing (");
    assert!(!project.path("../loaded").exists());
}
