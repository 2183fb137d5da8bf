//! The answer of `run`.

use std::collections::BTreeMap;

use impact_selector::text::{count, duration, number};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};

use super::select::{Confidence, Selection};
use super::{Few, line, message};

const MOST_SYMBOLS: usize = 5;
const MOST_FRAMES: usize = 5;
const MOST_ERRORS: usize = 3;

/// As the command prints it.
#[derive(Deserialize)]
pub struct Report {
    selection: Selection,
    results: Vec<CaseReport>,
    deleted: Vec<TestName>,
    errors: Vec<SuiteError>,
    interrupted: bool,
    seconds: f64,
}

#[derive(Deserialize)]
struct TestName {
    test: String,
    name: Option<String>,
}

impl TestName {
    fn shown(&self) -> String {
        line(self.name.as_ref().unwrap_or(&self.test))
    }
}

#[derive(Deserialize)]
struct CaseReport {
    #[serde(flatten)]
    case: TestName,
    verdict: String,
    message: Option<String>,
    location: Option<String>,
    backtrace: Vec<String>,
    implicated: Vec<String>,
    earlier: Option<String>,
    evidence: Option<String>,
    newly_skipped: bool,
    rerun: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(inline)]
struct SuiteError {
    message: String,
    location: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Failure {
    test: String,
    location: String,
    message: String,
    /// The project's own frames, innermost first.
    backtrace: Vec<String>,
    /// The changed code that it ran.
    implicated: Vec<String>,
    /// How it did before the change. If that is `unknown`, `check_base` settles it.
    before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// A shell line that runs it alone.
    rerun: Option<String>,
}

impl Failure {
    fn of(result: &CaseReport) -> Self {
        let first = |lines: &[String], most| lines.iter().take(most).map(|it| line(it)).collect();
        Self {
            test: result.case.shown(),
            location: result.location.as_ref().unwrap_or(&result.case.test).clone(),
            message: message(result.message.as_deref().unwrap_or_default()),
            backtrace: first(&result.backtrace, MOST_FRAMES),
            implicated: first(&result.implicated, MOST_SYMBOLS),
            before: result.earlier.clone(),
            note: result.evidence.clone(),
            rerun: result.rerun.clone(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(transform = crate::schema::without_formats)]
pub struct Verdicts {
    summary: String,
    /// False means that there is work to do: see `failures`, `errors` and `not_run`.
    ok: bool,
    /// At `low`, tests that were not run may fail too.
    confidence: Confidence,
    /// How many tests have each verdict.
    counts: BTreeMap<String, usize>,
    /// The failures that the change caused, the likeliest first.
    #[serde(skip_serializing_if = "Few::is_empty")]
    failures: Few<Failure>,
    /// What went wrong outside any test, such as a syntax error.
    #[serde(skip_serializing_if = "Few::is_empty")]
    errors: Few<SuiteError>,
    /// Selected tests that did not run, each with the cause.
    #[serde(skip_serializing_if = "Few::is_empty")]
    not_run: Few<String>,
    /// Tests that are flaky or already failing. The change is not the cause.
    #[serde(skip_serializing_if = "Few::is_empty")]
    excused: Few<String>,
    /// Tests that the change skips, deletes or renames. Check that this is meant.
    #[serde(skip_serializing_if = "Few::is_empty")]
    lost: Few<String>,
    /// What no test exercises, or could not be traced.
    #[serde(skip_serializing_if = "Few::is_empty")]
    gaps: Few<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    /// The last lines that the tests printed, if `show_output` is set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    output: Vec<String>,
}

impl Verdicts {
    pub fn of(report: &Report, limit: usize, output: Vec<String>) -> Self {
        let with = |verdicts: &'static [&str]| report.results.iter().filter(|it| verdicts.contains(&&*it.verdict));
        let mut counts = BTreeMap::new();
        report.results.iter().for_each(|result| *counts.entry(result.verdict.clone()).or_default() += 1);
        let ok = !report.interrupted && report.errors.is_empty() && with(&["newly_failing", "not_run"]).count() == 0;
        let skipped = report.results.iter().filter(|it| it.newly_skipped).map(|it| (&it.case, "skipped"));
        let lost = skipped.chain(report.deleted.iter().map(|case| (case, "deleted or renamed")));
        Self {
            summary: summary(report, ok, &counts),
            ok,
            confidence: report.selection.confidence,
            counts,
            failures: Few::of(with(&["newly_failing"]), limit, Failure::of),
            errors: Few::of(&report.errors, limit.min(MOST_ERRORS), |error| SuiteError {
                message: message(&error.message),
                location: error.location.clone(),
            }),
            not_run: Few::of(with(&["not_run"]), limit, |it| {
                format!("{}: {}", it.case.shown(), line(it.message.as_deref().unwrap_or_default()))
            }),
            excused: Few::of(with(&["already_failing", "flaky"]), limit, |it| {
                format!("{}: {}", it.case.shown(), it.verdict)
            }),
            lost: Few::of(lost, limit, |(case, how)| format!("{}: {how}", case.shown())),
            gaps: report.selection.gaps(limit),
            warnings: report.selection.warnings(limit),
            output,
        }
    }
}

fn summary(report: &Report, ok: bool, counts: &BTreeMap<String, usize>) -> String {
    let selection = &report.selection;
    let verdicts = counts.iter().map(|(verdict, tests)| format!("{} {}", number(*tests), verdict.replace('_', " ")));
    let errors =
        (!report.errors.is_empty()).then(|| format!("{} outside any test", count(report.errors.len(), "error")));
    let dropped = (selection.dropped > 0).then(|| format!("{} left for the next call", number(selection.dropped)));
    let parts = Vec::from_iter(verdicts.chain(errors).chain(dropped)).join(", ");
    let word = if report.interrupted { "INTERRUPTED" } else { ["FAILED", "OK"][usize::from(ok)] };
    let mut summary = if ok && parts.is_empty() {
        selection.lack_of_change().unwrap_or("No test is selected, so none ran.").to_owned()
    } else {
        format!("{word}: {parts} ({}).", duration(report.seconds))
    };
    if selection.confidence == Confidence::Low && !selection.whole_suite {
        summary.push_str(" Confidence is low: run the whole suite before you rely on this.");
    }
    summary
}
