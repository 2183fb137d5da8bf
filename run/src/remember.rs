//! Adds a run to the local layer. Each change is made under its lock, to the layer as it is by then.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use impact_map_format::shard::Unit;
use impact_map_format::{Outcome, Topic};
use impact_selector::local::learn::{Learnt, Lesson};
use impact_selector::local::snapshot::{Snapshot, stamp};
use impact_selector::local::store::{self, Layer};
use impact_selector::local::{FIRST_LEARNT, Latest, LearntCase, Notes, Pending, Trouble};
use impact_selector::{Result, conventions};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::history::{History, Moment, Sighting, Witness};
use crate::report::{Shadow, Verdict};
use crate::roster::{Case, Standing};
use crate::rounds::Course;
use crate::{Notice, Run};

/// What tells one pending case from another in its file.
fn identity(number: Option<u32>, name: Option<&str>) -> (Option<u32>, Option<String>) {
    (number, name.filter(|_| number.is_none()).map(str::to_owned))
}

/// Adds pending cases to a file's. One that is there already keeps the later time, and any failure.
fn add_pending(notes: &mut Notes, path: &str, more: Vec<Pending>) {
    if more.is_empty() {
        return;
    }
    let all = notes.pending.entry(path.to_owned()).or_default();
    let mut places: FxHashMap<_, usize> =
        all.iter().enumerate().map(|(at, it)| (identity(it.number, it.name.as_deref()), at)).collect();
    for new in more {
        let at = *places.entry(identity(new.number, new.name.as_deref())).or_insert(all.len());
        match all.get_mut(at) {
            Some(old) if old.has_failed && !new.has_failed => old.since = old.since.max(new.since),
            Some(old) => *old = Pending { since: old.since.max(new.since), ..new },
            None => all.push(new),
        }
    }
}

