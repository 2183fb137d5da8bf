//! The result of a run. It serializes as the JSON that `docs/commands.md` describes.

use impact_selector::Selection;
use impact_selector::selection::Confidence;
use serde::Serialize;

use crate::history::Tally;
use crate::verdict::{Earlier, Verdict};

#[derive(Debug, Serialize)]
pub struct Report {
    pub schema: u32,
    pub selection: Selection,
    /// The likeliest to fail first.
    pub results: Vec<CaseReport>,
    /// The recorded tests that the change deletes, renames or comments out.
    pub deleted: Vec<TestName>,
    /// Under a queue runner: how many known cases were left to other workers.
    pub elsewhere: Option<usize>,
    /// What went wrong outside any test.
    pub errors: Vec<SuiteError>,
    pub interrupted: bool,
    pub seconds: f64,
    pub first_failure_seconds: Option<f64>,
    pub shadow: Option<Shadow>,
    pub refresh: Option<Refreshed>,
    #[serde(skip)]
    pub log: Option<String>,
    /// The project's files that the suite wrote.
    #[serde(skip)]
    pub written: Vec<String>,
}

/// How a run ended, as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    NothingChanged,
    NothingSelected,
    Passed,
    Failed,
    Interrupted,
}

impl Report {
    pub fn conclusion(&self) -> Conclusion {
        if self.interrupted {
            Conclusion::Interrupted
        } else if !self.errors.is_empty() || self.results.iter().any(|result| result.verdict.blocks()) {
            Conclusion::Failed
        } else if !self.results.is_empty() || self.elsewhere.is_some() {
            Conclusion::Passed
        } else if self.selection.files.is_empty() {
            Conclusion::NothingChanged
        } else {
            Conclusion::NothingSelected
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.conclusion(), Conclusion::Failed | Conclusion::Interrupted)
    }

    /// Whether no test was left to a later run of the whole suite.
    pub fn covers_whole_suite(&self) -> bool {
        let selection = &self.selection;
        selection.whole_suite || self.shadow.is_some() || selection.split.as_ref().is_some_and(|it| it.whole_suite)
    }

    /// Whether the tests that did not run may well fail.
    pub fn needs_whole_suite(&self) -> bool {
        self.selection.confidence == Confidence::Low && !self.covers_whole_suite()
    }
}

#[derive(Debug, Serialize)]
pub struct CaseReport {
    pub test: String,
    /// None for a file that did not run, and of which no case is known.
    pub name: Option<String>,
    /// RSpec's position in the file, or Minitest's class.
    pub locator: String,
    pub verdict: Verdict,
    pub seconds: Option<f64>,
    pub message: Option<String>,
    pub location: Option<String>,
    pub backtrace: Vec<String>,
    pub implicated: Vec<String>,
    pub earlier: Option<Earlier>,
    /// The message before the change, where it was another.
    pub earlier_message: Option<String>,
    /// Why it is excused, or why not, where the outcome alone does not say.
    pub evidence: Option<String>,
    /// For a failure that depends on order: the tests that ran before it.
    pub ran_after: Vec<String>,
    pub newly_skipped: bool,
    pub attempts: usize,
    pub rerun: Option<String>,
    #[serde(skip)]
    pub is_selected: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SuiteError {
    pub message: String,
    pub location: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Shadow {
    /// How many cases are newly failing.
    pub failures: usize,
    /// Those of them that the selection left out.
    pub missed: Vec<TestName>,
    /// The time of all the cases, and of those that were not selected.
    pub seconds: f64,
    pub seconds_saved: f64,
    /// This run and all before it.
    pub tally: Tally,
}

/// What `--refresh` made of the map.
#[derive(Debug, Serialize)]
pub struct Refreshed {
    /// How many cases have a new footprint, and how many the map has.
    pub recorded: usize,
    pub cases: usize,
    /// The cases that are still due, and the test files that are as a whole.
    pub due: u64,
    pub due_files: usize,
    /// How many cases ran only for `--rotate`, and those of them that are newly failing.
    pub rotated: u64,
    pub missed: Vec<TestName>,
}

#[derive(Debug, Serialize)]
pub struct TestName {
    pub test: String,
    pub name: Option<String>,
}

impl Shadow {
    /// `tally` is that of the earlier shadow runs.
    pub(crate) fn of(results: &[CaseReport], tally: Tally) -> Self {
        let failing = || results.iter().filter(|it| it.verdict == Verdict::NewlyFailing);
        let seconds = |counts: fn(&CaseReport) -> bool| {
            results.iter().filter(|it| counts(it)).filter_map(|it| it.seconds).fold(0.0, |sum, it| sum + it)
        };
        let missed =
            failing().filter(|it| !it.is_selected).map(|it| TestName { test: it.test.clone(), name: it.name.clone() });
        let mut shadow = Self {
            failures: failing().count(),
            missed: missed.collect(),
            seconds: seconds(|_| true),
            seconds_saved: seconds(|it| !it.is_selected),
            tally,
        };
        shadow.tally = shadow.add_to(shadow.tally);
        shadow
    }

    pub(crate) fn add_to(&self, tally: Tally) -> Tally {
        Tally {
            runs: tally.runs + 1,
            failures: tally.failures + self.failures,
            missed: tally.missed + self.missed.len(),
            seconds: tally.seconds + self.seconds,
            seconds_saved: tally.seconds_saved + self.seconds_saved,
        }
    }
}
