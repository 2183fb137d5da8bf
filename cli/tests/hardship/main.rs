//! Kills, full and read-only disks, and many commands at once. The earlier map always opens whole afterwards.

#[path = "../support/mod.rs"]
mod support;

mod crowds;
mod disks;
mod kills;
mod signals;

use support::Project;
use support::samples::TOTAL_CASES;

/// The shop with a map, and with a folder of its own for temporary files.
fn shop() -> Project {
    let mut project = Project::recorded_shop();
    project.write("../scratch/.keep", "");
    project.set_env("TMPDIR", project.path("../scratch"));
    project
}

/// Leaves a map in `../store` that is as good as the shop's own, but not the same bytes.
fn publish_another_map(project: &Project) {
    project.shell("impact map push ../store; impact record").success();
}

/// The shop's map is sound, and still selects all that it did.
#[track_caller]
fn assert_map_is_whole(project: &Project) {
    project.impact(&["map", "verify"]).success();
    let map = project.export();
    assert_eq!(map.cases().len(), 7);
    assert_eq!(map.ran("lib/cart.rb", "total"), TOTAL_CASES);
}
