//! The report as a person reads it in a terminal.

use std::io::{Result, Write};

use impact_selector::text::{count, duration, number, printable};

use crate::search::Confidence;
use crate::{Candidate, Report};

const MOST_NAMES: usize = 3;
/// Of the medium and the low candidates, which `apply` leaves alone.
const MOST_DOUBTFUL: usize = 10;

pub fn write(out: &mut dyn Write, report: &Report) -> Result<()> {
    let with = |confidence| Vec::from_iter(report.candidates.iter().filter(|it| it.confidence == confidence));
    let groups = [
        ("high", with(Confidence::High), usize::MAX),
        ("medium", with(Confidence::Medium), MOST_DOUBTFUL),
        ("low", with(Confidence::Low), MOST_DOUBTFUL),
    ];
    write_summary(out, report, &groups.each_ref().map(|(name, group, _)| format!("{} {name}", number(group.len()))))?;
    for (name, group, most) in groups.into_iter().filter(|(_, group, _)| !group.is_empty()) {
        let time = duration(group.iter().map(|candidate| candidate.seconds).sum());
        writeln!(out, "\nConfidence {name}: {}, {time}", count(group.len(), "test"))?;
        group.iter().take(most).try_for_each(|candidate| write_candidate(out, candidate))?;
        if group.len() > most {
            writeln!(out, "\n  and {} more, which `--json` lists", number(group.len() - most))?;
        }
    }
    Ok(())
}

fn write_summary(out: &mut dyn Write, report: &Report, counts: &[String]) -> Result<()> {
    let candidates = count(report.candidates.len(), "candidate");
    writeln!(out, "{candidates} among {}: {}.", count(report.tests, "test"), counts.join(", "))?;
    let units = count(report.units, "unit");
    if report.baseline > 0.0 {
        let (baseline, percent) = (number(report.baseline_units), (report.baseline * 1e4).round() / 1e2);
        writeln!(out, "Baseline: {baseline} of {units} set aside, which at least {percent}% of the tests run.")?;
    } else {
        writeln!(out, "Baseline: off, so all of {units} count.")?;
    }
    writeln!(out, "Left with nothing distinctive, and never proposed: {}.", count(report.indistinct_tests, "test"))?;
    writeln!(
        out,
        "Time saved by removing the {}: about {} of {}.",
        count(report.removals().count(), "high, safe test"),
        duration(report.seconds_saved),
        duration(report.suite_seconds)
    )?;
    if report.awaiting_confirmation > 0 {
        let pairs = count(report.awaiting_confirmation, "unconfirmed pair");
        writeln!(out, "{pairs} could be high with branch evidence, which `--confirm` gets by running them.")?;
    }
    writeln!(out, "{}", report.note)
}

fn write_candidate(out: &mut dyn Write, candidate: &Candidate) -> Result<()> {
    let Candidate { line, kept_line, reason, .. } = candidate;
    let (test, name, time) = (printable(&candidate.test), printable(&candidate.name), duration(candidate.seconds));
    writeln!(out, "\n  {test}:{line} {name} ({time})\n    reason: {reason}")?;
    writeln!(out, "    kept:   {}:{kept_line} {}", printable(&candidate.kept_test), printable(&candidate.kept_by))?;
    let shown = &candidate.covers[..candidate.covers.len().min(MOST_NAMES)];
    let more = match candidate.units - shown.len() {
        0 => String::new(),
        rest => format!(", and {} more", number(rest)),
    };
    writeln!(out, "    covers: {}{more}", printable(&shown.join(", ")))?;
    let safety = if candidate.safe { "yes".into() } else { format!("no; {}", candidate.objections.join("; ")) };
    writeln!(out, "    safe:   {}", printable(&safety))
}
