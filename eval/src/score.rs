//! One choice of tests against one answer, and the mean over many.

use std::collections::BTreeMap;

use impact_map_format::{CaseId, Map};
use impact_selector::{Result, Selection};
use serde::Serialize;

use crate::trial::Trial;

const TOP: usize = 5;

/// The recorded time of each test file that has cases.
pub type Suite<'a> = BTreeMap<&'a str, f64>;

pub fn suite(map: &Map) -> Result<Suite<'_>> {
    let mut suite = Suite::new();
    for number in 0..map.case_count() as u32 {
        let case = map.case(CaseId(number))?;
        *suite.entry(&map.file(case.file)?.path).or_default() += case.seconds();
    }
    Ok(suite)
}

/// The share of the suite's time that a trial's expected cases take, or its files where it names none.
pub fn expected_share(map: &Map, trial: &Trial) -> Result<f64> {
    let mut seconds = 0.0;
    for (path, names) in &trial.expected {
        for number in map.find_file(path)?.map_or(0..0, |(_, entry)| entry.cases.clone()) {
            let case = map.case(CaseId(number))?;
            seconds += if names.is_empty() || names.contains(&case.name) { case.seconds() } else { 0.0 };
        }
    }
    Ok(share(seconds, map.suite_seconds()))
}

/// What a selector or a baseline would run, best first.
pub struct Choice<'a> {
    whole_suite: bool,
    files: Vec<ChosenFile<'a>>,
}

struct ChosenFile<'a> {
    path: &'a str,
    seconds: f64,
    is_whole: bool,
    /// Those that are named, in their order, each with its time.
    cases: Vec<(&'a str, f64)>,
}

impl<'a> Choice<'a> {
    pub fn of(selection: &'a Selection) -> Self {
        let files = selection.tests.iter().map(|file| ChosenFile {
            path: &file.test,
            seconds: file.seconds,
            is_whole: file.whole_file,
            cases: file.cases.iter().map(|case| (case.name.as_str(), case.seconds.unwrap_or(0.0))).collect(),
        });
        Self { whole_suite: selection.whole_suite, files: files.collect() }
    }

    pub fn whole_files(paths: Vec<&'a str>, suite: &Suite<'_>) -> Self {
        let seconds = |path| suite.get(path).copied().unwrap_or(0.0);
        let file = |path| ChosenFile { path, seconds: seconds(path), is_whole: true, cases: Vec::new() };
        Self { whole_suite: false, files: paths.into_iter().map(file).collect() }
    }

    pub fn keeping(mut self, exists: impl Fn(&str) -> bool) -> Self {
        self.files.retain(|file| exists(file.path));
        self
    }

