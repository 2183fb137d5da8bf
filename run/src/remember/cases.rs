//! The cases that only runs have met, and the latest outcome of each case.

use std::collections::BTreeSet;

use crate::learnt::sources::Sources;
use impact_map_format::Outcome;
use impact_selector::local::{FIRST_LEARNT, Latest, LearntCase, Notes, Trouble};
use rustc_hash::FxHashMap;

use crate::roster::{Case, Roster, Standing};
use crate::verdict::Verdict;

/// Gives each case that ran a number, and brings the learnt cases of the loaded files up to date.
pub fn number(
    roster: &Roster,
    sources: &Sources<'_>,
    notes: &mut Notes,
    unstable: &BTreeSet<String>,
) -> Vec<Option<u32>> {
    let key =
        |path: &str, name: &str, locator: &str, line: u32| (path.to_owned(), name.to_owned(), locator.to_owned(), line);
    // Another run may have met the same new cases.
    let mut known: FxHashMap<_, u32> =
        notes.learnt_cases().map(|(number, it)| (key(&it.path, &it.name, &it.locator, it.line), number)).collect();
    let number = |case: &Case| {
        let file = &roster.files[&case.path];
        let own = case
            .number
            .filter(|it| *it < FIRST_LEARNT || notes.learnt_case(*it).is_some_and(|it| it.path == case.path));
        let is_new = own.is_none() && !case.attempts.is_empty() && !case.path.is_empty();
        if !is_new && (own < Some(FIRST_LEARNT) || !file.was_loaded) {
            return own;
        }
        let number =
            own.or_else(|| known.remove(&key(&case.path, &case.name, &case.locator, case.line))).unwrap_or_else(|| {
                notes.learnt.push(None);
                FIRST_LEARNT + notes.learnt.len() as u32 - 1
            });
        let blob = sources.blob(&case.path).filter(|_| !unstable.contains(&case.path)).cloned().unwrap_or_default();
        let (path, name, locator, line) = key(&case.path, &case.name, &case.locator, case.line);
        let learnt = LearntCase { path, name, locator, framework: file.framework, line, blob };
        notes.learnt[(number - FIRST_LEARNT) as usize] = (case.standing != Standing::Gone).then_some(learnt);
        Some(number)
    };
    roster.cases.iter().map(number).collect()
}

pub fn note_outcomes(roster: &Roster, notes: &mut Notes, verdicts: &[Option<Verdict>], numbers: &[Option<u32>]) {
    let mut newest = Vec::new();
    for ((case, verdict), number) in roster.cases.iter().zip(verdicts).zip(numbers) {
        let (Some(number), Some(outcome)) = (*number, case.outcome()) else { continue };
        let passing = case.attempts.iter().rfind(|it| it.run.outcome != Outcome::Failed).map(|it| it.micros);
        newest.push(Latest { number, outcome, micros: passing.or(notes.latest_of(number).and_then(|it| it.micros)) });
        if *verdict == Some(Verdict::Flaky) || outcome == Outcome::Failed {
            let trouble = if outcome == Outcome::Failed { Trouble::Failed } else { Trouble::Flaky };
            notes.troubles.note(number, &case.path, &case.name, trouble);
        }
    }
    newest.append(&mut notes.latest);
    newest.sort_by_key(|it| it.number);
    newest.dedup_by_key(|it| it.number);
    newest.retain(|it| it.number < FIRST_LEARNT || notes.learnt_case(it.number).is_some());
    notes.latest = newest;
    notes.troubles.forget_old();
}
