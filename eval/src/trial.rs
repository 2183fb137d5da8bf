//! A change whose answer is known, and what the selector is allowed to see of it.

use std::collections::{BTreeMap, BTreeSet};

use impact_engine::Signal;
use impact_engine::{Findings, Pick, Reason};
use impact_map_format::Map;
use impact_selector::change::{Change, ChangedFile};
use impact_selector::git::{Extent, ObjectId, Repo};
use impact_selector::history::CoChanges;
use impact_selector::{Request, Result, Selector, conventions};
use serde::Serialize;

use crate::namesakes::conventional_tests;

pub struct Trial {
    pub id: String,
    pub intent: Option<String>,
    pub source: Option<serde_json::Value>,
    pub change: Change,
    /// Files that the change adds and the map has: it could only know them from the future.
    pub withheld: Vec<String>,
    /// Each expected test file, with those of its cases that are expected.
    pub expected: BTreeMap<String, BTreeSet<String>>,
    /// Whether the source names cases at all.
    pub names_cases: bool,
    /// Edited test files that are no part of the recorded suite, and so of the answer.
    pub unrecorded: Vec<String>,
    /// The commit whose test files there are to choose from; None for those of the map.
    pub tests_at: Option<ObjectId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub id: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Trials {
    pub ready: Vec<Trial>,
    pub skipped: Vec<Skipped>,
}

/// A trial, or the reason why there is none.
pub(crate) type Attempt = std::result::Result<Trial, Skipped>;

pub(crate) fn skip(id: &str, reason: impl Into<String>) -> Skipped {
    Skipped { id: id.to_owned(), reason: reason.into() }
}

impl Trials {
    /// The history that all the trials' commits come after. None for faults, of which history knows nothing.
    pub(crate) fn earlier_history(&self, repo: &Repo) -> Option<CoChanges> {
        let commits = self.ready.iter().filter(|trial| trial.change.head.is_some());
        let bases = commits.map(|trial| trial.change.base.clone());
        let common = bases.reduce(|one, other| repo.merge_base(&one?, &other?))?;
        Some(common.map(|commit| CoChanges::read(repo, &commit)).unwrap_or_default())
    }

    pub(crate) fn add(&mut self, attempt: Attempt) {
        match attempt {
            Ok(trial) => self.ready.push(trial),
            Err(skipped) => self.skipped.push(skipped),
        }
    }
}

impl FromIterator<Attempt> for Trials {
    fn from_iter<All: IntoIterator<Item = Attempt>>(attempts: All) -> Self {
        let mut trials = Self::default();
        attempts.into_iter().for_each(|attempt| trials.add(attempt));
        trials
    }
}

pub(crate) fn is_test(map: &Map, path: &str) -> bool {
    conventions::is_test(path) || map.find_file(path).is_ok_and(|found| found.is_some_and(|(_, entry)| entry.is_test))
}

/// Tests, and their helpers and fixtures.
pub(crate) fn belongs_to_tests(map: &Map, path: &str) -> bool {
    conventions::in_tests(path) || is_test(map, path)
}

impl Trial {
    pub(crate) fn new(id: String, change: Change, expected: BTreeMap<String, BTreeSet<String>>) -> Self {
        Self {
            id,
            intent: None,
            source: None,
            change,
            withheld: Vec::new(),
            expected,
            names_cases: true,
            unrecorded: Vec::new(),
            tests_at: None,
        }
    }

    pub(crate) fn hide_tests(&mut self, map: &Map) {
        self.change.files.retain(|file| !belongs_to_tests(map, &file.path));
        self.tests_at.clone_from(&self.change.base);
    }

    pub(crate) fn withhold_added_files(&mut self, map: &Map) {
        // The rules for these read the file's text, not its record.
        let is_read_as_text = |path: &str| conventions::is_migration(path) || is_test(map, path);
        let is_from_future = |file: &mut ChangedFile| {
            file.old.is_none()
                && !is_read_as_text(&file.path)
                && !conventions::is_whole_suite(&file.path)
                && map.find_file(&file.path).is_ok_and(|found| found.is_some())
        };
        self.withheld = self.change.files.extract_if(.., is_from_future).map(|file| file.path).collect();
    }

    pub(crate) fn changed_paths(&self) -> Vec<String> {
        let mut paths: Vec<_> =
            self.change.files.iter().map(|file| &file.path).chain(&self.withheld).cloned().collect();
        paths.sort();
        paths
    }

    fn is_older_than_map(&self, selector: &Selector) -> bool {
        let repo = &selector.project.repo;
        let recorded = selector.map.info().commit.as_deref().and_then(|commit| repo.commit(commit).ok());
        let (Some(head), Some(recorded)) = (&self.change.head, recorded) else { return false };
        // A rebase, a squash or a graft leaves the recorded files under another commit.
        let has_recorded_files =
            |commit: &ObjectId| repo.between(Some(&recorded), commit, Extent::Project).is_ok_and(|it| it.is_empty());
        let twin = repo.head().ok().flatten().filter(has_recorded_files);
        twin.iter().chain([&recorded]).any(|commit| repo.merge_base(head, commit).as_ref() == Some(head))
    }

    /// What the selector finds, with what the path alone says of each withheld file.
    pub(crate) fn findings(&self, selector: &Selector, request: &Request, follows_drift: bool) -> Result<Findings> {
        // A later map stands in for one that was fresh at the time, from which nothing would have drifted.
        let takes_map_as_fresh = !follows_drift && self.is_older_than_map(selector);
        let mut findings = selector.findings(&self.change, &Request { takes_map_as_fresh, ..request.clone() })?;
        for path in &self.withheld {
            if conventions::is_ruby(path) && conventions::is_boot(path) {
                let link = findings.add_link(None, Reason::NewAtBoot(path.clone()));
                findings.whole_suite.push(link);
            }
            for test in conventional_tests(selector, path)? {
                let link = findings.add_link(None, Reason::NamedAfter(path.clone()));
                findings.conventional.insert(test.to_owned());
                findings.picks.push(Pick { path: test.to_owned(), name: None, signal: Signal::Convention, link });
            }
        }
        Ok(findings)
    }
}
