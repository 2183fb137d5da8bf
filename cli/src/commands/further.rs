//! The commands for agents and reviewers.

mod coverage;
mod markdown;
mod mcp;
mod report;

use std::path::Path;

use clap::Subcommand;
use impact_selector::storage::write_atomically;
use impact_selector::{Error, Result};

use crate::exit::Exit;
use crate::terminal;

#[derive(Subcommand)]
pub enum Command {
    /// Give the whole suite's line coverage, without running it
    Coverage(coverage::Arguments),
    /// Write a report of a change for its reviewer
    Report(report::Arguments),
    /// Serve select, run, why and who to a coding agent
    Mcp(mcp::Arguments),
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Coverage(arguments) => coverage::run(arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Mcp(arguments) => mcp::run(arguments),
    }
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
