//! All that a report says of a change, ready for any format.

mod changes;
mod selected;

use std::collections::BTreeMap;

use impact_selector::change::Change;
use impact_selector::text::printable;
use impact_selector::{Findings, Result, Selection, Selector};
use serde::Serialize;

pub use self::changes::{FileChange, Row, State};
pub use self::selected::{Group, Test, Tests};
use crate::lines::Lines;

pub struct Review<'a> {
    pub selection: &'a Selection,
    pub files: Vec<FileChange>,
    pub tests: Tests,
    /// How many tests have each verdict, those that need work first. Empty if none has run on this code.
    pub verdicts: Vec<Tally>,
    pub failures: Vec<Failure>,
    /// What went wrong outside any test.
    pub errors: Vec<String>,
    /// The recorded time of each test file, and of its selected tests.
    pub times: Vec<FileTime>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Tally {
    pub verdict: String,
    pub blocks: bool,
    pub tests: usize,
}

/// A test that is newly failing, or did not run.
#[derive(Serialize)]
pub struct Failure {
    pub name: String,
    pub place: String,
    pub verdict: String,
    pub message: String,
}

#[derive(Clone, Default)]
pub struct FileTime {
    pub path: String,
    pub seconds: f64,
    pub selected_seconds: f64,
    pub has_failure: bool,
}

/// As [`printable`], for text of several lines.
pub(crate) fn printable_lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(|line| printable(&line.replace('\t', "    ")).into_owned())).join("\n")
}

impl<'a> Review<'a> {
    pub fn of(selector: &Selector, change: &Change, findings: &Findings, selection: &'a Selection) -> Result<Self> {
        let (lines, mut warnings) = (Lines::new(selector, change.head.clone())?, selection.warnings.clone());
        let mut tests = Tests::of(&lines, findings, selection);
        let files = changes::describe(&lines, change, selection, &mut tests, &mut warnings)?;
        let results = || lines.witnesses.results();
        let mut counts = BTreeMap::new();
        results().for_each(|it| *counts.entry((!it.blocks, it.verdict.clone())).or_default() += 1);
        let verdicts = counts.into_iter().map(|((is_fine, verdict), tests)| Tally { verdict, blocks: !is_fine, tests });
        let mut failures: Vec<_> = (results().filter(|result| result.blocks))
            .map(|result| Failure {
                name: result.name.as_ref().unwrap_or(&result.path).clone(),
                place: result.location.as_ref().unwrap_or(&result.path).clone(),
                verdict: result.verdict.clone(),
                message: result.message.clone().unwrap_or_default(),
            })
            .collect();
        failures.sort_by(|one, other| one.verdict.cmp(&other.verdict));
        let (errors, times) = (lines.witnesses.errors.clone(), times(&lines, selection)?);
        Ok(Self { selection, files, tests, verdicts: verdicts.collect(), failures, errors, times, warnings })
    }

    /// How many changed lines are in each state.
    pub fn lines(&self, state: State) -> usize {
        self.files.iter().flat_map(|file| &file.rows).filter(|row| row.sign == '+' && row.state == Some(state)).count()
    }
}

fn times(lines: &Lines<'_>, selection: &Selection) -> Result<Vec<FileTime>> {
    let (map, mut times) = (&lines.selector.map, BTreeMap::new());
    let selected: impact_model::NodeSet = selection.cases().filter_map(|case| Some(case.id?.0)).collect();
    for (case, id) in map.cases().zip(0..) {
        let case = case?;
        let time: &mut FileTime = times.entry(&map.file(case.file)?.path).or_default();
        time.seconds += case.seconds();
        time.selected_seconds += if selection.whole_suite || selected.contains(id) { case.seconds() } else { 0.0 };
    }
    for result in lines.witnesses.results().filter(|result| result.blocks) {
        times.get_mut(&result.path).into_iter().for_each(|time| time.has_failure = true);
    }
    Ok(times.into_iter().map(|(path, time)| FileTime { path: path.clone(), ..time }).collect())
}
