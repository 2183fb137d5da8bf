//! Signals are caught only while a suite has to be wound up.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;

use crate::support::{IMPACT, Project, Running};
use crate::{assert_map_is_whole, shop};

/// The shop's suite, which starts once `../go` exists.
const HELD_SUITE: &str = "touch ../started; until [ -e ../go ]; do sleep 0.02; done
    exec ruby -Ilib -Itest -e 'Dir[\"test/**/*_test.rb\"].each { require \"./#{_1}\" }'";

/// Starts a command after the Ruby in `set_up`, whatever signals this test ignores, and waits for its suite.
fn start_held(project: &Project, set_up: &str, command: &str) -> Running {
    let script = format!("{set_up}; exec(*ARGV)");
    let running = project.start("ruby", &["-e", &script, IMPACT, command, "--", "sh", "-c", HELD_SUITE]);
    project.shell("until [ -e ../started ]; do sleep 0.02; done; rm ../started").success();
    running
}

#[test]
fn once_the_suite_has_ended_a_signal_ends_impact_as_usual() {
    let project = shop();
    project.edit("lib/cart.rb", "@prices.sum", "@prices.reduce(:+)");
    for (command, signal, number) in
        [("record", "INT", 2), ("record", "TERM", 15), ("run", "INT", 2), ("run", "TERM", 15)]
    {
        let running = start_held(&project, "trap(:INT, 'SYSTEM_DEFAULT')", command);
        // The command then waits for this lock, to store what it has learnt.
        let state = File::open(project.path("tmp/impact")).unwrap();
        state.lock().unwrap();
        project.shell("touch ../go; while ls ../scratch | grep -q impact-; do sleep 0.02; done; rm ../go").success();
        running.signal(signal);
        let ended = running.wait();
        assert_eq!(ended.status.signal(), Some(number), "{ended}");
    }
    assert_map_is_whole(&project);
}

#[test]
fn under_nohup_a_hang_up_changes_nothing() {
    let project = shop();
    let running = start_held(&project, "trap(:HUP, 'IGNORE')", "record");
    running.signal("HUP");
    project.write("../go", "");
    running.wait().success().says("holds 7 tests");
}
