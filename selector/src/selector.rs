use std::path::Path;
use std::sync::Arc;

use impact_map_format::Map;

use crate::change::{Change, Range};
use crate::evidence::{self, Drift, DriftCache, Findings};
use crate::history::CoChanges;
use crate::{Limits, Project, Result, Selection, jev, local, rank};

/// How closely a changed line is traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Granularity {
    /// Only the tests that ran the line itself, where any did. It can miss failures.
    Line,
    #[default]
    Method,
    /// Every test that ran anything in the file.
    File,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub range: Range,
    /// Paths and symbols to treat as changed.
    pub assumed: Vec<String>,
    pub granularity: Granularity,
    pub limits: Limits,
    /// What the change is meant to do.
    pub intent: Option<String>,
    /// Jev is asked only if this is set, there is a key, and the rules were not enough.
    pub may_ask_jev: bool,
    /// Whether what `impact run` has learnt here counts.
    pub uses_local_layer: bool,
    /// In place of the history in the map, for replaying a commit that is part of that.
    pub history: Option<Arc<CoChanges>>,
}

/// A project with its map open. One selector serves any number of changes, from any thread.
pub struct Selector {
    pub project: Project,
    pub map: Map,
    pub(crate) drift: DriftCache,
}

impl Selector {
    pub fn open(project: Project, map: Option<&Path>) -> Result<Self> {
        Ok(Self::new(project.open_map(map)?, project))
    }

    pub fn new(map: Map, project: Project) -> Self {
        Self { project, map, drift: DriftCache::default() }
    }

    pub fn select(&self, request: &Request) -> Result<Selection> {
        let change = self.change(request)?;
        let findings = self.findings(&change, request)?;
        self.rank(&change, &findings, request)
    }

    pub fn change(&self, request: &Request) -> Result<Change> {
        Change::find(&self.project.repo, &self.map, &request.range)
    }

    /// Everything that connects the change to a test.
    pub fn findings(&self, change: &Change, request: &Request) -> Result<Findings> {
        let drift = match &change.base {
            Some(base) if !change.files.is_empty() || !request.assumed.is_empty() => {
                self.drift.at(&self.project, &self.map, base)?
            }
            _ => Drift::default(),
        };
        let mut findings = evidence::gather(&self.project, &self.map, change, &drift, request)?;
        if request.uses_local_layer {
            local::add_findings(self, change, &mut findings)?;
        }
        Ok(findings)
    }

    pub fn rank(&self, change: &Change, findings: &Findings, request: &Request) -> Result<Selection> {
        let mut selection = rank::rank(self, change, findings)?;
        if request.uses_local_layer {
            local::annotate(self, &mut selection)?;
        }
        if request.may_ask_jev {
            jev::rerank(self, change, findings, request, &mut selection)?;
        }
        request.limits.apply(self, change, &mut selection)?;
        Ok(selection)
    }
}
