//! Enters the outcomes of a run in the history.

use impact_map_format::Outcome;
use rustc_hash::FxHashSet;

use crate::company;
use crate::course::Course;
use crate::history::{History, Moment, Sighting, Witness};
use crate::learnt::snapshot::Snapshot;
use crate::past::Past;
use crate::roster::Roster;
use crate::verdict::Verdict;

/// `snapshot` is what the tests ran on, and the verdicts and numbers are by case of the roster.
pub fn add(
    history: &mut History,
    past: &Past<'_>,
    roster: &Roster,
    course: &Course,
    snapshot: Snapshot,
    (verdicts, numbers): (&[Option<Verdict>], &[Option<u32>]),
) {
    let (texts, setting) = (&past.history.texts, past.setting);
    let edited = snapshot.edits.values().flatten().filter_map(|entry| texts.get_key_value(&entry.id));
    history.texts.extend(edited.map(|(id, text)| (id.clone(), text.clone())));
    let now = history.add_moment(Moment { snapshot, setting });
    let base = history.add_moment(Moment { snapshot: past.base.clone(), setting });
    // A test that may have had a part in a failure has not passed, also once that failure is stashed away.
    let failing = roster.cases.iter().zip(verdicts).filter(|(_, verdict)| **verdict == Some(Verdict::NewlyFailing));
    let companies = failing.filter_map(|(case, _)| case.company_of_failure()).filter(|(_, needs_it)| *needs_it);
    let accomplices: FxHashSet<usize> = company::longest(companies.map(|it| it.0)).concat().into_iter().collect();
    for (at, (case, number)) in roster.cases.iter().zip(numbers).enumerate() {
        let (Some(number), Some(outcome)) = (*number, case.outcome()) else { continue };
        if let Some(Some(checked)) = course.at_base.get(&at) {
            let failure = checked.fingerprint();
            history.add_sighting(
                number,
                Sighting { moment: base, outcome: checked.run.outcome, failure, witness: Witness::BaseCheck },
            );
        }
        // A pass in a suite that died must not let the next run skip the death.
        let is_traced = course.errors.is_empty() && case.attempts.last().is_some_and(|it| it.trace.is_some());
        let witness = if is_traced && !(outcome == Outcome::Passed && accomplices.contains(&at)) {
            Witness::Traced
        } else {
            Witness::Untraced
        };
        history.add_sighting(
            number,
            Sighting { moment: now, outcome, failure: case.failure().map_or(0, |it| it.fingerprint), witness },
        );
    }
    if course.is_complete && !course.was_filtered && course.errors.is_empty() && !course.recordings.is_empty() {
        let is_whole = roster.is_open && roster.files.values().all(|file| file.was_loaded || file.is_open);
        let files = roster.files.iter().filter(|(_, file)| file.was_loaded).map(|(path, _)| Some(path.clone()));
        history.listed.extend(files.chain(is_whole.then_some(None)).map(|path| (path, now)));
    }
}
