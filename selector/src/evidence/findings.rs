//! What the walk found, before any ranking.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use impact_map_format::{CaseId, NodeSet};

use crate::selection::{FileReport, Gap, SymbolReport};
use crate::weights::Signal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepId(usize);

/// One link in a chain from a change to a test.
#[derive(Debug)]
struct Step {
    cause: Option<StepId>,
    text: Arc<str>,
}

/// Recorded cases that are selected for one reason.
#[derive(Debug)]
pub struct Evidence {
    pub cases: NodeSet,
    pub signal: Signal,
    pub step: StepId,
}

/// A test that is selected from its source.
#[derive(Debug)]
pub struct Pick {
    pub path: String,
    /// None selects the whole file.
    pub name: Option<String>,
    pub signal: Signal,
    pub step: StepId,
}

#[derive(Debug, Default)]
pub struct Findings {
    steps: Vec<Step>,
    pub evidence: Vec<Evidence>,
    pub picks: Vec<Pick>,
    /// Why everything has to run, if it has to.
    pub whole_suite: Vec<StepId>,
    /// Recorded cases that the change renames, or (None) deletes.
    pub renamed: BTreeMap<CaseId, Option<String>>,
    /// Cases whose own text names a changed symbol.
    pub mentioning: NodeSet,
    /// The test files that convention gives to the changed files.
    pub conventional: BTreeSet<String>,
    /// Test files that have changed along with a changed file, each with the largest share of its commits.
    pub co_changed: BTreeMap<String, f64>,
    pub files: Vec<FileReport>,
    pub symbols: Vec<SymbolReport>,
    pub gaps: Vec<Gap>,
    pub endpoints: BTreeSet<String>,
    pub test_ids: BTreeSet<String>,
    /// Signals that a rule wanted and the map lacks.
    pub unavailable: BTreeSet<&'static str>,
    pub warnings: Vec<String>,
    /// How many source files differ between the recording and the base of the change.
    pub drifted_files: usize,
}

impl Findings {
    pub fn add_step(&mut self, cause: Option<StepId>, text: String) -> StepId {
        self.steps.push(Step { cause, text: text.into() });
        StepId(self.steps.len() - 1)
    }

    pub fn reason(&self, step: StepId) -> Arc<str> {
        Arc::clone(&self.steps[step.0].text)
    }

    /// The steps that led to this one, starting at the change.
    pub fn chain(&self, last: StepId) -> Vec<Arc<str>> {
        let mut chain: Vec<_> =
            std::iter::successors(Some(last), |step| self.steps[step.0].cause).map(|step| self.reason(step)).collect();
        chain.reverse();
        chain
    }
}
