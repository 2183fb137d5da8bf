//! The changed lines, each with the tests that run it.

use std::collections::BTreeMap;

use impact_model::{ChangedFile, NodeSet, Outline, conventions};
use impact_selector::change::Change;
use impact_selector::text::shortened;
use impact_selector::wording::Named;
use impact_selector::{Result, Selection};
use impact_syntax::lines as text_lines;
use serde::Serialize;

use super::printable_lines;
use super::selected::Tests;
use crate::coverage::spans;
use crate::lines::executable::{self, LineSet};
use crate::lines::{Lines, OUTSIDE, Runners};

const CONTEXT: u32 = 3;
const LONGEST_LINE: usize = 400;

#[derive(Serialize)]
pub struct FileChange {
    pub path: String,
    /// `added`, `removed` or `modified`.
    pub edit: &'static str,
    /// How it was traced to tests.
    pub how: &'static str,
    pub note: Option<String>,
    /// For a template: the recorded tests that render it.
    pub users: Option<Listed>,
    /// Empty for a file that cannot be looked into.
    #[serde(skip)]
    pub rows: Vec<Row>,
}

impl FileChange {
    /// The changed lines that no test runs, as `3, 7-12`.
    pub fn missed(&self) -> String {
        let is_missed = |row: &Row| row.sign == '+' && row.state == Some(State::NotRun);
        let counted = self.rows.iter().filter(|row| row.state.is_some() || row.starts_hunk);
        spans(counted.filter_map(|row| Some((row.number?, is_missed(row)))))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Run,
    /// It runs, though in no test: as its file loads, say.
    Loaded,
    NotRun,
    /// The selected tests have not run on this code yet.
    Unknown,
}

/// How many tests, and where [`Tests::runners`] has the first of them.
#[derive(Clone, Copy, Serialize)]
pub struct Listed {
    pub count: u64,
    pub index: usize,
}

#[derive(Serialize)]
pub struct Row {
    /// `+`, `-` or a space.
    pub sign: char,
    /// In the present file.
    pub number: Option<u32>,
    pub text: String,
    /// Some lines are left out before it.
    pub starts_hunk: bool,
    /// None for a line that holds nothing to run.
    pub state: Option<State>,
    /// Those that run it; if that is unknown, those that ran its method.
    pub tests: Option<Listed>,
}

pub(super) fn describe(
    lines: &Lines<'_>,
    change: &Change,
    selection: &Selection,
    tests: &mut Tests,
    warnings: &mut Vec<String>,
) -> Result<Vec<FileChange>> {
    let mut measured = BTreeMap::new();
    for file in &change.files {
        let text = file.new.as_ref().and_then(|version| version.text.as_deref());
        if lines.is_measured(&file.path)? {
            measured.extend(text.map(|text| (file.path.as_str(), text)));
        }
    }
    let layouts = executable::of(&Vec::from_iter(measured.values().copied()), &lines.selector.project.root);
    let layouts = layouts.map_err(|error| warnings.push(format!("{error}, so no line is marked"))).unwrap_or_default();
    let mut layouts: BTreeMap<_, _> =
        measured.into_iter().zip(layouts).map(|((path, text), it)| (path, (text, it))).collect();
    let (traced, is_settled) =
        (BTreeMap::from_iter(selection.files.iter().map(|it| (&it.path, it))), has_run(lines, selection));

    let mut files = Vec::new();
    for file in &change.files {
        let (path, mut rows) = (&file.path, rows(file));
        if let Some((text, Some(layout))) = layouts.remove(path.as_str()) {
            let marker = Marker {
                lines,
                runners: lines.runners(path, text, Some(&layout))?,
                counted: executable::without_skipped(layout.counted, text),
                outline: (!is_settled).then(|| impact_syntax::outline(path, Some(text))),
            };
            rows.iter_mut().try_for_each(|row| marker.mark(row, tests))?;
        }
        let users = if conventions::is_template(path) { listed(lines, &lines.users(path)?, tests)? } else { None };
        let (how, note) = traced.get(path).map_or(("quiet", None), |it| (it.how.name(), it.note.clone()));
        files.push(FileChange { path: path.clone(), edit: file.edit().name(), how, note, users, rows });
    }
    Ok(files)
}

/// Whether all the selected tests have run on this code.
fn has_run(lines: &Lines<'_>, selection: &Selection) -> bool {
    let witnesses = &lines.witnesses;
    let is_unrun = |id: impact_model::CaseId| witnesses.unrun.contains(id.0);
    (!selection.whole_suite || witnesses.unrun.is_empty())
        && !selection.cases().filter_map(|case| case.id).any(is_unrun)
        && !selection.tests.iter().any(|file| witnesses.unrun_files.contains(&file.test))
}

fn listed(lines: &Lines<'_>, runners: &NodeSet, tests: &mut Tests) -> Result<Option<Listed>> {
    let count = runners.range_cardinality(..OUTSIDE);
    (count > 0).then(|| Ok(Listed { count, index: tests.list(lines, runners)? })).transpose()
}

struct Marker<'a> {
    lines: &'a Lines<'a>,
    runners: Runners,
    counted: LineSet,
    /// Given while some selected tests have not run.
    outline: Option<Outline>,
}

