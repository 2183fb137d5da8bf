mod check;
mod map;
mod tools;

use clap::{Args, ValueEnum};
use impact_run::suite::recorder::{self, Recorder};
use impact_selector::Result;

use self::check::{Check, Status};
use super::{MapOption, ReportFormat};
use crate::exit::Exit;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  impact doctor
  ln -sf \"$(impact doctor --print binary)\" ~/.local/bin/impact    call impact with no Ruby in between")]
pub struct Arguments {
    #[command(flatten)]
    map: MapOption,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    /// Check nothing, and print where this is
    #[arg(long, value_enum, value_name = "WHAT")]
    print: Option<Place>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Place {
    /// The native executable
    Binary,
    /// The file that RUBYOPT has to load for a recording
    Recorder,
}

fn examine(map: &MapOption) -> Vec<Check> {
    let project = super::project();
    let mut checks = vec![tools::binary(), tools::git(project.as_ref().ok()), tools::ruby()];
    match &project {
        Ok(project) => {
            checks.push(tools::extension(project).unwrap_or_else(|error| Check::failed("extension", &error)));
            checks.push(tools::runner(project).unwrap_or_else(|error| Check::failed("runner", &error)));
            checks.extend(map::checks(project, map).unwrap_or_else(|error| vec![Check::failed("map", &error)]));
        }
        Err(error) => checks.push(Check::failed("project", error)),
    }
    checks
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    if let Some(place) = arguments.print {
        let path = match place {
            Place::Binary => recorder::binary()?,
            Place::Recorder => Recorder::find()?.entry(),
        };
        return terminal::print(&format!("{}\n", path.display())).map(|()| Exit::Done);
    }
    let checks = examine(&arguments.map);
    match arguments.format {
        ReportFormat::Text => terminal::print(&checks.iter().map(Check::as_text).collect::<String>())?,
        ReportFormat::Json => terminal::print_json(&serde_json::json!({"schema": 1, "checks": checks}))?,
    }
    Ok(if checks.iter().any(|check| check.status == Status::Problem) { Exit::Unable } else { Exit::Done })
}
