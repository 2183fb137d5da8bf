mod merge;
mod remote;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use impact_selector::{Error, Result, project};

use super::{MapOption, ReportFormat};
use crate::exit::Exit;
use crate::output::map;
use crate::terminal;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  impact map info
  impact map merge maps --expect 4 && impact map push    publish what four CI nodes recorded
  impact map pull                                        fetch the map nearest to HEAD")]
pub enum Command {
    /// Say what the map holds, and when it was recorded
    #[command(after_help = "Examples:\n  impact map info\n  impact map info --map node-1.bin --format json")]
    Info(InfoArguments),
    /// Check every byte of the map
    #[command(after_help = "Examples:\n  impact map verify\n  impact map verify --map node-1.bin")]
    Verify(MapOption),
    /// Print the whole map as JSON
    #[command(after_help = "Examples:\n  impact map export > map.json")]
    Export(MapOption),
    /// Join the maps, or folders of shards, of several runs on one source tree
    Merge(merge::Arguments),
    /// Publish the map under its commit
    Push(remote::PushArguments),
    /// Fetch the published map that is nearest to HEAD, and print its commit
    Pull(remote::PullArguments),
    /// List the commits that have a published map
    #[command(after_help = "Examples:\n  impact map list\n  impact map list s3://ci-cache/impact")]
    List(remote::RemoteOption),
    /// Remove old published maps
    Expire(remote::ExpireArguments),
}

#[derive(Args)]
pub struct InfoArguments {
    #[command(flatten)]
    map: MapOption,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

/// A map that is named needs no project around it.
fn path(option: MapOption) -> Result<PathBuf> {
    option.map.map_or_else(|| Ok(super::project()?.existing_map_path(None)), Ok)
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Info(arguments) => {
            let path = path(arguments.map)?;
            let summary = map::Summary::new(&path, &project::open_map(&path)?)?;
            match arguments.format {
                ReportFormat::Text => terminal::print(&summary.to_string())?,
                ReportFormat::Json => terminal::print_json(&summary)?,
            }
        }
        Command::Verify(option) => {
            let path = path(option)?;
            project::open_map(&path)?
                .verify()
                .map_err(|error| Error::map(format_args!("the map {}", path.display()), error))?;
            terminal::print(&format!("{} is sound\n", path.display()))?;
        }
        Command::Export(option) => terminal::print_json(&map::export(&project::open_map(&path(option)?)?.to_data()?))?,
        Command::Merge(arguments) => merge::run(&arguments)?,
        Command::Push(arguments) => remote::push(&arguments)?,
        Command::Pull(arguments) => remote::pull(&arguments)?,
        Command::List(remote) => remote::list(&remote)?,
        Command::Expire(arguments) => remote::expire(&arguments)?,
    }
    Ok(Exit::Done)
}
