//! Order, tiers, limits, gaps and confidence.

use impact_map_format::Map;

use crate::support::Project;
use crate::support::answers::{NONE, case, cases, column, how, items, row};
use crate::support::samples::{TOTAL_CASES, test_file};

fn edited_shop() -> Project {
    let project = Project::recorded_shop();
    project.edit_total();
    project
}

#[test]
fn cases_that_ran_the_changed_line_come_first_then_cheaper_ones() {
    let cases = [("a_beside", "App.sign(0)"), ("b_slow", "sleep 0.2; App.sign(1)"), ("c_quick", "App.sign(1)")];
    let project =
        Project::app("module App\n  def self.sign(n)\n    return 0 if n.zero?\n\n    1\n  end\nend\n", &cases);
    project.write("test/beside_test.rb", test_file("BesideTest", &[("it", "App.sign(0)")]));
    project.write("test/dear_test.rb", test_file("DearTest", &[("it", "sleep 0.2; App.sign(1)")]));
    project.write("test/quick_test.rb", test_file("QuickTest", &[("it", "App.sign(1)")]));
    project.commit_and_record();
    project.edit("lib/app.rb", "    1\n", "    -1\n");
    let tests = &project.select(&["--granularity", "method"])["tests"];
    assert_eq!(
        column(tests, "test"),
        ["test/app_test.rb", "test/quick_test.rb", "test/dear_test.rb", "test/beside_test.rb"]
    );
    assert_eq!(
        column(&tests[0]["cases"], "name"),
        ["AppTest#test_c_quick", "AppTest#test_b_slow", "AppTest#test_a_beside"]
    );
}

#[test]
fn a_case_that_also_names_the_change_scores_higher() {
    let source = "def inner\n  1\nend\n\ndef outer\n  inner\nend\n";
    let project = Project::app(source, &[("indirect", "outer"), ("named", "inner")]);
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    let selection = project.select(&[]);
    let score = |name| case(&selection, name)["score"].as_f64();
    assert!(score("AppTest#test_named") > score("AppTest#test_indirect"), "{selection:#}");
}

#[test]
fn granularity_is_line_method_or_file() {
    let project = Project::recorded_shop();
    project.edit("lib/cart.rb", "      0\n", "      1\n");
    assert_eq!(project.selected(&[]), TOTAL_CASES[..1]);
    assert_eq!(project.selected(&["--granularity", "line"]), TOTAL_CASES[..1]);
    assert_eq!(project.selected(&["--granularity", "method"]), TOTAL_CASES);
    assert_eq!(project.selected(&["--granularity", "file"]).len(), 6);
}

#[test]
fn max_counts_files_and_lowers_the_confidence_only_if_it_drops_some() {
    let project = edited_shop();
    let cut = project.select(&["--max", "2"]);
    assert_eq!(column(&cut["tests"], "test"), ["test/cart_test.rb", "test/invoice_test.rb"]);
    assert_eq!(cut["confidence"], "medium");
    assert!(cut["warnings"].to_string().contains("1 test"), "{cut:#}");
    assert_eq!(project.select(&["--max", "3"])["confidence"], "high");
    assert_eq!(project.selected(&["--max", "0"]), NONE);
}

#[test]
fn min_score_drops_the_weaker_cases() {
    let project = edited_shop();
    let least = case(&project.select(&[]), "CartTest#test_total")["score"].to_string();
    let cut = project.select(&["--min-score", &least]);
    assert_eq!((cases(&cut), &cut["confidence"]), (vec!["CartTest#test_total".to_owned()], &"medium".into()));
    assert_eq!(project.selected(&["--min-score", "0"]), TOTAL_CASES);
}

#[test]
fn tiers_tell_direct_cover_from_blast_radius_and_contracts() {
    let project = edited_shop();
    project.edit("lib/cart.rb", "LIMIT = 3", "LIMIT = 4");
    let selection = project.select(&[]);
    let tier = |name| case(&selection, name)["tier"].as_u64();
    let names = ["CartTest#test_total", "CheckoutTest#test_pays", "CartTest#test_full", "CheckoutTest#test_has_room"];
    assert_eq!(names.map(tier), [1, 1, 2, 3].map(Some));
}

