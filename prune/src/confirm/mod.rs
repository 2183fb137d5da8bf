//! Branch evidence: a run of some tests under Ruby's `Coverage`, by `ruby/lib/impact_branches.rb`.

mod batches;
mod process;
mod results;

use impact_map_format::NodeSet;
use impact_run::suite::{Log, Supervisor, Terms};
use impact_selector::storage::write_atomically;
use impact_selector::{Error, Result, text};

use self::batches::batches;
use self::process::{process, write_plan};
use self::results::learn;
use crate::report::{Report, report, worth_confirming};
use crate::suite::Suite;

/// The results of the last run, after a line that says what they are for.
const SAVED: &str = "branches.bin";
const LOG: &str = "confirm.log";

/// Results name a source file by its place in this list.
fn heading(suite: &Suite<'_>) -> String {
    let files: Vec<_> = suite.sources.files.iter().map(|file| &file.path).collect();
    format!("{:016x}\n", crate::hash((suite.map.fingerprint(), suite.checkout.digest, files)))
}

/// The report, with the evidence of the last confirming run if that was of this map and this code.
pub fn recalled_report(suite: &mut Suite<'_>) -> Result<Report> {
    let saved = std::fs::read(suite.project.state_file(SAVED)).unwrap_or_default();
    if let Some(results) = saved.strip_prefix(heading(suite).as_bytes()) {
        learn(suite, results)?;
    }
    Ok(report(suite))
}

/// The report after a run of the tests that branch evidence could make high, and of those that could be
/// kept for them. A suite that does not run is a warning.
pub fn confirmed_report(suite: &mut Suite<'_>, command: &[String], tell: impl Fn(&str)) -> Result<Report> {
    let tests = worth_confirming(suite);
    if !tests.is_empty() {
        let count = text::count(tests.len() as usize, "test");
        let time = text::duration(tests.iter().map(|id| suite.members[id as usize].case.seconds()).sum());
        tell(&format!("running {count} ({time} when recorded) to see which branch arms they take"));
        confirm(suite, &tests, command, tell)?;
    }
    Ok(report(suite))
}

fn confirm(suite: &mut Suite<'_>, tests: &NodeSet, given: &[String], tell: impl Fn(&str)) -> Result<()> {
    let log = Log::create(suite.project.state_folder()?.join(LOG))?;
    let mut supervisor = Supervisor::start(suite.project, "impact-prune-")?;
    let batches = batches(suite, tests);
    for (number, batch) in batches.iter().enumerate() {
        if batches.len() > 1 {
            tell(&format!("part {} of {}", number + 1, batches.len()));
        }
        write_plan(suite, batch, supervisor.folder())?;
        let process = process(suite, batch, given, supervisor.folder(), &log);
        match process.and_then(|mut process| supervisor.run(&mut process, Terms::APART)) {
            Ok(_) if supervisor.was_interrupted() => {
                return Err(Error::unable("the confirming run was interrupted", "`--no-confirm` does without it"));
            }
            Ok(_) => {}
            Err(error) => {
                suite.warnings.push(format!("there was no confirming run: {}; {}", error.cause, error.hint));
                return Ok(());
            }
        }
    }
    let results = std::fs::read(supervisor.folder().join("results")).unwrap_or_default();
    let missing = (tests - learn(suite, &results)?).len() as usize;
    if missing > 0 {
        suite.warnings.push(format!(
            "the confirming run missed {} of {}; see {}, or give the suite's command after `--`",
            text::number(missing),
            text::count(tests.len() as usize, "test"),
            log.path().strip_prefix(&suite.project.folder).unwrap_or(log.path()).display()
        ));
    }
    let saved = [heading(suite).as_bytes(), &results].concat();
    write_atomically(&suite.project.state_folder()?.join(SAVED), &saved)
}
