//! Many machines: merging maps, splitting selections, and pushing and pulling against real servers on loopback.

#[path = "../support/mod.rs"]
mod support;

mod any_store;
mod git;
mod http;
mod merge;
mod refreshed;
mod relay;
mod rules;
mod s3;
mod s3_quirks;
mod servers;
mod split;

use support::Project;

const MAP: &str = "tmp/impact/map.bin";

impl Project {
    fn bytes(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.path(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    #[track_caller]
    fn map(&self, arguments: &[&str]) -> support::Finished {
        self.impact(&[&["map"], arguments].concat())
    }

    fn head(&self) -> String {
        self.shell("git rev-parse HEAD").success().stdout.trim().to_owned()
    }

    /// Commits a day after the last commit, since maps are also chosen and expired by date.
    fn commit_next_day(&self) -> String {
        let script = "next=$(($(git log -1 --format=%ct) + 86400))
            echo $next >>README.md && git add -A && GIT_COMMITTER_DATE=\"$next +0000\" git commit -qm 'Go on'";
        self.shell(script).success();
        self.head()
    }

    /// Makes a commit and records it.
    fn advance(&self) -> String {
        let commit = self.commit_next_day();
        self.record(&[]).success();
        commit
    }

    /// The commits that have a map on the remote, sorted.
    fn published(&self, remote: &str) -> Vec<String> {
        let listed = self.map(&["list", remote]);
        let mut commits: Vec<String> = listed.success().stdout.lines().map(|line| line[..40].to_owned()).collect();
        commits.sort();
        commits
    }

    /// Records only these test files into a map.
    fn record_part(&self, map: &str, tests: &[&str]) {
        let load = "ARGV.shift(ARGV.size).each { |file| require File.expand_path(file) }";
        self.record(&[&["--map", map, "--", "ruby", "-Ilib", "-Itest", "-e", load], tests].concat()).success();
    }
}
