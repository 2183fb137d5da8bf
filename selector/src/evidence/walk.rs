//! The walk itself: cases that are reached become evidence, and any other node leads on.

use std::collections::VecDeque;

use impact_map_format::{
    CaseId, FileId, Map, Node, NodeSet, ScopeId, ScopeKind, SymbolId, Topic, cases_of, others_of, symbols_of,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::gaps::NewCode;
use super::{Evidence, Findings, Pick, Resolution, StepId, View};
use crate::change::Change;
use crate::selection::How;
use crate::weights::Signal;
use crate::{Granularity, Project, Result};

/// How far an effect carries from code that ran outside any test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// The code computed something from what changed, so all that it set up is in doubt.
    Full,
    /// It only had to do with what changed. That carries through a constant or a cache, but boot code
    /// that merely names a class does not put every test in doubt.
    Weak,
}

/// How the walk came to where it is.
#[derive(Clone, Copy)]
pub struct Trail {
    step: StepId,
    /// The first step of the chain.
    start: StepId,
    /// The chain has passed through a load, a cache or a group.
    is_indirect: bool,
}

struct Visit {
    node: Node,
    reach: Reach,
    signal: Signal,
    /// What the node did, as in "runs Cart#total".
    did: std::sync::Arc<str>,
    trail: Trail,
}

pub struct Walk<'a> {
    pub project: &'a Project,
    pub map: &'a Map,
    pub change: &'a Change,
    pub granularity: Granularity,
    pub findings: Findings,
    /// Goes up whenever a test is found, or found again: a rule that leaves it as it was found none.
    pub hits: usize,
    /// Every case selected so far.
    pub selected: NodeSet,
    /// The names of what has been reached, for code that has come to refer to them since the recording.
    pub touched: FxHashSet<String>,
    /// The files whose loading has been followed up already.
    pub seen_files: FxHashSet<(String, &'static str)>,
    pub new_code: NewCode,
    waiting: VecDeque<Visit>,
    /// Each visited node, with the start of the chain that got there first.
    visited: FxHashMap<(Node, Reach), StepId>,
    views: FxHashMap<FileId, View<'a>>,
}

impl<'a> Walk<'a> {
    pub fn new(project: &'a Project, map: &'a Map, change: &'a Change, granularity: Granularity) -> Self {
        Self {
            project,
            map,
            change,
            granularity,
            findings: Findings::default(),
            hits: 0,
            selected: NodeSet::new(),
            touched: FxHashSet::default(),
            seen_files: FxHashSet::default(),
            new_code: NewCode::default(),
            waiting: VecDeque::new(),
            visited: FxHashMap::default(),
            views: FxHashMap::default(),
        }
    }

    pub fn begin(&mut self, text: String) -> Trail {
        let step = self.findings.add_step(None, text);
        Trail { step, start: step, is_indirect: false }
    }

    /// Goes on by way of something other than a test.
    pub fn via(&mut self, trail: Trail, text: String) -> Trail {
        Trail { step: self.findings.add_step(Some(trail.step), text), is_indirect: true, ..trail }
    }

