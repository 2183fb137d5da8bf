use std::path::PathBuf;

use clap::Args;
use impact_mcp::Setting;
use impact_selector::{Error, Result};

use crate::exit::Exit;

#[derive(Args)]
#[command(
    after_help = "An MCP client starts this; `impact init --mcp` writes its settings.\n\nExamples:\n  impact mcp\n  impact mcp --project shop -- bundle exec rspec"
)]
pub struct Arguments {
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Do not start `impact serve` in the background
    #[arg(long)]
    no_serve: bool,
    /// The command that runs the suite [default: the project's usual one]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let folder = arguments.project.map_or_else(crate::commands::current_folder, Ok)?;
    if !folder.is_dir() {
        return Err(Error::usage(format!("{} is not a folder", folder.display()), "give `--project` the app's folder"));
    }
    let binary = std::env::current_exe().map_err(Error::io("find", "impact".as_ref()))?;
    let setting = Setting { binary, folder, suite: arguments.command, keeps_resident: !arguments.no_serve };
    impact_mcp::serve(setting).map(|()| Exit::Done)
}
