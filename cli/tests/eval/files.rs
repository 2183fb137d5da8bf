//! `--cases` and `--faults`, and the errors for files that are wrong.

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::answers::{column, items};

fn fault(id: &str, line: u32, find: &str, fails: Value) -> Value {
    json!({"id": id, "kind": "body", "path": "lib/cart.rb", "line": line, "find": find, "replace": "0", "fails": fails})
}

#[test]
fn a_labelled_change_shows_its_tests_unless_it_hides_them() {
    let project = Project::recorded_shop();
    project.edit_total();
    project.edit("test/tax_test.rb", "5, Tax.on(50)", "6, Tax.on(60)");
    project.commit("Change both");
    let case = |id: Value, hide: bool| {
        let expected = ["./test/cart_test.rb", "test/tax_test.rb"];
        json!({"id": id, "base": "HEAD~", "head": "HEAD", "expected": expected, "hide_tests": hide, "source": "PR"})
    };
    let gone = json!({"id": "gone", "base": "HEAD", "head": "f".repeat(40), "expected": ["test/cart_test.rb"]});
    let cases = serde_json::to_string_pretty(&[case(json!(12), false), case(json!("año\u{1b}"), true), gone]).unwrap();
    project.write("../mis casos.json", format!("\u{feff}{}", cases.replace('\n', "\r\n")));

    let report = project.eval(&["--cases", "../mis casos.json"]);
    assert_eq!(column(&report["cases"], "id"), ["12", "año\u{1b}"]);
    assert_eq!((&report["cases"][0]["recall"], &report["cases"][1]["recall"]), (&json!(1.0), &json!(0.5)));
    assert_eq!((&report["summary"]["caught"], &report["summary"]["all_caught"]), (&json!(1.0), &json!(0.5)));
    let finished = project.impact(&["eval", "--cases", "../mis casos.json"]);
    finished.success().prints("1 skipped: this clone does not have its base or its head (gone)");
    assert!(!finished.stdout.contains('\u{1b}'), "{finished}");
}

