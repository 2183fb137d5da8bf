//! Puts our Ruby into the project's command: the runner's filter, and the recorder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use impact_selector::{Project, Result};

use crate::suite::runner::quote;
use crate::suite::{Recorder, variable};

const ENTRY: &str = "impact_runner";

pub struct Equipment<'a> {
    pub project: &'a Project,
    pub recorder: Recorder,
    pub sources: &'a [String],
    /// If not, the recorder notes only what a run learns from.
    pub makes_map: bool,
}

impl Equipment<'_> {
    /// The file that Rails is given in place of the test files.
    pub fn loader(&self) -> PathBuf {
        self.recorder.library.join(ENTRY).join("rails_tests.rb")
    }

    /// `folder` has the plan, and takes the results and the shards.
    pub fn attach(&self, process: &mut Command, folder: &Path, records: bool) -> Result<()> {
        if records {
            self.recorder.attach(process, self.project, folder, self.sources)?;
            if !self.makes_map {
                process.env("IMPACT_BRIEF", "1");
            }
        } else {
            let (filter, given) = (self.recorder.library.join(ENTRY).join("boot.rb"), variable(process, "SPEC_OPTS"));
            process.env("SPEC_OPTS", format!("--require {} {given}", quote(&filter.to_string_lossy())));
        }
        let mut options = OsString::from(format!("{} ", variable(process, "RUBYOPT")).trim_start());
        options.push(self.recorder.option_to_load(ENTRY, process)?);
        process.env("RUBYOPT", options).env("IMPACT_RUN", folder).env_remove(impact_checkpoint::environment::SOCKET);
        Ok(())
    }
}
