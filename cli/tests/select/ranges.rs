//! The flags that say which change is meant.

use crate::support::Project;
use crate::support::answers::{NONE, column, how};
use crate::support::samples::TOTAL_CASES;

const TAX_CASES: [&str; 3] = ["CheckoutTest#test_pays", "InvoiceTest#test_amount", "TaxTest#test_tenth"];

fn changed(project: &Project, arguments: &[&str]) -> Vec<String> {
    column(&project.select(arguments)["files"], "path").into_iter().map(str::to_owned).collect()
}

/// On `topic`, which edits the cart; `main` has since edited the tax.
fn forked() -> Project {
    let project = Project::recorded_shop();
    project.shell("git branch topic").success();
    project.edit("lib/tax.rb", "10", "5");
    project.commit("Raise the tax");
    project.shell("git checkout -q topic").success();
    project.edit_total();
    project.commit("Add a fee");
    project
}

#[test]
fn the_change_is_staged_unstaged_and_untracked_files() {
    let project = Project::recorded_shop();
    project.edit_total();
    project.shell("git add lib/cart.rb").success();
    project.edit("lib/tax.rb", "10", "5");
    project.write("lib/new.rb", "class New; end\n");
    project.write("log/ignored.rb", "1\n");
    assert_eq!(changed(&project, &[]), ["lib/cart.rb", "lib/new.rb", "lib/tax.rb"]);
}

#[test]
fn since_starts_from_the_merge_base_and_includes_the_working_tree() {
    let project = forked();
    assert_eq!(project.selected(&[]), NONE);
    assert_eq!(project.selected(&["--since", "main"]), TOTAL_CASES);
    project.write("README.md", "Changed\n");
    assert_eq!(changed(&project, &["--since", "main"]), ["README.md", "lib/cart.rb"]);
    assert_eq!(changed(&project, &["--since", "HEAD~1"]), ["README.md", "lib/cart.rb"]);
}

#[test]
fn head_replaces_the_working_tree() {
    let project = forked();
    project.write("lib/tax.rb", "not even (Ruby");
    assert_eq!(project.selected(&["--since", "topic", "--head", "main"]), TAX_CASES);
    assert_eq!(project.selected(&["--since-map", "--head", "main"]), TAX_CASES);
    assert_eq!(changed(&project, &["--head", "main"]), ["lib/cart.rb", "lib/tax.rb"]);
}

#[test]
fn since_map_takes_all_that_differs_from_the_recording() {
    let project = forked();
    project.write("README.md", "Changed\n");
    assert_eq!(changed(&project, &["--since-map"]), ["README.md", "lib/cart.rb"]);
    assert_eq!(project.selected(&["--since-map"]), TOTAL_CASES);
    project.impact(&["select", "--since-map", "--since", "main"]).exits(2);
}

#[test]
fn files_limits_the_change_to_paths_as_they_were_typed() {
    let mut project = Project::recorded_shop();
    project.edit_total();
    project.edit("lib/tax.rb", "10", "5");
    project.shell("rm README.md").success();
    assert_eq!(project.selected(&["--files", "lib/tax.rb"]), TAX_CASES);
    assert_eq!(changed(&project, &["--files", "lib/"]), ["lib/cart.rb", "lib/tax.rb"]);
    assert_eq!(changed(&project, &["--files", "README.md", "lib/invoice.rb"]), ["README.md"]);
    assert_eq!(changed(&project, &["--files", "."]).len(), 3);
    assert_eq!(changed(&project, &["--files", &project.path("lib/tax.rb").to_string_lossy()]), ["lib/tax.rb"]);
    project.impact(&["select", "--files", "../elsewhere.rb"]).refuses(2, "outside the repository");
    project.cd("test");
    assert_eq!(changed(&project, &["--files", "../lib/tax.rb", "lib/cart.rb"]), ["lib/cart.rb", "lib/tax.rb"]);
}

#[test]
fn a_mistyped_path_does_not_pass_for_an_unchanged_one() {
    let project = Project::recorded_shop();
    project.edit_total();
    project
        .impact(&["select", "--files", "lib/crat.rb", "--format", "paths"])
        .success()
        .says("there is no `lib/crat.rb`");
}

#[test]
fn assume_takes_symbols_files_and_folders() {
    let project = Project::recorded_shop();
    assert_eq!(project.selected(&["--assume", "Cart#total"]), TOTAL_CASES);
    assert_eq!(project.selected(&["--assume", "Tax.on"]), TAX_CASES);
    assert_eq!(project.selected(&["--assume", "Cart::LIMIT"]), ["CartTest#test_full", "CheckoutTest#test_has_room"]);
    assert_eq!(project.selected(&["--assume", "lib/tax.rb"]), TAX_CASES);
    assert_eq!(project.selected(&["--assume", "Cart#total", "Tax.on"]).len(), 5);
    assert_eq!(project.selected(&["--assume", "lib"]).len(), 7);
    assert_eq!(how(&project.select(&["--assume", "test/test_helper.rb"]), "test/test_helper.rb"), "whole_suite");
    project.impact(&["select", "--assume", "Cart#totl"]).refuses(2, "`Cart#totl`");
    project.edit_total();
    assert_eq!(project.selected(&["--assume", "Tax.on"]).len(), 5);
}

#[test]
fn an_empty_change_says_what_may_have_been_meant() {
    let project = Project::recorded_shop();
    project.impact(&["select"]).success().prints("--since main").prints("--since-map");
    let selection = project.select(&[]);
    assert_eq!((&selection["confidence"], &selection["tests"]), (&"high".into(), &serde_json::json!([])));
    assert_eq!(project.impact(&["select", "--format", "paths"]).success().stdout, "");
}
