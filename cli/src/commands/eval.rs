use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use impact_eval::{Options, Trials, ci, faults, history, labelled, mutants, reverts};
use impact_selector::limits::budget;
use impact_selector::text::count;
use impact_selector::{Result, Selector};

use super::select::GranularityName;
use super::{MapOption, ReportFormat};
use crate::exit::Exit;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  impact eval --co-changed 200 --baselines
  impact eval --reverts 50
  impact eval --mutants 20 --seed 7 -- bin/rails test
  impact eval ci-failures --workflow ci.yml --branch main --out cases.json
  impact eval --cases cases.json";

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    task: Option<Task>,
    #[command(flatten)]
    source: Source,
    /// With --co-changed: go back from REV [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with_all = ["cases", "faults", "mutants", "reverts"])]
    head: Option<String>,
    /// How closely a changed line is traced
    #[arg(long, value_enum, default_value = "line")]
    granularity: GranularityName,
    /// Also score the conventional test path, tests that mention the constant, and file-level coverage
    #[arg(long)]
    baselines: bool,
    /// Also score the selection with Jev, at several thresholds; this sends it each change
    #[arg(long)]
    jev: bool,
    /// Treat the map as stale for commits that are older than it, as `select --head` does
    #[arg(long)]
    drift: bool,
    #[command(flatten)]
    map: MapOption,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    #[command(flatten, next_help_heading = "With --mutants or --reverts")]
    mutating: Mutating,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Source {
    /// The last N commits that changed code and existing tests together
    #[arg(long, value_name = "N")]
    co_changed: Option<NonZeroUsize>,
    /// A JSON file of labelled changes
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// A JSON file of one-line faults, with the tests that fail on each
    #[arg(long, value_name = "FILE")]
    faults: Option<PathBuf>,
    /// Make N faults, and run the suite on each in a scratch copy
    #[arg(long, value_name = "N")]
    mutants: Option<NonZeroUsize>,
    /// Undo each of the last N commits outside its tests, and run the suite in a scratch copy
    #[arg(long, value_name = "N", conflicts_with_all = ["seed", "files", "out"])]
    reverts: Option<NonZeroUsize>,
}

#[derive(Args)]
#[group(conflicts_with_all = ["co_changed", "cases", "faults"])]
struct Mutating {
    /// The same seed makes the same mutants [default: 1]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Mutate only these files and folders
    #[arg(long, value_name = "PATH", num_args = 1..)]
    files: Vec<PathBuf>,
    /// How long the suite may take on one mutant or revert [default: three times a clean run, plus 10s]
    #[arg(long, visible_alias = "timeout", value_name = "TIME", value_parser = budget::parse)]
    time_limit: Option<Duration>,
    /// Where the faults go [default: tmp/impact/faults.json]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The command that runs the suite [default: the project's usual one]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(Subcommand)]
enum Task {
    /// Write a file for --cases from failed GitHub Actions runs, through the gh command
    CiFailures {
        /// The workflow, such as ci.yml [default: all]
        #[arg(long, value_name = "FILE")]
        workflow: Option<String>,
        /// The branch [default: all]
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
        /// How many of the newest runs to look at
        #[arg(long, value_name = "N", default_value = "200")]
        limit: NonZeroU16,
        /// Where logs are kept [default: tmp/impact/ci-logs]
        #[arg(long, value_name = "DIR")]
        cache: Option<PathBuf>,
        /// Where the cases go
        #[arg(short, long, value_name = "FILE")]
        out: PathBuf,
    },
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    if let Some(Task::CiFailures { workflow, branch, limit, cache, out }) = arguments.task {
        let options = ci::Options { workflow, branch, limit: limit.get().into(), cache, out };
        let summary = ci::collect(&super::project()?, &options, &mut |warning| terminal::warn(&warning))?;
        summary.iter().for_each(|line| terminal::tell(line));
        return Ok(Exit::Done);
    }
    let options = Options {
        granularity: arguments.granularity.into(),
        baselines: arguments.baselines,
        jev: arguments.jev,
        drift: arguments.drift,
    };
    let (selector, trials) = trials(&arguments)?;
    let report = impact_eval::evaluate(&selector, trials, options)?;
    if report.cases.is_empty() {
        terminal::warn("there was no case to score, so the figures say nothing");
    }
    if let Some((failed, error)) = report.jev.as_ref().and_then(|jev| Some((jev.failed, jev.error.as_ref()?))) {
        terminal::warn(&format!("Jev failed in {}, scored with the offline selection: {error}", count(failed, "case")));
    }
    match arguments.format {
        ReportFormat::Text => terminal::print(&report.to_string())?,
        ReportFormat::Json => terminal::print_json(&report)?,
    }
    Ok(Exit::Done)
}

fn trials(arguments: &Arguments) -> Result<(Selector, Trials)> {
    let source = &arguments.source;
    // A wrong file is reported even where there is no map yet.
    let cases = source.cases.as_deref().map(labelled::read).transpose()?;
    let faults = source.faults.as_deref().map(faults::read).transpose()?;
    let selector = arguments.map.selector()?;
    let trials = match (cases, faults, source.mutants) {
        (Some(cases), ..) => labelled::trials(&selector, cases)?,
        (_, Some(faults), _) => faults::trials(&selector, faults)?,
        (.., Some(wanted)) => mutate(&selector, wanted.get(), &arguments.mutating)?,
        _ if source.reverts.is_some() => {
            let (Mutating { command, time_limit, .. }, count) =
                (&arguments.mutating, source.reverts.map_or(0, NonZeroUsize::get));
            let options = reverts::Options { count, command: command.clone(), time_limit: *time_limit };
            reverts::trials(&selector, &options, &mut |line| terminal::tell(&line))?
        }
        _ => co_changed(&selector, arguments.head.as_deref(), source.co_changed.map_or(0, NonZeroUsize::get))?,
    };
    Ok((selector, trials))
}

fn co_changed(selector: &Selector, head: Option<&str>, wanted: usize) -> Result<Trials> {
    let trials = history::co_changed(selector, head, wanted)?;
    if trials.ready.len() < wanted {
        let cure = if selector.project.repo.is_shallow() { "; `git fetch --unshallow` brings more" } else { "" };
        let found = count(trials.ready.len(), "commit");
        terminal::warn(&format!("only {found} changed code and recorded tests together{cure}"));
    }
    Ok(trials)
}

fn mutate(selector: &Selector, wanted: usize, mutating: &Mutating) -> Result<Trials> {
    let options = mutants::Options {
        count: wanted,
        seed: mutating.seed.unwrap_or(1),
        command: mutating.command.clone(),
        paths: mutating.files.iter().map(|path| selector.project.relative(path)).collect::<Result<_>>()?,
        time_limit: mutating.time_limit,
        out: mutating.out.clone(),
    };
    let (faults, skipped) = mutants::run(selector, &options, &mut |line| terminal::tell(&line))?;
    let mut trials = faults::trials(selector, faults)?;
    trials.skipped.extend(skipped);
    Ok(trials)
}