impl Marker<'_> {
    fn mark(&self, row: &mut Row, tests: &mut Tests) -> Result<()> {
        let Some(line) = row.number.filter(|line| self.counted.contains(line)) else { return Ok(()) };
        let (state, runners) = match (self.runners.get(&line), &self.outline) {
            (Some(runners), _) if runners.min() >= Some(OUTSIDE) => (State::Loaded, NodeSet::new()),
            (Some(runners), _) => (State::Run, runners.clone()),
            (None, Some(outline)) if row.sign == '+' => {
                let holder = outline.at_line(line).first().map(|index| &outline.symbols[*index]);
                let method =
                    holder.filter(|it| it.kind.is_method()).map_or(line..=line, |it| it.first_line..=it.last_line);
                (State::Unknown, self.runners.range(method).fold(NodeSet::new(), |all, (_, more)| all | more))
            }
            (None, _) => (State::NotRun, NodeSet::new()),
        };
        (row.state, row.tests) = (Some(state), listed(self.lines, &runners, tests)?);
        Ok(())
    }
}

/// The file's diff, with a few lines around each hunk.
fn rows(file: &ChangedFile) -> Vec<Row> {
    let Some((old, new)) = file.texts().filter(|_| file.new.is_some()) else { return Vec::new() };
    let (hunks, mut rows) = (text_lines::hunks(old, new), Vec::new());
    let (old, new) = (Vec::from_iter(text_lines::split(old)), Vec::from_iter(text_lines::split(new)));
    let row = |sign: char, line: u32| {
        let text = String::from_utf8_lossy(if sign == '-' { &old } else { &new }[line as usize - 1]);
        let text = printable_lines(&shortened(&text, LONGEST_LINE));
        Row { sign, number: (sign != '-').then_some(line), text, starts_hunk: false, state: None, tests: None }
    };
    let mut next = 1;
    for (at, hunk) in hunks.iter().enumerate() {
        let (first, start) = (rows.len(), hunk.new.start.saturating_sub(CONTEXT).max(next));
        let end = hunks.get(at + 1).map_or(new.len() as u32 + 1, |later| later.new.start).min(hunk.new.end + CONTEXT);
        rows.extend((start..hunk.new.start).map(|line| row(' ', line)));
        rows.extend(hunk.old.clone().map(|line| row('-', line)));
        rows.extend(hunk.new.clone().map(|line| row('+', line)));
        rows.extend((hunk.new.end..end).map(|line| row(' ', line)));
        rows.get_mut(first).into_iter().for_each(|row| row.starts_hunk = at > 0 && start > next);
        next = end;
    }
    rows
}
