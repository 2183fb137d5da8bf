//! What an answer may do to a selection. Scores only rise, so that no `--min-score` loses a test to Jev.

use std::sync::Arc;

use impact_map_format::{CaseId, NodeSet};

use super::{Consultation, MOST_CANDIDATES};
use crate::change::Change;
use crate::evidence::Findings;
use crate::selection::{Confidence, TestCase, TestFile, seconds};
use crate::symbols::lines;
use crate::weights::Signal;
use crate::{Result, Selection, Selector, text};

/// The share of its distance from 1 that a sure yes adds to a score.
const LIFT: f64 = 0.9;
/// The score of a file that only a sure yes selects: below the tests that ran the change.
const ADDED: f64 = 0.5;

pub fn apply(
    selector: &Selector,
    change: &Change,
    findings: &Findings,
    consultation: &Consultation,
    keep: f64,
    selection: &mut Selection,
) -> Result<()> {
    let mut report = consultation.report();
    let answers = match &consultation.answers {
        Ok(answers) => answers,
        Err(error) => {
            selection.warnings.push(format!("Jev failed, so the offline selection is used: {error}"));
            selection.jev = Some(report);
            return Ok(());
        }
    };
    let settings = &selector.project.config.jev;
    let most_direct = answers.most_direct.filter(|(_, probability)| *probability >= settings.most_direct.0);
    let most_direct = most_direct.map(|(index, _)| consultation.candidates[index].as_str());
    if answers.whole_suite >= settings.whole_suite.0 {
        (selection.whole_suite, selection.confidence) = (true, Confidence::Low);
        selection
            .warnings
            .push(format!("Jev holds that every test depends on the change ({:.2})", answers.whole_suite));
        report["whole_suite"] = true.into();
    }
    let may_drop = settings.may_drop && !selection.whole_suite && selection.tests.len() > MOST_CANDIDATES;
    let firm = may_drop.then(|| firm_cases(selector, change, findings)).transpose()?;

    let (mut added, mut dropped) = (0, Vec::new());
    for (path, &yes) in consultation.candidates.iter().zip(&answers.exercises) {
        let position = selection.tests.iter().position(|file| file.test == *path);
        let is_most_direct = most_direct == Some(path);
        if yes < keep && !is_most_direct {
            let is_weak =
                |at: &usize| firm.as_ref().is_some_and(|it| is_weak(selector, findings, it, &selection.tests[*at]));
            dropped.extend(position.filter(is_weak).map(|at| selection.tests.remove(at).test));
            continue;
        }
        let at = position.unwrap_or(selection.tests.len());
        if position.is_none() {
            selection.tests.push(whole_file(selector, findings, path)?);
            added += 1;
        }
        let file = &mut selection.tests[at];
        match position {
            _ if is_most_direct => endorse(file, "Jev: the test most directly written for the change", |_| 1.0),
            Some(_) => endorse(file, &exercises(yes), |score| score + (1.0 - score) * LIFT * yes),
            None => endorse(file, &exercises(yes), |_| ADDED * yes),
        }
    }
    let is_first = |file: &TestFile| most_direct == Some(&file.test);
    selection.tests.sort_by(|a, b| is_first(b).cmp(&is_first(a)).then(b.score.total_cmp(&a.score)));
    if !dropped.is_empty() {
        selection.confidence = selection.confidence.min(Confidence::Medium);
        let count = text::count(dropped.len(), "weakly selected test file");
        selection.warnings.push(format!("Jev dropped {count}; `may_drop = false` under [jev] forbids that"));
    }
    report["most_direct"] = most_direct.into();
    report["added"] = added.into();
    report["dropped"] = dropped.len().into();
    report["dropped_tests"] = dropped.into();
    selection.jev = Some(report);
    Ok(())
}

fn exercises(probability: f64) -> String {
    format!("Jev: exercises the change ({probability:.2})")
}

fn endorse(file: &mut TestFile, reason: &str, raise: impl Fn(f64) -> f64) {
    let reason: Arc<str> = reason.into();
    let of_cases = file.cases.iter_mut().map(|case| (&mut case.score, &mut case.reasons));
    for (score, reasons) in of_cases.chain([(&mut file.score, &mut file.reasons)]) {
        *score = (raise(*score) * 1000.0).round() / 1000.0;
        reasons.push(Arc::clone(&reason));
    }
}

fn whole_file(selector: &Selector, findings: &Findings, path: &str) -> Result<TestFile> {
    let tier = if selector.project.config.is_contract_test(path) { 3 } else { 2 };
    let mut cases = Vec::new();
    for id in selector.map.find_file(path)?.into_iter().flat_map(|(_, entry)| entry.cases.clone()).map(CaseId) {
        let case = selector.map.case(id)?;
        cases.extend(findings.renamed.get(&id).map_or(Some(&case.name), Option::as_ref).map(|name| TestCase {
            name: name.clone(),
            score: 0.0,
            tier,
            seconds: Some(case.seconds()),
            reasons: Vec::new(),
            last_outcome: Some(case.outcome),
            id: Some(id),
        }));
    }
    let (test, seconds) = (path.to_owned(), seconds(&cases));
    Ok(TestFile { test, score: 0.0, tier, seconds, reasons: Vec::new(), whole_file: true, cases })
}

fn is_inexact(signal: Signal) -> bool {
    matches!(signal, Signal::Uses | Signal::File | Signal::Static | Signal::Convention)
}

/// The cases that no answer may drop: those with exact evidence, and those that ran changed code, even
/// where the rules selected them only for running its file.
fn firm_cases(selector: &Selector, change: &Change, findings: &Findings) -> Result<NodeSet> {
    let map = &selector.map;
    let exact = findings.evidence.iter().filter(|evidence| !is_inexact(evidence.signal));
    let mut firm = exact.fold(NodeSet::new(), |all, evidence| all | &evidence.cases);
    for report in &findings.files {
        let Some((id, entry)) = map.find_file(&report.path)? else { continue };
        let recorded = map.symbols(id)?;
        // Line numbers mean something only if the change starts from the recorded text.
        let hunks = (change.file(&report.path))
            .filter(|file| file.old.as_ref().map(|old| &old.entry.id) == entry.blob.as_ref())
            .and_then(|file| file.texts())
            .map(|(old, new)| lines::hunks(old, new));
        for (symbol, ran) in recorded.outline.symbols.iter().zip(&recorded.ran) {
            let touches = |hunk: &lines::Hunk| symbol.first_line < hunk.old.end && hunk.old.start <= symbol.last_line;
            if hunks.as_ref().is_none_or(|hunks| hunks.iter().any(touches)) {
                firm |= map.set(*ran)?;
            }
        }
    }
    Ok(firm)
}

fn is_weak(selector: &Selector, findings: &Findings, firm: &NodeSet, file: &TestFile) -> bool {
    let config = &selector.project.config;
    let is_demanded =
        config.always_run.matches(&file.test) || config.rules.iter().any(|rule| rule.tests.matches(&file.test));
    file.tier > 1
        && !is_demanded
        && file.cases.iter().filter_map(|case| case.id).all(|id| !firm.contains(id.0))
        && findings.picks.iter().all(|pick| pick.path != file.test || is_inexact(pick.signal))
}
