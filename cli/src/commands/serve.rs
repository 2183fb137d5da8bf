use std::time::Duration;

use clap::Args;
use impact_run::resident::{self, Resident, Status};
use impact_run::{suite, warm};
use impact_selector::limits::budget;
use impact_selector::text::{count, duration, printable};
use impact_selector::{Project, Result};
use serde_json::json;

use super::ReportFormat;
use crate::exit::Exit;
use crate::terminal;

const NONE_RUNS: &str = "No resident runs for this project.\n";

#[derive(Args)]
#[command(after_help = "Examples:\n  impact serve\n  impact serve -- bundle exec rspec\n  impact serve --stop")]
pub struct Arguments {
    /// Say whether a resident runs, and where its checkpoints wait
    #[arg(long, conflicts_with_all = ["stop", "command"])]
    status: bool,
    /// End the resident and its checkpoints
    #[arg(long, conflicts_with = "command")]
    stop: bool,
    /// End after this long without a request
    #[arg(long, value_name = "TIME", value_parser = budget::parse, default_value = "30m")]
    idle: Duration,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    /// Be the resident, rather than start one
    #[arg(long, hide = true)]
    here: bool,
    /// The command that runs the suite [default: the project's usual one]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    if arguments.here {
        suite::forget_inheritance();
        resident::serve(&Project::find(&super::current_folder()?)?, arguments.idle)?;
        return Ok(Exit::Done);
    }
    let project = super::project()?;
    let (status, text) = if arguments.stop {
        (None, if Resident::stop(&project) { "The resident has stopped.\n" } else { NONE_RUNS }.to_owned())
    } else if arguments.status {
        let status = Resident::find(&project).and_then(|resident| resident.status());
        let text = status.as_ref().map_or(NONE_RUNS.to_owned(), describe);
        (status, text)
    } else {
        warm::check(&project, &arguments.command)?;
        let (resident, _) = Resident::start(&project, Some(arguments.idle))?;
        warm::prepare(&resident, &project, &arguments.command)?.iter().for_each(|warning| terminal::warn(warning));
        let status = resident.status();
        let saved = status.iter().flat_map(|it| &it.checkpoints).last().map_or(0.0, |it| it.seconds);
        (
            status,
            format!(
                "The resident is ready, with {} of the boot done. `impact serve --stop` ends it.\n",
                duration(saved)
            ),
        )
    };
    match arguments.format {
        ReportFormat::Text => terminal::print(&text)?,
        ReportFormat::Json => {
            terminal::print_json(&json!({"schema": 1, "running": status.is_some(), "resident": status}))?
        }
    }
    Ok(Exit::Done)
}

fn describe(status: &Status) -> String {
    let doing = if status.is_booting { "is booting the suite" } else { "is ready" };
    let mut text =
        format!("The resident (pid {}) {doing}. It has made {}.\n", status.pid, count(status.forks as usize, "fork"));
    for pause in &status.checkpoints {
        text += &format!("  {:>8} into the boot, before {}\n", duration(pause.seconds), printable(&pause.before));
    }
    status.warnings.iter().for_each(|warning| terminal::warn(warning));
    text
}
