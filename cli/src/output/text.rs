//! A selection, and the reasons for one, as a person reads them in a terminal.

use std::fmt::{self, Write};

use impact_selector::explain::Explanation;
use impact_selector::selection::{How, Selection, TestFile};
use impact_selector::text::{count, duration, number, printable};
use impact_selector::wording::Named;
use rustc_hash::FxHashMap;

pub const OTHER_RANGES: &str =
    "For a branch's commits, use `--since main`; for all that differs from the recording, `--since-map`.";
const MOST_FILES: usize = 12;
const MOST_SYMBOLS: usize = 8;
const MOST_TESTS: usize = 12;
const MOST_CASES: usize = 3;
const MOST_GAPS: usize = 8;
const MOST_EXPLANATIONS: usize = 10;

/// Writes the first few items, then how many more there are.
pub fn some_of<T>(
    out: &mut String,
    items: &[T],
    most: usize,
    indent: &str,
    mut line: impl FnMut(&mut String, &T) -> fmt::Result,
) -> fmt::Result {
    // "And 1 more" would take the line that the item needs.
    let shown = if items.len() == most + 1 { items.len() } else { most };
    items.iter().take(shown).try_for_each(|item| line(out, item))?;
    if items.len() > shown { writeln!(out, "{indent}... and {} more", number(items.len() - shown)) } else { Ok(()) }
}

/// "17 of 5,073 tests, about 24 s"
pub fn headline(selection: &Selection) -> String {
    let (suite, time) = (count(selection.suite.cases, "test"), duration(selection.seconds()));
    let unrecorded = selection.tests.iter().filter(|file| file.cases.is_empty()).count();
    let and_more =
        if unrecorded > 0 { format!(", and {} not recorded", count(unrecorded, "test file")) } else { String::new() };
    match selection.cases().count() {
        _ if selection.whole_suite => format!("the whole suite: {suite}, about {time}"),
        0 => format!("0 of {suite}{and_more}"),
        cases => format!("{} of {suite}, about {time}{and_more}", number(cases)),
    }
}

pub fn selection(selection: &Selection) -> String {
    let mut out = String::new();
    write_selection(&mut out, selection).expect("a string takes any text");
    out
}

fn write_selection(out: &mut String, selection: &Selection) -> fmt::Result {
    if selection.files.is_empty() && selection.tests.is_empty() {
        return writeln!(out, "Nothing has changed, so no test is selected.\n{OTHER_RANGES}");
    }
    write_change(out, selection)?;
    writeln!(out, "\nSelected {} (confidence: {})", headline(selection), selection.confidence.name())?;
    if !selection.whole_suite && !selection.tests.is_empty() {
        let [direct, radius, contract] = selection.tiers().map(number);
        let left_out = selection.suite.cases - selection.cases().filter(|case| case.id.is_some()).count();
        writeln!(
            out,
            "  tier 1, direct: {direct}; tier 2, blast radius: {radius}; tier 3, contract: {contract}; left out: {}\n",
            number(left_out)
        )?;
        write_tests(out, &selection.tests, MOST_TESTS, MOST_CASES)?;
    }
    if let Some(summary) = impact_selector::jev::summary(selection) {
        writeln!(out, "\n{summary}")?;
    }
    if !selection.gaps.is_empty() {
        writeln!(out, "\nGaps")?;
        some_of(out, &selection.gaps, MOST_GAPS, "  ", |out, gap| {
            writeln!(out, "  {}: {}", printable(gap.symbol.as_ref().unwrap_or(&gap.path)), printable(&gap.reason))
        })?;
    }
    Ok(())
}

fn write_change(out: &mut String, selection: &Selection) -> fmt::Result {
    // The files that lower the confidence come first, so that a cut list still has them.
    let mut files: Vec<_> = selection.files.iter().collect();
    files.sort_by_key(|file| std::cmp::Reverse(file.how.max(How::Exact)));
    writeln!(out, "Changed {}", count(files.len(), "file"))?;
    some_of(out, &files, MOST_FILES, "  ", |out, file| {
        let note = file.note.as_ref().map_or(String::new(), |note| format!(": {}", printable(note)));
        writeln!(out, "  {} ({}{note})", printable(&file.path), file.how.name())?;
        let symbols: Vec<_> =
            selection.symbols.iter().filter(|symbol| symbol.path == file.path && symbol.name != file.path).collect();
        let most = (MOST_SYMBOLS / files.len()).max(2);
        some_of(out, &symbols, most, "    ", |out, symbol| {
            writeln!(out, "    {} {}", symbol.change.name(), printable(&symbol.name))
        })
    })
}

