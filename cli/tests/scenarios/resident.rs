//! With `IMPACT_TEST_RESIDENT` set, a resident starts after each recording. The selections then come through it,
//! and its forks have to find the failures that a fresh process finds.

use std::collections::BTreeSet;
use std::io::Write;

use crate::support::Project;
use crate::support::answers::items;

const VARIABLE: &str = "IMPACT_TEST_RESIDENT";

pub fn is_wanted() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

pub fn compare(project: &Project, suite: &str, claimed: &BTreeSet<String>) -> Result<(), String> {
    let (forked, output) = failures(project, suite, &[]);
    if forked == *claimed {
        return Ok(());
    }
    // `impact run` has an order of its own, on which some scenarios' failures depend.
    let elsewhere = format!("IMPACT_SOCKETS={}", project.path("no-resident").display());
    let (fresh, _) = failures(project, suite, &[&elsewhere]);
    if forked == fresh { Ok(()) } else { Err(format!("STALE: {forked:?}, and in a fresh process {fresh:?}\n{output}")) }
}

/// Of the whole suite. What the run learns is taken back, so that the later steps do not gain by it.
fn failures(project: &Project, suite: &str, settings: &[&str]) -> (BTreeSet<String>, String) {
    let run = ["impact", "run", "--shadow", "--rerun", "--retries", "0", "--format", "json", "--", "sh", "-c", suite];
    let finished = project.run("env", &[settings, &run].concat());
    let _ = std::fs::remove_file(project.path("tmp/impact/local.bin"));
    let report = finished.json();
    let failed =
        items(&report["results"]).iter().filter(|it| it["verdict"].as_str().is_some_and(|it| it.ends_with("_failing")));
    let mut names: BTreeSet<_> = failed.map(|it| it["name"].as_str().unwrap_or_default().to_owned()).collect();
    names.extend((!items(&report["errors"]).is_empty()).then(|| "an error outside any test".to_owned()));
    names.extend(finished.stderr.contains("in a fresh process").then(|| "a second try in a fresh process".to_owned()));
    (names, finished.stderr)
}

/// If the variable names a file, each scenario adds a line to it: how many forks it had, and any warnings.
pub fn stop(project: &Project) {
    let status = project.impact(&["serve", "--status", "--format", "json"]).json();
    if let Ok(mut tally) = std::fs::File::options().append(true).open(std::env::var_os(VARIABLE).unwrap_or_default()) {
        let line = format!("{} {}\n", status["resident"]["forks"], status["resident"]["warnings"]);
        tally.write_all(line.as_bytes()).expect("add to the tally");
    }
    project.impact(&["serve", "--stop"]).success();
}
