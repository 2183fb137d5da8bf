//! The stages of a selection, in their order.

use std::path::Path;

use impact_engine::learnt::{Edges, Learnt};
use impact_engine::{Findings, Owing, Question, rank};
use impact_map_format::Map;
use impact_model::ChangedFile;

use crate::change::Change;
use crate::drift::DriftCache;
use crate::project::{Mapped, Project};
use crate::request::Request;
use crate::selection::Selection;
use crate::{Result, assumed, environment, history, jev, local, sources, wording};

/// A project with its map open. One selector serves any number of changes, from any thread.
pub struct Selector {
    pub project: Project,
    pub map: Map,
    drift: DriftCache,
}

impl Selector {
    pub fn open(project: Project, map: Option<&Path>) -> Result<Self> {
        Ok(Self::new(project.open_map(map)?, project))
    }

    pub fn new(map: Map, project: Project) -> Self {
        Self { project, map, drift: DriftCache::default() }
    }

    pub fn mapped(&self) -> Mapped<'_> {
        Mapped { project: &self.project, map: &self.map }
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
        let mut warnings = change.warnings.clone();
        let mut variables = environment::differences(self.mapped())?;
        if request.uses_local_layer || request.limits.split.is_some() {
            warnings.extend(environment::warning(&variables, request.uses_local_layer));
        }
        variables.retain(|_| request.uses_local_layer);
        let is_empty = change.files.is_empty() && request.assumed.is_empty() && variables.is_empty();
        let base = change.base.as_ref().filter(|_| !is_empty && !request.takes_map_as_fresh);
        let drift = base.map(|base| self.drift.at(self.mapped(), base)).transpose()?;
        let layer = request.uses_local_layer.then(|| local::read(self.mapped(), is_empty, &mut warnings)).flatten();
        let learnt = layer.as_ref().map(|layer| local::learnt(self.mapped(), layer)).unwrap_or_default();
        warnings.extend(local::still_selected(&learnt).filter(|_| is_empty));
        let owing = if change.base.is_none() { Owing::Outdated } else { Owing::Due };
        let mut findings = self.find(
            &change.files,
            request,
            Question { drift: drift.as_ref(), learnt, variables, owing, ..Question::default() },
        )?;
        findings.warnings = warnings;
        Ok(findings)
    }

    /// The same for a change that starts from a commit with `edits` made to it, given what runs have learnt.
    pub fn findings_after(&self, edits: &[ChangedFile], change: &Change, edges: &Edges) -> Result<Findings> {
        let base = change.base.as_ref().map(|base| self.drift.at(self.mapped(), base));
        let mut drift = base.transpose()?.unwrap_or_default();
        drift.extend(self.drift.of(self.mapped(), edits)?);
        let learnt = Learnt { edges: Some(edges), ..Learnt::default() };
        let known = Question { drift: Some(&drift), learnt, is_wary: true, ..Question::default() };
        self.find(&change.files, &Request::default(), known)
    }

    /// `known` is the question but for its sources and settings.
    fn find(&self, files: &[ChangedFile], request: &Request, known: Question<'_>) -> Result<Findings> {
        let mut sources = sources::of_change(self.mapped(), files)?;
        for source in &mut sources {
            source.partners = history::partners(&self.map, request.history.as_deref(), source.path())?;
        }
        for target in &request.assumed {
            sources.extend(assumed::sources(self.mapped(), target)?);
        }
        let settings = self.project.config.selection(request.granularity);
        let mut question = Question { sources, settings, ..known };
        sources::add_newly_loaded(self.mapped(), &mut question, impact_engine::newly_loaded)?;
        Ok(impact_engine::find(&self.map, &question)?)
    }

    pub fn rank(&self, change: &Change, findings: &Findings, request: &Request) -> Result<Selection> {
        let mut selection = self.rank_offline(findings, request)?;
        if request.may_ask_jev {
            jev::rerank(self.mapped(), change, findings, request, &mut selection)?;
        }
        request.limits.apply(self.mapped(), change, &mut selection)?;
        Ok(selection)
    }

    /// The selection before Jev and the request's limits have had their say.
    pub fn rank_offline(&self, findings: &Findings, request: &Request) -> Result<Selection> {
        let config = &self.project.config;
        let settings = (&config.selection(request.granularity), &config.weights);
        let tests = rank::rank(&self.map, findings, settings, |reason| wording::of(reason).into())?;
        let mut selection = Selection::new(&self.map, findings, tests);
        if request.uses_local_layer {
            local::annotate(self.mapped(), &mut selection);
        }
        Ok(selection)
    }
}
