//! What the engine found, before any ranking.

use std::collections::{BTreeMap, BTreeSet};

use impact_model::{CaseId, Edit, NodeSet};
use serde::Serialize;

use crate::reason::Reason;
use crate::signal::Signal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Low,
    Medium,
    High,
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct TracedFile {
    pub path: String,
    pub how: How,
    pub note: Option<Reason>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SymbolReport {
    pub name: String,
    pub path: String,
    pub change: Edit,
}

/// Something that no test exercises, or whose tests may not all be selected.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub path: String,
    pub symbol: Option<String>,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkId(usize);

/// One link in a chain from a change to a test.
#[derive(Debug, PartialEq)]
pub(crate) struct Link {
    cause: Option<LinkId>,
    reason: Reason,
}

/// Recorded cases that are selected for one reason.
#[derive(Debug, PartialEq)]
pub struct Evidence {
    pub cases: NodeSet,
    pub signal: Signal,
    pub link: LinkId,
}

/// A test that is selected from its source.
#[derive(Debug, PartialEq)]
pub struct Pick {
    pub path: String,
    /// None selects the whole file.
    pub name: Option<String>,
    pub signal: Signal,
    pub link: LinkId,
}

#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    pub(crate) links: Vec<Link>,
    pub evidence: Vec<Evidence>,
    pub picks: Vec<Pick>,
    /// Why everything has to run, if it has to.
    pub whole_suite: Vec<LinkId>,
    /// A doubt was too wide to act on, and stands among the gaps.
    pub has_open_doubt: bool,
    /// Recorded cases that the change renames, or (None) deletes.
    pub renamed: BTreeMap<CaseId, Option<String>>,
    /// Cases whose own text names a changed symbol.
    pub mentioning: NodeSet,
    /// The test files that convention gives to the changed files.
    pub conventional: BTreeSet<String>,
    /// Test files that have changed along with a changed file, each with the largest share of its commits.
    pub co_changed: BTreeMap<String, f64>,
    pub files: Vec<TracedFile>,
    pub symbols: Vec<SymbolReport>,
    pub gaps: Vec<Gap>,
    pub endpoints: BTreeSet<String>,
    pub test_ids: BTreeSet<String>,
    /// Probes that a rule wanted and the map lacks.
    pub unavailable: BTreeSet<&'static str>,
    /// The numbers that learnt edges led to.
    pub learnt: NodeSet,
    /// The change may reach learnt cases in ways that their edges do not show.
    pub may_reach_any_learnt: bool,
    /// How many source files differ between the recording and the base of the change.
    pub drifted_files: usize,
    /// For the caller's own use; the engine adds none.
    pub warnings: Vec<String>,
}

impl Findings {
    pub fn add_link(&mut self, cause: Option<LinkId>, reason: Reason) -> LinkId {
        self.links.push(Link { cause, reason });
        LinkId(self.links.len() - 1)
    }

    pub fn reason(&self, link: LinkId) -> &Reason {
        &self.links[link.0].reason
    }

    /// The reasons that led to a link, starting at the change.
    pub fn chain(&self, last: LinkId) -> Vec<&Reason> {
        let links = std::iter::successors(Some(last), |link| self.links[link.0].cause);
        let mut chain: Vec<_> = links.map(|link| self.reason(link)).collect();
        chain.reverse();
        chain
    }

    /// The changed symbol, key or file that a link's chain starts from.
    pub fn origin(&self, link: LinkId) -> Option<&str> {
        self.chain(link)[0].subject()
    }

    /// What the findings alone allow; an old or partial map lowers it further.
    pub fn confidence(&self) -> Confidence {
        let of_files = self.files.iter().map(|file| file.how.confidence());
        let limits = [(self.has_open_doubt, Confidence::Medium), (!self.whole_suite.is_empty(), Confidence::Low)];
        let limits = limits.into_iter().filter_map(|(applies, limit)| applies.then_some(limit));
        of_files.chain(limits).min().unwrap_or(Confidence::High)
    }
}
