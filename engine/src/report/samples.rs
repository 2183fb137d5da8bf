//! The tests that are added for what else is selected: one that loads a file if none does, the unrecorded
//! neighbours of selected tests, and the likeliest ones ahead of a whole suite.

use impact_model::{CaseId, NodeSet, Outcome, conventions};

use crate::case_names;
use crate::cx::Cx;
use crate::findings::{Evidence, Findings, LinkId, Pick};
use crate::reason::Reason;
use crate::signal::Signal;

/// The share of a file's commits from which a test is worth running ahead of the whole suite.
const OFTEN: f64 = 0.1;

pub fn selected_cases(cx: &Cx<'_>, findings: &Findings) -> NodeSet {
    let mut cases = findings.evidence.iter().fold(NodeSet::new(), |all, evidence| all | &evidence.cases);
    let whole_files =
        findings.picks.iter().filter(|pick| pick.name.is_none()).filter_map(|pick| cx.facts.file(&pick.path));
    whole_files.for_each(|(_, entry)| _ = cases.insert_range(entry.cases.clone()));
    cases
}

/// Of each set in `wanted`, any one case would do.
pub fn add(cx: &Cx<'_>, wanted: &[(&NodeSet, LinkId)], findings: &mut Findings) {
    unrecorded_neighbours(cx, findings);
    let deleted: NodeSet = findings.renamed.iter().filter(|(_, name)| name.is_none()).map(|(case, _)| case.0).collect();
    let mut selected = if wanted.is_empty() { NodeSet::new() } else { selected_cases(cx, findings) - &deleted };
    for (candidates, link) in wanted {
        let cost = |number: &u32| {
            let case = cx.facts.case(CaseId(*number));
            (case.outcome != Outcome::Passed, case.micros)
        };
        let cheapest = || (impact_model::cases_of(candidates) - &deleted).iter().min_by_key(cost);
        if let Some(number) = candidates.is_disjoint(&selected).then(cheapest).flatten() {
            selected.insert(number);
            findings.evidence.push(Evidence {
                cases: NodeSet::from([number]),
                signal: Signal::Convention,
                link: *link,
            });
        }
    }
    partners(cx, findings);
}

/// A case that the map has not seen is likely to do much as the others in its file do.
fn unrecorded_neighbours(cx: &Cx<'_>, findings: &mut Findings) {
    let evidence = findings.evidence.iter().filter(|it| it.signal != Signal::Edited);
    let reached = evidence.fold(NodeSet::new(), |all, it| all | &it.cases);
    let is_reached =
        |path: &str| cx.facts.file(path).is_some_and(|(_, it)| reached.range_cardinality(it.cases.clone()) > 0);
    let new_cases = cx.drift.symbols.iter().filter(|it| it.recorded.is_none());
    let newer = new_cases.filter_map(|it| Some((it.path.as_str(), it.case.clone()?)));
    let newer = newer.chain(cx.drift.renumbered_tests.iter().map(|path| (path.as_str(), None)));
    let mut neighbours: Vec<_> =
        newer.filter(|(path, _)| is_reached(path)).map(|it| (it, Reason::NewerBesideSelected)).collect();
    // A partial recording may have left cases out of the files that it did reach.
    let mut next = reached.min().filter(|_| !cx.facts.info().partial.is_empty());
    while let Some(number) = next {
        let test = cx.recorded(cx.facts.case(CaseId(number)).file);
        for case in
            test.all().filter(|it| conventions::is_case(it.symbol()) && it.cases().is_empty() && it.ran().is_empty())
        {
            neighbours.push(((test.path, case_names::of(case)), Reason::UnrecordedBesideSelected));
        }
        next = reached.range(test.cases().max().unwrap_or(0).max(number) + 1..).next();
    }
    for ((path, name), reason) in neighbours.into_iter().filter(|((path, _), _)| !cx.is_deleted(path)) {
        let start = findings.add_link(None, Reason::NeighboursSelected);
        let link = findings.add_link(Some(start), reason);
        findings.picks.push(Pick { path: path.to_owned(), name, signal: Signal::Static, link });
    }
}

/// Tests that have changed along with a file rank higher. In a whole suite they run anyway, so a guess costs
/// nothing and may bring the failure sooner.
fn partners(cx: &Cx<'_>, findings: &mut Findings) {
    for (_, source) in cx.sources() {
        for (test, share) in &source.partners {
            let largest = findings.co_changed.entry((*test).to_owned()).or_default();
            *largest = largest.max(*share);
            let is_recorded = || cx.facts.file(test).is_some_and(|(_, entry)| !entry.cases.is_empty());
            if !findings.whole_suite.is_empty() && *share >= OFTEN && is_recorded() && !cx.is_deleted(test) {
                let start = findings.add_link(None, Reason::FileChanged(source.path().to_owned(), source.file.edit()));
                let link = findings.add_link(Some(start), Reason::OftenChangedWith(source.path().to_owned()));
                findings.picks.push(Pick { path: (*test).to_owned(), name: None, signal: Signal::Convention, link });
            }
        }
    }
}