#[test]
fn a_changed_method_that_no_test_runs_is_a_gap() {
    let project = edited_shop();
    assert!(items(&project.select(&[])["gaps"]).is_empty());
    project.edit("lib/cart.rb", "\"cart\"", "\"basket\"");
    assert_eq!(row(&project.select(&[])["gaps"], "symbol", "Cart#label")["path"], "lib/cart.rb");
    project.impact(&["select"]).success().prints("Gaps\n  Cart#label");
}

#[test]
fn confidence_follows_the_worst_resolution() {
    let project = Project::recorded_shop();
    let verdict = |path: &str| {
        let selection = project.select(&[]);
        format!("{} {}", how(&selection, path), selection["confidence"]).replace('"', "")
    };
    project.write("README.md", "Changed\n");
    assert_eq!(verdict("README.md"), "quiet high");
    project.edit_total();
    assert_eq!(verdict("lib/cart.rb"), "exact high");
    project.write("lib/fee.rb", "class Fee\nend\n");
    project.write("test/fee_test.rb", "class FeeTest < Minitest::Test\n  def test_it = Fee.new\nend\n");
    assert_eq!(verdict("lib/fee.rb"), "convention medium");
    project.write("data/prices.csv", "1,2\n");
    assert_eq!(verdict("data/prices.csv"), "unresolved low");
    assert!(column(&project.select(&[])["gaps"], "path").contains(&"data/prices.csv"));
    project.write("Gemfile.lock", "GEM\n");
    assert_eq!(verdict("Gemfile.lock"), "whole_suite low");
}

#[test]
fn a_map_over_90_days_old_warns_and_lowers_the_confidence() {
    let project = edited_shop();
    let fresh = Map::open(&project.path("tmp/impact/map.bin")).and_then(|map| map.to_data()).expect("read the map");
    for (days, confidence) in [(89, "high"), (91, "low")] {
        let mut old = fresh.clone();
        old.info.recorded_at -= days * 86_400;
        project.write("tmp/impact/map.bin", old.to_bytes().expect("write the map"));
        let selection = project.select(&[]);
        assert_eq!(
            (cases(&selection), &selection["confidence"]),
            (TOTAL_CASES.map(String::from).into(), &confidence.into())
        );
    }
    project.impact(&["select"]).success().says("91 days old").says("impact record");
    project.shell("git checkout .").success();
    project.record(&["--update"]).success();
    assert_eq!(project.select(&[])["confidence"], "high");
}

#[test]
fn a_far_drifted_map_warns_and_lowers_the_confidence() {
    let project = Project::shop();
    let write_parts = |count: u32, value: u32| {
        (0..count).for_each(|n| project.write(&format!("lib/part{n}.rb"), format!("def part{n}\n  {value}\nend\n")));
        project.commit("Write the parts");
    };
    project.edit("test/test_helper.rb", "require 'tax'", "require 'tax'\n30.times { |n| require \"part#{n}\" }");
    write_parts(30, 1);
    project.record(&[]).success();
    write_parts(2, 2);
    assert_eq!(project.select(&["--assume", "Cart#total"])["confidence"], "high");
    write_parts(30, 3);
    project.edit_total();
    // The second answer comes from the cache of what has drifted.
    for _ in 0..2 {
        project.impact(&["select"]).success().prints("confidence: low").says("30 source files");
    }
}

#[test]
fn a_test_file_that_was_not_recorded_is_selected_by_convention_with_a_warning() {
    let project = Project::shop();
    project.record(&["--", "ruby", "-Ilib", "-Itest", "test/invoice_test.rb"]).success();
    project.edit_total();
    let selection = project.select(&[]);
    assert_eq!(row(&selection["tests"], "test", "test/cart_test.rb")["whole_file"], true);
    assert!(selection["warnings"].to_string().contains("3 test files"), "{selection:#}");
}

#[test]
fn new_code_is_no_gap_once_code_with_tests_uses_it() {
    let project = Project::recorded_shop();
    project.write("lib/fee.rb", "class Fee\n  def flat = Rate.low\n\n  def unused = 2\nend\n");
    project.write("lib/rate.rb", "module Rate\n  def self.low = 1\nend\n");
    assert_eq!(how(&project.select(&[]), "lib/fee.rb"), "unresolved");

    project.edit("lib/tax.rb", "amount / 10", "amount / 10 + Fee.new.flat");
    let selection = project.select(&[]);
    assert_eq!([how(&selection, "lib/fee.rb"), how(&selection, "lib/rate.rb")], ["convention"; 2]);
    assert_eq!(column(&selection["gaps"], "symbol"), ["Fee#unused"]);
}
