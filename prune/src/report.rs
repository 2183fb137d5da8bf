//! The findings in words. It serializes as the JSON of `impact prune report --json`.

use std::ops::RangeInclusive;

use impact_map_format::NodeSet;
use serde::Serialize;

use crate::Suite;
use crate::search::{self, Confidence, Finding, Kind, Test};

const MOST_NAMES: usize = 8;
pub const CAVEAT: &str =
    "Coverage is not assertion strength: tests that run the same code may check different things. Read each one first.";

#[derive(Serialize)]
pub struct Report {
    schema: u32,
    /// By confidence, then by place.
    pub candidates: Vec<Candidate>,
    pub tests: usize,
    pub units: usize,
    pub baseline: f64,
    pub baseline_units: usize,
    /// How many tests have no unit beyond the baseline.
    pub indistinct_tests: usize,
    pub suite_seconds: f64,
    /// The recorded time of the high, safe candidates.
    pub seconds_saved: f64,
    /// How many candidates lack only branch evidence to be high.
    pub awaiting_confirmation: usize,
    pub note: &'static str,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Candidate {
    pub test: String,
    pub line: u32,
    pub name: String,
    pub kind: Kind,
    pub confidence: Confidence,
    pub reason: String,
    pub kept_by: String,
    pub kept_test: String,
    pub kept_line: u32,
    pub safe: bool,
    /// Why it is not safe.
    pub objections: Vec<String>,
    pub unconfirmed: bool,
    pub different_values: bool,
    pub seconds: f64,
    /// How many distinctive units it runs, and the rarest of them.
    pub units: usize,
    pub covers: Vec<String>,
    #[serde(skip)]
    pub(crate) lines: Option<RangeInclusive<u32>>,
}

impl Report {
    /// What the patch comments out.
    pub fn removals(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| candidate.safe && candidate.confidence == Confidence::High)
    }
}

fn footprints<'a>(suite: &'a Suite<'_>) -> (Vec<Test>, Vec<&'a NodeSet>) {
    let tests = suite.members.iter().map(|member| member.test.clone());
    (tests.collect(), suite.sources.units.iter().map(|unit| &unit.tests).collect())
}

pub(crate) fn worth_confirming(suite: &Suite<'_>) -> NodeSet {
    let (tests, units) = footprints(suite);
    search::worth_confirming(&tests, &units, &suite.options)
}

pub(crate) fn report(suite: &Suite<'_>) -> Report {
    let (tests, units) = footprints(suite);
    let mut outcome = search::search(&tests, &units, &suite.sources.triggers, &suite.options);
    outcome.findings.sort_by_key(|finding| (finding.confidence, finding.test));
    let mut report = Report {
        schema: 1,
        candidates: outcome.findings.iter().map(|finding| candidate(suite, finding)).collect(),
        tests: tests.len(),
        units: units.len(),
        baseline: suite.options.baseline,
        baseline_units: outcome.baseline_units,
        indistinct_tests: outcome.indistinct_tests,
        suite_seconds: suite.map.suite_seconds(),
        seconds_saved: 0.0,
        awaiting_confirmation: outcome.findings.iter().filter(|it| awaits_confirmation(suite, it)).count(),
        note: CAVEAT,
        warnings: suite.warnings.clone(),
    };
    report.seconds_saved = (report.removals().fold(0.0, |sum, it| sum + it.seconds) * 1e6).round() / 1e6;
    report
}

fn awaits_confirmation(suite: &Suite<'_>, finding: &Finding) -> bool {
    finding.is_unconfirmed
        && finding.confidence == Confidence::Medium
        && finding.kind != Kind::Structural
        && (suite.options.allow_different_values || !finding.has_other_values)
        && suite.members[finding.test as usize].test.is_removable
        && [finding.test, finding.kept].iter().any(|id| !suite.members[*id as usize].was_rerun)
}

fn candidate(suite: &Suite<'_>, finding: &Finding) -> Candidate {
    let (member, kept) = (&suite.members[finding.test as usize], &suite.members[finding.kept as usize]);
    let units = &suite.sources.units;
    let reason = match finding.kind {
        Kind::Identical => "runs the same code as the kept test",
        Kind::Subset => "runs a strict subset of the kept test's code",
        Kind::Structural => "has the kept test's body apart from literals, and runs some of the same code",
        Kind::Overlap => "runs at least 90% the same code as the kept test",
    };
    let objections = [
        (finding.has_other_values && !suite.options.allow_different_values).then(|| {
            let verb = if member.test.values.is_some() && kept.test.values.is_some() { "use" } else { "may use" };
            format!("the two {verb} different values or set-up, so they may check different boundaries")
        }),
        finding.is_unconfirmed.then(|| match (&member.test.arms, &kept.test.arms) {
            (Some(_), Some(_)) => "it takes a branch arm that the kept test does not".into(),
            _ => "the pair is unconfirmed: it runs branches whose arms the map cannot tell apart".into(),
        }),
        finding.would_lose.map(|unit| match units.get(unit as usize) {
            Some(unit) => format!("no remaining test would cover {}", unit.name),
            None => "no remaining test would set off a load or a group hook that it does".into(),
        }),
        member.lines.as_ref().err().map(|obstacle| (*obstacle).to_owned()),
    ];
    Candidate {
        test: member.path.to_owned(),
        line: member.line,
        name: member.case.name.clone(),
        kind: finding.kind,
        confidence: finding.confidence,
        reason: format!("{reason}{}", if member.path == kept.path { "" } else { ", in another file" }),
        kept_by: kept.case.name.clone(),
        kept_test: kept.path.to_owned(),
        kept_line: kept.line,
        safe: finding.is_safe,
        objections: objections.into_iter().flatten().collect(),
        unconfirmed: finding.is_unconfirmed,
        different_values: finding.has_other_values,
        seconds: member.case.seconds(),
        units: finding.units.len(),
        covers: finding.units.iter().take(MOST_NAMES).map(|unit| units[*unit as usize].name.clone()).collect(),
        lines: member.lines.clone().ok(),
    }
}
