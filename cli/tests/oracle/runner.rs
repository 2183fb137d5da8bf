//! The commands that run a project's tests, and what their output means.

use std::collections::BTreeMap;

use crate::failures::failed_tests;
use crate::model::{Framework, Project};
use crate::player::PLAIN_MINITEST;
use crate::support::{Finished, quote};

pub enum Outcome {
    /// The tests that failed, each with the integer that it got, unless it raised or got something else.
    Ran(BTreeMap<String, Option<i64>>),
    DoesNotLoad,
}

impl Outcome {
    pub fn read(run: &Finished) -> Self {
        let failed = failed_tests(&run.stdout);
        if failed.is_empty() && !run.status.success() {
            return Self::DoesNotLoad;
        }
        Self::Ran(failed.into_iter().map(|name| (name.clone(), result(&run.stdout, &name))).collect())
    }

    pub fn is_green(&self) -> bool {
        matches!(self, Self::Ran(failed) if failed.is_empty())
    }
}

pub fn ran_nothing(output: &str) -> bool {
    output.lines().any(|line| line.starts_with("0 runs, ") || line.starts_with("0 examples, "))
}

fn result(output: &str, test: &str) -> Option<i64> {
    let is_heading = |line: &str| line.starts_with(&format!("{test} [")) || line.ends_with(&format!(") {test}"));
    let is_next = |line: &str| line.trim().split_once(") ").is_some_and(|(count, _)| count.parse::<u32>().is_ok());
    let mut report = output.lines().skip_while(|line| !is_heading(line)).skip(1).take_while(|line| !is_next(line));
    report.find_map(|line| ["Actual: ", "got: "].iter().find_map(|label| line.trim().strip_prefix(label)))?.parse().ok()
}

/// The order is fixed, so that a seed and its scenario always play alike.
pub fn suite(project: &Project) -> String {
    match project.framework {
        // Looking for plugins in every installed gem is slow, and needs RubyGems.
        Framework::Minitest => format!("env MT_NO_PLUGINS=1 SEED={} {PLAIN_MINITEST}", project.order),
        Framework::RSpec => format!("rspec --seed {}", project.order),
    }
}

/// Runs the test files that the shell makes of `words`.
pub fn files(project: &Project, words: &str) -> String {
    match project.framework {
        Framework::Minitest => {
            suite(project).replace(r#"Dir["test/**/*_test.rb"].sort"#, "ARGV.shift(ARGV.size)") + " " + words
        }
        Framework::RSpec => format!("{} {words}", suite(project)),
    }
}

/// Loads the whole suite and runs one test of it.
pub fn alone(project: &Project, test: &str) -> String {
    match project.framework {
        Framework::Minitest => format!("{} -- -n {}", suite(project), quote(test)),
        Framework::RSpec => format!("{} -E {}", suite(project), quote(&format!("^{test}$"))),
    }
}
