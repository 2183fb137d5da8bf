//! Adds a run to the local layer. Each change is made under its lock, to the layer as it is by then.

mod cases;
mod failures;
mod pending;
mod sightings;
mod tree;

use std::time::{SystemTime, UNIX_EPOCH};

use crate::learnt::learn::{Learnt, Lesson};
use crate::learnt::sources::Sources;
use impact_map_format::Recording;
use impact_selector::change::Change;
use impact_selector::local::store;
use impact_selector::{Result, Selector};
use rustc_hash::FxHashSet;

pub use self::failures::note_recorded;
use self::pending::Ledger;
use crate::company::{Companies, Failures};
use crate::course::Course;
use crate::events::Tell;
use crate::history::History;
use crate::past::Past;
use crate::report::Shadow;
use crate::roster::Roster;
use crate::verdict::Verdict;

pub struct Memory<'a, 's> {
    pub selector: &'a Selector,
    pub sources: &'a Sources<'s>,
    pub past: &'a Past<'s>,
    pub started: SystemTime,
    pub companies: &'a Companies,
    /// In a refresh, the change. Edges and passes go with the old map, so only its gaps are worth closing.
    pub superseded: Option<&'a Change>,
}

impl<'a, 's> Memory<'a, 's> {
    fn ledger(&self, roster: &'a Roster) -> Ledger<'a, 's> {
        let started_micros = self.started.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64);
        Ledger { roster, past: self.past, started_micros }
    }

    /// Before anything runs, so that even a kill leaves it selected.
    pub fn note_as_unfinished(&self, roster: &Roster, is_whole_suite: bool) -> Result<()> {
        let (project, map) = (&self.selector.project, &self.selector.map);
        store::update(project, map, |layer| self.ledger(roster).add_unfinished(&mut layer.notes, is_whole_suite))
    }

    /// Gives the keys of the edges that it has added.
    pub fn remember(
        &self,
        roster: &Roster,
        course: &Course,
        verdicts: &[Option<Verdict>],
        shadow: Option<&mut Shadow>,
        tell: Tell<'_>,
    ) -> Result<FxHashSet<u64>> {
        let (project, map, sources, past) = (&self.selector.project, &self.selector.map, self.sources, self.past);
        if !course.has_booted && past.notes.pending.is_empty() {
            return Ok(FxHashSet::default());
        }
        let (ledger, mut snapshot) = (self.ledger(roster), past.now.clone());
        let unstable = &tree::as_run(project, sources, ledger.started_micros, &course.recordings, &mut snapshot, tell)?;
        let mut learning = Ok(FxHashSet::default());
        store::update(project, map, |layer| {
            let numbers = cases::number(roster, sources, &mut layer.notes, unstable);
            ledger.settle(&mut layer.notes, course, verdicts, &numbers);
            cases::note_outcomes(roster, &mut layer.notes, verdicts, &numbers);
            let mut history = History::decode(&layer.history, map);
            let lesson = Lesson { map, sources, unstable, only: self.superseded };
            learning = edges(&lesson, roster, &course.recordings, &numbers).map(|learnt| {
                let keys = learnt.keys().copied().collect();
                if self.superseded.is_none() {
                    layer.edges.add(learnt);
                    sightings::add(&mut history, past, roster, course, snapshot, (verdicts, &numbers));
                }
                keys
            });
            if let Some(shadow) = shadow {
                history.tally = shadow.add_to(history.tally);
                shadow.tally = history.tally;
            }
            let mut stored = Failures::decode(&layer.failures, map.fingerprint());
            failures::note_companies(&mut stored, roster, self.companies, &layer.notes, verdicts, &numbers);
            failures::note_messages(&mut stored, roster, course, &history, map);
            layer.failures = stored.encode();
            layer.history = history.encode_within_bounds(&layer.notes);
        })?;
        learning
    }
}

/// What the recordings show each numbered case to depend on.
fn edges(
    lesson: &Lesson<'_, '_>,
    roster: &Roster,
    recordings: &[Recording],
    numbers: &[Option<u32>],
) -> Result<Learnt> {
    let mut by_recording: Vec<_> = recordings.iter().map(|it| vec![None; it.cases.len()]).collect();
    for (case, number) in roster.cases.iter().zip(numbers) {
        case.attempts.iter().filter_map(|it| it.trace).for_each(|(boot, index)| by_recording[boot][index] = *number);
    }
    let mut learnt = Learnt::default();
    for (recording, numbers) in recordings.iter().zip(by_recording) {
        lesson.learn(recording, &numbers, &mut learnt)?;
    }
    Ok(learnt)
}