    /// The time until the first expected case has run, if one does. Where the order within a file is not known, all
    /// of the file counts. The rest of a whole suite follows the ranked tests, by path.
    fn seconds_to_first_failure(&self, trial: &Trial, suite: &Suite<'_>) -> Option<f64> {
        let mut spent = 0.0;
        for file in &self.files {
            if let Some(names) = trial.expected.get(file.path) {
                match file.cases.iter().position(|(name, _)| names.contains(*name)) {
                    Some(place) => return Some(file.cases[..=place].iter().fold(spent, |sum, case| sum + case.1)),
                    None if file.is_whole || names.is_empty() => return Some(spent + file.seconds),
                    None => {}
                }
            }
            spent += file.seconds;
        }
        let ranked = BTreeMap::from_iter(self.files.iter().map(|file| (file.path, file.seconds)));
        suite.iter().filter(|_| self.whole_suite).find_map(|(path, seconds)| {
            spent += seconds - ranked.get(path).unwrap_or(&0.0);
            trial.expected.contains_key(*path).then_some(spent)
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Score {
    pub caught: bool,
    pub all_caught: bool,
    pub all_cases_caught: bool,
    pub recall: f64,
    pub precision: f64,
    pub selected_share: f64,
    pub seconds_share: f64,
    pub whole_suite: bool,
    /// The place of the best-ranked expected test file, from 1.
    pub rank: Option<usize>,
    pub first: bool,
    pub top5: bool,
    /// The share of the selection's time that has passed when the first expected case ends; None if none is selected.
    pub time_to_first_failure: Option<f64>,
    pub selected: Vec<String>,
    pub missed: Vec<String>,
    pub missed_cases: Vec<String>,
}

pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).min(1.0) + 0.0 } else { 0.0 }
}

impl Score {
    pub fn new(trial: &Trial, choice: &Choice<'_>, suite: &Suite<'_>) -> Self {
        let (mut missed, mut missed_cases) = (Vec::new(), Vec::new());
        for (path, names) in trial.expected.iter().filter(|_| !choice.whole_suite) {
            let chosen = choice.files.iter().find(|file| file.path == path);
            missed.extend(chosen.is_none().then(|| path.clone()));
            let runs =
                |name: &str| chosen.is_some_and(|file| file.is_whole || file.cases.iter().any(|case| case.0 == name));
            missed_cases.extend(names.iter().filter(|name| !runs(name)).cloned());
        }
        let found = (trial.expected.len() - missed.len()) as f64;
        let recorded = choice.files.iter().filter(|file| suite.contains_key(file.path)).count() as f64;
        let (ranked, all) = (choice.files.iter().map(|file| file.seconds).sum(), suite.values().sum());
        let seconds = if choice.whole_suite { all } else { ranked };
        let rank = choice.files.iter().position(|file| trial.expected.contains_key(file.path)).map(|index| index + 1);
        let whole_suite = choice.whole_suite;
        Self {
            caught: found > 0.0,
            all_caught: missed.is_empty(),
            all_cases_caught: if trial.names_cases { missed_cases.is_empty() } else { missed.is_empty() },
            recall: share(found, trial.expected.len() as f64),
            precision: share(found, if whole_suite { suite.len() } else { choice.files.len() } as f64),
            selected_share: if whole_suite { 1.0 } else { share(recorded, suite.len() as f64) },
            seconds_share: if whole_suite { 1.0 } else { share(seconds, all) },
            whole_suite,
            rank,
            first: rank == Some(1),
            top5: rank.is_some_and(|rank| rank <= TOP),
            time_to_first_failure: choice.seconds_to_first_failure(trial, suite).map(|it| share(it, seconds)),
            selected: choice.files.iter().map(|file| file.path.to_owned()).collect(),
            missed,
            missed_cases,
        }
    }
}

/// `cases` and `whole_suite` are counts; the rest are means over the cases, unless they are called medians.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub cases: usize,
    pub caught: f64,
    pub all_caught: f64,
    pub recall: f64,
    pub precision: f64,
    pub selected_share: f64,
    pub seconds_share: f64,
    pub whole_suite: usize,
    pub first: f64,
    pub top5: f64,
    pub all_cases_caught: f64,
    pub median_seconds_share: f64,
    /// Over the cases in which an expected test is selected.
    pub time_to_first_failure: f64,
    pub median_time_to_first_failure: f64,
}

impl Summary {
    pub fn of<'a>(scores: impl Iterator<Item = &'a Score>) -> Self {
        let scores: Vec<_> = scores.collect();
        let mean = |of: fn(&Score) -> f64| share(scores.iter().map(|score| of(score)).sum(), scores.len() as f64);
        let waits = Vec::from_iter(scores.iter().filter_map(|score| score.time_to_first_failure));
        Self {
            cases: scores.len(),
            caught: mean(|score| score.caught.into()),
            all_caught: mean(|score| score.all_caught.into()),
            recall: mean(|score| score.recall),
            precision: mean(|score| score.precision),
            selected_share: mean(|score| score.selected_share),
            seconds_share: mean(|score| score.seconds_share),
            whole_suite: scores.iter().filter(|score| score.whole_suite).count(),
            first: mean(|score| score.first.into()),
            top5: mean(|score| score.top5.into()),
            all_cases_caught: mean(|score| score.all_cases_caught.into()),
            median_seconds_share: median(scores.iter().map(|score| score.seconds_share).collect()),
            time_to_first_failure: share(waits.iter().sum(), waits.len() as f64),
            median_time_to_first_failure: median(waits),
        }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let middle = values.len().checked_sub(1).map(|last| values[last / 2].midpoint(values[values.len() / 2]));
    middle.unwrap_or(0.0)
}
