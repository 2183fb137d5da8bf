//! Trials from commits that changed code and tests together: the edited tests are the answer.
//!
//! The map is newer than the commits, so a file that a commit adds is not looked up in it, a test file that did not
//! exist before the commit can be neither selected nor expected, and co-change is counted only in the history before
//! all the trials. Edited files that the recording left out, such as system tests, are no part of the answer.
//!
//! A later map stands in for one that was fresh at the time, so nothing counts as drift without `--drift`. A map is
//! later if its commit descends from the trial's, or has the same files as `HEAD`; with any other, drift always counts.

use std::collections::{BTreeMap, BTreeSet};

use impact_engine::{Facts, View};
use impact_map_format::{CaseId, Map, Outline};
use impact_selector::change::{Change, ChangedFile};
use impact_selector::git::{Extent, ObjectId};
use impact_selector::{Error, Result, Selector, conventions, text};
use impact_syntax::diff::{self, Difference};
use rayon::prelude::*;

use crate::trial::{Attempt, Trial, Trials, belongs_to_tests, is_test, skip};

const COMMITS_A_PAGE: usize = 500;
const SHORT_ID: usize = 12;

struct Commit {
    id: ObjectId,
    parent: ObjectId,
    subject: String,
}

/// The newest `wanted` such commits that can be scored, from `head` back.
pub fn co_changed(selector: &Selector, head: Option<&str>, wanted: usize) -> Result<Trials> {
    let repo = &selector.project.repo;
    let head = match head {
        Some(revision) => repo.commit(revision)?,
        None => repo.head()?.ok_or_else(|| Error::unable("the repository has no commits", "try `--mutants 10`"))?,
    };
    let mut trials = Trials::default();
    for page in 0.. {
        let (skipped, most) = (format!("--skip={}", page * COMMITS_A_PAGE), format!("--max-count={COMMITS_A_PAGE}"));
        let format = ["--no-merges", "--no-commit-header", "--format=%H%x00%P%x00%s"];
        let listed = repo.git(&[&["rev-list", &skipped, &most], &format[..], &[&head.to_string(), "--"]].concat())?;
        let listed = String::from_utf8_lossy(&listed);
        let found = listed.par_lines().map(|line| if_co_changed(selector, line)).collect::<Result<Vec<_>>>()?;
        let found: Vec<Commit> = found.into_iter().flatten().collect();
        let mut rest = found.as_slice();
        while !rest.is_empty() && trials.ready.len() < wanted {
            let (now, later) = rest.split_at(rest.len().min(wanted - trials.ready.len()));
            let attempts = now.par_iter().map(|commit| trial(selector, commit)).collect::<Result<Vec<_>>>()?;
            attempts.into_iter().for_each(|attempt| trials.add(attempt));
            rest = later;
        }
        if trials.ready.len() == wanted || listed.lines().count() < COMMITS_A_PAGE {
            break;
        }
    }
    Ok(trials)
}

fn if_co_changed(selector: &Selector, line: &str) -> Result<Option<Commit>> {
    let (repo, map) = (&selector.project.repo, &selector.map);
    let [id, parent, subject] = line.splitn(3, '\0').collect::<Vec<_>>()[..] else { return Ok(None) };
    if parent.is_empty() {
        return Ok(None);
    }
    let commit = Commit { id: repo.commit(id)?, parent: repo.commit(parent)?, subject: subject.to_owned() };
    let differences = repo.between(Some(&commit.parent), &commit.id, Extent::Project)?;
    let is_code =
        |path: &String| (conventions::is_ruby(path) || conventions::is_template(path)) && !belongs_to_tests(map, path);
    let edits_test = differences.iter().any(|(path, (old, new))| old.is_some() && new.is_some() && is_test(map, path));
    Ok((edits_test && differences.keys().any(is_code)).then_some(commit))
}

fn trial(selector: &Selector, commit: &Commit) -> Result<Attempt> {
    let map = &selector.map;
    let id = commit.id.to_string();
    let change = Change::between(&selector.project.repo, map, &commit.parent, &commit.id)?;
    let (mut expected, mut unrecorded) = (BTreeMap::new(), Vec::new());
    for file in change.files.iter().filter(|file| !file.is_added_or_deleted() && is_test(map, &file.path)) {
        if map.find_file(&file.path)?.is_some_and(|(_, entry)| !entry.cases.is_empty()) {
            expected.insert(file.path.clone(), edited_cases(selector, file)?);
        } else {
            unrecorded.push(file.path.clone());
        }
    }
    if expected.is_empty() {
        return Ok(Err(skip(&id, "its tests are not in the recorded suite")));
    }
    let mut trial = Trial { intent: Some(commit.subject.clone()), unrecorded, ..Trial::new(id, change, expected) };
    trial.hide_tests(map);
    trial.withhold_added_files(map);
    Ok(Ok(trial))
}

/// A full object id is cut short for people; any other id is the user's own.
pub(crate) fn short(id: &str) -> &str {
    if matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit()) { &id[..SHORT_ID] } else { id }
}

/// The recorded cases that the commit edits or adds in one test file.
fn edited_cases(selector: &Selector, file: &ChangedFile) -> Result<BTreeSet<String>> {
    let map: &Map = &selector.map;
    let Some((old_text, new_text)) = file.texts() else { return Ok(BTreeSet::new()) };
    let new = outline(selector, &file.path, new_text)?;
    let old = impact_syntax::outline_after_edit(&file.path, &new, new_text, old_text);
    Ok(Facts::consult(map, |facts| {
        let (view, mut names) = (View::new(facts, &file.path, &new), BTreeSet::new());
        for difference in diff::differences(&old, &new, &diff::matches(&old, &new)) {
            let (Difference::Added(index) | Difference::Modified { new: index, .. }) = difference else { continue };
            if conventions::is_case(view.at(index).symbol()) {
                names.extend(view.at(index).cases().iter().map(|number| facts.case(CaseId(number)).name.clone()));
            }
        }
        names
    })?)
}

/// Test files are large, so only what differs from the recorded version is parsed.
fn outline(selector: &Selector, path: &str, source: &[u8]) -> Result<Outline> {
    let recorded = selector.map.find_file(path)?.filter(|(_, entry)| !entry.symbols.is_empty());
    let known =
        recorded.and_then(|(id, entry)| Some((id, selector.project.repo.blob_if_at_hand(entry.blob.as_ref()?)?)));
    Ok(match known {
        Some((id, known)) => impact_syntax::outline_after_edit(
            path,
            &selector.map.symbols(id)?.outline,
            &text::normalize(&known),
            source,
        ),
        None => impact_syntax::outline(path, Some(source)),
    })
}
