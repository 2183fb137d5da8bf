//! A run as JUnit XML. Only what makes the run fail is a failure or an error there.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use impact_run::{CaseReport, Report, Verdict};
use impact_selector::storage::write_atomically;
use impact_selector::{Error, Result};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestRerun, TestSuite};

/// Finds out that the file cannot be written before the tests have run, rather than after.
pub fn check_place(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Err(Error::usage(format!("{} is a folder", path.display()), "give `--junit` the name of a file"));
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .map(drop)
        .map_err(Error::io("write to", folder))
}

pub fn write(report: &Report, path: &Path) -> Result<()> {
    let mut suites: BTreeMap<&str, Vec<TestCase>> = BTreeMap::new();
    report.results.iter().for_each(|result| suites.entry(&result.test).or_default().push(test_case(result)));
    for error in &report.errors {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status
            .set_message(legal(error.message.lines().next().unwrap_or_default()))
            .set_description(legal(&error.message));
        suites.entry("the suite").or_default().push(TestCase::new("outside any test", status));
    }
    let mut document = quick_junit::Report::new("impact run");
    document.set_time(Duration::from_secs_f64(report.seconds));
    for (name, cases) in suites {
        let mut suite = TestSuite::new(legal(name));
        suite.add_test_cases(cases);
        document.add_test_suite(suite);
    }
    let xml = document
        .to_string()
        .map_err(|error| Error::unable(format!("cannot make the XML: {error}"), "use `--format json`"))?;
    write_atomically(path, xml.as_bytes())
}

/// The library drops control characters; XML forbids these two as well.
fn legal(text: &str) -> String {
    text.replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}

fn test_case(result: &CaseReport) -> TestCase {
    let message = legal(result.message.as_deref().unwrap_or_default());
    let mut status = match result.verdict {
        Verdict::NewlyFailing => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::NotRun => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::Skipped | Verdict::AlreadyFailing | Verdict::AlreadyVerified => TestCaseStatus::skipped(),
        Verdict::Passed | Verdict::NewlyPassing | Verdict::Flaky => TestCaseStatus::success(),
    };
    let summary =
        if result.verdict.blocks() { message.lines().next().unwrap_or_default() } else { result.verdict.name() };
    status.set_type(result.verdict.name()).set_message(summary);
    if !message.is_empty() {
        status.set_description(format!("{message}\n{}", legal(result.location.as_deref().unwrap_or_default())));
    }
    if result.verdict == Verdict::Flaky {
        let mut failed = TestRerun::new(NonSuccessKind::Failure);
        failed.set_description(message.as_str());
        status.add_rerun(failed);
    }
    let mut case = TestCase::new(legal(result.name.as_ref().unwrap_or(&result.test)), status);
    case.set_classname(legal(&result.test)).add_property(("verdict", result.verdict.name()));
    case.extra.insert("file".into(), legal(&result.test).into());
    case.time = result.seconds.map(Duration::from_secs_f64);
    case
}
