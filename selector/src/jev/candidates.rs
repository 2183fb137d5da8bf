//! The test files that Jev is asked about.

use std::collections::{BTreeMap, BTreeSet};

use impact_map_format::{Argument, CaseId};

use super::diff::FileDiff;
use crate::change::{Change, as_text, read_file};
use crate::git::EntryKind;
use crate::{Mapped, Result, Selection};
use impact_model::conventions;

/// The most test files that are asked about; a larger selection is a reason to ask.
pub const MOST_CANDIDATES: usize = 48;
/// The places that a large selection leaves to files that share words with the change.
const ROOM_FOR_OTHERS: usize = 12;
/// How much more a word counts in a path, a symbol or the intent than in a diff or a test's name.
const PROMINENT: f64 = 3.0;
const EMPTY_WORDS: &[&str] = &[
    "and", "app", "class", "cut", "def", "end", "for", "lib", "line", "module", "new", "nil", "not", "self", "should",
    "spec", "test", "that", "the", "when", "with",
];

pub struct Candidate {
    pub path: String,
    /// The selected cases first.
    pub names: Vec<String>,
}

/// Lower-case words in the singular, split at underscores and humps too.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    let mut follows_lower = false;
    for letter in text.chars() {
        if letter.is_uppercase() && follows_lower {
            spaced.push(' ');
        }
        follows_lower = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    let singular = spaced.split(|letter: char| !letter.is_alphabetic()).map(|word| match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => word.strip_suffix('s').filter(|stem| !stem.ends_with('s')).unwrap_or(word).to_owned(),
    });
    singular.filter(|word| word.len() > 2 && !EMPTY_WORDS.contains(&word.as_str())).collect()
}

pub fn choose(
    mapped: Mapped<'_>,
    change: &Change,
    selection: &Selection,
    files: &[FileDiff],
    intent: Option<&str>,
) -> Result<Vec<Candidate>> {
    let diffs = super::diff::share(&files.iter().map(|file| file.diff.as_str()).collect::<Vec<_>>(), 100_000);
    let prominent = (files.iter().map(|file| file.path.as_str()))
        .chain(selection.symbols.iter().map(|symbol| symbol.name.as_str()))
        .chain(intent);
    let mut weights: BTreeMap<String, f64> = diffs.iter().flat_map(|diff| words(diff)).map(|it| (it, 1.0)).collect();
    weights.extend(prominent.flat_map(words).map(|word| (word, PROMINENT)));

    let mut others = sharing_words(mapped, change, selection, &weights)?;
    others.truncate(MOST_CANDIDATES.saturating_sub(selection.tests.len()).max(ROOM_FOR_OTHERS));
    let selected = selection.tests.iter().take(MOST_CANDIDATES - others.len());
    let selected = selected.map(|file| (file.test.as_str(), file.cases.as_slice()));
    let candidate = |(path, selected): (&str, &[crate::selection::TestCase])| {
        let mut seen = BTreeSet::new();
        let mut names: Vec<_> = selected.iter().map(|case| case.name.clone()).collect();
        names.extend(recorded_names(mapped, path)?.into_iter().map(str::to_owned));
        names.retain(|name| seen.insert(name.clone()));
        if names.is_empty() {
            names = written_names(mapped, path);
        }
        Ok(Candidate { path: path.to_owned(), names })
    };
    selected.chain(others.into_iter().map(|path| (path, &[][..]))).map(candidate).collect()
}

/// The unselected test files that share a word with the change, best first. A rare word counts more.
fn sharing_words<'a>(
    mapped: Mapped<'a>,
    change: &Change,
    selection: &Selection,
    weights: &BTreeMap<String, f64>,
) -> Result<Vec<&'a str>> {
    let selected: BTreeSet<_> = selection.tests.iter().map(|file| file.test.as_str()).collect();
    let mut matches = Vec::new();
    let mut files_with: BTreeMap<String, f64> = BTreeMap::new();
    for file in mapped.map.files() {
        let (_, entry) = file?;
        let path = entry.path.as_str();
        if (!entry.is_test && entry.cases.is_empty()) || selected.contains(path) || change.is_deleted(path) {
            continue;
        }
        let in_names = recorded_names(mapped, path)?.into_iter().flat_map(words).map(|word| (word, 1.0));
        let all = in_names.chain(words(path).into_iter().map(|word| (word, PROMINENT)));
        let mut shared = BTreeMap::new();
        shared.extend(all.filter(|(word, _)| weights.contains_key(word)));
        shared.keys().for_each(|word| *files_with.entry(word.clone()).or_default() += 1.0);
        if !shared.is_empty() && (change.head.is_some() || mapped.project.repo.absolute(path).exists()) {
            matches.push((path, shared));
        }
    }
    let score = |shared: BTreeMap<String, f64>| -> f64 {
        shared.iter().map(|(word, own)| own * weights[word] / files_with[word].sqrt()).sum()
    };
    let mut scored: Vec<_> = matches.into_iter().map(|(path, shared)| (path, score(shared))).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(scored.into_iter().map(|(path, _)| path).collect())
}

fn recorded_names<'a>(mapped: Mapped<'a>, path: &str) -> Result<Vec<&'a str>> {
    let cases = mapped.map.find_file(path)?.into_iter().flat_map(|(_, entry)| entry.cases.clone());
    cases.map(|id| Ok(mapped.map.case(CaseId(id))?.name.as_str())).collect()
}

/// For a file that was not recorded.
fn written_names(mapped: Mapped<'_>, path: &str) -> Vec<String> {
    let text = read_file(&mapped.project.repo, path, EntryKind::File).and_then(as_text).unwrap_or_default();
    let outline = impact_syntax::outline(path, Some(&text));
    let tests = outline.symbols.iter().filter(|symbol| conventions::is_case(symbol));
    tests.map(|test| test.arguments.first().and_then(Argument::literal).unwrap_or(&test.name).to_owned()).collect()
}