    pub fn view(&mut self, file: FileId) -> Result<View<'a>> {
        if !self.views.contains_key(&file) {
            self.views.insert(file, View::recorded(self.map, file)?);
        }
        Ok(self.views[&file].clone())
    }

    pub fn locate(&mut self, symbol: SymbolId) -> Result<(View<'a>, usize)> {
        let (file, index) = self.map.locate(symbol)?;
        Ok((self.view(file)?, index))
    }

    /// The symbols among some nodes.
    pub fn symbols_in(&mut self, nodes: &NodeSet) -> Result<Vec<(View<'a>, usize)>> {
        symbols_of(nodes).map(|id| self.locate(id)).collect()
    }

    /// These nodes did something that the change affects; `did` says what, as in "reads data.csv".
    pub fn reach(&mut self, nodes: &NodeSet, signal: Signal, reach: Reach, did: String, trail: Trail) {
        if nodes.is_empty() {
            return;
        }
        let step = self.findings.add_step(Some(trail.step), did);
        let (cases, signal) = (cases_of(nodes), trail.weaken(signal));
        if !cases.is_empty() {
            self.hits += 1;
            self.selected |= &cases;
            self.findings.evidence.push(Evidence { cases, signal, step });
        }
        for node in others_of(nodes) {
            match self.visited.get(&(node, Reach::Full)).or(self.visited.get(&(node, reach))) {
                Some(first) => self.hits += usize::from(*first != trail.start && reach == Reach::Full),
                None => {
                    self.visited.insert((node, reach), trail.start);
                    self.waiting.push_back(Visit { node, reach, signal, did: self.findings.reason(step), trail });
                }
            }
        }
    }

    /// Reaches the nodes under a key of the map's index.
    pub fn reach_key(
        &mut self,
        (topic, key): (Topic, &str),
        signal: Signal,
        reach: Reach,
        did: String,
        trail: Trail,
    ) -> Result<()> {
        self.reach(&self.map.lookup(topic, key)?, signal, reach, did, trail);
        Ok(())
    }

    /// The nodes under all the keys of a topic that start with `prefix`.
    pub fn under(&self, topic: Topic, prefix: &str) -> Result<NodeSet> {
        self.map
            .keys_under(topic, prefix)?
            .into_iter()
            .try_fold(NodeSet::new(), |all, (_, nodes)| Ok(all | self.map.set(nodes)?))
    }

    /// Selects one case by name, or with None the whole file.
    pub fn pick(
        &mut self,
        path: &str,
        name: Option<String>,
        signal: Signal,
        reason: String,
        trail: Trail,
    ) -> Result<()> {
        if self.change.is_deleted(path) {
            return Ok(());
        }
        if let Some((_, entry)) = self.map.find_file(path)?.filter(|_| name.is_none()) {
            self.selected.insert_range(entry.cases.clone());
        }
        let step = self.findings.add_step(Some(trail.step), reason);
        self.hits += 1;
        self.findings.picks.push(Pick { path: path.to_owned(), name, signal: trail.weaken(signal), step });
        Ok(())
    }

    pub fn whole_suite(&mut self, trail: Trail, why: impl Into<String>) -> Resolution {
        let step = self.findings.add_step(Some(trail.step), why.into());
        self.hits += 1;
        self.findings.whole_suite.push(step);
        (How::WholeSuite, None)
    }

    /// Makes sure that one of `candidates` runs, where any one of them would show the same failure.
    pub fn one_of(&mut self, candidates: &NodeSet, reason: String, trail: Trail) -> Result<()> {
        let candidates = cases_of(candidates);
        if !candidates.is_disjoint(&self.selected) {
            return Ok(());
        }
        let mut best = None;
        for number in &candidates {
            let case = self.map.case(CaseId(number))?;
            let cost = (case.outcome != impact_map_format::Outcome::Passed, case.micros, number);
            best = Some(best.map_or(cost, |best| cost.min(best)));
        }
        let hits = self.hits;
        self.reach(
            &best.into_iter().map(|(.., number)| number).collect(),
            Signal::Convention,
            Reach::Weak,
            reason,
            trail,
        );
        // It does not test the change, so the change may still be a gap.
        self.hits = hits;
        Ok(())
    }

    pub fn all_cases(&self) -> NodeSet {
        let mut all = NodeSet::new();
        all.insert_range(0..self.map.case_count() as u32);
        all
    }

    pub fn drain(&mut self) -> Result<()> {
        while let Some(visit) = self.waiting.pop_front() {
            match visit.node {
                Node::Case(_) => {}
                Node::Scope(id) => self.visit_scope(id, &visit)?,
                Node::Symbol(id) => {
                    let (view, index) = self.locate(id)?;
                    let trail = self.via(visit.trail, format!("{} {}", view.display(index), visit.did));
                    self.reached_statement(&view, index, visit.reach, trail)?;
                }
            }
        }
        Ok(())
    }

    fn visit_scope(&mut self, id: ScopeId, visit: &Visit) -> Result<()> {
        let (scope, mut reaches) = self.map.scope(id)?;
        let (did, label) = (&visit.did, &scope.label);
        if let Some(method) = label.strip_prefix(impact_map_format::MEMOIZED_METHOD) {
            reaches |= self.map.lookup(Topic::Name, method)?;
        }
        let (happened, reason) = match scope.kind {
            ScopeKind::Process if visit.reach == Reach::Full => {
                self.whole_suite(visit.trail, format!("code outside any test {did}"));
                return Ok(());
            }
            ScopeKind::Process => return Ok(()),
            ScopeKind::Group => (format!("the group {label} {did}"), format!("is in a group that {did}")),
            ScopeKind::Fill => {
                (format!("filling the cache at {label} {did}"), format!("uses a value cached at {label}"))
            }
        };
        if !reaches.is_empty() {
            let trail = self.via(visit.trail, happened);
            self.reach(&reaches, visit.signal, visit.reach, reason, trail);
        }
        Ok(())
    }
}

impl Trail {
    fn weaken(self, signal: Signal) -> Signal {
        if self.is_indirect && (signal.is_direct() || signal == Signal::Names) { Signal::Indirect } else { signal }
    }
}
