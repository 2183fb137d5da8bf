//! Labelled changes from failed GitHub Actions runs: what changed since the last green run, and
//! the test files that began to fail.
//!
//! Runs of a pull request are paired only if their titles match, since branches of different forks may share a name.
//! A failed run is skipped and counted if no green run comes before it, its log has expired or names no failed test,
//! or the same commit had passed. GitHub lists 1,000 runs at most.

mod gh;
pub mod logs;
mod options;

use std::collections::{BTreeMap, BTreeSet};

use impact_selector::record::progress_bar;
use impact_selector::text::count;
use impact_selector::{Project, Result, conventions};

use self::gh::{Log, Run};
pub use self::options::Options;
use crate::labelled::Labelled;
use crate::trial::{Skipped, skip};
use crate::{entries, table};

/// What is known of one workflow on one branch, at some run.
#[derive(Default)]
struct Streak<'a> {
    green: Option<&'a str>,
    failing: BTreeSet<String>,
}

/// Writes the cases, newest first, and gives the lines of a summary.
pub fn collect(project: &Project, options: &Options, warn: &mut dyn FnMut(String)) -> Result<Vec<String>> {
    entries::check_place(&options.out)?;
    let runs = gh::runs(project, options)?;
    let cache = match &options.cache {
        Some(folder) => folder.clone(),
        None => project.state_folder()?.join("ci-logs"),
    };
    let failed = runs.iter().filter(|run| run.has_failed()).count();
    let progress = progress_bar().with_message("Reading logs");
    progress.set_length(failed as u64);

    let mut streaks: BTreeMap<_, Streak<'_>> = BTreeMap::new();
    let (mut cases, mut skipped, mut problems) = (Vec::new(), Vec::<Skipped>::new(), Vec::new());
    for run in &runs {
        let streak = streaks.entry((&run.workflow_name, &run.head_branch, run.pull_request())).or_default();
        if run.has_passed() {
            *streak = Streak { green: Some(&run.head_sha), failing: BTreeSet::new() };
        } else if run.has_failed() {
            let id = format!("run-{}", run.database_id);
            let outcome = match streak.green {
                None => Err("no green run comes before it"),
                Some(green) => match gh::log(project, run, &cache)? {
                    Log::Text(log) => newly_failing(project, run, &log, streak).map(|tests| (green, tests)),
                    Log::Expired => Err("its log has expired"),
                    Log::Failed(said) => {
                        problems.push(format!("cannot download the log of run {}: {said}", run.database_id));
                        Err("its log could not be downloaded; run this again to retry")
                    }
                },
            };
            match outcome {
                Ok((green, expected)) => cases.push(labelled(id, green, run, expected)),
                Err(reason) => skipped.push(skip(&id, reason)),
            }
            progress.inc(1);
        }
    }
    progress.finish_and_clear();
    problems.into_iter().for_each(&mut *warn);

    let is_absent = |case: &&Labelled| [&case.base, &case.head].iter().any(|id| project.repo.commit(id).is_err());
    let absent = cases.iter().filter(is_absent).count();
    if absent > 0 {
        warn(format!("this clone lacks the commits of {}; `git fetch` them first", count(absent, "case")));
    }
    cases.reverse();
    entries::write(&options.out, &cases)?;
    let (cases, runs) = (count(cases.len(), "case"), count(runs.len(), "run"));
    let written = format!("{} holds {cases}, from {failed} failed of {runs}", options.out.display());
    Ok(std::iter::once(written).chain(table::skipped_lines(&skipped)).collect())
}

fn newly_failing(
    project: &Project,
    run: &Run,
    log: &str,
    streak: &mut Streak<'_>,
) -> std::result::Result<Vec<String>, &'static str> {
    let repo = &project.repo;
    let files = repo.files(repo.commit(&run.head_sha).ok().as_ref()).unwrap_or_default();
    let tests: BTreeSet<String> = files.into_keys().filter(|path| conventions::is_test(path)).collect();
    let reported = logs::failed_files(log, &tests);
    if reported.is_empty() {
        return Err("its log names no failed test");
    }
    let new: Vec<String> = reported.into_iter().filter(|test| streak.failing.insert(test.clone())).collect();
    if streak.green == Some(&run.head_sha) {
        Err("the same commit passed before, so it is flaky")
    } else if new.is_empty() {
        Err("its tests were already failing")
    } else {
        Ok(new)
    }
}

fn labelled(id: String, green: &str, run: &Run, expected: Vec<String>) -> Labelled {
    Labelled {
        id,
        base: green.to_owned(),
        head: run.head_sha.clone(),
        expected,
        intent: run.display_title.clone(),
        hide_tests: false,
        source: Some(run.url.clone().unwrap_or_else(|| format!("run {}", run.database_id)).into()),
    }
}
