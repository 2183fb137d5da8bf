//! The `impact` binary: a thin shell over the selector. Flags become ready objects, then one `match` dispatches.

mod commands;
mod exit;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use impact_selector::Result;

use crate::exit::Exit;

/// Runs only the Ruby tests that a change can break.
#[derive(Parser)]
#[command(name = "impact", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  impact record -- bin/rails test    note what each test executes
  impact select                      the tests that your uncommitted edits can break
  impact select --since main         the same for the whole branch
  impact who 'Invoice#total'         the tests that exercise a method";

#[derive(Subcommand)]
enum Command {
    /// Run the suite, and note what each test executes
    Record(commands::record::Arguments),
    /// List the tests that a change can break
    Select(commands::select::Arguments),
    /// Say why a test is, or is not, selected
    Why(commands::why::Arguments),
    /// List the tests that exercise a file, line or symbol
    Who(commands::who::Arguments),
    /// Inspect the map
    #[command(subcommand)]
    Map(commands::map::Command),
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Record(arguments) => commands::record::run(arguments),
        Command::Select(arguments) => commands::select::run(&arguments),
        Command::Why(arguments) => commands::why::run(&arguments),
        Command::Who(arguments) => commands::who::run(&arguments),
        Command::Map(command) => commands::map::run(command),
    }
}

fn main() -> ExitCode {
    let exit = dispatch(Cli::parse().command).unwrap_or_else(|error| {
        terminal::error(&error);
        Exit::from(error.kind)
    });
    ExitCode::from(exit as u8)
}
