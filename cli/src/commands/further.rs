//! The commands for agents and reviewers.

use clap::Subcommand;
use impact_selector::Result;

use crate::exit::Exit;

#[derive(Subcommand)]
pub enum Command {}

pub fn run(command: Command) -> Result<Exit> {
    match command {}
}
