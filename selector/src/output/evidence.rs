//! `--evidence DIR`: the selection as files to keep, or to post on a pull request.

use std::fmt::{self, Write};
use std::path::Path;

use serde_json::json;

use super::text::{headline, some_of};
use crate::evidence::Findings;
use crate::project::write_atomically;
use crate::text::{duration, number, printable};
use crate::weights::Weights;
use crate::{Result, Selection};

/// Keeps a comment within what code hosts accept.
const MOST_ROWS: usize = 50;

pub fn write(folder: &Path, selection: &Selection, findings: &Findings, weights: &Weights) -> Result<()> {
    let documents = [
        ("changed_files.json", json!({"schema": 1, "files": selection.files})),
        (
            "changed_symbols.json",
            json!({"schema": 1, "symbols": selection.symbols, "endpoints": findings.endpoints, "test_ids": findings.test_ids}),
        ),
        (
            "ranking.json",
            json!({"schema": 1, "weights": weights, "unavailable_signals": findings.unavailable, "selection": selection}),
        ),
    ];
    for (name, document) in documents {
        write_atomically(&folder.join(name), format!("{document:#}\n").as_bytes())?;
    }
    let (mut summary, mut gaps) = (String::new(), String::new());
    write_summary(&mut summary, selection, findings)
        .and_then(|()| write_gaps(&mut gaps, selection))
        .expect("a string takes any text");
    write_atomically(&folder.join("summary.md"), summary.as_bytes())?;
    write_atomically(&folder.join("gaps.md"), gaps.as_bytes())
}

/// Text that Markdown shows as it is, also in a table, and that mentions nobody.
pub fn escape(text: &str) -> String {
    let escape = |letter: char| match letter {
        '@' => "@&#8203;".to_owned(),
        '&' | '<' | '>' => format!("&#{};", letter as u32),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '!' | '$' | ':' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    printable(text).chars().map(escape).collect()
}

fn table<T>(
    out: &mut String,
    title: &str,
    columns: &[&str],
    items: &[T],
    row: impl Fn(&T) -> Vec<String>,
) -> fmt::Result {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()))?;
    some_of(out, items, MOST_ROWS, "\n", |out, item| {
        writeln!(out, "| {} |", row(item).iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    })
}

fn write_summary(out: &mut String, selection: &Selection, findings: &Findings) -> fmt::Result {
    let [direct, radius, contract] = selection.tiers().map(number);
    writeln!(
        out,
        "## Test impact\n\nSelected {}. Confidence: **{}**.",
        headline(selection),
        selection.confidence.name()
    )?;
    if !selection.whole_suite {
        let left_out = selection.suite.cases - selection.cases().filter(|case| case.id.is_some()).count();
        writeln!(
            out,
            "\nTier 1 (direct): {direct}. Tier 2 (blast radius): {radius}. Tier 3 (contract): {contract}. Left out: {}.",
            number(left_out)
        )?;
    }
    selection.warnings.iter().try_for_each(|warning| writeln!(out, "\n> {}", escape(warning)))?;
    table(out, "Changed files", &["File", "Traced", "Note"], &selection.files, |file| {
        vec![file.path.clone(), file.how.name().into(), file.note.clone().unwrap_or_default()]
    })?;
    table(out, "Changed symbols", &["Symbol", "Change"], &selection.symbols, |symbol| {
        vec![symbol.name.clone(), symbol.change.name().into()]
    })?;
    table(out, "Changed endpoints", &["Endpoint"], &Vec::from_iter(&findings.endpoints), |name| {
        vec![name.to_string()]
    })?;
    table(out, "Changed test ids", &["Test id"], &Vec::from_iter(&findings.test_ids), |name| vec![name.to_string()])?;
    table(out, "Tests", &["Score", "Tier", "File", "Cases", "Time", "Why"], &selection.tests, |file| {
        let cases = if file.whole_file { "all".into() } else { number(file.cases.len()) };
        vec![
            format!("{:.2}", file.score),
            file.tier.to_string(),
            file.test.clone(),
            cases,
            duration(file.seconds),
            file.reasons.join("; "),
        ]
    })
}

fn write_gaps(out: &mut String, selection: &Selection) -> fmt::Result {
    writeln!(out, "## Test gaps")?;
    if selection.gaps.is_empty() {
        return writeln!(out, "\nNone: some test exercises everything that changed.");
    }
    table(out, "Not exercised by any test", &["File", "Symbol", "Why"], &selection.gaps, |gap| {
        vec![gap.path.clone(), gap.symbol.clone().unwrap_or_default(), gap.reason.clone()]
    })
}
