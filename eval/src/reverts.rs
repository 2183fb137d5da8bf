//! Trials with real failures from history: each recent commit is undone outside its tests, and the suite runs.
//!
//! A commit is skipped if it is a merge, changes only tests, if later ones have changed the same lines, if nothing
//! fails, or if the suite does not start or runs past the time limit. Where a failure is not selected the suite runs
//! once more, and only failures that come again count.

use std::collections::BTreeMap;
use std::time::Duration;

use impact_selector::change::{Change, Range};
use impact_selector::git::{Extent, ObjectId};
use impact_selector::storage::write_atomically;
use impact_selector::text::{count, printable};
use impact_selector::{Error, Request, Result, Selector};
use serde::{Deserialize, Serialize};

use crate::faults::Failures;
use crate::history::short;
use crate::scratch::{Ending, Scratch};
use crate::trial::{Attempt, Trial, Trials, belongs_to_tests, skip};

const FILE: &str = "reverts.json";

pub struct Options {
    pub count: usize,
    /// Empty for the command in the settings, or else the usual one.
    pub command: Vec<String>,
    pub time_limit: Option<Duration>,
}

/// What the suite did on one commit's files, under one command.
#[derive(Default, Serialize, Deserialize)]
struct Outcomes {
    setting: String,
    clean: Option<Ending>,
    /// By the commit that was undone.
    undone: BTreeMap<String, Ending>,
}

struct Reverter<'a> {
    selector: &'a Selector,
    options: &'a Options,
    scratch: Scratch,
    outcomes: Outcomes,
}

pub fn trials(selector: &Selector, options: &Options, tell: &mut dyn FnMut(String)) -> Result<Trials> {
    let (project, repo) = (&selector.project, &selector.project.repo);
    let head =
        repo.head()?.ok_or_else(|| Error::unable("the repository has no commits", "commit the project first"))?;
    let (most, folder) = (format!("--max-count={}", options.count), format!(":(top,literal){}", repo.prefix()));
    let log = ["log", "--no-merges", "--min-parents=1", "--no-show-signature", "--format=%H %s", &most, "HEAD", "--"];
    let log =
        repo.git(&Vec::from_iter(log.into_iter().chain((!repo.prefix().is_empty()).then_some(folder.as_str()))))?;
    let log = String::from_utf8_lossy(&log);
    let commits: Vec<_> = log.lines().filter_map(|line| line.split_once(' ')).collect();

    let setting = format!("{head} {:?} {:?} {:?}", options.command, project.config.command, options.time_limit);
    let stored = std::fs::read(project.state_file(FILE)).ok().and_then(|it| serde_json::from_slice(&it).ok());
    let outcomes = stored.filter(|it: &Outcomes| it.setting == setting);
    let outcomes = outcomes.unwrap_or(Outcomes { setting, ..Outcomes::default() });
    let scratch = Scratch::new(selector, &options.command, Some(&head), "run it again to go on from here")?;
    let (mut reverter, mut trials) = (Reverter { selector, options, scratch, outcomes }, Trials::default());
    for (index, (id, subject)) in commits.iter().enumerate() {
        let attempt = reverter.attempt(id, subject, &head)?;
        let failed = |it: &Trial| format!("{} failed", count(it.expected.values().map(|it| it.len()).sum(), "test"));
        let result = attempt.as_ref().map_or_else(|skipped| skipped.reason.clone(), failed);
        tell(format!("revert {}/{}, {} {}: {result}", index + 1, commits.len(), short(id), printable(subject)));
        trials.add(attempt);
    }
    Ok(trials)
}

