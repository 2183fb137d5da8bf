//! One file for each command.

pub mod completions;
pub mod coverage;
pub mod doctor;
pub mod eval;
pub mod init;
pub mod map;
pub mod mcp;
pub mod prune;
pub mod record;
pub mod report;
pub mod run;
pub mod select;
pub mod serve;
pub mod watch;
pub mod who;
pub mod why;

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use impact_selector::storage::write_atomically;
use impact_selector::{Error, Project, Result, Selector};

use crate::terminal;

fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().map_err(Error::io("open", "the current folder".as_ref()))
}

fn project() -> Result<Project> {
    let mut project = Project::find(&current_folder()?)?;
    project.repo.lookout = Some(impact_run::resident::differences);
    Ok(project)
}

#[derive(Args)]
pub struct MapOption {
    /// The map [default: tmp/impact/map.bin]
    #[arg(long, value_name = "PATH")]
    pub map: Option<PathBuf>,
}

impl MapOption {
    pub fn selector(&self) -> Result<Selector> {
        Selector::open(project()?, self.map.as_deref())
    }
}

/// For commands whose answer is not a list of paths.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    Json,
}

/// Writes to the file, or else to standard output.
fn deliver(document: &str, file: Option<&Path>) -> Result<()> {
    match file {
        // A rename would replace a link, a pipe or a device such as /dev/stdout.
        Some(path) if path.symlink_metadata().is_ok_and(|found| !found.is_file()) => {
            std::fs::write(path, document).map_err(Error::io("write", path))
        }
        Some(path) => write_atomically(path, document.as_bytes()),
        None => terminal::print(document),
    }
}
