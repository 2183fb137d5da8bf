//! What has to hold for every kind of remote. Each check takes a recorded shop and an empty remote.

use std::os::unix::fs::MetadataExt;

use crate::MAP;
use crate::relay::{Harm, Relay};
use crate::support::samples::TOTAL_CASES;
use crate::support::{IMPACT, Project};

pub fn life_cycle(project: &mut Project, remote: &str) {
    project.map(&["pull", remote]).refuses(3, "does not have any map");
    let first = project.head();
    project.map(&["push", remote]).success().says("pushed the map");
    project.map(&["push", remote]).success().says("already has");
    project.commit_next_day();
    let second = project.advance();
    project.map(&["push", remote]).success();
    project.commit_next_day();
    let pushed = project.bytes(MAP);

    project.shell("git clone -q . ../laptop && cd ../laptop && git rm -q .gitignore && git commit -qm Bare").success();
    project.cd("../laptop");
    project.map(&["pull", remote]).success().prints(&second);
    assert!(project.bytes(MAP) == pushed, "the map changed on its way");
    assert_eq!(project.shell("git status --porcelain").success().stdout, "");
    let inode = || project.path(MAP).metadata().expect("the map is there").ino();
    let before = inode();
    project.map(&["pull", remote]).success().says("already current");
    assert_eq!(inode(), before);
    project.edit_total();
    assert_eq!(project.selected(&[]), TOTAL_CASES);

    project.shell("git checkout -qf HEAD~3").success();
    project.map(&["pull", remote]).success().prints(&first);
    project.map(&["pull", remote, "--commit", "main~2"]).success().prints(&second);
    project.map(&["pull", remote, "--commit", "main"]).refuses(3, "does not have a map of commit");

    project.map(&["expire", remote, "--keep", "1"]).success().says("removed 1 map");
    assert_eq!(project.published(remote), [second]);
    project.map(&["pull", remote, "--commit", &first]).exits(3);
}

pub fn pushes_at_once_all_survive(project: &Project, remote: &str) {
    let maps = ["../1.bin", "../2.bin", "../3.bin"];
    let record = |map| {
        let commit = project.commit_next_day();
        project.record(&["--map", map]).success();
        commit
    };
    let commits = maps.map(record);
    for push in maps.map(|map| project.start(IMPACT, &["map", "push", remote, "--map", map])) {
        push.wait().success();
    }
    for (map, commit) in maps.iter().zip(&commits) {
        project.map(&["pull", remote, "--commit", commit]).success();
        assert!(project.bytes(MAP) == project.bytes(map), "another map came back for {commit}");
    }
}

/// The remote is reached through the relay.
pub fn harmed_transfers_change_nothing(project: &Project, remote: &str, relay: &Relay) {
    let old = project.bytes(MAP);
    let commit = project.advance();
    let new = project.bytes(MAP);

    relay.set(Harm::Cut);
    project.map(&["push", remote]).exits(3).says("trying again");
    assert_eq!(relay.set(Harm::None), 3, "one try and two retries");
    assert!(project.published(remote).is_empty());
    project.map(&["push", remote]).success();

    project.write(MAP, &old);
    for (harm, settings) in [(Harm::Cut, ""), (Harm::Flip, ""), (Harm::Stall, "timeout = 2")] {
        project.write("impact.toml", format!("[remote]\nretries = 0\n{settings}"));
        relay.set(harm);
        let pulled = project.map(&["pull", remote]);
        pulled.refuses(3, if harm == Harm::Stall { "timed out" } else { "error:" });
        // On a busy machine the short time-out may come before the map does.
        assert!(relay.set(Harm::None) == 1 || harm == Harm::Stall, "{pulled}");
        assert!(project.bytes(MAP) == old, "the old map is gone: {pulled}");
    }
    assert_eq!(project.shell("ls -A tmp/impact").success().stdout, ".gitignore\nmap.bin\n");

    project.write("impact.toml", "");
    relay.set(Harm::CutOnce);
    project.map(&["pull", remote]).success().says("trying again").prints(&commit);
    assert!(project.bytes(MAP) == new, "the map changed on its way");
}
