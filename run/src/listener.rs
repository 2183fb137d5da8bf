//! Enters the messages of one boot in the roster.

use std::process::ExitStatus;

use impact_map_format::{Outcome, Recording};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::messages::{Attempt, Failure, Item, Message};
use crate::roster::{Case, File, Roster, Standing};

pub struct Ending {
    pub status: ExitStatus,
    /// Every process that began its tests went through all of them.
    pub is_complete: bool,
    pub has_failures: bool,
    pub errors: Vec<Failure>,
}

/// What has been heard of one boot.
#[derive(Default)]
pub struct Listener {
    began: usize,
    ended: usize,
    loaded: FxHashSet<String>,
    present: FxHashSet<usize>,
    found: FxHashMap<(String, usize), usize>,
    /// The cases that have a result from this boot.
    reported: Vec<usize>,
    errors: Vec<Failure>,
}

impl Listener {
    /// How many results there have been.
    pub fn done(&self) -> usize {
        self.reported.len()
    }

    /// Gives the case that has just failed, if one has.
    pub fn hear(&mut self, message: Message, roster: &mut Roster, is_signalled: bool) -> Option<usize> {
        match message {
            Message::Began => self.began += 1,
            Message::Ended => self.ended += 1,
            Message::Loaded(path, slots) => {
                self.loaded.insert(path);
                self.present.extend(slots);
            }
            Message::Unloadable(path, error) => roster.files.entry(path).or_default().load_error = Some(error),
            Message::Found(item) => _ = self.place(item, roster),
            // The signal may be what made it fail.
            Message::Result(_, Attempt { outcome: Outcome::Failed, .. }) | Message::Error(_) if is_signalled => {}
            Message::Result(item, attempt) => {
                let (at, has_failed) = (self.place(item, roster), attempt.outcome == Outcome::Failed);
                roster.cases[at].attempts.push(attempt);
                self.reported.push(at);
                return has_failed.then_some(at);
            }
            Message::Error(error) => self.errors.push(error),
        }
        None
    }

    fn place(&mut self, item: Item, roster: &mut Roster) -> usize {
        let at = item.slot.filter(|slot| *slot < roster.cases.len()).unwrap_or_else(|| {
            *self.found.entry((item.path.clone(), item.index)).or_insert_with(|| {
                let file = roster.files.entry(item.path.clone()).or_insert_with(|| File::found(&item.locator));
                let (rank, is_selected, standing) = (file.rank, file.is_selected, Standing::Wanted);
                roster.add(Case { path: item.path, rank, is_selected, standing, is_found: true, ..Case::default() })
            })
        });
        self.present.insert(at);
        let case = &mut roster.cases[at];
        (case.line, case.name, case.locator) = (item.line, item.name, item.locator);
        at
    }

    /// Finds each case of this boot in its recording.
    pub fn tie_to(&self, recording: &Recording, boot: usize, roster: &mut Roster) {
        let mut recorded: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (index, case) in recording.cases.iter().map(|case| &case.result).enumerate() {
            recorded.entry((case.name.as_str(), case.locator.as_str())).or_default().push(index);
        }
        for at in &self.reported {
            let case = &mut roster.cases[*at];
            let alike = recorded.get(&(case.name.as_str(), case.locator.as_str())).map_or(&[][..], Vec::as_slice);
            let is_here = |index: &&usize| {
                let result = &recording.cases[**index].result;
                alike.len() == 1 || (result.path == case.path && result.line == case.line)
            };
            let trace = alike.iter().rfind(is_here).map(|index| (boot, *index));
            case.attempts.last_mut().into_iter().for_each(|attempt| attempt.trace = trace);
        }
    }

    pub fn end(self, status: ExitStatus, roster: &mut Roster) -> Ending {
        for (_, file) in roster.files.iter_mut().filter(|(path, _)| self.loaded.contains(*path)) {
            file.was_loaded = true;
            for at in file.cases.iter().filter(|at| !self.present.contains(at)) {
                let case = &mut roster.cases[*at];
                case.standing = if case.attempts.is_empty() { Standing::Gone } else { case.standing };
            }
        }
        let ended_failing =
            |at: &usize| roster.cases[*at].attempts.last().is_some_and(|it| it.outcome == Outcome::Failed);
        Ending {
            status,
            is_complete: self.began > 0 && self.began == self.ended,
            has_failures: self.reported.iter().any(ended_failing),
            // A helper script may have died without harm.
            errors: if status.success() { Vec::new() } else { self.errors },
        }
    }
}
