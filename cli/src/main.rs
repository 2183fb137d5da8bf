//! The `impact` binary: a thin shell over the selector. Flags become ready objects, then one `match` dispatches.

mod commands;
mod exit;
mod memory;
mod output;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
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
  impact run                         run them, and say which failures the change caused
  impact watch                       the same after each save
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
    /// Run the tests that a change can break, and say which failures it caused
    Run(commands::run::Arguments),
    /// Run the tests that a change can break, after each save
    Watch(commands::watch::Arguments),
    /// Keep the suite booted, so that `run` starts at once
    Serve(commands::serve::Arguments),
    /// Give the whole suite's line coverage, without running it
    Coverage(commands::coverage::Arguments),
    /// Write a report of a change for its reviewer
    Report(commands::report::Arguments),
    /// Serve select, run, why and who to a coding agent
    Mcp(commands::mcp::Arguments),
    /// Measure the selection on the project's history, or on injected faults
    Eval(commands::eval::Arguments),
    /// Find tests that add nothing
    Prune(commands::prune::Arguments),
    /// Inspect, merge, push or pull the map
    #[command(subcommand)]
    Map(commands::map::Command),
    /// Set a project up for people and coding agents
    Init(commands::init::Arguments),
    /// Check the set-up, and say how to cure what is wrong
    Doctor(commands::doctor::Arguments),
    /// Print completions for a shell
    Completions(commands::completions::Arguments),
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Record(arguments) => commands::record::run(arguments),
        Command::Select(arguments) => commands::select::run(&arguments),
        Command::Why(arguments) => commands::why::run(&arguments),
        Command::Who(arguments) => commands::who::run(&arguments),
        Command::Run(arguments) => commands::run::run(arguments),
        Command::Watch(arguments) => commands::watch::run(arguments),
        Command::Serve(arguments) => commands::serve::run(&arguments),
        Command::Coverage(arguments) => commands::coverage::run(arguments),
        Command::Report(arguments) => commands::report::run(&arguments),
        Command::Mcp(arguments) => commands::mcp::run(arguments),
        Command::Eval(arguments) => commands::eval::run(arguments),
        Command::Prune(arguments) => commands::prune::run(arguments),
        Command::Init(arguments) => commands::init::run(arguments),
        Command::Doctor(arguments) => commands::doctor::run(arguments),
        Command::Completions(arguments) => commands::completions::run(arguments, Cli::command()),
        Command::Map(command) => commands::map::run(command),
    }
}

fn main() -> ExitCode {
    memory::set_up();
    let exit = dispatch(Cli::parse().command).unwrap_or_else(|error| {
        terminal::error(&error);
        Exit::from(error.kind)
    });
    ExitCode::from(exit as u8)
}