impl Run<'_> {
    fn started_micros(&self) -> u64 {
        self.started.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
    }

    fn pending(&self, case: Option<&Case>, number: Option<u32>, has_failed: bool) -> Pending {
        let name = case.map(|case| case.name.clone()).filter(|name| !name.is_empty());
        Pending { number, name, has_failed, base: self.change.base.clone(), since: self.started_micros() }
    }

    /// Before anything runs, so that even a kill leaves it selected.
    pub(crate) fn note_as_unfinished(&self) -> Result<()> {
        store::update(&self.selector.project, &self.selector.map, |layer| {
            for (path, file) in &self.roster.files {
                let cases =
                    file.cases.iter().map(|at| &self.roster.cases[*at]).filter(|it| it.is_waiting() && it.is_selected);
                let is_whole = file.is_open && (file.is_selected || self.selection.whole_suite);
                let whole = is_whole.then(|| self.pending(None, None, false));
                add_pending(
                    &mut layer.notes,
                    path,
                    cases.map(|it| self.pending(Some(it), it.number, false)).chain(whole).collect(),
                );
            }
        })
    }

    pub(crate) fn remember(
        &self,
        course: &Course,
        verdicts: &[Option<Verdict>],
        shadow: Option<&mut Shadow>,
        tell: &mut dyn FnMut(Notice),
    ) -> Result<()> {
        if !course.has_booted && self.past.notes.pending.is_empty() {
            return Ok(());
        }
        let (snapshot, unstable) = self.snapshot_as_run(course, tell)?;
        let mut learning = Ok(());
        store::update(&self.selector.project, &self.selector.map, |layer| {
            let numbers = self.number_cases(&mut layer.notes, &unstable);
            self.settle_pending(&mut layer.notes, course, verdicts, &numbers);
            self.note_outcomes(&mut layer.notes, verdicts, &numbers);
            let mut history = History::decode(&layer.history, &self.selector.map);
            learning = self.add_edges(layer, course, &numbers, &unstable);
            if learning.is_ok() {
                self.add_sightings(&mut history, course, snapshot, &numbers);
            }
            if let Some(shadow) = shadow {
                history.tally = shadow.add_to(history.tally);
                shadow.tally = history.tally;
            }
            layer.history = history.encode_within_bounds(&layer.notes);
        })?;
        learning
    }

    /// What the tests ran on, and the files of which that is not known because they were saved meanwhile.
    fn snapshot_as_run(&self, course: &Course, tell: &mut dyn FnMut(Notice)) -> Result<(Snapshot, BTreeSet<String>)> {
        let (project, before) = (&self.selector.project, &self.sources.files);
        let after = project.repo.files(None)?;
        let differs = |path: &&String| before.get(*path) != after.get(*path);
        let mut unstable: BTreeSet<String> = before.keys().chain(after.keys()).filter(differs).cloned().collect();
        let mut snapshot = self.past.now.clone();
        for path in inputs(course) {
            // The content may be back to what it was, while Ruby saw something else in between. Bundler touches its lock.
            let saved =
                project.repo.absolute(path).metadata().map_or(0, |it| it.ctime() * 1_000_000 + it.ctime_nsec() / 1000);
            let was_saved =
                saved as u64 > self.started_micros() && !path.ends_with(".lock") && !path.ends_with(".locked");
            if before.contains_key(path) && (was_saved || unstable.contains(path)) {
                tell(Notice::Warning(format!(
                    "{path} was saved while the tests ran, so those that use it will run again"
                )));
                unstable.insert(path.to_owned());
            } else if !before.contains_key(path) && !conventions::is_scratch(path) {
                snapshot.ignored.insert(path.to_owned(), stamp(project, path) ^ u64::from(was_saved));
            }
        }
        unstable.iter().for_each(|path| snapshot.forget(path));
        Ok((snapshot, unstable))
    }

    /// Gives each case that ran a number, and brings the learnt cases of the loaded files up to date.
    fn number_cases(&self, notes: &mut Notes, unstable: &BTreeSet<String>) -> Vec<Option<u32>> {
        let key = |path: &str, name: &str, locator: &str, line: u32| {
            (path.to_owned(), name.to_owned(), locator.to_owned(), line)
        };
        // Another run may have met the same new cases.
        let mut known: FxHashMap<_, u32> =
            notes.learnt_cases().map(|(number, it)| (key(&it.path, &it.name, &it.locator, it.line), number)).collect();
        let number = |case: &Case| {
            let file = &self.roster.files[&case.path];
            let own = case
                .number
                .filter(|it| *it < FIRST_LEARNT || notes.learnt_case(*it).is_some_and(|it| it.path == case.path));
            let is_new = own.is_none() && !case.attempts.is_empty() && !case.path.is_empty();
            if !is_new && (own < Some(FIRST_LEARNT) || !file.was_loaded) {
                return own;
            }
            let number = own
                .or_else(|| known.remove(&key(&case.path, &case.name, &case.locator, case.line)))
                .unwrap_or_else(|| {
                    notes.learnt.push(None);
                    FIRST_LEARNT + notes.learnt.len() as u32 - 1
                });
            let blob =
                self.sources.blob(&case.path).filter(|_| !unstable.contains(&case.path)).cloned().unwrap_or_default();
            let (path, name, locator, line) = key(&case.path, &case.name, &case.locator, case.line);
            let learnt = LearntCase { path, name, locator, framework: file.framework, line, blob };
            notes.learnt[(number - FIRST_LEARNT) as usize] = (case.standing != Standing::Gone).then_some(learnt);
            Some(number)
        };
        self.roster.cases.iter().map(number).collect()
    }

    fn settle_pending(
        &self,
        notes: &mut Notes,
        course: &Course,
        verdicts: &[Option<Verdict>],
        numbers: &[Option<u32>],
    ) {
        // A later run's entries are its own to settle.
        let is_ours = |pending: &Pending| pending.since <= self.started_micros();
        for (path, file) in &self.roster.files {
            let (mut passed, mut finished, mut more) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
            for at in &file.cases {
                let case = &self.roster.cases[*at];
                let identities = [identity(case.number, Some(&case.name)), identity(None, Some(&case.name))];
                match verdicts[*at] {
                    None if case.standing != Standing::Gone => {}
                    Some(Verdict::NotRun) if !course.is_complete => {
                        more.extend(case.is_selected.then(|| self.pending(Some(case), case.number, false)))
                    }
                    Some(Verdict::NotRun) => finished.extend(identities),
                    // It was newly failing against an older base.
                    Some(Verdict::AlreadyFailing)
                        if self.past.is_owed_from_elsewhere(case) && !course.at_base.contains_key(at) =>
                    {
                        finished.extend(identities)
                    }
                    Some(Verdict::NewlyFailing) => {
                        finished.extend(identities);
                        let base = self.past.owed(case).map_or(&self.change.base, |it| &it.base).clone();
                        more.push(Pending { base, ..self.pending(Some(case), numbers[*at], true) });
                    }
                    _ => passed.extend(identities),
                }
            }
            if file.was_loaded || course.is_complete {
                finished.insert((None, None));
            }
            if let Some(all) = notes.pending.get_mut(path) {
                let listed: FxHashSet<_> = file.cases.iter().filter_map(|at| self.roster.cases[*at].number).collect();
                all.retain(|it| {
                    let identity = identity(it.number, it.name.as_deref());
                    let is_gone = file.was_loaded && it.number.is_some_and(|number| !listed.contains(&number));
                    !is_ours(it)
                        || !(is_gone || passed.contains(&identity) || (finished.contains(&identity) && !it.has_failed))
                });
            }
            add_pending(notes, path, more);
        }
        notes.pending.retain(|_, all| !all.is_empty());
    }

    fn note_outcomes(&self, notes: &mut Notes, verdicts: &[Option<Verdict>], numbers: &[Option<u32>]) {
        let mut newest = Vec::new();
        for ((case, verdict), number) in self.roster.cases.iter().zip(verdicts).zip(numbers) {
            let (Some(number), Some(outcome)) = (*number, case.outcome()) else { continue };
            let passing = case.attempts.iter().rfind(|it| it.outcome != Outcome::Failed).map(|it| it.micros);
            newest.push(Latest {
                number,
                outcome,
                micros: passing.or(notes.latest_of(number).and_then(|it| it.micros)),
            });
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

    fn add_edges(
        &self,
        layer: &mut Layer,
        course: &Course,
        numbers: &[Option<u32>],
        unstable: &BTreeSet<String>,
    ) -> Result<()> {
        let mut by_recording: Vec<_> = course.recordings.iter().map(|it| vec![None; it.cases.len()]).collect();
        for (case, number) in self.roster.cases.iter().zip(numbers) {
            case.attempts
                .iter()
                .filter_map(|it| it.trace)
                .for_each(|(boot, index)| by_recording[boot][index] = *number);
        }
        let (lesson, mut learnt) =
            (Lesson { map: &self.selector.map, sources: &self.sources, unstable }, Learnt::default());
        for (recording, numbers) in course.recordings.iter().zip(by_recording) {
            lesson.learn(recording, &numbers, &mut learnt)?;
        }
        layer.edges.add(learnt);
        Ok(())
    }

    fn add_sightings(&self, history: &mut History, course: &Course, snapshot: Snapshot, numbers: &[Option<u32>]) {
        let (texts, setting) = (&self.past.history.texts, self.past.setting);
        let edited = snapshot.edits.values().flatten().filter_map(|entry| texts.get_key_value(&entry.id));
        history.texts.extend(edited.map(|(id, text)| (id.clone(), text.clone())));
        let now = history.add_moment(Moment { snapshot, setting });
        let base = history.add_moment(Moment { snapshot: self.past.base.clone(), setting });
        for (at, (case, number)) in self.roster.cases.iter().zip(numbers).enumerate() {
            let (Some(number), Some(outcome)) = (*number, case.outcome()) else { continue };
            if let Some(Some(checked)) = course.at_base.get(&at) {
                let failure = checked.failure.as_ref().map_or(0, |it| it.fingerprint);
                history.add_sighting(
                    number,
                    Sighting { moment: base, outcome: checked.outcome, failure, witness: Witness::BaseCheck },
                );
            }
            // A pass in a suite that died must not let the next run skip the death.
            let is_traced = course.errors.is_empty() && case.attempts.last().is_some_and(|it| it.trace.is_some());
            let witness = if is_traced { Witness::Traced } else { Witness::Untraced };
            history.add_sighting(
                number,
                Sighting { moment: now, outcome, failure: case.failure().map_or(0, |it| it.fingerprint), witness },
            );
        }
        if course.is_complete && course.errors.is_empty() && !course.recordings.is_empty() {
            let files =
                self.roster.files.iter().filter(|(_, file)| file.was_loaded).map(|(path, _)| Some(path.clone()));
            history.listed.extend(files.chain(self.roster.is_open.then_some(None)).map(|path| (path, now)));
        }
    }
}

/// The files that the tests loaded or read, and did not write.
fn inputs(course: &Course) -> BTreeSet<&str> {
    let keys = |topics: &'static [Topic]| {
        course.recordings.iter().flat_map(|it| &it.units).filter_map(move |unit| match unit {
            Unit::Probe { topic, key } if topics.contains(topic) => Some(key.as_str()),
            _ => None,
        })
    };
    let written: BTreeSet<&str> = keys(&[Topic::Wrote]).collect();
    keys(&[Topic::Read, Topic::Loaded, Topic::LoadedByChild]).filter(|path| !written.contains(path)).collect()
}
