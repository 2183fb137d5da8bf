//! The line coverage that the whole suite would give on the present files.

pub mod formats;

use std::collections::{BTreeMap, BTreeSet};

use impact_engine::globs::Globs;
use impact_model::ChangedFile;
use impact_selector::change::{Range, Since};
use impact_selector::text::count;
use impact_selector::{Request, Result, Selector};
use impact_syntax::lines as text_lines;

use crate::lines::{Lines, OUTSIDE, Runners, executable};

#[derive(Default)]
pub struct Scope {
    /// Counts only the lines that changed since the merge base of this revision.
    pub since: Option<String>,
    /// Files that count also if no test loads them.
    pub tracked: Globs,
}

pub struct Coverage {
    pub files: Vec<FileCoverage>,
    pub warnings: Vec<String>,
}

pub struct FileCoverage {
    pub path: String,
    pub length: usize,
    /// For each line that counts, how many tests run it; 1 if it runs only outside them.
    pub hits: BTreeMap<u32, u64>,
}

impl FileCoverage {
    pub fn covered(&self) -> usize {
        self.hits.values().filter(|hits| **hits > 0).count()
    }

    /// The lines that no test runs, as `3, 7-12`.
    pub fn missed(&self) -> String {
        spans(self.hits.iter().map(|(line, hits)| (*line, *hits == 0)))
    }
}

/// Words the marked lines. A span goes on over the lines that are not given.
pub(crate) fn spans(lines: impl Iterator<Item = (u32, bool)>) -> String {
    let lines: Vec<_> = lines.collect();
    let marked = lines.chunk_by(|one, next| one.1 == next.1).filter(|span| span[0].1);
    let words = marked.map(|span| match span {
        [first, .., last] => format!("{}-{}", first.0, last.0),
        _ => span[0].0.to_string(),
    });
    Vec::from_iter(words).join(", ")
}

impl Coverage {
    pub fn measure(selector: &Selector, scope: &Scope) -> Result<Self> {
        let lines = Lines::new(selector, None)?;
        let (mut warnings, mut changed) = (doubts(&lines), None);
        if let Some(revision) = &scope.since {
            let range = Range { since: Since::Revision(revision.clone()), ..Range::default() };
            let change = selector.change(&Request { range, ..Request::default() })?;
            warnings.extend(change.warnings);
            changed = Some(BTreeMap::from_iter(change.files.iter().map(|file| (file.path.clone(), new_lines(file)))));
        }
        let mut sources = Vec::new();
        for path in lines.tree.keys().filter(|path| changed.as_ref().is_none_or(|it| it.contains_key(*path))) {
            if lines.is_measured(path)?
                && (changed.is_some() || scope.tracked.matches(path) || lines.is_loaded(path)?)
            {
                let text = lines.text(path);
                warnings
                    .extend(text.is_none().then(|| format!("{path} is left out: it is a link, binary or too large")));
                sources.extend(text.map(|text| (path, text)));
            }
        }
        let texts: Vec<_> = sources.iter().map(|(_, text)| text.as_slice()).collect();
        let mut files = Vec::new();
        for ((path, text), layout) in sources.iter().zip(executable::of(&texts, &selector.project.root)?) {
            warnings.extend(layout.is_none().then(|| format!("{path} does not compile, so all its lines count")));
            let is_exact = changed.is_some() || lines.is_loaded(path)?;
            let runners = lines.runners(path, text, layout.as_ref())?;
            let counted = layout.filter(|_| is_exact).map_or_else(|| executable::by_looks(text), |it| it.counted);
            let mut file = measure_file(path, text, &runners, counted);
            if let Some(Some(new)) = changed.as_ref().map(|all| &all[*path]) {
                file.hits.retain(|line, _| new.contains(line));
            }
            files.push(file);
        }
        Ok(Self { files, warnings })
    }

    /// How many lines run, and how many count.
    pub fn totals(&self) -> (usize, usize) {
        self.files.iter().fold((0, 0), |(covered, all), file| (covered + file.covered(), all + file.hits.len()))
    }
}

/// Rounded down to two places, as SimpleCov does, so that 100 means all.
pub fn percent(covered: usize, all: usize) -> f64 {
    (covered * 10_000).checked_div(all).map_or(100.0, |parts| parts as f64 / 100.0)
}

fn measure_file(path: &str, text: &[u8], runners: &Runners, counted: BTreeSet<u32>) -> FileCoverage {
    let length = text_lines::split(text).count();
    let hits = |line: u32| (line, runners.get(&line).map_or(0, |tests| tests.range_cardinality(..OUTSIDE).max(1)));
    let counted =
        executable::without_skipped(counted, text).into_iter().filter(|it| (1..=length).contains(&(*it as usize)));
    FileCoverage { path: path.to_owned(), length, hits: counted.map(hits).collect() }
}

/// None if the earlier text is lost, so that any line may be new.
fn new_lines(file: &ChangedFile) -> Option<BTreeSet<u32>> {
    file.texts().map(|(old, new)| text_lines::hunks(old, new).into_iter().flat_map(|hunk| hunk.new).collect())
}

fn doubts(lines: &Lines<'_>) -> Vec<String> {
    let (witnesses, info) = (&lines.witnesses, lines.selector.map.info());
    let unrun = [(witnesses.unrun.len() as usize, "test"), (witnesses.unrun_files.len(), "new or edited test file")];
    let unrun = Vec::from_iter(unrun.into_iter().filter(|it| it.0 > 0).map(|(number, noun)| count(number, noun)));
    let doubts = [
        (!unrun.is_empty()).then(|| {
            let unrun = unrun.join(" and ");
            format!(
                "the figures may be off: {unrun} did not run on the present code; `impact run --since-map` runs all"
            )
        }),
        (!info.partial.is_empty())
            .then(|| format!("the map is partial: {}; run `impact record` for a fresh one", info.partial.join("; "))),
    ];
    doubts.into_iter().flatten().collect()
}
