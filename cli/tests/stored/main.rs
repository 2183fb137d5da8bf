//! What a release stored opens, whole, in every later one. Each numbered folder has a project and
//! the files that one format version stored for it: never write them again, add a folder.
//!
//! `map.bin` is from `impact record`, and `remote/` from `impact map push`. `local.bin` is from an
//! `impact run` that `FLOAT = 51` failed. From format 2, the map and the remote have a segment from a refresh.

#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};

use support::Project;
use support::answers::{column, row};

fn sample(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/stored/{version}"))
}

/// A project for each format version, with the named files of its sample in `tmp/impact`.
fn stored(files: &[&str]) -> impl Iterator<Item = (u32, Project)> {
    (1..=impact_map_format::FORMAT_VERSION).map(move |version| {
        let project = Project::new();
        project.copy_from(&sample(version).join("project"));
        project.commit("Start");
        for file in files {
            let bytes = std::fs::read(sample(version).join(file)).expect("each version has a sample");
            project.write(&format!("tmp/impact/{file}"), bytes);
        }
        (version, project)
    })
}

#[track_caller]
fn assert_selects_by_the_map(project: &Project) {
    project.impact(&["map", "verify"]).success();
    assert_eq!(project.export().ran_line("lib/till.rb", 12), ["TillTest#test_total"]);
    for (path, old, new, case) in [
        ("lib/till.rb", "prices.sum", "prices.max", "TillTest#test_total"),
        ("lib/till.rb", "FLOAT = 50", "FLOAT = 5", "TillTest#test_opening"),
        ("rate.txt", "20", "21", "TillTest#test_rate"),
    ] {
        project.edit(path, old, new);
        assert_eq!(project.selected(&[]), [case]);
        project.edit(path, new, old);
    }
}

#[test]
fn a_map() {
    stored(&["map.bin"]).for_each(|(_, project)| assert_selects_by_the_map(&project));
}

#[test]
fn a_pushed_map() {
    for (version, project) in stored(&[]) {
        project.impact(&["map", "pull", &sample(version).join("remote").to_string_lossy()]).success();
        assert_selects_by_the_map(&project);
    }
}

#[test]
fn a_history_of_runs() {
    for (_, project) in stored(&["map.bin", "local.bin"]) {
        assert_eq!(project.selected(&[]), ["TillTest#test_opening"]);
        let run = project.impact(&["run", "--format", "json"]);
        assert!(!run.success().stderr.contains("local.bin"), "{run}");
        let results = &run.json()["results"];
        assert_eq!(column(results, "name"), ["TillTest#test_opening"]);
        assert_eq!(row(results, "name", "TillTest#test_opening")["verdict"], "passed");
    }
}
