use std::path::PathBuf;

use clap::Args;
use impact_run::record::{self, Mode, Options};
use impact_selector::text::{count, size};
use impact_selector::{Project, Result};

use super::MapOption;
use crate::exit::Exit;
use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact record\n  impact record -- bin/rails test\n  impact record --update -- bin/rails test:system"
)]
pub struct Arguments {
    #[command(flatten)]
    map: MapOption,
    /// Trace only this folder and the tests; repeat it for more
    #[arg(short, long = "source", value_name = "DIR")]
    sources: Vec<PathBuf>,
    /// Add to the map rather than replace it
    #[arg(long, conflicts_with = "force")]
    update: bool,
    /// Replace the map even if the new one has far fewer tests
    #[arg(long)]
    force: bool,
    /// The command that runs the suite [default: the project's usual one]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let project = Project::find_for_recording(&super::current_folder()?)?;
    let mode = match (arguments.update, arguments.force) {
        (true, _) => Mode::Update,
        (_, true) => Mode::Force,
        _ => Mode::Replace,
    };
    let options = Options { command: arguments.command, sources: arguments.sources, map: arguments.map.map, mode };
    let report = record::record(&project, &options, &mut |warning| terminal::warn(&warning))?;

    let path = report.path.strip_prefix(&project.folder).unwrap_or(&report.path).display();
    let (tests, files) = (count(report.cases, "test"), count(report.info.test_files as usize, "file"));
    terminal::tell(&format!("{path} holds {tests} in {files} ({})", size(report.bytes)));
    if !report.info.partial.is_empty() {
        terminal::warn(&format!("the map is partial: {}", report.info.partial.join("; ")));
    }
    if report.failed_cases > 0 {
        terminal::warn(&format!(
            "{} failed; the map has only what ran before each failure",
            count(report.failed_cases, "test")
        ));
    }
    Ok(if report.command_succeeded && report.failed_cases == 0 { Exit::Done } else { Exit::TestsFailed })
}
