use std::path::PathBuf;

use clap::Args;
use impact_run::watch::{self, Event};
use impact_selector::Result;

use super::ReportFormat;
use crate::exit::Exit;
use crate::output::run::{Live, Progress, Renderer};
use crate::{output, terminal};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact watch\n  impact watch --since main --fail-fast\n  impact watch --format json"
)]
pub struct Arguments {
    /// Be one of a watcher's runs, and list in this file what the suite wrote
    #[arg(long, hide = true)]
    once: Option<PathBuf>,
    #[arg(long, hide = true)]
    everything: bool,
    #[command(flatten)]
    running: super::run::Arguments,
}

pub fn run(Arguments { once, everything, mut running }: Arguments) -> Result<Exit> {
    let is_json = running.format == ReportFormat::Json;
    let Some(written) = once else {
        // What would fail every run fails now.
        let selector = running.selecting.map.selector()?;
        selector.change(&running.selecting.request(&selector.project)?)?;
        let show = |event: &Event<'_>| if is_json { terminal::print_json(event) } else { output::watch::show(event) };
        return watch::watch(&selector.project, &running.command, running.verbose, &show).map(|()| Exit::Done);
    };
    watch::end_with_watcher();
    if everything {
        (running.shadow, running.rerun, running.fail_fast) = (true, true, false);
    }
    let shown = if is_json { Renderer::Lines } else { Renderer::Live(Live::new(Progress::new(!running.verbose))) };
    super::run::run_with(running, vec![Renderer::Written(written), shown])
}
