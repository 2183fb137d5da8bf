//! One file for each command.

pub mod completions;
pub mod doctor;
pub mod eval;
pub mod further;
pub mod init;
pub mod map;
pub mod prune;
pub mod record;
pub mod run;
pub mod select;
pub mod serve;
pub mod watch;
pub mod who;
pub mod why;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use impact_selector::{Error, Project, Result, Selector};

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
