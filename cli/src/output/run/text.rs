//! A run as a person reads it in a terminal. One that passes fits on a screen.

use std::fmt::{self, Write};

use impact_run::{CaseReport, Conclusion, Earlier, Report, Shadow, TestName, Verdict};
use impact_selector::selection::How;
use impact_selector::text::{self, count, duration, number, printable};
use impact_selector::wording::Named;

use crate::output::text::{OTHER_RANGES, some_of};

const MOST_IN_FULL: usize = 8;
const MOST_NAMED: usize = 100;
const MOST_ASIDE: usize = 2;
const MOST_ERRORS: usize = 3;
const MOST_MESSAGE_LINES: usize = 12;
const MOST_ERROR_LINES: usize = 24;
const MOST_SYMBOLS: usize = 5;
const LONGEST_LINE: usize = 240;
const VERDICTS: [Verdict; 8] = [
    Verdict::NewlyFailing,
    Verdict::NotRun,
    Verdict::AlreadyFailing,
    Verdict::Flaky,
    Verdict::NewlyPassing,
    Verdict::Passed,
    Verdict::Skipped,
    Verdict::AlreadyVerified,
];

pub fn report(report: &Report) -> String {
    report_after(report, &[])
}

/// `shown` are the failures whose messages have been printed, each with what was said to be implicated.
pub fn report_after(report: &Report, shown: &[(String, Vec<String>)]) -> String {
    let mut out = String::new();
    write_report(&mut out, report, shown).expect("a string takes any text");
    out
}

fn with(report: &Report, verdict: Verdict) -> Vec<&CaseReport> {
    report.results.iter().filter(|result| result.verdict == verdict).collect()
}

fn write_report(out: &mut String, report: &Report, shown: &[(String, Vec<String>)]) -> fmt::Result {
    some_of(out, &report.errors, MOST_ERRORS, "", |out, error| {
        let place = error.location.as_ref().map_or(String::new(), |place| format!(", at {}", printable(place)));
        writeln!(out, "The suite failed outside any test{place}:")?;
        write_message(out, &error.message, MOST_ERROR_LINES)?;
        writeln!(out)
    })?;
    let has_more_to_say = |result: &&CaseReport| {
        let is_it =
            |(name, implicated): &(String, _)| result.name.as_ref() == Some(name) && result.implicated == *implicated;
        result.evidence.is_some() || result.earlier_message.is_some() || !shown.iter().any(is_it)
    };
    let (failing, seen): (Vec<_>, Vec<_>) = with(report, Verdict::NewlyFailing).into_iter().partition(has_more_to_say);
    write_list(out, "Newly failing", &seen, MOST_NAMED)?;
    let (in_full, rest) = failing.split_at(failing.len().min(MOST_IN_FULL));
    in_full.iter().try_for_each(|result| write_failure(out, result))?;
    write_list(out, "Also newly failing", rest, MOST_NAMED)?;
    if let Some(first) = with(report, Verdict::NotRun).first() {
        let heading = format!("Not run ({})", shortened(first.message.as_deref().unwrap_or_default()));
        write_list(out, &heading, &with(report, Verdict::NotRun), MOST_ASIDE)?;
    }
    write_list(out, "Already failing before the change", &with(report, Verdict::AlreadyFailing), MOST_ASIDE)?;
    write_list(out, "Flaky: passed and failed on the same code", &with(report, Verdict::Flaky), MOST_ASIDE)?;
    write_list(out, "Newly passing: failed before the change", &with(report, Verdict::NewlyPassing), MOST_ASIDE)?;
    let skipped: Vec<_> = report.results.iter().filter(|result| result.newly_skipped).collect();
    write_list(out, "Newly skipped", &skipped, MOST_NAMED)?;
    if !report.deleted.is_empty() {
        writeln!(out, "Deleted or renamed by the change")?;
        some_of(out, &report.deleted, MOST_NAMED, "  ", |out, test| writeln!(out, "  {}", name_of(test)))?;
        writeln!(out)?;
    }
    report.shadow.iter().try_for_each(|shadow| write_shadow(out, shadow))?;
    report.refresh.iter().try_for_each(|refresh| write_refresh(out, refresh))?;
    write_doubts(out, report)?;
    write_summary(out, report)
}

