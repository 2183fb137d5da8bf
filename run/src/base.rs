//! `--check-base`: runs the failures again in a scratch copy of the project as it was before the change.
//!
//! The copy is a clone of the base, with the ignored files and submodules copied in. Each failure runs there in its
//! company, and the result is remembered for that base. The base proves nothing, and a warning names the file, if it
//! would share a changed submodule or ignored file with the tree, loads a changed file from it, or would share an
//! ignored file that the test uses and that was written since the change began.
//!
//! A test that fails at the base, though the recording saw it pass, runs once more after the others in its file (after
//! all others, in a suite of up to a minute). If it passes, it only needs its neighbours, and is excused. If not, state
//! such as a shared database is spoilt, and it is not.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use impact_map_format::shard::Unit;
use impact_map_format::{Recording, Topic};
use impact_selector::change::Change;
use impact_selector::git::{EntryKind, ObjectId};
use impact_selector::{Error, Result, Selector, conventions, text};

use crate::boot::Launcher;
use crate::command::Commands;
use crate::hearings::orders_of_failures;
use crate::learnt::learn::{caches, footprint};
use crate::learnt::sources::{Sources, line_follower};
use crate::messages::Attempt;
use crate::plan::{Goal, Plan};
use crate::roster::{Roster, Standing};
use crate::suite::ProjectCopy;

pub struct Base<'a, 's> {
    pub selector: &'a Selector,
    pub change: &'a Change,
    pub sources: &'a Sources<'s>,
    pub commands: &'a Commands,
}

pub fn is_shared(path: &str) -> Error {
    Error::unable(
        format!("it would share {path} with the working tree, and that has changed"),
        "run the test in a clean checkout of the base",
    )
}

impl Base<'_, '_> {
    /// The cases that a run at the base proves nothing of, each with a file that holds the change there too.
    pub fn shared_inputs(&self, roster: &Roster, cases: &[usize], recordings: &[Recording]) -> BTreeMap<usize, String> {
        let repo = &self.selector.project.repo;
        let is_submodule = |path: &str| self.sources.files.get(path).is_some_and(|it| it.kind == EntryKind::Submodule);
        let is_copied =
            |path: &str| is_submodule(path) || (self.sources.blob(path).is_none() && repo.absolute(path).is_file());
        let paths = || self.change.files.iter().map(|file| file.path.as_str());
        if let Some(path) = paths().find(|path| !cases.is_empty() && !path.starts_with("../") && is_copied(path)) {
            return cases.iter().map(|at| (*at, path.to_owned())).collect();
        }
        // An ignored file that was written since the change began may have been made from it.
        let saved = |path: &str| repo.absolute(path).metadata().and_then(|it| it.modified()).ok();
        let recorded = SystemTime::UNIX_EPOCH + Duration::from_secs(self.selector.map.info().recorded_at);
        let began = paths().filter(|path| !conventions::is_quiet(path)).filter_map(saved).min().unwrap_or(recorded);
        let is_suspect = |path: &str| !conventions::is_scratch(path) && is_copied(path) && saved(path) >= Some(began);
        let mut shared = BTreeMap::new();
        for (number, recording) in recordings.iter().enumerate().filter(|_| !cases.is_empty()) {
            let suspect = |(unit, used): (u32, &Unit)| match used {
                Unit::Probe { topic: topic @ (Topic::Read | Topic::Loaded), key } if is_suspect(key) => {
                    Some((unit, *topic == Topic::Loaded, key.clone()))
                }
                _ => None,
            };
            let (suspects, caches) =
                (Vec::from_iter((0..).zip(&recording.units).filter_map(suspect)), caches(recording));
            for at in cases.iter().filter(|_| !suspects.is_empty()) {
                let trace = roster.cases[*at].failed_attempt().and_then(|it| it.trace).filter(|it| it.0 == number);
                let Some(hits) = trace.map(|(_, case)| footprint(recording, &caches, &recording.cases[case])) else {
                    continue;
                };
                let used = suspects.iter().find(|(unit, is_code, _)| *is_code || hits.contains(*unit));
                shared.extend(used.map(|(.., path)| (*at, path.clone())));
            }
        }
        shared
    }

    /// How each of these cases does there in the company in which it failed, or None if it does not exist.
    /// One that did not run is left out.
    pub fn attempts(
        &self,
        launcher: &mut Launcher<'_>,
        roster: &Roster,
        cases: &[usize],
    ) -> Result<Vec<(usize, Option<Attempt>)>> {
        let (project, folder) = (&self.selector.project, launcher.scratch_folder()?);
        let copy = ProjectCopy::of_commit(project, &self.commit()?, folder.path())?;
        let mut known = Vec::new();
        for order in orders_of_failures(roster, cases) {
            let mut there = self.roster_at(&copy.place_of(&project.root), roster.for_another_boot(&order))?;
            let own = || order.iter().filter(|at| cases.binary_search(at).is_ok());
            if own().any(|at| there.cases[*at].is_waiting()) {
                self.run(launcher, &copy, &mut there)?;
            }
            for (at, case) in own().map(|at| (*at, &there.cases[*at])) {
                let attempt = case.failed_attempt().filter(|it| it.run.fails_the_command()).or(case.attempts.last());
                known.extend((case.standing == Standing::Gone || attempt.is_some()).then(|| (at, attempt.cloned())));
            }
        }
        Ok(known)
    }

    fn commit(&self) -> Result<ObjectId> {
        let (repo, info) = (&self.selector.project.repo, self.selector.map.info());
        let recorded = || repo.commit(info.commit.as_ref().filter(|_| info.tree.is_some())?).ok();
        self.change.base.clone().or_else(recorded).ok_or_else(|| {
            Error::unable("no commit here has the files of the recording", "use `--since`, with the history fetched")
        })
    }

    fn run(&self, launcher: &mut Launcher<'_>, copy: &ProjectCopy, roster: &mut Roster) -> Result<()> {
        let (goal, repo) = (Goal::Replay, &self.selector.project.repo);
        for command in self.commands.for_frameworks(&Plan { roster, goal }.frameworks()) {
            let ending = launcher.boot(&command, Some(copy), roster, goal, &mut |_| {})?;
            let mut borrowed = ending.borrowed.iter().filter_map(|path| repo.project_path_of(Path::new(path)));
            if let Some(path) = borrowed.find(|path| self.change.file(path).is_some()) {
                return Err(is_shared(&path));
            }
            if !ending.is_complete {
                let error = ending.errors.first().and_then(|error| error.message.lines().next().map(str::to_owned));
                let cause = error.unwrap_or_else(|| ending.status.to_string());
                return Err(Error::unable(
                    format!("the suite did not run there ({cause})"),
                    "`--verbose` shows its output",
                ));
            }
        }
        Ok(())
    }

    /// The roster with the lines that the cases of its due files have in another checkout.
    fn roster_at(&self, root: &Path, mut roster: Roster) -> Result<Roster> {
        let due = roster.files.iter().filter(|(_, file)| roster.is_due(file));
        for (path, cases) in &Vec::from_iter(due.map(|(path, file)| (path.clone(), file.cases.clone()))) {
            let text = std::fs::read(root.join(path)).ok();
            let (now, then) = (
                self.sources.outline(path)?,
                impact_syntax::outline(path, text.as_deref().map(text::normalize).as_deref()),
            );
            let follow = line_follower(&now, &then);
            for at in cases {
                let case = &mut roster.cases[*at];
                case.line = follow(case.line).unwrap_or(0);
                case.standing = if text.is_some() { case.standing } else { Standing::Gone };
            }
        }
        Ok(roster)
    }
}
