use std::cell::RefCell;
use std::path::PathBuf;

use clap::Args;
use impact_run::{Options, Refresh, Run, refresh};
use impact_selector::change::Since;
use impact_selector::config::run::OnLowConfidence;
use impact_selector::{Result, Selector};

use super::ReportFormat;
use super::select::Selecting;
use crate::exit::Exit;
use crate::output::run::{Progress, Renderer, junit};

const EXAMPLES: &str = "\
Examples:
  impact run
  impact run --since main --fail-fast
  impact run --refresh --rotate 0.02
  impact run --since main --junit tmp/junit.xml -- bundle exec rspec";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[group(id = "running")]
pub struct Arguments {
    #[command(flatten)]
    pub selecting: Selecting,
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
    /// Stop at the first failure that the change caused
    #[arg(long)]
    pub fail_fast: bool,
    /// Run a failure up to N more times [default: 1, or 3 if it has been flaky]
    #[arg(long, value_name = "N")]
    retries: Option<u8>,
    /// Also run the tests that have passed on the same code
    #[arg(long)]
    pub rerun: bool,
    /// Run the whole suite, and say which failures the selection would have missed
    #[arg(long, conflicts_with_all = ["split", "fail_fast"])]
    pub shadow: bool,
    /// Run all that differs from the map or is due, and leave a map of the present tree
    #[arg(long, conflicts_with_all = ["since", "head", "files", "assume", "shadow", "no_record"])]
    refresh: bool,
    /// Also record again this share of the tests, from 0 to 1: those that were recorded longest ago
    #[arg(long, value_name = "FRACTION", requires = "refresh", value_parser = super::select::fraction)]
    rotate: Option<f64>,
    /// Run the whole suite if the confidence is low
    #[arg(long)]
    all_if_unsure: bool,
    /// Run the failures at the base of the change too, in a scratch copy
    #[arg(long)]
    check_base: bool,
    /// Run without the recorder, so that Spring may stay on; nothing becomes verified
    #[arg(long)]
    no_record: bool,
    /// Also write the results to FILE as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Show the tests' own output, and let a debugger use the terminal
    #[arg(short, long)]
    pub verbose: bool,
    /// Say on standard error how many tests are done, also where there is no bar
    #[arg(long)]
    progress: bool,
    /// The command that runs the suite [default: the project's usual one]
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let is_json = arguments.format == ReportFormat::Json;
    let progress = Renderer::Progress(Progress::new(!is_json && !arguments.verbose).counting(arguments.progress));
    run_with(arguments, vec![progress, if is_json { Renderer::Json } else { Renderer::Text }])
}

pub fn run_with(arguments: Arguments, mut renderers: Vec<Renderer>) -> Result<Exit> {
    let (mut project, map) = (super::project()?, arguments.selecting.map.map.as_deref());
    if arguments.all_if_unsure {
        project.config.run.on_low_confidence = OnLowConfidence::RunEverything;
    }
    let rotation = arguments.rotate.unwrap_or_default();
    let refresh = arguments.refresh.then(|| Refresh { path: project.map_path(map), rotation });
    let selector = if arguments.refresh { refresh::selector(project, map)? } else { Selector::open(project, map)? };
    arguments.junit.iter().try_for_each(|path| junit::check_place(path))?;
    let options = Options {
        command: arguments.command,
        fail_fast: arguments.fail_fast,
        retries: arguments.retries,
        rerun: arguments.rerun,
        shadow: arguments.shadow,
        check_base: arguments.check_base,
        no_record: arguments.no_record,
        refresh,
        shows_output: arguments.verbose || arguments.format == ReportFormat::Json,
    };
    let mut request = arguments.selecting.request(&selector.project)?;
    if arguments.refresh {
        (request.range.since, request.may_ask_jev) = (Since::Map, false);
    }
    let run = Run::prepare(&selector, request, &options)?;
    arguments.selecting.publish(&selector, &run.choice.findings, &run.choice.selection)?;
    renderers.extend(arguments.junit.map(Renderer::Junit));
    // A renderer that fails does not stop the run, nor the others.
    let (renderers, errors) = (RefCell::new(renderers), RefCell::new(Vec::new()));
    let report = run.execute(&|event| {
        errors.borrow_mut().extend(renderers.borrow_mut().iter_mut().filter_map(|it| it.hear(event).err()))
    })?;
    errors.take().into_iter().try_for_each(Err)?;
    Ok(if report.has_failed() { Exit::TestsFailed } else { Exit::Done })
}
