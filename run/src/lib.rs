//! Runs the selected tests and judges their failures.
//!
//! [`Run::prepare`] selects, and leaves out what has passed already. [`Run::execute`] boots the project's own
//! runner with a plan that `ruby/lib/impact_runner` carries out, retries the failures, gives the verdicts and
//! adds to the local layer. This crate knows no more than the selector's public API, and prints nothing.

mod base;
mod boot;
mod command;
mod events;
mod history;
mod implicate;
pub mod init;
pub mod junit;
mod past;
mod plan;
pub mod record;
mod remember;
mod report;
mod roster;
mod rounds;
pub mod suite;
mod verdict;

use std::time::{Instant, SystemTime};

use impact_selector::change::Change;
use impact_selector::config::run::OnLowConfidence;
use impact_selector::evidence::Findings;
use impact_selector::limits::budget;
use impact_selector::local::sources::Sources;
use impact_selector::selection::{Confidence, TestFile};
use impact_selector::{Limits, Request, Result, Selection, Selector};

pub use report::{CaseReport, Earlier, Report, Shadow, Verdict};

use crate::command::Commands;
use crate::past::Past;
use crate::roster::Roster;

#[derive(Debug, Default)]
pub struct Options {
    /// Empty for the command in the settings, or else the usual one.
    pub command: Vec<String>,
    pub fail_fast: bool,
    pub retries: Option<u8>,
    pub rerun: bool,
    pub shadow: bool,
    pub check_base: bool,
    pub no_record: bool,
    /// The tests' own output goes to standard error rather than to the log.
    pub shows_output: bool,
}

/// What the user should know at once.
pub enum Notice {
    Progress(String),
    Warning(String),
}

pub struct Run<'a> {
    selector: &'a Selector,
    options: &'a Options,
    change: Change,
    pub findings: Findings,
    pub selection: Selection,
    commands: Commands,
    /// Taken before the files were looked at, so that any later save is noticed.
    started: SystemTime,
    sources: Sources<'a>,
    past: Past<'a>,
    roster: Roster,
}

impl<'a> Run<'a> {
    pub fn prepare(selector: &'a Selector, mut request: Request, options: &'a Options) -> Result<Self> {
        let started = SystemTime::now();
        let commands = Commands::find(&selector.project, &options.command)?;
        let sources = Sources::new(selector)?;
        // The time is for the cases that have to run, which are known only later.
        let budget = request.limits.budget.take_if(|_| request.limits.split.is_none());
        let change = selector.change(&request)?;
        let mut findings = selector.findings(&change, &request)?;
        widen_if_unsure(selector, &change, &request, &mut findings)?;
        let mut selection = selector.rank(&change, &findings, &request)?;
        if change.head.is_some() && change.head != selector.project.repo.head()? {
            selection.warnings.push("`--head` chooses the tests, but they run on the working tree".into());
        }
        leave_out(selector, &mut selection);

        let past = Past::read(selector, &change, commands.setting(), request.uses_local_layer)?;
        let roster = Roster::default();
        let mut run = Self { selector, options, change, findings, selection, commands, started, sources, past, roster };
        run.roster = Roster::of(&run)?;
        if let Some(budget) = budget {
            budget::apply_except(selector, budget, &run.roster.verified(), &mut run.selection)?;
            run.roster = Roster::of(&run)?;
        }
        Ok(run)
    }

    pub fn execute(mut self, tell: &mut dyn FnMut(Notice)) -> Result<Report> {
        let clock = Instant::now();
        let course = self.run_rounds(tell)?;
        let (results, judgements) = self.judge(&course)?;
        let mut shadow = self.options.shadow.then(|| self.shadow(&results));
        if let Err(error) = self.remember(&course, &judgements, shadow.as_mut(), tell) {
            tell(Notice::Warning(format!("{error}; what this run learnt is not kept")));
        }
        Ok(Report {
            schema: 1,
            selection: self.selection,
            results,
            errors: course.errors,
            interrupted: course.was_interrupted,
            seconds: clock.elapsed().as_secs_f64(),
            first_failure_seconds: course
                .first_failure
                .and_then(|at| at.duration_since(self.started).ok())
                .map(|it| it.as_secs_f64()),
            shadow,
            log: course.log,
        })
    }
}

fn leave_out(selector: &Selector, selection: &mut Selection) {
    let is_left_out = |file: &mut TestFile| selector.project.config.run.leave_out.matches(&file.test);
    let paths: Vec<String> = selection.tests.extract_if(.., is_left_out).map(|file| file.test).collect();
    if let Some(first) = paths.first().filter(|_| !selection.whole_suite) {
        let files = impact_selector::text::count(paths.len(), "selected test file");
        selection.warnings.push(format!("impact.toml leaves out {files}, such as {first}"));
        selection.confidence = selection.confidence.min(Confidence::Medium);
    }
}

fn runs_everything_if_unsure(selector: &Selector) -> bool {
    selector.project.config.run.on_low_confidence == OnLowConfidence::RunEverything
}

fn widen_if_unsure(selector: &Selector, change: &Change, request: &Request, findings: &mut Findings) -> Result<()> {
    if runs_everything_if_unsure(selector) && findings.whole_suite.is_empty() && !findings.files.is_empty() {
        let plain = Request { limits: Limits::default(), may_ask_jev: false, ..request.clone() };
        if selector.rank(change, findings, &plain)?.confidence == Confidence::Low {
            let why = "confidence is low, and impact.toml then asks for the whole suite";
            let step = findings.add_step(None, why.into());
            findings.whole_suite.push(step);
            findings.warnings.push(why.into());
        }
    }
    Ok(())
}
