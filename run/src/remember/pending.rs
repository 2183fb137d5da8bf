//! The cases that stay selected until they have run, or passed.

use impact_selector::local::{Notes, Pending};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::course::Course;
use crate::past::Past;
use crate::roster::{Case, Roster, Standing};
use crate::verdict::Verdict;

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

pub struct Ledger<'a, 's> {
    pub roster: &'a Roster,
    pub past: &'a Past<'s>,
    pub started_micros: u64,
}

impl Ledger<'_, '_> {
    fn pending(&self, case: Option<&Case>, number: Option<u32>, has_failed: bool) -> Pending {
        let name = case.map(|case| case.name.clone()).filter(|name| !name.is_empty());
        Pending { number, name, has_failed, base: self.past.base.commit.clone(), since: self.started_micros }
    }

    pub fn add_unfinished(&self, notes: &mut Notes, is_whole_suite: bool) {
        for (path, file) in &self.roster.files {
            let cases =
                file.cases.iter().map(|at| &self.roster.cases[*at]).filter(|it| it.is_waiting() && it.is_selected);
            let is_whole = file.is_open && (file.is_selected || is_whole_suite);
            let whole = is_whole.then(|| self.pending(None, None, false));
            add_pending(notes, path, cases.map(|it| self.pending(Some(it), it.number, false)).chain(whole).collect());
        }
    }

    pub fn settle(&self, notes: &mut Notes, course: &Course, verdicts: &[Option<Verdict>], numbers: &[Option<u32>]) {
        // A later run's entries are its own to settle.
        let is_ours = |pending: &Pending| pending.since <= self.started_micros;
        for (path, file) in &self.roster.files {
            let (mut passed, mut finished, mut more) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
            for at in &file.cases {
                let case = &self.roster.cases[*at];
                let identities = [identity(case.number, Some(&case.name)), identity(None, Some(&case.name))];
                match verdicts[*at] {
                    None if case.standing != Standing::Gone => {}
                    Some(Verdict::NotRun) if !course.is_complete || course.keeps_owing => {
                        more.extend(case.is_selected.then(|| self.pending(Some(case), case.number, false)))
                    }
                    Some(Verdict::NotRun) => finished.extend(identities),
                    Some(Verdict::NewlyFailing) => {
                        finished.extend(identities);
                        let base = self.past.owed(case).map_or(&self.past.base.commit, |it| &it.base).clone();
                        more.push(Pending { base, ..self.pending(Some(case), numbers[*at], true) });
                    }
                    _ => passed.extend(identities),
                }
            }
            if (file.was_loaded || course.is_complete) && !course.keeps_owing {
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
}
