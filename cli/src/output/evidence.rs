//! `--evidence DIR`: the selection as files to keep, or to post on a pull request.

use std::fmt::{self, Write};
use std::path::Path;

use impact_engine::rank::Weights;
use impact_selector::Findings;
use impact_selector::storage::write_atomically;
use impact_selector::text::{duration, number, printable};
use impact_selector::wording::Named;
use impact_selector::{Result, Selection};
use serde_json::json;

use super::text::{headline, some_of};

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
    let letters: Vec<char> = printable(text).chars().collect();
    let is = |at: Option<usize>, test: fn(char) -> bool| at.and_then(|at| letters.get(at)).is_some_and(|it| test(*it));
    let escape = |(at, letter): (usize, &char)| {
        let (before, after) = (at.checked_sub(1), Some(at + 1));
        match letter {
            // Harmless within a name, which should stay readable in the file too.
            '_' | '#' if is(before, char::is_alphanumeric) && is(after, char::is_alphabetic) => letter.to_string(),
            ':' if !is(after, |next| next.is_lowercase() || next.is_numeric() || "/+-".contains(next)) => {
                ":".to_owned()
            }
            '@' => "@&#8203;".to_owned(),
            '&' | '<' | '>' => format!("&#{};", *letter as u32),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | ':' => format!("\\{letter}"),
            _ => letter.to_string(),
        }
    };
    letters.iter().enumerate().map(escape).collect()
}

/// A path or name as code, for a table's cell.
pub fn code(name: &str) -> String {
    let shown = printable(name);
    // Renderers disagree on a backslash before a cell's bar.
    if shown.is_empty() || shown.contains('\\') {
        return escape(name);
    }
    let longest_run = shown.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let padding = if shown.starts_with(['`', ' ']) || shown.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", shown.replace('|', "\\|"), fence = "`".repeat(longest_run + 1))
}

/// `row` gives each cell as Markdown.
pub fn table<T>(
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
    some_of(out, items, MOST_ROWS, "\n", |out, item| writeln!(out, "| {} |", row(item).join(" | ")))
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
        vec![code(&file.path), file.how.name().into(), escape(file.note.as_deref().unwrap_or_default())]
    })?;
    table(out, "Changed symbols", &["Symbol", "Change"], &selection.symbols, |symbol| {
        vec![code(&symbol.name), symbol.change.name().into()]
    })?;
    table(out, "Changed endpoints", &["Endpoint"], &Vec::from_iter(&findings.endpoints), |name| vec![code(name)])?;
    table(out, "Changed test ids", &["Test id"], &Vec::from_iter(&findings.test_ids), |name| vec![code(name)])?;
    table(out, "Tests", &["Score", "Tier", "File", "Cases", "Time", "Why"], &selection.tests, |file| {
        let cases = if file.whole_file { "all".into() } else { number(file.cases.len()) };
        vec![
            format!("{:.2}", file.score),
            file.tier.to_string(),
            code(&file.test),
            cases,
            duration(file.seconds),
            escape(&file.reasons.join("; ")),
        ]
    })
}

fn write_gaps(out: &mut String, selection: &Selection) -> fmt::Result {
    writeln!(out, "## Test gaps")?;
    if selection.gaps.is_empty() {
        return writeln!(out, "\nNone: some test exercises everything that changed.");
    }
    table(out, "Not exercised by any test", &["File", "Symbol", "Why"], &selection.gaps, |gap| {
        vec![code(&gap.path), code(gap.symbol.as_deref().unwrap_or_default()), escape(&gap.reason)]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_and_plain_names_are_not() {
        assert_eq!(escape("runs Shop::Cart#line_total"), "runs Shop::Cart#line_total");
        assert_eq!(
            escape("_a_ <b> [c](http://d) #1 :x: @e|"),
            r"\_a\_ &#60;b&#62; \[c\](http\://d) \#1 \:x: @&#8203;e\|"
        );
    }

    #[test]
    fn code_is_fenced_beyond_its_own_backticks() {
        assert_eq!([code("a|b"), code("`"), code("a\\|b"), code("")], [r"`a\|b`", "`` ` ``", r"a\\\|b", ""]);
    }
}
