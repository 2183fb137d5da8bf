//! `impact doctor`.

use impact_map_format::Map;
use serde_json::Value;

use crate::support::Project;
use crate::support::answers::{column, items, row};
use crate::support::samples::test_file;

const MAP: &str = "tmp/impact/map.bin";

fn examine(project: &Project, exit: i32) -> Value {
    let checks = project.impact(&["doctor", "--format", "json"]).exits(exit).json()["checks"].clone();
    assert!(items(&checks).iter().all(|check| (check["status"] == "ok") == check["cure"].is_null()), "{checks:#}");
    checks
}

#[track_caller]
fn assert_finds(checks: &Value, name: &str, status: &str, finding: &str, cure: &str) {
    let check = row(checks, "name", name);
    let has = |field: &str, text: &str| check[field].as_str().is_some_and(|said| said.contains(text));
    assert!(check["status"] == status && has("finding", finding) && has("cure", cure), "{check:#}");
}

#[test]
fn a_freshly_recorded_project_is_well() {
    let project = Project::recorded_shop();
    let checks = examine(&project, 0);
    let names = ["impact", "git", "ruby", "extension", "runner", "map", "age", "drift", "coverage"];
    assert_eq!(column(&checks, "name"), names);
    assert_eq!(column(&checks, "status"), ["ok"; 9]);
    project.impact(&["doctor"]).success().prints("4 of 4 test files recorded");
}

#[test]
fn an_old_drifted_and_incomplete_map_is_warned_of() {
    let project = Project::recorded_shop();
    let mut data = Map::open(&project.path(MAP)).and_then(|map| map.to_data()).expect("read the map");
    data.info.recorded_at -= 45 * 86_400;
    project.write(MAP, data.to_bytes().expect("write the map"));
    project.edit_total();
    project.write("test/later_test.rb", test_file("LaterTest", &[("later", "pass")]));
    let checks = examine(&project, 0);
    assert_finds(&checks, "age", "warning", "45 days", "impact map pull");
    assert_finds(&checks, "drift", "warning", "1 of 8 source files changed", "impact record");
    assert_finds(&checks, "coverage", "warning", "test/later_test.rb", "impact record --update");
}

#[test]
fn what_stops_the_work_is_a_problem_with_a_cure() {
    assert_finds(&examine(&Project::without_git(), 3), "project", "problem", "not in a git repository", "git init");
    let mut project = Project::shop();
    assert_finds(&examine(&project, 3), "map", "problem", "there is no map", "impact record");
    project.write(MAP, "IMPACTMP");
    project.write("impact.toml", "command = ['bin/absent']");
    project.write("../unbuilt/impact_recorder.rb", "");
    project.set_env("IMPACT_RECORDER", project.path("../unbuilt"));
    let checks = examine(&project, 3);
    assert_finds(&checks, "map", "problem", "damaged", "impact record");
    assert_finds(&checks, "runner", "problem", "bin/absent", "impact.toml");
    assert_finds(&checks, "extension", "problem", "no extension is built", "gem");

    project.set_env("PATH", project.path("lib"));
    let checks = examine(&project, 3);
    assert_finds(&checks, "ruby", "problem", "cannot run ruby", "3.1");
    assert_finds(&checks, "git", "problem", "cannot run git", "install git");
}