#[test]
fn a_malformed_cases_file_gets_an_error_that_names_the_entry() {
    let project = Project::shop();
    let good = r#"{"id": "a", "base": "x", "head": "y", "expected": []}"#;
    for (entry, complaint) in [
        (r#"{"id": "b", "base": "x", "expected": []}"#, "entry 2 (`b`): `head` is missing"),
        (r#"{"id": 7, "base": "x", "head": "y", "expected": "t.rb"}"#, "entry 2 (`7`): `expected`: invalid type"),
        (r#"{"id": "b", "base": "x", "head": "y", "expected": ["../t.rb"]}"#, "entry 2 (`b`): `../t.rb` is not a path"),
        (r#"{"id": "b", "base": "x", "head": "y", "expected": [], "hide_tests": "no"}"#, "entry 2 (`b`): `hide_tests`"),
        (r#"{"id": "b", "base": "x", "head": "y", "expected": [], "hide_test": true}"#, "`hide_tests`?"),
        (r#"{"base": "x", "head": "y", "expected": []}"#, "entry 2: `id` is missing"),
        ("3", "entry 2: it is not an object"),
        ("\n{", "line 2"),
        (&"[".repeat(10_000), "is not JSON"),
    ] {
        project.write("cases.json", format!("[{good}, {entry}]"));
        project.impact(&["eval", "--cases", "cases.json"]).refuses(2, complaint);
    }
    project.write("cases.json", good);
    project.impact(&["eval", "--cases", "cases.json"]).refuses(2, "is not an array");
    project.impact(&["eval", "--cases", "absent.json"]).refuses(2, "absent.json cannot be read");
}

#[test]
fn faults_are_scored_by_case_without_touching_the_tree() {
    let project = Project::recorded_shop();
    let total = json!({"test/cart_test.rb": ["CartTest#test_total"]});
    let faults = json!([
        fault("sum", 12, "@prices.sum", total.clone()),
        fault("mislabelled", 12, "@prices.sum", json!({"test/cart_test.rb": ["CartTest#test_full"]})),
        fault("moved", 3, "@prices.sum", total.clone()),
        fault("beyond", 999, "", total),
        fault("harmless", 12, "@prices.sum", json!({})),
    ]);
    project.write("../faults.json", faults.to_string());
    let before = project.snapshot();
    let report = project.eval(&["--faults", "../faults.json"]);
    assert_eq!(project.snapshot(), before);
    assert_eq!((&report["summary"]["all_caught"], &report["summary"]["all_cases_caught"]), (&json!(1.0), &json!(0.5)));
    assert_eq!(report["cases"][1]["missed_cases"], json!(["CartTest#test_full"]));
    assert_eq!(column(&report["skipped"], "id"), ["moved", "beyond", "harmless"]);

    project.write("../faults.json", json!([fault("zero", 0, "", json!({}))]).to_string());
    project.impact(&["eval", "--faults", "../faults.json"]).refuses(2, "entry 1 (`zero`): `line`");
}

#[test]
fn granularity_decides_which_cases_are_caught() {
    let project = Project::recorded_shop();
    let fails = json!({"test/cart_test.rb": ["CartTest#test_empty", "CartTest#test_full", "CartTest#test_total"]});
    let mut fault = fault("empty", 10, "0", fails);
    fault["replace"] = json!("1");
    project.write("../faults.json", json!([fault]).to_string());
    let missed = |granularity| {
        let report = project.eval(&["--faults", "../faults.json", "--granularity", granularity]);
        items(&report["cases"][0]["missed_cases"]).len()
    };
    assert_eq!(["line", "method", "file"].map(missed), [2, 1, 0]);
}

#[test]
fn exactly_one_source_of_cases_is_needed_and_a_map() {
    let project = Project::shop();
    project.impact(&["eval"]).exits(2).says("--co-changed");
    project.impact(&["eval", "--co-changed", "0"]).exits(2);
    project.impact(&["eval", "--co-changed", "1", "--mutants", "1"]).exits(2);
    project.impact(&["eval", "--co-changed", "1", "--seed", "1"]).exits(2);
    project.impact(&["eval", "--co-changed", "1"]).refuses(3, "impact record");
}

#[test]
fn the_selected_time_is_broken_down_by_rule_and_timed_to_the_first_failure() {
    let project = Project::recorded_shop();
    let of_cart = |name: &str| json!({"test/cart_test.rb": [format!("CartTest#test_{name}")]});
    let slow = json!({"test/integration/checkout_test.rb": ["CheckoutTest#test_pays"]});
    let faults = json!([
        fault("quick", 12, "@prices.sum", of_cart("total")),
        fault("slow", 12, "@prices.sum", slow),
        fault("limit", 2, "3", of_cart("full")),
        fault("missed", 2, "3", of_cart("total")),
    ]);
    project.write("../faults.json", faults.to_string());
    let report = project.eval(&["--faults", "../faults.json"]);
    let number = |value: &Value| value.as_f64().unwrap();

    assert_eq!(column(&report["by_rule"], "rule"), ["code", "name"]);
    let sum: f64 = items(&report["by_rule"]).iter().map(|rule| number(&rule["seconds_share"])).sum();
    assert!((sum - number(&report["summary"]["seconds_share"])).abs() < 1e-4, "{report:#}");
    assert_eq!(report["cases"][2]["by_rule"][0]["because"][0], "Cart::LIMIT was modified");

    let wait = |case: usize| &report["cases"][case]["time_to_first_failure"];
    assert!(number(wait(0)) < 0.5 && number(wait(1)) > 0.5 && wait(3).is_null(), "{report:#}");
    project.impact(&["eval", "--faults", "../faults.json"]).prints("selected by rule").prints("time to first failure");
}
