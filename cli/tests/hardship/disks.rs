//! Real full and read-only file systems, mounted where only the test's own processes see them.

use crate::support::samples::skip;
use crate::support::{Finished, Project};
use crate::{assert_map_is_whole, publish_another_map, shop};

const FILL_STATE: &str = "cp -R tmp/impact ../state; mount -t tmpfs -o size=256k none tmp/impact
    cp -R ../state/. tmp/impact; rm -r ../state; cat /dev/zero >tmp/impact/filler 2>/dev/null || true";
const FILL_SCRATCH: &str =
    "mount -t tmpfs -o size=4k none ../scratch; cat /dev/zero >../scratch/filler 2>/dev/null || true";
const FREEZE_STATE: &str = "mount --bind tmp/impact tmp/impact; mount -o remount,bind,ro tmp/impact";

/// Runs `command` after `mounting`, and checks that the map which it saw is unchanged.
fn on_disk(project: &Project, mounting: &str, command: &str) -> Finished {
    let script = format!(
        "{mounting}; cp tmp/impact/map.bin ../before; status=0; {command} || status=$?
         cmp tmp/impact/map.bin ../before >&2 || exit 99; exit $status"
    );
    project.run("unshare", &["--map-root-user", "--mount", "bash", "-ec", &script])
}

fn shop_that_may_mount() -> Option<Project> {
    let project = shop();
    let may = project.shell("unshare --map-root-user --mount mount -t tmpfs none ../scratch").status.success();
    if !may {
        skip("this user may not mount file systems in a namespace");
    }
    may.then_some(project)
}

fn assert_selects_and_runs(project: &Project, mounting: &str) {
    project.edit("lib/cart.rb", "@prices.sum", "@prices.reduce(:+)");
    on_disk(project, mounting, "impact select").success().prints("4 of 7 tests");
    on_disk(project, mounting, "impact run").success().prints("4 passed");
}

#[test]
fn a_full_state_folder_keeps_its_map() {
    let Some(project) = shop_that_may_mount() else { return };
    on_disk(&project, FILL_STATE, "impact record").exits(3).prints("7 runs").says("No space left").says("hint:");
    publish_another_map(&project);
    on_disk(&project, FILL_STATE, "impact map pull --force ../store").refuses(3, "No space left");
    assert_selects_and_runs(&project, FILL_STATE);
}

#[test]
fn a_read_only_state_folder_is_refused_before_the_suite_is_recorded() {
    let Some(project) = shop_that_may_mount() else { return };
    on_disk(&project, FREEZE_STATE, "impact record").refuses(3, "Read-only");
    assert_selects_and_runs(&project, FREEZE_STATE);
}

#[test]
fn no_room_for_shards_fails_no_test() {
    let Some(project) = shop_that_may_mount() else { return };
    let recorded = on_disk(&project, FILL_SCRATCH, "impact record");
    recorded.exits(3).prints("7 runs, 7 assertions, 0 failures, 0 errors").says("could not write").says("TMPDIR");
    assert_map_is_whole(&project);
}

#[test]
fn a_limit_on_the_size_of_files_fails_no_test() {
    let project = shop();
    let suite = "ulimit -f 1; ruby -Ilib -Itest test/cart_test.rb | cat >../output";
    let recorded = project.record(&["--", "bash", "-c", suite]);
    assert!(project.read("../output").contains("3 runs, 3 assertions, 0 failures"), "{recorded}");
    assert_map_is_whole(&project);
}
