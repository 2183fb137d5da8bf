//! What the user asks of a run.

use std::path::PathBuf;

use impact_selector::Project;
use impact_selector::config::run::OnLowConfidence;

#[derive(Debug, Default)]
pub struct Options {
    /// Empty for the command in the settings, or else the usual one.
    pub command: Vec<String>,
    pub fail_fast: bool,
    pub retries: Option<u8>,
    pub rerun: bool,
    pub shadow: bool,
    pub check_base: bool,
    pub no_record: bool,
    pub refresh: Option<Refresh>,
    /// The tests' own output goes to standard error rather than to the log.
    pub shows_output: bool,
}

#[derive(Debug)]
pub struct Refresh {
    /// Where the map goes.
    pub path: PathBuf,
    /// The share of the suite that is recorded again, though nothing reaches it.
    pub rotation: f64,
}

pub fn runs_everything_if_unsure(project: &Project) -> bool {
    project.config.run.on_low_confidence == OnLowConfidence::RunEverything
}
