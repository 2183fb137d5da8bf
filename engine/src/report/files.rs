//! How each changed file was traced, which decides the confidence.

use std::collections::VecDeque;

use impact_model::conventions;
use rustc_hash::FxHashMap;

use super::chains::Chains;
use crate::cx::Cx;
use crate::findings::{How, TracedFile};
use crate::reason::Reason;
use crate::solver::Graph;
use crate::source::Cause;
use crate::step::{Note, Step, Tests, Trace};
use crate::suspect::{Aspect, Suspect};

pub fn trace(cx: &Cx<'_>, graph: &Graph, notes: &[&Note], chains: &Chains<'_, '_>) -> Vec<TracedFile> {
    let of_source =
        notes.iter().filter_map(|note| if let Note::Traced(id, traces) = note { Some((*id, traces)) } else { None });
    let (traces, whole) = (FxHashMap::from_iter(of_source), whole_suite_reasons(graph, chains));
    let mut files = Vec::new();
    for (id, source) in cx.sources() {
        let (path, itself) = (source.path(), Suspect::File(id, Aspect::Any));
        let applies = |trace: &&Trace| trace.if_reached.as_ref().is_none_or(|it| graph.leads_to_tests(it));
        let trace = traces.get(&id).and_then(|traces| traces.iter().find(applies));
        let (how, note) = trace.map_or((How::Unresolved, None), |trace| (trace.how, trace.note.clone()));
        let (how, note) = match graph.find(&itself).and_then(|vertex| whole[vertex]) {
            Some((vertex, reason)) => (How::WholeSuite, Some(chains.completed(vertex, reason))),
            None if source.cause == Cause::NewlyLoaded => continue,
            None if how != How::Unresolved => (how, note),
            None if graph.leads_to_tests(&Suspect::File(id, Aspect::Ties)) => (How::Convention, Some(Reason::HasTies)),
            None => unread(cx, path).map_or((how, note), |(how, note)| (how, Some(note))),
        };
        files.push(TracedFile { path: path.to_owned(), how, note });
    }
    files
}

/// A file that led to no test is quiet only if it is of a kind that tests leave alone.
fn unread(cx: &Cx<'_>, path: &str) -> Option<(How, Reason)> {
    let traced = &cx.facts.info().sources;
    if cx.settings.is_quiet(path) {
        Some((How::Quiet, Reason::ListedAsQuiet))
    } else if !traced.is_empty() && !traced.iter().any(|folder| std::path::Path::new(path).starts_with(folder)) {
        Some((How::Unresolved, Reason::OutsideSources))
    } else if conventions::is_for_other_environments(path) && cx.facts.info().partial.is_empty() {
        Some((How::Quiet, Reason::NotForTests))
    } else {
        (conventions::is_quiet(path) || path.starts_with("../")).then_some((How::Quiet, Reason::NoTestReadsIt))
    }
}

/// For each vertex that leads to the whole suite, the nearest step that says why, with the vertex of that.
fn whole_suite_reasons<'a>(graph: &'a Graph, chains: &Chains<'a, '_>) -> Vec<Option<(usize, &'a Reason)>> {
    let mut reasons = vec![None; graph.vertices.len()];
    let is_whole = |step: &Step| matches!(step, Step::Reaches(Tests::All, _));
    if !graph.vertices.iter().flat_map(|vertex| &vertex.steps).any(is_whole) {
        return reasons;
    }
    let cause = |(vertex, step): (usize, &'a Step)| match step {
        Step::Reaches(Tests::All, reason) => Some((vertex, (vertex, reason))),
        _ => None,
    };
    let (mut waiting, predecessors) =
        (VecDeque::from_iter(chains.steps_in_order().into_iter().filter_map(cause)), graph.predecessors());
    while let Some((vertex, reason)) = waiting.pop_front() {
        if reasons[vertex].is_none() {
            reasons[vertex] = Some(reason);
            waiting.extend(predecessors[vertex].iter().map(|earlier| (*earlier, reason)));
        }
    }
    reasons
}
