//! `--check-base`: runs the failures again in a scratch copy of the project as it was before the change.

use std::path::{Path, PathBuf};
use std::process::Command;

use impact_selector::git::{ObjectId, Repo};
use impact_selector::local::sources::line_follower;
use impact_selector::{Error, Project, Result, conventions, symbols, text};

use crate::boot::{Launcher, Site, variable};
use crate::plan::{Goal, Plan};
use crate::roster::{Roster, Standing};
use crate::rounds::Course;
use crate::{Notice, Run};

/// Variables that would lead Ruby back to the real working tree.
const PATH_VARIABLES: [&str; 4] = ["BUNDLE_GEMFILE", "BUNDLE_LOCKFILE", "RUBYLIB", "RUBYOPT"];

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
        let copy = Copy::make(project, &commit, folder.path())?;
        let root = copy.place_of(&project.root);
        let mut roster = self.roster_at(&root, cases)?;
        let present: Vec<usize> =
            cases.iter().copied().filter(|at| roster.cases[*at].standing != Standing::Gone).collect();
        let (goal, site) = (Goal::Again(&present), Site { root: &root, adjust: &|process| copy.redirect(process) });
        for mut command in self.commands.for_frameworks(&Plan { roster: &roster, goal }.frameworks()) {
            if present.is_empty() {
                break;
            }
            command.suite.folder = copy.place_of(&command.suite.folder);
            command.suite.words.iter_mut().for_each(|word| *word = copy.moved(word));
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

/// A checkout of one commit, with the real one's ignored files and submodules.
struct Copy {
    real: PathBuf,
    top: PathBuf,
}

impl Copy {
    fn make(project: &Project, commit: &ObjectId, folder: &Path) -> Result<Self> {
        let (repo, folder) = (&project.repo, folder.canonicalize().map_err(Error::io("open", folder))?);
        let copy = Self {
            real: repo.top().to_owned(),
            top: folder.join(repo.top().file_name().unwrap_or("project".as_ref())),
        };
        let top = copy.top.to_string_lossy();
        // Unlike a linked worktree, a clone leaves no trace in the real repository.
        repo.git(&["clone", "--quiet", "--shared", "--no-checkout", ".", &top])?;
        let git_folder = format!("{top}/.git");
        let there = ["--git-dir", &git_folder, "--work-tree", &top, "-c", "core.hooksPath=/dev/null"];
        repo.git(&[&there[..], &["checkout", "--quiet", "--detach", &commit.to_string()]].concat())?;
        untracked_inputs(repo)?.iter().try_for_each(|path| copy.bring(path))?;
        Ok(copy)
    }

    /// Scratch folders come empty: they are large, and hold caches of the changed code.
    fn bring(&self, path: &str) -> Result<()> {
        let (from, to) = (self.real.join(path), self.top.join(path));
        let is_scratch = conventions::is_scratch(path) && !path.contains("node_modules/");
        let folder = if is_scratch && path.ends_with('/') { &to } else { to.parent().unwrap_or(&to) };
        std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        if is_scratch || to.is_file() {
            return Ok(());
        }
        // A file that cannot be copied, such as a socket, is none that the tests need.
        Command::new("cp")
            .arg("-pPR")
            .arg(from.components().as_path())
            .arg(folder)
            .output()
            .map(drop)
            .map_err(Error::io("copy", &from))
    }

    fn place_of(&self, real: &Path) -> PathBuf {
        self.top.join(real.strip_prefix(&self.real).unwrap_or(Path::new(""))).components().collect()
    }

    fn moved(&self, text: &str) -> String {
        let (real, top) = (format!("{}/", self.real.display()), format!("{}/", self.top.display()));
        let move_one = |word: &str| {
            let start = word.find('/').filter(|start| word[*start..].starts_with(&real));
            start.map_or_else(|| word.to_owned(), |_| word.replacen(&real, &top, 1))
        };
        if text.starts_with(&real) && !text.contains(':') {
            move_one(text)
        } else {
            text.split_inclusive([' ', ':']).map(move_one).collect()
        }
    }

    fn redirect(&self, process: &mut Command) {
        for name in PATH_VARIABLES {
            let value = variable(process, name);
            if !value.is_empty() {
                process.env(name, self.moved(&value));
            }
        }
        process.env("DISABLE_SPRING", "1");
    }
}

/// What a checkout lacks: the ignored files and folders, and the submodules.
fn untracked_inputs(repo: &Repo) -> Result<Vec<String>> {
    let list = |arguments: &[&str]| repo.git(arguments).map(|output| String::from_utf8_lossy(&output).into_owned());
    let ignored = list(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let staged = list(&["ls-files", "-z", "--stage"])?;
    let submodules =
        staged.split('\0').filter(|it| it.starts_with("160000")).filter_map(|it| Some(it.split_once('\t')?.1));
    Ok(ignored.split_terminator('\0').chain(submodules).map(str::to_owned).collect())
}
