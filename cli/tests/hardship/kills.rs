//! `IMPACT_KILLS` says how many kills to make in all, and `IMPACT_KILL_SEED` at which moments.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use crate::support::{IMPACT, Project, Running};
use crate::{assert_map_is_whole, publish_another_map, shop};

/// The suite with a shell between it and `impact`, in two workers that say who they are.
const WORKERS: &str = "for part in 'test/*_test.rb' 'test/*/*_test.rb'; do
    ruby -Ilib -Itest -e 'Dir[ARGV.pop].each { require \"./#{_1}\" }' \"$part\" & echo $! >../worker
  done; wait";

/// Waits until no process has the project as its folder, and no scratch folder is left.
const WAIT_FOR_CALM: &str = r#"project=$(pwd -P); cd ..
  while find /proc/[0-9]*/cwd -maxdepth 0 -lname "$project" 2>/dev/null | grep -q . || ls scratch | grep -q impact-; do
    sleep 0.02
  done"#;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Starts the command a seventh of `IMPACT_KILLS` times, and lets `kill` strike at a random moment of its usual life.
fn kill_often(project: &Project, arguments: &[&str], kill: impl Fn(&mut Running, u64)) {
    project.shell("cp tmp/impact/map.bin ../earlier").success();
    let started = Instant::now();
    project.impact(arguments).success();
    let life = started.elapsed();
    for round in 0..setting("IMPACT_KILLS", 28).div_ceil(7) {
        let mut dice = DefaultHasher::new();
        (setting("IMPACT_KILL_SEED", 1), arguments, round).hash(&mut dice);
        project.shell("cp ../earlier tmp/impact/map.bin").success();
        let mut running = project.start(IMPACT, arguments);
        std::thread::sleep(life.mul_f64((dice.finish() % 1000) as f64 / 1000.0));
        kill(&mut running, round);
        let ended = running.wait();
        assert!(!ended.stderr.contains("panicked"), "{ended}");
        assert_map_is_whole(project);
    }
    project.shell(WAIT_FOR_CALM).success();
    // A lock that was left would hold this up.
    project.impact(arguments).success();
}

/// In turn the command alone, and its whole process group.
fn either_way(running: &mut Running, round: u64) {
    if round.is_multiple_of(2) { running.kill() } else { running.signal("KILL") }
}

#[test]
fn of_record() {
    kill_often(&shop(), &["record"], either_way);
}

#[test]
fn of_a_worker() {
    let project = shop();
    kill_often(&project, &["record", "--", "sh", "-c", WORKERS], |_, _| {
        let _ = project.shell("grep -qa test/ /proc/$(cat ../worker)/cmdline && kill -KILL $(cat ../worker)");
    });
}

#[test]
fn of_run() {
    let project = shop();
    project.edit("lib/cart.rb", "@prices.sum", "@prices.reduce(:+)");
    kill_often(&project, &["run", "--rerun"], either_way);
}

#[test]
fn of_a_refresh() {
    let project = shop();
    project.edit("lib/cart.rb", "@prices.sum", "@prices.reduce(:+)");
    kill_often(&project, &["run", "--refresh"], either_way);
}

#[test]
fn of_a_compaction() {
    let project = shop();
    for number in 0..=16 {
        project.impact(&["run", "--refresh"]).success();
        project.write("README.md", number.to_string());
    }
    assert_eq!(project.map_info()["segments"], 16);
    kill_often(&project, &["run", "--refresh"], either_way);
    assert_eq!(project.map_info()["segments"], 0);
}

#[test]
fn of_map_push() {
    let project = shop();
    project.impact(&["map", "push", "../first"]).success();
    project.commit("Go on");
    project.impact(&["run", "--refresh"]).success();
    project.shell("cp -R ../first ../store").success();
    kill_often(&project, &["map", "push", "../store", "--keep", "1"], |running, round| {
        either_way(running, round);
        let check = "impact map pull ../store --map ../pulled --force && impact map verify --map ../pulled";
        project.shell(&format!("rm -f ../pulled && {check} && rm -r ../store && cp -R ../first ../store")).success();
    });
}

#[test]
fn of_map_pull() {
    let project = shop();
    publish_another_map(&project);
    kill_often(&project, &["map", "pull", "../store", "--force"], either_way);
}

#[test]
fn a_suite_that_hangs_and_ignores_signals_does_not_outlive_a_killed_record() {
    let project = shop();
    let hang = "ruby -e 'trap(:TERM) {}; trap(:HUP) {}; File.write(\"../hangs\", \"\"); loop { sleep }'; true";
    let mut running = project.start(IMPACT, &["record", "--", "sh", "-c", hang]);
    project.shell("until [ -e ../hangs ]; do sleep 0.02; done").success();
    running.kill();
    assert_eq!(running.wait().status.code(), None);
    project.shell(WAIT_FOR_CALM).success();
    assert_map_is_whole(&project);
}
