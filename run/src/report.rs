//! The result of a run. It serializes as the JSON that `docs/run.md` describes.

use impact_map_format::Outcome;
use impact_selector::Selection;
use serde::Serialize;

use crate::history::Tally;

#[derive(Debug, Serialize)]
pub struct Report {
    pub schema: u32,
    pub selection: Selection,
    /// The likeliest to fail first.
    pub results: Vec<CaseReport>,
    /// What went wrong outside any test.
    pub errors: Vec<SuiteError>,
    pub interrupted: bool,
    pub seconds: f64,
    pub first_failure_seconds: Option<f64>,
    pub shadow: Option<Shadow>,
    #[serde(skip)]
    pub log: Option<String>,
}

impl Report {
    pub fn has_failed(&self) -> bool {
        self.interrupted || !self.errors.is_empty() || self.results.iter().any(|result| result.verdict.blocks())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    NewlyFailing,
    NotRun,
    AlreadyFailing,
    Flaky,
    NewlyPassing,
    Passed,
    Skipped,
    AlreadyVerified,
}

impl Verdict {
    pub fn blocks(self) -> bool {
        matches!(self, Self::NewlyFailing | Self::NotRun)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NewlyFailing => "newly failing",
            Self::NotRun => "not run",
            Self::AlreadyFailing => "already failing",
            Self::Flaky => "flaky",
            Self::NewlyPassing => "newly passing",
            Self::Passed => "passed",
            Self::Skipped => "skipped",
            Self::AlreadyVerified => "already verified",
        }
    }
}

/// How a case did before the change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Earlier {
    Passed,
    Skipped,
    /// In the same way, if it fails now.
    Failed,
    FailedDifferently,
    Flaky,
    Absent,
    Unknown,
}

impl Earlier {
    /// Each outcome comes with how it failed. `failure` is how the case fails now, if it does.
    pub(crate) fn from_outcomes(outcomes: &[(Outcome, u64)], failure: Option<u64>) -> Self {
        let is_alike =
            |(outcome, how): &(Outcome, u64)| *outcome == Outcome::Failed && failure.is_none_or(|it| it == *how);
        match outcomes.iter().map(|(outcome, _)| *outcome).reduce(Outcome::and) {
            None => Self::Unknown,
            Some(Outcome::Passed) => Self::Passed,
            Some(Outcome::Skipped) => Self::Skipped,
            Some(Outcome::Flaky) => Self::Flaky,
            Some(Outcome::Failed) if outcomes.iter().any(is_alike) => Self::Failed,
            Some(Outcome::Failed) => Self::FailedDifferently,
        }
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
    pub attempts: usize,
    pub rerun: Option<String>,
    #[serde(skip)]
    pub is_selected: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct SuiteError {
    pub message: String,
    pub location: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Shadow {
    /// How many cases are newly failing.
    pub failures: usize,
    /// Those of them that the selection left out.
    pub missed: Vec<Missed>,
    /// The time of all the cases, and of those that were not selected.
    pub seconds: f64,
    pub seconds_saved: f64,
    /// This run and all before it.
    pub tally: Tally,
}

#[derive(Debug, Serialize)]
pub struct Missed {
    pub test: String,
    pub name: Option<String>,
}

impl Shadow {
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
