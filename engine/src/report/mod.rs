//! Reads the findings off the solved graph, and adds what can only be decided once all else is known.

mod chains;
mod doubts;
mod files;
mod gaps;
mod samples;

use impact_model::{CaseId, cases_of};

use self::chains::Chains;
use crate::cx::Cx;
use crate::findings::{Evidence, Findings, Pick};
use crate::solver::Graph;
use crate::step::{Note, Step, Tests};

pub fn findings(cx: &Cx<'_>, graph: &Graph) -> Findings {
    let mut findings = Findings { drifted_files: cx.drift.source_files, ..Findings::default() };
    let mut chains = Chains::new(cx, graph);
    let (mut samples, mut doubts) = (Vec::new(), Vec::new());
    for (vertex, step) in chains.steps_in_order() {
        match step {
            Step::Reaches(Tests::Recorded(nodes, signal, _), reason) => {
                let cases = cases_of(nodes);
                if !cases.is_empty() {
                    let link = chains.link(vertex, reason, &mut findings);
                    findings.evidence.push(Evidence { cases, signal: chains.weaken(vertex, *signal), link });
                }
            }
            Step::Reaches(Tests::InSource(path, name, signal), reason) => {
                let (link, signal) = (chains.link(vertex, reason, &mut findings), chains.weaken(vertex, *signal));
                findings.picks.push(Pick { path: path.clone(), name: name.clone(), signal, link });
            }
            Step::Reaches(Tests::OneOf(cases), reason) => {
                samples.push((cases, chains.link(vertex, reason, &mut findings)))
            }
            Step::Reaches(Tests::All, reason) => {
                let link = chains.link(vertex, reason, &mut findings);
                findings.whole_suite.push(link);
            }
            Step::Unsure(doubt) => doubts.push((vertex, doubt)),
            Step::Suspects(..) | Step::Otherwise { .. } | Step::Notes(_) => {}
        }
    }
    let notes = chains.notes_in_order();
    notes.iter().for_each(|note| take_note(note, &mut findings));
    findings.symbols.sort_by(|a, b| a.path.cmp(&b.path));
    for (_, entry) in cx.drift.deleted_tests.iter().filter(|it| cx.is_deleted(it)).filter_map(|it| cx.facts.file(it)) {
        findings.renamed.extend(entry.cases.clone().map(|number| (CaseId(number), None)));
    }
    findings.files = files::trace(cx, graph, &notes, &chains);
    gaps::find(cx, graph, &notes, &mut findings);
    doubts::weigh(cx, &doubts, &mut chains, &mut findings);
    samples::add(cx, &samples, &mut findings);
    findings
}

fn take_note(note: &Note, findings: &mut Findings) {
    match note {
        Note::Symbol(symbol) => findings.symbols.push(symbol.clone()),
        Note::Renamed(case, name) => _ = findings.renamed.insert(*case, name.clone()),
        Note::Mentioning(cases) => findings.mentioning |= cases,
        Note::Conventional(test) => _ = findings.conventional.insert(test.clone()),
        Note::Endpoint(endpoint) => _ = findings.endpoints.insert(endpoint.clone()),
        Note::TestId(id) => _ = findings.test_ids.insert(id.clone()),
        Note::Unavailable(probe) => _ = findings.unavailable.insert(probe),
        Note::Learnt(Some(numbers)) => findings.learnt |= numbers,
        Note::Learnt(None) => findings.may_reach_any_learnt = true,
        Note::Traced(..) | Note::Gap(..) => {}
    }
}
