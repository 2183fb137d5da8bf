use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use impact_prune::{Options, Report, Suite, confirmed_report, patch, recalled_report};
use impact_selector::storage::write_atomically;
use impact_selector::{Project, Result, text};

use super::MapOption;
use super::select::fraction;
use crate::exit::Exit;
use crate::terminal;

/// How long a pipe has to answer, so that one which is left open does not hold up a script.
const PIPE_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Action {
    /// List the tests that add nothing; runs nothing and writes nothing
    Report,
    /// Also write a patch that comments out the high, safe ones
    Apply,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  impact prune report\n  impact prune report --confirm --json\n  \
                        impact prune apply --yes && git apply tmp/impact/removal.patch")]
pub struct Arguments {
    #[arg(value_enum)]
    action: Action,
    /// A folder whose code makes up the footprints [default: app and lib]
    #[arg(short, long = "source", value_name = "DIR")]
    sources: Vec<PathBuf>,
    /// The folder for removal.patch [default: tmp/impact]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Set aside the units that at least this share of the tests run; 0 is off
    #[arg(long, value_name = "FRACTION", default_value_t = 0.5, value_parser = fraction)]
    baseline: f64,
    /// Let a finding be high although the two tests use different literal values
    #[arg(long)]
    allow_different_values: bool,
    /// Run the unconfirmed pairs for branch evidence, as `apply` does anyway
    #[arg(long)]
    confirm: bool,
    /// Run no test; use the evidence of the last confirming run, if it still holds
    #[arg(long, conflicts_with = "confirm")]
    no_confirm: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Write the patch without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    map: MapOption,
    /// The command that runs the suite, for the confirming run
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let selector = arguments.map.selector()?;
    let options = Options {
        sources: arguments.sources.iter().map(|folder| selector.project.relative(folder)).collect::<Result<_>>()?,
        baseline: arguments.baseline,
        allow_different_values: arguments.allow_different_values,
    };
    let mut suite = Suite::read(&selector, options)?;
    let report = if arguments.confirm || (arguments.action == Action::Apply && !arguments.no_confirm) {
        confirmed_report(&mut suite, &arguments.command, terminal::tell)?
    } else {
        recalled_report(&mut suite)?
    };
    if arguments.json {
        terminal::print_json(&report)?;
    } else {
        terminal::output(|out| impact_prune::text::write(out, &report))?;
    }
    report.warnings.iter().for_each(|warning| terminal::warn(warning));
    if arguments.action == Action::Apply {
        apply(&arguments, &selector.project, &suite, &report)?;
    }
    Ok(Exit::Done)
}

fn apply(arguments: &Arguments, project: &Project, suite: &Suite<'_>, report: &Report) -> Result<()> {
    let chosen = arguments.output.as_ref().map(|folder| project.folder.join(folder).join(patch::FILE_NAME));
    let path = chosen.unwrap_or_else(|| project.state_file(patch::FILE_NAME));
    let shown = path.strip_prefix(&project.folder).unwrap_or(&path).display();
    let removals = report.removals().count();
    let tests = text::count(removals, "test");
    if removals == 0 {
        terminal::tell("no test is both high and safe, so no patch was written");
    } else if arguments.yes || agrees(&format!("Write a patch that comments out {tests}?")) {
        if arguments.output.is_none() {
            project.state_folder()?;
        }
        write_atomically(&path, &patch::render(suite, report)?)?;
        terminal::tell(&format!("wrote {shown}, which comments out {tests}; read it, then `git apply` it"));
        return Ok(());
    } else {
        terminal::tell("declined, so no patch was written; `--yes` answers for a script");
    }
    if path.exists() {
        terminal::warn(&format!("{shown} is from an earlier run"));
    }
    Ok(())
}

fn agrees(question: &str) -> bool {
    // There is nowhere to report that standard error is closed.
    let _ = write!(std::io::stderr(), "{question} [y/N] ");
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next().and_then(|line| line.ok())));
    let answer = if std::io::stdin().is_terminal() {
        receiver.recv().ok()
    } else {
        let _ = writeln!(std::io::stderr());
        receiver.recv_timeout(PIPE_PATIENCE).ok()
    };
    answer.flatten().is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