fn shortened(line: &str) -> String {
    printable(&text::shortened(line, LONGEST_LINE).replace('\t', "    ")).into_owned()
}

fn name_of(test: &TestName) -> String {
    format!("{} ({})", shortened(test.name.as_deref().unwrap_or_default()), printable(&test.test))
}

fn title(result: &CaseReport) -> String {
    let place = printable(result.location.as_ref().unwrap_or(&result.test));
    result.name.as_ref().map_or_else(|| place.to_string(), |name| format!("{} ({place})", shortened(name)))
}

fn write_message(out: &mut String, message: &str, most: usize) -> fmt::Result {
    let lines: Vec<&str> = message.lines().filter(|line| !line.trim().is_empty()).collect();
    let (start, rest) = lines.split_at(if lines.len() > most { most / 2 } else { lines.len() });
    let (left_out, end) = rest.split_at(rest.len().saturating_sub(most / 2));
    start.iter().try_for_each(|line| writeln!(out, "    {}", shortened(line)))?;
    if !left_out.is_empty() {
        writeln!(out, "    ... {} ...", count(left_out.len(), "more line"))?;
    }
    end.iter().try_for_each(|line| writeln!(out, "    {}", shortened(line)))
}

fn implicated(all: &[String]) -> String {
    let mut names: Vec<String> = all.iter().take(MOST_SYMBOLS).map(|name| shortened(name)).collect();
    names.extend((all.len() > MOST_SYMBOLS).then(|| format!("and {} more", all.len() - MOST_SYMBOLS)));
    if names.is_empty() { "nothing that changed".into() } else { names.join(", ") }
}

/// A failure that has no verdict yet: all but its first word.
pub fn failure(name: &str, place: &str, message: &str, suspects: &[String]) -> String {
    let mut out = format!("{} ({})\n", shortened(name), printable(place));
    write_message(&mut out, message, MOST_MESSAGE_LINES).expect("a string takes any text");
    out + &format!("  implicated: {}\n\n", implicated(suspects))
}

fn write_failure(out: &mut String, result: &CaseReport) -> fmt::Result {
    writeln!(out, "Newly failing: {}", title(result))?;
    write_message(out, result.message.as_deref().unwrap_or_default(), MOST_MESSAGE_LINES)?;
    writeln!(out, "  implicated: {}", implicated(&result.implicated))?;
    let earlier = match result.earlier.unwrap_or(Earlier::Unknown) {
        Earlier::Passed => "passed",
        Earlier::Skipped => "skipped",
        Earlier::Failed => "newly failing in an earlier run, and not fixed since",
        Earlier::FailedDifferently => "failed in another way; if it is the same failure, `--check-base` shows it",
        Earlier::Flaky => "flaky, but now it failed every try",
        Earlier::Absent => "did not exist",
        Earlier::Unknown => "unknown; `--check-base` settles it",
    };
    writeln!(out, "  before: {earlier}")?;
    write_message(out, result.earlier_message.as_deref().unwrap_or_default(), MOST_MESSAGE_LINES)?;
    result.evidence.iter().try_for_each(|evidence| writeln!(out, "  note: {evidence}"))?;
    if !result.ran_after.is_empty() {
        writeln!(out, "  it failed after, the nearest first:")?;
        let nearest: Vec<_> = result.ran_after.iter().rev().collect();
        some_of(out, &nearest, MOST_SYMBOLS, "    ", |out, name| writeln!(out, "    {}", shortened(name)))?;
    }
    writeln!(out, "  rerun: {}\n", printable(result.rerun.as_deref().unwrap_or_default()))
}

fn write_list(out: &mut String, heading: &str, results: &[&CaseReport], most: usize) -> fmt::Result {
    if results.is_empty() {
        return Ok(());
    }
    writeln!(out, "{heading}")?;
    some_of(out, results, most, "  ", |out, result| {
        let evidence = result.evidence.as_ref().map_or(String::new(), |evidence| format!(": {evidence}"));
        writeln!(out, "  {}{evidence}", title(result))
    })?;
    writeln!(out)
}

