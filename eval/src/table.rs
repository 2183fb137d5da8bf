//! The report as text. The summary comes last, where a terminal leaves it in view.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use impact_selector::text::{count, printable};
use impact_selector::wording::Named;

use crate::baselines;
use crate::breakdown::RuleTotal;
use crate::history::short;
use crate::report::{Case, Report};
use crate::score::Summary;
use crate::trial::Skipped;

const MOST_LISTED: usize = 8;

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// The first column is aligned left, and the others right.
fn table(out: &mut Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(80);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in rows {
        write!(out, "{:<1$}", row[0], widths[0])?;
        row.iter().zip(&widths).skip(1).try_for_each(|(cell, width)| write!(out, "  {cell:>width$}"))?;
        writeln!(out)?;
    }
    Ok(())
}

fn list(out: &mut Formatter<'_>, label: &str, items: &[String]) -> fmt::Result {
    items.iter().take(MOST_LISTED).try_for_each(|item| writeln!(out, "    {label:<12}{}", printable(item)))?;
    if items.len() > MOST_LISTED {
        writeln!(out, "    {label:<12}and {} more", items.len() - MOST_LISTED)
    } else {
        Ok(())
    }
}

fn case_row(case: &Case) -> Vec<String> {
    let score = &case.score;
    vec![
        printable(short(&case.id)).into_owned(),
        format!("{}/{}", case.expected.len() - score.missed.len(), case.expected.len()),
        format!("{}/{}", case.expected_cases - score.missed_cases.len(), case.expected_cases),
        percent(score.recall),
        percent(score.precision),
        if score.whole_suite { "whole suite".into() } else { percent(score.selected_share) },
        percent(score.seconds_share),
        score.rank.map_or("-".into(), |rank| rank.to_string()),
    ]
}

fn summary_rows(title: String, columns: &[(String, &Summary)]) -> Vec<Vec<String>> {
    let row = |label: &str, cell: fn(&Summary) -> String| {
        std::iter::once(label.to_owned()).chain(columns.iter().map(|(_, summary)| cell(summary))).collect()
    };
    vec![
        std::iter::once(title).chain(columns.iter().map(|(name, _)| name.clone())).collect(),
        row("caught", |it| percent(it.caught)),
        row("all caught", |it| percent(it.all_caught)),
        row("all cases caught", |it| percent(it.all_cases_caught)),
        row("recall", |it| percent(it.recall)),
        row("precision", |it| percent(it.precision)),
        row("share of test files", |it| percent(it.selected_share)),
        row("share of suite time", |it| percent(it.seconds_share)),
        row("  median", |it| percent(it.median_seconds_share)),
        row("whole suite", |it| it.whole_suite.to_string()),
        row("ranked first", |it| percent(it.first)),
        row("in the top five", |it| percent(it.top5)),
        row("time to first failure", |it| percent(it.time_to_first_failure)),
        row("  median", |it| percent(it.median_time_to_first_failure)),
    ]
}

/// One line for each reason, with its count and the first few ids.
pub fn skipped_lines(skipped: &[Skipped]) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    skipped.iter().for_each(|it| by_reason.entry(&it.reason).or_default().push(short(&it.id)));
    let line = |(reason, ids): (&str, Vec<&str>)| {
        let more = if ids.len() > 3 { ", ..." } else { "" };
        printable(&format!("{} skipped: {reason} ({}{more})", ids.len(), ids[..ids.len().min(3)].join(", ")))
            .into_owned()
    };
    by_reason.into_iter().map(line).collect()
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if !self.cases.is_empty() {
            let heads = ["case", "files caught", "cases caught", "recall", "precision", "test files", "time", "rank"];
            let rows = std::iter::once(heads.map(String::from).into()).chain(self.cases.iter().map(case_row));
            table(out, &rows.collect::<Vec<_>>())?;
            writeln!(out)?;
        }
        for case in self.cases.iter().filter(|case| !case.score.all_caught || !case.score.all_cases_caught) {
            let title = format!("Miss in {} {}", short(&case.id), case.intent.as_deref().unwrap_or_default());
            writeln!(out, "{}", printable(title.trim_end()))?;
            list(out, "confidence", &[case.confidence.name().to_owned()])?;
            let how = |path: &String| case.files.iter().find(|file| file.path == *path).map(|file| file.how.name());
            let traced = |path: &String| how(path).map_or_else(|| path.clone(), |how| format!("{path} ({how})"));
            list(out, "changed", &Vec::from_iter(case.changed.iter().map(traced)))?;
            list(out, "missed", &case.score.missed)?;
            list(out, "missed case", &case.score.missed_cases)?;
            writeln!(out)?;
        }
        skipped_lines(&self.skipped).iter().try_for_each(|line| writeln!(out, "{line}"))?;
        if self.cases.is_empty() {
            return writeln!(out, "0 cases");
        }
        if !self.skipped.is_empty() {
            writeln!(out)?;
        }
        let of_rule = |it: &RuleTotal| vec![it.rule.replace('_', " "), percent(it.seconds_share), it.cases.to_string()];
        let heads = ["selected by rule", "share of suite time", "cases"].map(String::from).into();
        table(out, &Vec::from_iter(std::iter::once(heads).chain(self.by_rule.iter().map(of_rule))))?;
        writeln!(out)?;
        let baselines =
            baselines::NAMES.iter().filter_map(|name| Some((name.replace('_', " "), self.baselines.get(name)?)));
        let columns: Vec<_> = [("impact".to_owned(), &self.summary)].into_iter().chain(baselines).collect();
        table(out, &summary_rows(count(self.cases.len(), "case"), &columns))?;
        writeln!(out, "\nThe expected tests take {} of the suite's time.", percent(self.expected_seconds_share))?;
        for (confidence, misses) in self.by_confidence.iter().rev() {
            writeln!(
                out,
                "At {} confidence: {} missed of {}.",
                confidence.name(),
                misses.missed,
                count(misses.cases, "case")
            )?;
        }
        let Some(sweep) = &self.jev else { return Ok(()) };
        writeln!(out, "\nWith Jev, which was asked in {}", count(sweep.asked, "case"))?;
        let columns: Vec<_> = sweep.thresholds.iter().map(|at| (at.threshold.to_string(), &at.summary)).collect();
        table(out, &summary_rows("threshold".into(), &columns))
    }
}
