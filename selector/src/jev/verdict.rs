//! What an answer may do to a selection. Scores only rise, so that no `--min-score` loses a test to Jev.

use std::sync::Arc;

use impact_map_format::CaseId;

use super::candidates::MOST_CANDIDATES;
use super::consultation::Consultation;
use super::firm::Firm;
use crate::change::Change;
use crate::selection::{Confidence, TestCase, TestFile, seconds};
use crate::{Mapped, Result, Selection, text};
use impact_engine::Findings;

/// The share of its distance from 1 that a sure yes adds to a score.
const LIFT: f64 = 0.9;
/// The score of a file that only a sure yes selects: below the tests that ran the change.
const ADDED: f64 = 0.5;

pub fn apply(
    mapped: Mapped<'_>,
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
    let settings = &mapped.project.config.jev;
    let most_direct = answers.most_direct.filter(|(_, probability)| *probability >= settings.most_direct.0);
    let most_direct = most_direct.map(|(index, _)| consultation.candidates[index].as_str());
    if answers.whole_suite >= settings.whole_suite.0 {
        (selection.whole_suite, selection.confidence) = (true, Confidence::Low);
        selection
            .warnings
            .push(format!("Jev holds that every test depends on the change ({:.2})", answers.whole_suite));
        report["whole_suite"] = true.into();
    }
    let is_wanted = |path: &str, yes: f64| yes >= keep || most_direct == Some(path);
    let (wanted, unwanted): (Vec<_>, Vec<_>) =
        consultation.verdicts(answers).partition(|(path, yes)| is_wanted(path, *yes));

    let mut dropped = Vec::new();
    if settings.may_drop && !selection.whole_suite && selection.tests.len() > MOST_CANDIDATES {
        dropped = drop_weak(&Firm::find(mapped, change, findings)?, &unwanted, selection);
    }
    let staying = selection.tests.len();
    for (path, yes) in wanted {
        let position = selection.tests.iter().position(|file| file.test == path);
        let at = position.unwrap_or(selection.tests.len());
        if position.is_none() {
            selection.tests.push(whole_file(mapped, findings, path)?);
        }
        let file = &mut selection.tests[at];
        let reason = match position {
            _ if most_direct == Some(path) => endorse(file, "the test most directly written for the change", |_| 1.0),
            Some(_) => endorse(file, &exercises(yes), |score| score + (1.0 - score) * LIFT * yes),
            None => endorse(file, &exercises(yes), |_| ADDED * yes),
        };
        selection.endorsed.insert(path.to_owned(), reason);
    }
    let is_first = |file: &TestFile| most_direct == Some(&file.test);
    selection.tests.sort_by(|a, b| is_first(b).cmp(&is_first(a)).then(b.score.total_cmp(&a.score)));
    report["most_direct"] = most_direct.into();
    report["added"] = (selection.tests.len() - staying).into();
    report["dropped"] = dropped.len().into();
    report["dropped_tests"] = dropped.into();
    selection.jev = Some(report);
    Ok(())
}

/// Gives the files that it dropped.
fn drop_weak(firm: &Firm<'_>, unwanted: &[(&str, f64)], selection: &mut Selection) -> Vec<String> {
    let is_dropped = |file: &mut TestFile| unwanted.iter().any(|(path, _)| *path == file.test) && !firm.holds(file);
    let dropped: Vec<_> = selection.tests.extract_if(.., is_dropped).map(|file| file.test).collect();
    if !dropped.is_empty() {
        selection.confidence = selection.confidence.min(Confidence::Medium);
        let count = text::count(dropped.len(), "weakly selected test file");
        selection.warnings.push(format!("Jev dropped {count}; `may_drop = false` under [jev] forbids that"));
    }
    dropped
}

fn exercises(probability: f64) -> String {
    format!("exercises the change ({probability:.2})")
}

fn endorse(file: &mut TestFile, reason: &str, raise: impl Fn(f64) -> f64) -> Arc<str> {
    let reason: Arc<str> = format!("Jev: {reason}").into();
    let of_cases = file.cases.iter_mut().map(|case| (&mut case.score, &mut case.reasons));
    for (score, reasons) in of_cases.chain([(&mut file.score, &mut file.reasons)]) {
        *score = score.max((raise(*score) * 1000.0).round() / 1000.0);
        reasons.push(Arc::clone(&reason));
    }
    reason
}

fn whole_file(mapped: Mapped<'_>, findings: &Findings, path: &str) -> Result<TestFile> {
    let tier = if mapped.project.config.is_contract_test(path) { 3 } else { 2 };
    let mut cases = Vec::new();
    for id in mapped.map.find_file(path)?.into_iter().flat_map(|(_, entry)| entry.cases.clone()).map(CaseId) {
        let case = mapped.map.case(id)?;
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