fn write_shadow(out: &mut String, shadow: &Shadow) -> fmt::Result {
    let line = |missed: usize, failures: usize, saved: f64, seconds: f64| {
        format!(
            "missed {} of {}, and saved {} of {}",
            number(missed),
            count(failures, "new failure"),
            duration(saved),
            duration(seconds)
        )
    };
    writeln!(
        out,
        "Shadow: the selection would have {}",
        line(shadow.missed.len(), shadow.failures, shadow.seconds_saved, shadow.seconds)
    )?;
    some_of(out, &shadow.missed, MOST_NAMED, "  ", |out, missed| writeln!(out, "  missed: {}", name_of(missed)))?;
    let tally = shadow.tally;
    writeln!(
        out,
        "  in {} so far: {}\n",
        count(tally.runs, "shadow run"),
        line(tally.missed, tally.failures, tally.seconds_saved, tally.seconds)
    )
}

fn write_refresh(out: &mut String, refresh: &impact_run::Refreshed) -> fmt::Result {
    if !refresh.missed.is_empty() {
        let failures = count(refresh.missed.len(), "failure");
        writeln!(out, "Rotation found {failures} that the selection would have missed:")?;
        some_of(out, &refresh.missed, MOST_NAMED, "  ", |out, missed| writeln!(out, "  missed: {}", name_of(missed)))?;
    }
    let rotated =
        if refresh.rotated > 0 { format!(", {} by rotation", number(refresh.rotated as usize)) } else { String::new() };
    let (recorded, all) = (number(refresh.recorded), count(refresh.cases, "test"));
    writeln!(
        out,
        "Refreshed the map: recorded {recorded} of {all}{rotated}. Due: {}.",
        crate::output::map::due(refresh.due, refresh.due_files)
    )
}

fn write_doubts(out: &mut String, report: &Report) -> fmt::Result {
    let selection = &report.selection;
    if report.needs_whole_suite() {
        writeln!(
            out,
            "Confidence is low: tests that were not run may fail. Run the whole suite before you rely on this."
        )?;
    }
    let doubts: Vec<String> = if selection.whole_suite {
        let wide = selection.files.iter().filter(|file| file.how == How::WholeSuite);
        wide.map(|file| {
            format!("The whole suite is selected for {}: {}", file.path, file.note.as_deref().unwrap_or_default())
        })
        .collect()
    } else {
        selection
            .gaps
            .iter()
            .map(|gap| {
                format!(
                    "{}: {}: {}",
                    if gap.is_untested { "Not tested" } else { "In doubt" },
                    gap.symbol.as_ref().unwrap_or(&gap.path),
                    gap.reason
                )
            })
            .collect()
    };
    some_of(out, &doubts, MOST_ASIDE, "", |out, doubt| writeln!(out, "{}", shortened(doubt)))
}

fn write_summary(out: &mut String, report: &Report) -> fmt::Result {
    let selection = &report.selection;
    let word = match report.conclusion() {
        Conclusion::NothingChanged => return writeln!(out, "Nothing has changed, so no test ran.\n{OTHER_RANGES}"),
        Conclusion::NothingSelected => {
            return writeln!(out, "No test is selected, so none ran (confidence: {}).", selection.confidence.name());
        }
        Conclusion::Passed => "OK",
        Conclusion::Failed => "FAILED",
        Conclusion::Interrupted => "INTERRUPTED",
    };
    if let Some(log) = report.log.as_ref().filter(|_| report.has_failed()) {
        writeln!(out, "The tests' own output is in {log}.")?;
    }
    let counts = VERDICTS.map(|verdict| (with(report, verdict).len(), verdict));
    let mut parts: Vec<String> = counts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, verdict)| format!("{} {}", number(*count), verdict.name()))
        .collect();
    parts.extend(
        (!report.errors.is_empty()).then(|| format!("{} outside any test", count(report.errors.len(), "error"))),
    );
    parts.extend(report.elsewhere.map(|cases| format!("{} left to other workers", number(cases))));
    parts.extend((selection.dropped > 0).then(|| format!("{} dropped by a limit", number(selection.dropped))));
    let (suite, time) = (count(selection.suite.cases, "recorded test"), duration(report.seconds));
    let trust = match &selection.split {
        _ if !report.covers_whole_suite() => format!("confidence: {}", selection.confidence.name()),
        Some(plan) => format!("part {} of {} of the whole suite", plan.part, plan.parts),
        None => "the whole suite".to_owned(),
    };
    writeln!(out, "{word}: {} ({time}; {suite}; {trust})", parts.join(", "))
}