fn write_tests(out: &mut String, tests: &[TestFile], most_files: usize, most_cases: usize) -> fmt::Result {
    some_of(out, tests, most_files, "  ", |out, file| {
        let size = match (file.whole_file, file.cases.len()) {
            (true, 0) => "whole file".to_owned(),
            (true, cases) => format!("whole file, {}, {}", count(cases, "test"), duration(file.seconds)),
            (false, cases) => format!("{}, {}", count(cases, "test"), duration(file.seconds)),
        };
        writeln!(out, "  {:.2} {} ({size})", file.score, printable(&file.test))?;
        let first_reason = |reasons: &[std::sync::Arc<str>]| {
            reasons.first().map_or(String::new(), |reason| printable(reason).into_owned())
        };
        if file.cases.is_empty() {
            writeln!(out, "         {}", first_reason(&file.reasons))?;
        }
        some_of(out, &file.cases, most_cases, "         ", |out, case| {
            writeln!(out, "         {}: {}", printable(&case.name), first_reason(&case.reasons))
        })
    })
}

/// The answer to `impact who`.
pub fn users(target: &str, selection: &Selection) -> String {
    let mut out = match (selection.whole_suite, selection.tests.is_empty()) {
        (true, _) => {
            let why =
                selection.files.iter().filter(|file| file.how == How::WholeSuite).find_map(|file| file.note.as_deref());
            format!(
                "Every test depends on {}: {}.\n",
                printable(target),
                printable(why.unwrap_or("it runs outside any test"))
            )
        }
        (false, true) => format!("No recorded test exercises {}.\n", printable(target)),
        (false, false) => format!("{} is exercised by {}\n\n", printable(target), headline(selection)),
    };
    if !selection.whole_suite {
        write_tests(&mut out, &selection.tests, 3 * MOST_TESTS, 3 * MOST_CASES).expect("a string takes any text");
    }
    out
}

/// The answer to `impact why`.
pub fn explanations(explanations: &[Explanation]) -> String {
    let mut ordered: Vec<_> = explanations.iter().collect();
    ordered.sort_by_key(|explanation| !explanation.selected);
    let mut out = String::new();
    if ordered.len() > 1 {
        let selected = ordered.iter().filter(|explanation| explanation.selected).count();
        out = format!("{} of these {} selected.\n\n", number(selected), count(ordered.len(), "test"));
    }
    some_of(&mut out, &alike(&ordered), MOST_EXPLANATIONS, "", |out, tests| write_explanation(out, tests))
        .expect("a string takes any text");
    out
}

/// Puts together the tests that have the same explanation, in the order of each group's first.
fn alike<'a>(explanations: &[&'a Explanation]) -> Vec<Vec<&'a Explanation>> {
    let (mut groups, mut places) = (Vec::new(), FxHashMap::default());
    for explanation in explanations {
        let place =
            *places.entry((explanation.selected, &explanation.note, &explanation.chains)).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
        groups[place].push(*explanation);
    }
    groups
}

fn write_explanation(out: &mut String, tests: &[&Explanation]) -> fmt::Result {
    let Explanation { selected, note, chains, .. } = tests[0];
    let note = note.as_ref().map_or(String::new(), |note| format!(": {note}"));
    some_of(out, tests, MOST_CASES, "", |out, test| {
        let name = printable(test.name.as_ref().unwrap_or(&test.test));
        writeln!(out, "{name} is {}{note}", if *selected { "selected" } else { "not selected" })
    })?;
    for (depth, step) in chains.iter().flat_map(|chain| chain.iter().enumerate()) {
        writeln!(out, "  {}{}", if depth == 0 { "" } else { "  -> " }, printable(step))?;
    }
    Ok(())
}