impl Reverter<'_> {
    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.scratch.project.repo.git(&[&["-c", "core.hooksPath=/dev/null", "--literal-pathspecs"], arguments].concat())
    }

    fn attempt(&mut self, id: &str, subject: &str, head: &ObjectId) -> Result<Attempt> {
        let (repo, map) = (&self.selector.project.repo, &self.selector.map);
        let (commit, Ok(parent)) = (repo.commit(id)?, repo.commit(&format!("{id}^"))) else {
            return Ok(Err(skip(id, "its parent is not in this clone")));
        };
        let paths = repo.between(Some(&parent), &commit, Extent::Project)?.into_keys();
        let paths: Vec<_> =
            paths.filter(|it| !belongs_to_tests(map, it)).map(|it| format!("{}{it}", repo.prefix())).collect();
        if paths.is_empty() {
            return Ok(Err(skip(id, "it changes only tests")));
        }
        if self.outcomes.clean.is_none() {
            self.outcomes.clean = Some(self.scratch.run_clean()?);
        }
        self.git(&["reset", "--quiet", "--hard", &head.to_string()])?;
        self.git(&["clean", "--quiet", "--force", "-d"])?;
        if !self.undo(&commit, &parent, &paths)? {
            return Ok(Err(skip(id, "later commits have changed the same lines")));
        }
        let change = Change::find(&self.scratch.project.repo, map, &Range::default())?;
        let mut failures = self.failures(id, &change)?;
        // A test that fails by chance would read as a miss.
        if let Ok(first) = &failures
            && !self.selects_all(first, &change)?
        {
            let again = self.failures(&format!("{id} again"), &change)?.unwrap_or_default();
            let in_both = first.iter().filter_map(|(path, names)| Some((path.clone(), names & again.get(path)?)));
            let in_both: Failures = in_both.filter(|(_, names)| !names.is_empty()).collect();
            failures = if in_both.is_empty() { Err("no test fails with it twice") } else { Ok(in_both) };
        }
        let trial =
            |failures| Trial { intent: Some(subject.to_owned()), ..Trial::new(id.to_owned(), change, failures) };
        Ok(failures.map(trial).map_err(|reason| skip(id, reason)))
    }

    /// Those of the run of this name, which takes place unless it is stored.
    fn failures(&mut self, name: &str, change: &Change) -> Result<std::result::Result<Failures, &'static str>> {
        if !self.outcomes.undone.contains_key(name) {
            self.run(name, change)?;
        }
        Ok(self.outcomes.undone[name].new_failures(self.outcomes.clean.as_ref().expect("it has run")))
    }

    fn selects_all(&self, failures: &Failures, change: &Change) -> Result<bool> {
        let request = Request::default();
        let selection = self.selector.rank_offline(&self.selector.findings(change, &request)?, &request)?;
        let is_selected = |path: &String, name: &String| {
            let file = selection.tests.iter().find(|file| file.test == *path);
            file.is_some_and(|file| file.whole_file || file.cases.iter().any(|case| case.name == *name))
        };
        Ok(selection.whole_suite || failures.iter().all(|(path, names)| names.iter().all(|it| is_selected(path, it))))
    }

    /// Says whether the commit could be undone.
    fn undo(&self, commit: &ObjectId, parent: &ObjectId, paths: &[String]) -> Result<bool> {
        let (from, to) = (commit.to_string(), parent.to_string());
        let diff = ["diff-tree", "--patch", "--binary", "--full-index", "--no-renames", &from, &to, "--"];
        let patch = self.scratch.project.state_folder()?.join("revert.patch");
        write_atomically(
            &patch,
            &self.git(&Vec::from_iter(diff.into_iter().chain(paths.iter().map(String::as_str))))?,
        )?;
        Ok(self.git(&["apply", "--3way", "--whitespace=nowarn", &patch.to_string_lossy()]).is_ok())
    }

    /// Hours of runs should survive an interruption, so each is stored at once.
    fn run(&mut self, id: &str, change: &Change) -> Result<()> {
        let paths = change.files.iter().map(|file| self.scratch.project.root.join(&file.path));
        Vec::from_iter(paths.filter(|path| path.is_file())).iter().try_for_each(|path| self.scratch.touch(path))?;
        let limit = self.options.time_limit.or(self.outcomes.clean.as_ref().map(Ending::patience));
        self.outcomes.undone.insert(id.to_owned(), self.scratch.run(limit)?);
        let stored = serde_json::to_vec(&self.outcomes).expect("plain data always serializes");
        write_atomically(&self.selector.project.state_folder()?.join(FILE), &stored)
    }
}
