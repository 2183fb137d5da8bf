//! The result of `select`. It serializes as the JSON that `docs/commands.md` describes.

use std::sync::Arc;

use impact_map_format::{CaseId, Outcome};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Selection {
    pub schema: u32,
    pub confidence: Confidence,
    pub whole_suite: bool,
    pub suite: Suite,
    /// Best first. With `whole_suite` these are the tests to run first, not all that are needed.
    pub tests: Vec<TestFile>,
    pub files: Vec<FileReport>,
    pub symbols: Vec<SymbolReport>,
    pub gaps: Vec<Gap>,
    pub jev: Option<serde_json::Value>,
    pub warnings: Vec<String>,
    /// How many selected cases a limit left out.
    pub dropped: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<crate::limits::split::Plan>,
}

impl Selection {
    pub fn cases(&self) -> impl Iterator<Item = &TestCase> {
        self.tests.iter().flat_map(|file| &file.cases)
    }

    pub fn seconds(&self) -> f64 {
        if self.whole_suite { self.suite.seconds } else { self.tests.iter().map(|file| file.seconds).sum() }
    }

    /// How many cases each tier has.
    pub fn tiers(&self) -> [usize; 3] {
        [1, 2, 3].map(|tier| self.cases().filter(|case| case.tier == tier).count())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Suite {
    pub files: usize,
    pub cases: usize,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct TestFile {
    pub test: String,
    pub score: f64,
    pub tier: u8,
    pub seconds: f64,
    pub reasons: Vec<Arc<str>>,
    pub whole_file: bool,
    pub cases: Vec<TestCase>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TestCase {
    pub name: String,
    pub score: f64,
    pub tier: u8,
    /// None for a case that the map has not seen.
    pub seconds: Option<f64>,
    pub reasons: Vec<Arc<str>>,
    pub last_outcome: Option<Outcome>,
    #[serde(skip)]
    pub id: Option<CaseId>,
}

/// The recorded time of some cases.
pub fn seconds(cases: &[TestCase]) -> f64 {
    (cases.iter().filter_map(|case| case.seconds).sum::<f64>() * 1e6).round() / 1e6 + 0.0
}

/// How a changed file was traced to tests, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Quiet,
    Exact,
    Convention,
    File,
    Unresolved,
    WholeSuite,
}

impl How {
    pub fn confidence(self) -> Confidence {
        match self {
            Self::Quiet | Self::Exact => Confidence::High,
            Self::Convention | Self::File => Confidence::Medium,
            Self::Unresolved | Self::WholeSuite => Confidence::Low,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Quiet => "quiet",
            Self::Exact => "exact",
            Self::Convention => "convention",
            Self::File => "file",
            Self::Unresolved => "unresolved",
            Self::WholeSuite => "whole suite",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FileReport {
    pub path: String,
    pub how: How,
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Added,
    Removed,
    Modified,
}

impl Edit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Modified => "modified",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SymbolReport {
    pub name: String,
    pub path: String,
    pub change: Edit,
}

/// Something changed, or calls what changed, and no test exercises it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gap {
    pub path: String,
    pub symbol: Option<String>,
    pub reason: String,
}
