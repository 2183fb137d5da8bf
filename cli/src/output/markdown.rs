//! A review in short, for a pull request or a job summary.

use std::fmt::{self, Write};

use impact_report::review::{Review, State};
use impact_selector::text::{count, duration, number, shortened};
use impact_selector::wording::Named;

use crate::output::evidence::{code, escape, table};
use crate::output::text::headline;

/// With the tables' own limit on rows, this keeps a comment within what code hosts accept.
const LONGEST_CELL: usize = 120;

pub fn review(review: &Review<'_>) -> String {
    let mut out = String::new();
    write_review(&mut out, review).expect("a string takes any text");
    out
}

fn text(cell: &str) -> String {
    escape(&shortened(&Vec::from_iter(cell.split_whitespace()).join(" "), LONGEST_CELL))
}

fn name(cell: &str) -> String {
    code(&shortened(cell, LONGEST_CELL))
}

fn write_review(out: &mut String, review: &Review<'_>) -> fmt::Result {
    let selection = review.selection;
    writeln!(
        out,
        "## Test impact\n\n- Selected {}. Confidence: **{}**.",
        headline(selection),
        selection.confidence.name()
    )?;
    writeln!(out, "- Verdicts: {}.\n- Changed lines: {}.", verdicts(review), lines(review))?;
    review.warnings.iter().try_for_each(|warning| writeln!(out, "\n> {}", escape(warning)))?;
    table(out, "Errors outside any test", &["Error"], &review.errors, |error| vec![text(error)])?;
    table(out, "Failures", &["Test", "Verdict", "Where", "Message"], &review.failures, |failure| {
        vec![name(&failure.name), failure.verdict.clone(), name(&failure.place), text(&failure.message)]
    })?;
    let missed = Vec::from_iter(review.files.iter().map(|it| (&it.path, it.missed())).filter(|it| !it.1.is_empty()));
    table(out, "Changed lines that no test runs", &["File", "Lines"], &missed, |(path, lines)| {
        vec![name(path), text(lines)]
    })?;
    table(out, "Gaps", &["What", "Why"], &selection.gaps, |gap| {
        vec![name(gap.symbol.as_ref().unwrap_or(&gap.path)), text(&gap.reason)]
    })?;
    if selection.tests.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n<details><summary>{}</summary>", count(selection.tests.len(), "test file"))?;
    table(out, "Selected tests", &["File", "Tests", "Time", "Why"], &selection.tests, |file| {
        let tests = if file.whole_file { "all".into() } else { number(file.cases.len()) };
        vec![name(&file.test), tests, duration(file.seconds), text(file.reasons.first().map_or("", |it| it))]
    })?;
    writeln!(out, "\n</details>")
}

fn verdicts(review: &Review<'_>) -> String {
    let errors =
        (!review.errors.is_empty()).then(|| format!("**{} outside any test**", count(review.errors.len(), "error")));
    let tallies = review.verdicts.iter().map(|tally| {
        let weight = if tally.blocks { "**" } else { "" };
        format!("{weight}{} {}{weight}", number(tally.tests), tally.verdict)
    });
    let parts = Vec::from_iter(errors.into_iter().chain(tallies));
    if parts.is_empty() { "no test has run on this code".into() } else { parts.join(", ") }
}

fn lines(review: &Review<'_>) -> String {
    let (run, not_run) = (review.lines(State::Run) + review.lines(State::Loaded), review.lines(State::NotRun));
    let unknown = Some(review.lines(State::Unknown)).filter(|lines| *lines > 0);
    let unknown = unknown.map_or(String::new(), |lines| format!(", {} not known until the tests run", number(lines)));
    format!("{} run, {} that no test runs{unknown}", number(run), number(not_run))
}
