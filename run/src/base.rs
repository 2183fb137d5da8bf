//! `--check-base`: runs the failures again in a scratch copy of the project as it was before the change.

use std::path::Path;

use crate::learnt::sources::{Sources, line_follower};
use impact_selector::git::ObjectId;
use impact_selector::{Error, Result, Selector, text};

use crate::boot::Launcher;
use crate::command::Commands;
use crate::messages::Attempt;
use crate::plan::{Goal, Plan};
use crate::roster::{Roster, Standing};
use crate::suite::ProjectCopy;

pub struct Base<'a, 's> {
    pub selector: &'a Selector,
    /// None if the change starts at the recording.
    pub commit: Option<&'a ObjectId>,
    pub sources: &'a Sources<'s>,
    pub commands: &'a Commands,
}

impl Base<'_, '_> {
    /// How each of these cases does there, or None if it does not exist. One that did not run is left out.
    pub fn attempts(
        &self,
        launcher: &mut Launcher<'_>,
        roster: &Roster,
        cases: &[usize],
    ) -> Result<Vec<(usize, Option<Attempt>)>> {
        let (project, folder) = (&self.selector.project, launcher.scratch_folder()?);
        let copy = ProjectCopy::of_commit(project, &self.commit()?, folder.path())?;
        let mut roster = self.roster_at(&copy.place_of(&project.root), roster, cases)?;
        let present: Vec<usize> =
            cases.iter().copied().filter(|at| roster.cases[*at].standing != Standing::Gone).collect();
        if !present.is_empty() {
            self.run(launcher, &copy, &mut roster, Goal::Again(&present))?;
        }
        let cases = cases.iter().map(|at| (*at, &roster.cases[*at]));
        let known = cases.filter(|(_, case)| case.standing == Standing::Gone || !case.attempts.is_empty());
        Ok(known.map(|(at, case)| (at, case.attempts.last().cloned())).collect())
    }

    fn commit(&self) -> Result<ObjectId> {
        let (repo, info) = (&self.selector.project.repo, self.selector.map.info());
        let recorded = || repo.commit(info.commit.as_ref().filter(|_| info.tree.is_some())?).ok();
        self.commit.cloned().or_else(recorded).ok_or_else(|| {
            Error::unable("no commit here has the files of the recording", "use `--since`, with the history fetched")
        })
    }

    fn run(&self, launcher: &mut Launcher<'_>, copy: &ProjectCopy, roster: &mut Roster, goal: Goal<'_>) -> Result<()> {
        for command in self.commands.for_frameworks(&Plan { roster, goal }.frameworks()) {
            let ending = launcher.boot(&command, Some(copy), roster, goal, &mut |_| {})?;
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

    /// The roster with the lines that these cases and their neighbours have in another checkout.
    fn roster_at(&self, root: &Path, roster: &Roster, cases: &[usize]) -> Result<Roster> {
        let mut roster = roster.clone();
        for (path, file) in
            roster.files.iter().filter(|(_, file)| file.cases.iter().any(|at| cases.binary_search(at).is_ok()))
        {
            let text = std::fs::read(root.join(path)).ok();
            let (now, then) = (
                self.sources.outline(path)?,
                impact_syntax::outline(path, text.as_deref().map(text::normalize).as_deref()),
            );
            let follow = line_follower(&now, &then);
            for at in &file.cases {
                let case = &mut roster.cases[*at];
                case.attempts.clear();
                case.line = follow(case.line).unwrap_or(0);
                case.standing = if text.is_some() { case.standing } else { Standing::Gone };
            }
        }
        Ok(roster)
    }
}
