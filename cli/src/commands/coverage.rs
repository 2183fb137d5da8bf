use std::path::PathBuf;

use clap::{Args, ValueEnum};
use impact_report::coverage::{Coverage, FileCoverage, Scope, formats, percent};
use impact_selector::text::{count, number, printable, shortened};
use impact_selector::{Error, Result};

use super::deliver;
use crate::commands::MapOption;
use crate::exit::Exit;
use crate::output::text::some_of;
use crate::terminal;

const MOST_FILES: usize = 20;
const LONGEST_LIST: usize = 80;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact coverage --minimum 90\n  impact coverage --since main\n  impact coverage --format lcov -o tmp/lcov.info"
)]
pub struct Arguments {
    /// Count only the lines that changed since the merge base of REV
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Also count the files that match and that no test loads, as SimpleCov's `track_files` does
    #[arg(long, value_name = "GLOB", conflicts_with = "since")]
    track_files: Vec<String>,
    /// Exit 1 if less than PERCENT of the lines run
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    minimum: Option<f64>,
    #[command(flatten)]
    map: MapOption,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to FILE rather than to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Lcov,
    /// A result set, for `SimpleCov.collate`
    Simplecov,
}

fn percentage(text: &str) -> std::result::Result<f64, &'static str> {
    let value = text.trim_end_matches('%').parse().ok();
    value.filter(|value| (0.0..=100.0).contains(value)).ok_or("expected a number from 0 to 100")
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let tracked = arguments.track_files.try_into().map_err(|cause| Error::usage(cause, "correct `--track-files`"))?;
    let (selector, scope) = (arguments.map.selector()?, Scope { since: arguments.since, tracked });
    let coverage = Coverage::measure(&selector, &scope)?;
    coverage.warnings.iter().for_each(|warning| terminal::warn(warning));
    let document = match arguments.format {
        Format::Text => as_text(&coverage, scope.since.is_some()),
        Format::Lcov => formats::lcov(&coverage),
        Format::Simplecov => formats::simplecov(&coverage, &selector.project.root),
    };
    deliver(&document, arguments.output.as_deref())?;
    let (covered, all) = coverage.totals();
    let Some(minimum) = arguments.minimum.filter(|it| percent(covered, all) < *it) else { return Ok(Exit::Done) };
    terminal::tell(&format!("{:.2}% of the lines run, and the minimum is {minimum}%", percent(covered, all)));
    Ok(Exit::TestsFailed)
}

/// Of a change it lists every line that does not run; of the project, the files with the most.
fn as_text(coverage: &Coverage, is_of_change: bool) -> String {
    let (covered, all) = coverage.totals();
    if is_of_change && all == 0 {
        return "No line of Ruby code has changed outside the tests.\n".into();
    }
    let mut lacking: Vec<&FileCoverage> = coverage.files.iter().filter(|it| it.covered() < it.hits.len()).collect();
    let (mut most_files, mut longest) = (lacking.len(), usize::MAX);
    if !is_of_change {
        lacking.sort_by_key(|file| std::cmp::Reverse(file.hits.len() - file.covered()));
        (most_files, longest) = (MOST_FILES, LONGEST_LIST);
    }
    let mut out = String::from(if lacking.is_empty() { "" } else { "Lines that no test runs\n" });
    some_of(&mut out, &lacking, most_files, "  ", |out, file| {
        use std::fmt::Write;
        writeln!(out, "  {}: {}", printable(&file.path), shortened(&file.missed(), longest))
    })
    .expect("a string takes any text");
    let lines = count(all, if is_of_change { "changed line" } else { "line" });
    let files = count(coverage.files.iter().filter(|file| !file.hits.is_empty()).count(), "file");
    let gap = if lacking.is_empty() { "" } else { "\n" };
    format!("{out}{gap}The tests run {} of {lines} in {files}: {:.2}%\n", number(covered), percent(covered, all))
}
