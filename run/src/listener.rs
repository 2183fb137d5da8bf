//! Enters the messages of one boot in the roster.

use std::collections::BTreeMap;
use std::process::ExitStatus;
use std::rc::Rc;

use impact_map_format::{Outcome, Recording};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::company;
use crate::messages::{Failure, Item, Message};
use crate::roster::{Case, File, Roster, Standing};

pub struct Ending {
    pub status: ExitStatus,
    /// Every process that began its tests went through all of them.
    pub is_complete: bool,
    pub has_failures: bool,
    pub errors: Vec<Failure>,
    pub was_filtered: bool,
    pub borrowed: Vec<String>,
    /// Every process that began its tests ended as its framework told it to.
    pub has_usual_exits: bool,
    /// The command's status is that of such a process, with none between the two.
    pub is_runners_status: bool,
}

/// What has been heard of one boot.
#[derive(Default)]
pub struct Listener {
    boot: usize,
    /// By process, then by start: each case, with which of its attempts those were.
    starts: BTreeMap<u32, BTreeMap<usize, (usize, Vec<usize>)>>,
    was_filtered: bool,
    borrowed: Vec<String>,
    exits: Vec<(u32, i32)>,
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
    pub fn new(boot: usize) -> Self {
        Self { boot, ..Self::default() }
    }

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
            Message::Result(.., attempt) if is_signalled && attempt.run.outcome == Outcome::Failed => {}
            Message::Error(_) if is_signalled => {}
            Message::Result(item, (process, start), attempt) => {
                let (at, has_failed) = (self.place(item, roster), attempt.run.fails_the_command());
                let (_, attempts) = self.starts.entry(process).or_default().entry(start).or_insert((at, Vec::new()));
                attempts.push(roster.cases[at].attempts.len());
                roster.cases[at].attempts.push(attempt);
                self.reported.push(at);
                return has_failed.then_some(at);
            }
            Message::Filtered => self.was_filtered = true,
            Message::Borrowed(path) => self.borrowed.push(path),
            Message::Exited(parent, status) => self.exits.push((parent, status)),
            Message::Error(error) => self.errors.push(error),
        }
        None
    }

    fn place(&mut self, item: Item, roster: &mut Roster) -> usize {
        let at = item.slot.filter(|slot| *slot < roster.cases.len()).unwrap_or_else(|| {
            *self.found.entry((item.path.clone(), item.index)).or_insert_with(|| {
                let file =
                    roster.files.entry(item.path.clone()).or_insert_with(|| File::found(&item.path, &item.locator));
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
        let mut has_failures = false;
        for starts in self.starts.values() {
            let (order, mut hash): (Rc<[usize]>, _) = (starts.values().map(|(at, _)| *at).collect(), company::NOBODY);
            for (position, (at, attempts)) in starts.values().enumerate() {
                for nth in attempts {
                    let Some(attempt) = roster.cases[*at].attempts.get_mut(*nth) else { continue };
                    (attempt.run.boot, attempt.run.company) = (self.boot, hash);
                    (attempt.order, attempt.position) = (Rc::clone(&order), position);
                    has_failures |= attempt.run.fails_the_command();
                }
                hash = company::with(hash, *at);
            }
        }
        Ending {
            status,
            is_complete: self.began > 0 && self.began == self.ended,
            has_failures,
            was_filtered: self.was_filtered,
            borrowed: self.borrowed,
            has_usual_exits: self.exits.len() >= self.began,
            is_runners_status: status.code().is_some_and(|code| self.exits.contains(&(std::process::id(), code))),
            // A helper script may have died without harm.
            errors: if status.success() { Vec::new() } else { self.errors },
        }
    }
}
