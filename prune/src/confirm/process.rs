//! The plan and the command for one process of a confirming run.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use impact_map_format::NodeSet;
use impact_run::carry;
use impact_run::suite::{Log, Recorder, SuiteCommand, carried, runner};
use impact_selector::{Error, Result, text};

use super::batches::Batch;
use crate::Suite;

const ENTRY: &str = "impact_branches";
const LIBRARY: &carried::Files = carry!["impact_branches.rb", "impact_branches/driver.rb", "impact_branches/meter.rb"];
/// Beyond this many bytes of paths, the runner loads the whole suite and the tests are picked inside it.
const LONGEST_ARGUMENTS: usize = 100_000;

/// Three lists, each item ended by NUL. A file that is not measured is an empty item, which keeps the numbers.
pub fn write_plan(suite: &Suite<'_>, batch: &Batch, plan: &Path) -> Result<()> {
    let write = |name: &str, items: Vec<String>| {
        let path = plan.join(name);
        std::fs::write(&path, items.join("\0") + "\0").map_err(Error::io("write", &path))
    };
    let keys = |tests: &NodeSet| tests.iter().map(|id| suite.members[id as usize].key()).collect();
    let files = (0..).zip(&suite.sources.files);
    let files = files.map(|(index, file)| if batch.files.contains(index) { file.path.clone() } else { "".into() });
    write("tests", keys(&batch.tests))?;
    write("hooked", keys(&(&batch.tests & &suite.sources.hooked)))?;
    write("files", files.collect())
}

fn command(suite: &Suite<'_>, tests: &NodeSet, given: &[String]) -> Result<SuiteCommand> {
    let mut command = runner::command(suite.project, given)?;
    let is_usual = given.is_empty() && suite.project.config.command.is_none();
    let takes_files = command.words.iter().any(|word| matches!(text::file_name(word), "rspec" | "rails"));
    let files: BTreeSet<_> = tests.iter().map(|id| format!("./{}", suite.members[id as usize].path)).collect();
    if is_usual && takes_files && files.iter().map(String::len).sum::<usize>() < LONGEST_ARGUMENTS {
        command.words.extend(files);
    }
    Ok(command)
}

pub fn process(suite: &Suite<'_>, batch: &Batch, given: &[String], plan: &Path, log: &Log) -> Result<Command> {
    let mut process = command(suite, &batch.tests, given)?.to_process();
    let mut options = Recorder::find_or_unpack(LIBRARY, suite.project)?.option_to_load(ENTRY, &mut process)?;
    options.extend([OsString::from(" "), std::env::var_os("RUBYOPT").unwrap_or_default()]);
    process
        .env("RUBYOPT", options)
        .env("IMPACT_BRANCHES", plan)
        .env("IMPACT_ROOT", &suite.project.root)
        .envs([("DISABLE_SPRING", "1"), ("DISABLE_BOOTSNAP_COMPILE_CACHE", "1")]);
    log.take_output_of(&mut process)?;
    Ok(process)
}
