//! `--check-base`: runs the failures again in a scratch copy of the project as it was before the change.

use std::path::Path;

use impact_selector::local::sources::line_follower;
use impact_selector::{Error, Result, symbols, text};

use crate::boot::{Launcher, Site};
use crate::plan::{Goal, Plan};
use crate::roster::{Roster, Standing};
use crate::rounds::Course;
use crate::suite::ProjectCopy;
use crate::{Notice, Run};

impl Run<'_> {
    pub(crate) fn check_base(&self, launcher: &mut Launcher<'_>, course: &mut Course, tell: &mut dyn FnMut(Notice)) {
        let cases: Vec<usize> = self.unexplained(course).filter(|at| !course.at_base.contains_key(at)).collect();
        if cases.is_empty() {
            return;
        }
        tell(Notice::Progress(format!("running {} at the base", text::count(cases.len(), "failure"))));
        let records = std::mem::take(&mut launcher.records);
        let outcome = self.run_at_base(launcher, &cases);
        launcher.records = records;
        let roster = match outcome {
            Ok(roster) => roster,
            Err(error) => return tell(Notice::Warning(format!("cannot check the base: {error}; {}", error.hint))),
        };
        for at in cases {
            let case = &roster.cases[at];
            if case.standing == Standing::Gone || !case.attempts.is_empty() {
                course.at_base.insert(at, case.attempts.last().cloned());
            }
        }
    }

    fn run_at_base(&self, launcher: &mut Launcher<'_>, cases: &[usize]) -> Result<Roster> {
        let (project, info) = (&self.selector.project, self.selector.map.info());
        let recorded = || project.repo.commit(info.commit.as_ref().filter(|_| info.tree.is_some())?).ok();
        let commit = self.change.base.clone().or_else(recorded).ok_or_else(|| {
            Error::unable("no commit here has the files of the recording", "use `--since`, with the history fetched")
        })?;
        let scratch = launcher.supervisor.folder();
        let folder = tempfile::tempdir_in(scratch).map_err(Error::io("write to", scratch))?;
        let copy = ProjectCopy::of_commit(project, &commit, folder.path())?;
        let root = copy.place_of(&project.root);
        let mut roster = self.roster_at(&root, cases)?;
        let present: Vec<usize> =
            cases.iter().copied().filter(|at| roster.cases[*at].standing != Standing::Gone).collect();
        let (goal, site) = (Goal::Again(&present), Site { root: &root, adjust: &|process| copy.redirect(process) });
        for mut command in self.commands.for_frameworks(&Plan { roster: &roster, goal }.frameworks()) {
            if present.is_empty() {
                break;
            }
            command.suite = copy.command(&command.suite);
            let ending = launcher.boot(&command, &site, (&mut roster, goal), &mut |_| {}, &mut drop)?;
            if !ending.is_complete {
                let error = ending.errors.first().and_then(|error| error.message.lines().next().map(str::to_owned));
                let cause = error.unwrap_or_else(|| ending.status.to_string());
                return Err(Error::unable(
                    format!("the suite did not run there ({cause})"),
                    "`--verbose` shows its output",
                ));
            }
        }
        Ok(roster)
    }

    /// The roster with the lines that these cases and their neighbours have in another checkout.
    fn roster_at(&self, root: &Path, cases: &[usize]) -> Result<Roster> {
        let mut roster = self.roster.clone();
        for (path, file) in
            roster.files.iter().filter(|(_, file)| file.cases.iter().any(|at| cases.binary_search(at).is_ok()))
        {
            let text = std::fs::read(root.join(path)).ok();
            let (now, then) =
                (self.sources.outline(path)?, symbols::outline(path, text.as_deref().map(text::normalize).as_deref()));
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
