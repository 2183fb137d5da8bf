//! What `impact run` has learnt in this checkout: the tests and edges that the map lacks, the latest
//! times and outcomes, and the tests that stay selected until they pass. It only ever adds to a selection.

pub mod edges;
mod failure;
pub mod learn;
mod notes;
pub mod snapshot;
pub mod sources;
pub mod store;
mod touch;
mod troubles;

use impact_map_format::{CaseId, NodeSet};

pub use failure::failure_fingerprint;
pub use notes::{FIRST_LEARNT, Latest, LearntCase, Notes, Pending};
pub use troubles::{Trouble, Troubles};

use crate::change::Change;
use crate::evidence::{Evidence, Findings, Pick, StepId};
use crate::selection::seconds;
use crate::weights::Signal;
use crate::{Result, Selection, Selector, text};

pub fn add_findings(selector: &Selector, change: &Change, findings: &mut Findings) -> Result<()> {
    let wanted = if findings.files.is_empty() { store::Parts::Notes } else { store::Parts::Edges };
    let layer = match store::read(&selector.project, &selector.map, wanted) {
        Ok(layer) => layer,
        Err(error) => {
            findings.warnings.push(format!("{error}; what earlier runs learnt is left out"));
            return Ok(());
        }
    };
    for touch in touch::touches(change, findings) {
        let cases = layer.edges.lookup_any(&touch.keys);
        if cases.range(..edges::SHARED).next().is_some() {
            let start = findings.add_step(None, format!("{} changed", touch.subject));
            let (verb, signal) = if touch.is_direct { ("ran", Signal::Runs) } else { ("used", Signal::Drift) };
            let step = findings.add_step(Some(start), format!("{verb} {} in an earlier `impact run`", touch.subject));
            select(selector, change, &layer.notes, &cases, (signal, step), findings)?;
        }
    }
    add_pending(selector, change, &layer.notes, findings);
    Ok(())
}

fn exists(selector: &Selector, change: &Change, path: &str) -> bool {
    !change.is_deleted(path) && selector.project.root.join(path).is_file()
}

fn select(
    selector: &Selector,
    change: &Change,
    notes: &Notes,
    cases: &NodeSet,
    (signal, step): (Signal, StepId),
    findings: &mut Findings,
) -> Result<()> {
    let mut recorded = NodeSet::new();
    let mut last_file = None;
    for number in cases.range(..selector.map.case_count() as u32) {
        let file = selector.map.case(CaseId(number))?.file;
        if last_file.is_none_or(|(last, _)| last != file) {
            last_file = Some((file, exists(selector, change, &selector.map.file(file)?.path)));
        }
        if last_file == Some((file, true)) {
            recorded.insert(number);
        }
    }
    if !recorded.is_empty() {
        findings.evidence.push(Evidence { cases: recorded, signal, step });
    }
    let learnt = cases.range(FIRST_LEARNT..).filter_map(|number| notes.learnt_case(number));
    for case in learnt.filter(|case| exists(selector, change, &case.path)) {
        findings.picks.push(Pick { path: case.path.clone(), name: Some(case.name.clone()), signal, step });
    }
    Ok(())
}

fn add_pending(selector: &Selector, change: &Change, notes: &Notes, findings: &mut Findings) {
    let kinds = [
        (true, Signal::Edited, "failed in an earlier `impact run`, and has not passed since"),
        (false, Signal::Static, "was left unfinished by an earlier `impact run`"),
    ];
    let files: Vec<_> = notes.pending.iter().filter(|(path, _)| exists(selector, change, path)).collect();
    let mut count = 0;
    for (has_failed, signal, reason) in kinds.into_iter().filter(|_| !files.is_empty()) {
        let (step, mut cases) = (findings.add_step(None, reason.into()), NodeSet::new());
        for (path, pending) in &files {
            for one in pending.iter().filter(|one| one.has_failed == has_failed) {
                count += usize::from(one.name.is_some() || pending.len() == 1);
                match one.number.filter(|number| (*number as usize) < selector.map.case_count()) {
                    Some(number) => _ = cases.insert(number),
                    None => findings.picks.push(Pick { path: (*path).clone(), name: one.name.clone(), signal, step }),
                }
            }
        }
        if !cases.is_empty() {
            findings.evidence.push(Evidence { cases, signal, step });
        }
    }
    if count > 0 && findings.files.is_empty() {
        let tests = text::count(count, "test");
        findings
            .warnings
            .push(format!("still selected: {tests} that an earlier `impact run` left failing or unfinished"));
    }
}

pub fn annotate(selector: &Selector, selection: &mut Selection) -> Result<()> {
    if selection.tests.is_empty() {
        return Ok(());
    }
    // `add_findings` has warned of a layer that cannot be read.
    let Ok(store::Layer { notes, .. }) = store::read(&selector.project, &selector.map, store::Parts::Notes) else {
        return Ok(());
    };
    let learnt: rustc_hash::FxHashMap<(&str, &str), u32> =
        notes.learnt_cases().map(|(number, case)| ((case.path.as_str(), case.name.as_str()), number)).collect();
    for file in &mut selection.tests {
        for case in &mut file.cases {
            let number =
                case.id.map(|id| id.0).or_else(|| learnt.get(&(file.test.as_str(), case.name.as_str())).copied());
            if let Some(latest) = number.and_then(|number| notes.latest_of(number)) {
                case.last_outcome = Some(latest.outcome);
                case.seconds = latest.micros.map(|micros| micros as f64 / 1e6).or(case.seconds);
            }
        }
        file.seconds = seconds(&file.cases);
    }
    Ok(())
}
