//! `impact run` and `impact init`, on real suites.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod endurance;
mod excuses;
mod init;
mod learning;
mod options;
mod refresh;
mod reports;
mod resident;
mod rspec;
mod sparing;
mod verdicts;
mod watch;

use serde_json::Value;
use support::Project;
use support::answers::{items, row};

impl Project {
    /// `impact run`'s JSON, after a check of its exit status.
    #[track_caller]
    fn tested(&self, status: i32, arguments: &[&str]) -> Value {
        self.impact(&[&["run", "--format", "json"], arguments].concat()).exits(status).json()
    }
}

/// The sorted names of the cases with this verdict.
#[track_caller]
fn with<'a>(report: &'a Value, verdict: &str) -> Vec<&'a str> {
    let results = items(&report["results"]).iter().filter(|result| result["verdict"] == verdict);
    let mut names: Vec<&str> = results.map(|result| result["name"].as_str().unwrap_or_default()).collect();
    names.sort_unstable();
    names
}

#[track_caller]
fn result<'a>(report: &'a Value, name: &str) -> &'a Value {
    row(&report["results"], "name", name)
}

/// Changes the shop's `Cart#total` and breaks nothing.
fn reword_total(project: &Project) {
    project.edit("lib/cart.rb", "@prices.sum", "@prices.reduce(:+)");
}

/// Waits until a test has made a file.
#[track_caller]
fn wait_for(project: &Project, path: &str) {
    project.shell(&format!("until [ -e {path} ]; do sleep 0.02; done")).success();
}
