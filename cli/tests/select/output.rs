//! Formats, streams and exit codes.

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::answers::{case, items};
use crate::support::samples::test_file;

#[track_caller]
fn assert_has_fields(object: &Value, fields: &[&str]) {
    fields.iter().for_each(|field| assert!(object.get(field).is_some(), "no {field} in {object:#}"));
}

#[test]
fn json_is_the_documented_one() {
    let project = Project::recorded_shop();
    project.edit_total();
    let selection = project.select(&["--no-jev", "--intent", "add a fee"]);
    let fixed = json!({
        "schema": 1, "confidence": "high", "whole_suite": false, "gaps": [], "jev": null, "warnings": [],
        "files": [{"path": "lib/cart.rb", "how": "exact", "note": null}],
        "symbols": [{"name": "Cart#total", "path": "lib/cart.rb", "change": "modified"}],
    });
    for (field, value) in fixed.as_object().into_iter().flatten() {
        assert_eq!(selection.get(field), Some(value), "{field}");
    }
    assert_eq!([&selection["suite"]["files"], &selection["suite"]["cases"]], [4, 7]);
    assert!(selection["suite"]["seconds"].as_f64() >= Some(0.15));
    for file in items(&selection["tests"]) {
        assert_has_fields(file, &["test", "score", "tier", "seconds", "reasons", "whole_file", "cases"]);
        let sum: f64 = items(&file["cases"]).iter().filter_map(|case| case["seconds"].as_f64()).sum();
        assert!(file["seconds"].as_f64().is_some_and(|seconds| (seconds - sum).abs() < 1e-5), "{file:#}");
    }
    let total = case(&selection, "CartTest#test_total");
    assert_has_fields(total, &["name", "score", "tier", "seconds", "reasons", "last_outcome"]);
    assert!(total["last_outcome"] == "passed" && total["reasons"].to_string().contains("Cart#total"), "{total:#}");
}

#[test]
fn a_new_case_is_named_from_its_source_and_has_no_time() {
    let project = Project::recorded_shop();
    project.edit("test/tax_test.rb", "  def test_tenth", "  def test_new\n    pass\n  end\n\n  def test_tenth");
    let selection = project.select(&[]);
    assert_eq!(project.selected(&[]), ["TaxTest#test_new"]);
    assert_eq!(case(&selection, "TaxTest#test_new").get("seconds"), Some(&Value::Null));
    assert_eq!(selection["tests"][0]["whole_file"], false);
}

#[test]
fn text_gives_the_change_the_counts_and_each_picks_reason() {
    let project = Project::recorded_shop();
    project.edit_total();
    let run = project.impact(&["select"]);
    run.success().prints("lib/cart.rb (exact)").prints("modified Cart#total").prints("4 of 7 tests, about ");
    run.prints("confidence: high").prints("direct: 4").prints("left out: 3").prints("CartTest#test_total: runs");
    assert!(run.stderr.is_empty() && !run.stdout.contains('\x1b'), "{run}");
}

#[test]
fn text_cuts_long_lists_with_a_count() {
    let project = Project::shop();
    for n in 0..40 {
        project
            .write(&format!("test/more{n}_test.rb"), test_file(&format!("More{n}Test"), &[("it", "Cart.new.total")]));
    }
    project.commit_and_record();
    project.edit_total();
    let run = project.impact(&["select"]);
    run.success().prints("44 of 47 tests").prints("... and 31 more");
    assert!(run.stdout.lines().count() < 40, "{run}");
    assert_eq!(project.impact(&["select", "--format", "paths"]).success().stdout.lines().count(), 43);
}

#[test]
fn paths_are_best_first_and_relative_to_the_project() {
    let mut project = Project::recorded_shop();
    project.edit_total();
    project.cd("lib");
    let lines = "test/cart_test.rb\ntest/invoice_test.rb\ntest/integration/checkout_test.rb\n";
    assert_eq!(project.impact(&["select", "--format", "paths"]).success().stdout, lines);
    assert_eq!(project.impact(&["select", "--format", "paths", "-z"]).success().stdout, lines.replace('\n', "\0"));
}

#[test]
fn only_paths_exits_10_for_the_whole_suite() {
    let project = Project::recorded_shop();
    project.edit("test/test_helper.rb", "require 'tax'", "require 'tax'\n$strict = true");
    assert_eq!(project.impact(&["select", "--format", "paths"]).exits(10).stdout, "");
    assert_eq!(project.impact(&["select", "--format", "paths", "--max", "1"]).exits(10).stdout, "");
    assert_eq!(project.select(&[])["whole_suite"], true);
    project.impact(&["select"]).success().prints("the whole suite: 7 tests");
}

#[test]
fn wrong_arguments_exit_2() {
    let project = Project::recorded_shop();
    let wrong: [&[&str]; 8] = [
        &["--format", "xml"],
        &["--max", "many"],
        &["--min-score", "1.5"],
        &["--min-score", "NaN"],
        &["--granularity", "class"],
        &["--files"],
        &["--since"],
        &["--frobnicate"],
    ];
    for arguments in wrong {
        let run = project.impact(&[&["select"], arguments].concat());
        assert_eq!(run.exits(2).says(arguments[0]).stdout, "");
    }
}

#[test]
fn a_closed_pipe_is_success_and_a_full_disk_is_not() {
    let project = Project::recorded_shop();
    project.edit_total();
    let closed = "r, w = IO.pipe; r.close; exit system('impact', 'select', out: w)";
    assert_eq!(project.run("ruby", &["-e", closed]).success().stderr, "");
    if std::path::Path::new("/dev/full").exists() {
        project.shell("impact select --format paths >/dev/full").refuses(3, "standard output");
    }
}

#[test]
fn names_cannot_drive_the_terminal() {
    let project = Project::shop();
    project.write(
        "test/odd_test.rb",
        "require 'test_helper'\ndescribe('odd') { it(\"\\e[2J\\nclears\") { Cart.new.total } }\n",
    );
    project.commit_and_record();
    project.edit_total();
    project.write("data/\x1b[31m.csv", "1\n");
    for command in [&["select"][..], &["why", "clears"], &["who", "Cart#total"]] {
        let run = project.impact(command);
        assert!(!run.success().prints("[2J\\nclears").stdout.contains('\x1b') && !run.stderr.contains('\x1b'), "{run}");
    }
}

#[test]
fn the_usual_path_starts_no_git_process() {
    let mut project = Project::recorded_shop();
    project.edit_total();
    project.commit("Add a fee");
    project.edit("lib/tax.rb", "10", "5");
    project.write("../bin/git", "#!/bin/sh\necho \"$@\" >>../asked\nexit 1\n");
    project.shell("git gc -q; chmod +x ../bin/git").success();
    project.set_env("PATH", project.path("../bin"));
    // The two outdated tests are added too, if they happened to take next to no time.
    assert!(matches!(project.selected(&[]).len(), 3 | 5));
    assert_eq!(project.selected(&["--since", "main~1"]).len(), 5);
    assert_eq!(project.selected(&["--since-map"]).len(), 5);
    assert!(!project.path("../asked").exists(), "{}", project.read("../asked"));
}
