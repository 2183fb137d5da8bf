//! The plan and the command for one process of a confirming run.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use impact_map_format::NodeSet;
use impact_run::carry;
use impact_run::suite::{Recorder, SuiteCommand, carried, runner};
use impact_selector::{Error, Result, text};

use super::batches::Batch;
use super::key;
use crate::Suite;

const ENTRY: &str = "impact_branches";
const LIBRARY: &carried::Files =
    carry!["impact_branches.rb", "impact_branches/adapters.rb", "impact_branches/meter.rb"];
/// Beyond this many bytes of paths, the runner loads the whole suite and the tests are picked inside it.
const LONGEST_ARGUMENTS: usize = 100_000;

impl Suite<'_> {
    /// Three lists, each item ended by NUL. A file that is not measured is an empty item, which keeps the numbers.
    pub(super) fn write_plan(&self, batch: &Batch, plan: &Path) -> Result<()> {
        let write = |name: &str, items: Vec<String>| {
            let path = plan.join(name);
            std::fs::write(&path, items.join("\0") + "\0").map_err(Error::io("write", &path))
        };
        let keys = |tests: &NodeSet| tests.iter().map(|id| key(&self.members[id as usize])).collect();
        let files = (0..).zip(&self.sources.files);
        let files = files.map(|(index, file)| if batch.files.contains(index) { file.path.clone() } else { "".into() });
        write("tests", keys(&batch.tests))?;
        write("hooked", keys(&(&batch.tests & &self.sources.hooked)))?;
        write("files", files.collect())
    }

    fn command(&self, tests: &NodeSet, given: &[String]) -> Result<SuiteCommand> {
        let mut command = runner::command(self.project, given)?;
        let is_usual = given.is_empty() && self.project.config.command.is_none();
        let takes_files = command.words.iter().any(|word| matches!(text::file_name(word), "rspec" | "rails"));
        let files: BTreeSet<_> = tests.iter().map(|id| format!("./{}", self.members[id as usize].path)).collect();
        if is_usual && takes_files && files.iter().map(String::len).sum::<usize>() < LONGEST_ARGUMENTS {
            command.words.extend(files);
        }
        Ok(command)
    }

    pub(super) fn process(&self, batch: &Batch, given: &[String], plan: &Path, log: &File) -> Result<Command> {
        let mut process = self.command(&batch.tests, given)?.to_process();
        let mut options = Recorder::find_or_unpack(LIBRARY, self.project)?.option_to_load(ENTRY, &mut process)?;
        options.extend([OsString::from(" "), std::env::var_os("RUBYOPT").unwrap_or_default()]);
        let output = || log.try_clone().map_err(Error::io("write", super::LOG.as_ref()));
        process
            .env("RUBYOPT", options)
            .env("IMPACT_BRANCHES", plan)
            .env("IMPACT_ROOT", &self.project.root)
            .envs([("DISABLE_SPRING", "1"), ("DISABLE_BOOTSNAP_COMPILE_CACHE", "1")])
            .stderr(output()?)
            .stdout(output()?);
        Ok(process)
    }
}
