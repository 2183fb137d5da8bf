//! The boots of a run: what is due, then the retries, then the look at the base.

use std::collections::BTreeMap;
use std::time::SystemTime;

use impact_map_format::{Outcome, Recording};
use impact_selector::{Result, text};

use crate::boot::{Ending, Launcher, Site};
use crate::events::Attempt;
use crate::plan::{Goal, Plan};
use crate::report::{Earlier, SuiteError};
use crate::roster::Case;
use crate::suite::{Recorder, Supervisor, carried};
use crate::{Notice, Run, carry};

const USUAL_RETRIES: u8 = 1;
const RETRIES_IF_FLAKY: u8 = 3;
const MOST_TOLD_FAILURES: usize = 3;
const LOG_LINES_SHOWN: usize = 20;
const LOG: &str = "run.log";
const LIBRARY: &carried::Files = carry![
    "impact_runner.rb",
    "impact_runner/boot.rb",
    "impact_runner/fields.rb",
    "impact_runner/homes.rb",
    "impact_runner/minitest.rb",
    "impact_runner/pairing.rb",
    "impact_runner/plan.rb",
    "impact_runner/rspec.rb",
    "impact_runner/session.rb"
];

/// How the boots went.
#[derive(Default)]
pub struct Course {
    pub has_booted: bool,
    pub recordings: Vec<Recording>,
    pub errors: Vec<SuiteError>,
    pub was_interrupted: bool,
    /// The runner went through all that it was given.
    pub is_complete: bool,
    pub first_failure: Option<SystemTime>,
    /// By case: how it did at the base, or None if it is not there.
    pub at_base: BTreeMap<usize, Option<Attempt>>,
    /// Where the tests' own output was kept.
    pub log: Option<String>,
    told_failures: usize,
}

impl Run<'_> {
    pub(crate) fn run_rounds(&mut self, tell: &mut dyn FnMut(Notice)) -> Result<Course> {
        let mut course = Course { is_complete: true, ..Course::default() };
        if !self.roster.has_work() {
            return Ok(course);
        }
        let recorder = Recorder::find_or_unpack(LIBRARY, &self.selector.project)?;
        let mut launcher = Launcher {
            selector: self.selector,
            supervisor: Supervisor::start(&self.selector.project, "impact-run-")?,
            shows_output: self.options.shows_output,
            records: !self.options.no_record && recorder.can_record(),
            recorder,
            recordings: Vec::new(),
        };
        // If this fails, so will `remember`, which says so.
        let _ = self.note_as_unfinished();
        course.has_booted = true;
        loop {
            let waiting = self.waiting();
            self.run_what_is_due(&mut launcher, &mut course, tell)?;
            self.retry(&mut launcher, tell)?;
            self.excuse_if_undone(&mut course);
            if self.options.check_base && !launcher.supervisor.was_interrupted() {
                self.check_base(&mut launcher, &mut course, tell);
            }
            // `--fail-fast` goes on if it stopped for a failure that turned out not to be the change's.
            let is_stopped = self.options.fail_fast && !course.is_complete && course.errors.is_empty();
            let has_progressed = (1..waiting).contains(&self.waiting());
            if !is_stopped
                || !has_progressed
                || launcher.supervisor.was_interrupted()
                || self.unexplained(&course).next().is_some()
            {
                break;
            }
        }
        course.was_interrupted = launcher.supervisor.was_interrupted();
        course.log = self.keep_log(&launcher);
        course.recordings = launcher.recordings;
        Ok(course)
    }

    /// How many cases have yet to run; as many as can be while some may be unknown.
    fn waiting(&self) -> usize {
        let has_begun = self.roster.files.values().any(|file| file.was_loaded);
        if has_begun { self.roster.cases.iter().filter(|case| case.is_waiting()).count() } else { usize::MAX }
    }

    fn run_what_is_due(
        &mut self,
        launcher: &mut Launcher<'_>,
        course: &mut Course,
        tell: &mut dyn FnMut(Notice),
    ) -> Result<()> {
        let goal = Goal::Due { fail_fast: self.options.fail_fast };
        let plan = Plan { roster: &self.roster, goal };
        let what = match plan.count() {
            _ if plan.is_everything() => "the whole suite".to_owned(),
            0 => "test files that are not recorded".to_owned(),
            count => text::count(count, "test"),
        };
        tell(Notice::Progress(format!("running {what}")));
        let (site, tell) = (Site { root: &self.selector.project.root, adjust: &|_| {} }, std::cell::RefCell::new(tell));
        course.is_complete = true;
        for command in self.commands.for_frameworks(&plan.frameworks()) {
            let mut on_failure = |case: &Case| {
                if !self.past.tends_to_fail(case) && course.told_failures < MOST_TOLD_FAILURES {
                    course.told_failures += 1;
                    course.first_failure.get_or_insert_with(SystemTime::now);
                    tell.borrow_mut()(Notice::Progress(format!(
                        "failed: {} ({})",
                        text::printable(&case.name),
                        case.path
                    )));
                }
            };
            let ending = launcher
                .boot(&command, &site, (&mut self.roster, goal), &mut on_failure, &mut |it| tell.borrow_mut()(it))?;
            course.is_complete &= ending.is_complete;
            if launcher.supervisor.was_interrupted() {
                course.is_complete = false;
                break;
            }
            course.errors.extend(errors_of(ending, launcher));
            course.is_complete &= course.errors.is_empty();
        }
        Ok(())
    }

    /// The failures that the change may have caused.
    pub(crate) fn unexplained<'s>(&'s self, course: &'s Course) -> impl Iterator<Item = usize> + 's {
        let is_new = |at: &usize| {
            self.roster.cases[*at].outcome() == Some(Outcome::Failed) && !self.failed_before(*at, course).0
        };
        (0..self.roster.cases.len()).filter(is_new)
    }

    /// Whether a failure is none of the change's doing, and how the case did before it.
    pub(crate) fn failed_before(&self, at: usize, course: &Course) -> (bool, Earlier) {
        let case = &self.roster.cases[at];
        let failure = case.failure().map(|it| it.fingerprint);
        let earlier = match course.at_base.get(&at) {
            Some(Some(it)) => {
                Earlier::from_outcomes(&[(it.outcome, it.failure.as_ref().map_or(0, |it| it.fingerprint))], failure)
            }
            Some(None) => Earlier::Absent,
            None => self.past.earlier(case, failure),
        };
        // Committing a failure does not make it somebody else's.
        let is_own =
            self.change.files.is_empty() && self.past.is_owed_from_elsewhere(case) && !course.at_base.contains_key(&at);
        (earlier == Earlier::Failed && !is_own, earlier)
    }

    /// With its change undone, a run is a look at the base: a failure that stays was not the change's.
    fn excuse_if_undone(&self, course: &mut Course) {
        let stays = |at: &usize| self.past.outlives_its_change(&self.roster.cases[*at]);
        let cases: Vec<usize> = self.unexplained(course).filter(stays).collect();
        course.at_base.extend(cases.into_iter().map(|at| (at, self.roster.cases[at].attempts.first().cloned())));
    }

    fn retry(&mut self, launcher: &mut Launcher<'_>, tell: &mut dyn FnMut(Notice)) -> Result<()> {
        let chosen = self.options.retries.or(self.selector.project.config.run.retries);
        let site = Site { root: &self.selector.project.root, adjust: &|_| {} };
        for round in 1..=u8::MAX {
            let has_retries = |at: &usize| {
                let case = &self.roster.cases[*at];
                round <= chosen.unwrap_or(if self.past.has_been_flaky(case) { RETRIES_IF_FLAKY } else { USUAL_RETRIES })
            };
            let cases: Vec<usize> = self.unexplained(&Course::default()).filter(has_retries).collect();
            if cases.is_empty() || launcher.supervisor.was_interrupted() {
                break;
            }
            tell(Notice::Progress(format!("retrying {}", text::count(cases.len(), "failure"))));
            let goal = Goal::Again(&cases);
            for command in self.commands.for_frameworks(&Plan { roster: &self.roster, goal }.frameworks()) {
                launcher.boot(&command, &site, (&mut self.roster, goal), &mut |_| {}, &mut drop)?;
            }
        }
        Ok(())
    }

    fn keep_log(&self, launcher: &Launcher<'_>) -> Option<String> {
        let (project, log) = (&self.selector.project, Some(launcher.log()).filter(|log| log.exists())?);
        let kept = project.state_folder().ok()?.join(LOG);
        std::fs::copy(log, &kept).ok()?;
        Some(kept.strip_prefix(&project.root).ok()?.display().to_string())
    }
}

/// A runner that ends badly with no failure to show for it has died.
fn errors_of(ending: Ending, launcher: &Launcher<'_>) -> Vec<SuiteError> {
    let mut errors: Vec<SuiteError> = Vec::new();
    for error in ending.errors {
        let error = SuiteError { message: error.message, location: error.frames.into_iter().next() };
        if !errors.contains(&error) {
            errors.push(error);
        }
    }
    let was_killed = ending.status.code().is_none();
    if errors.is_empty() && (was_killed || (!ending.status.success() && !ending.has_failures)) {
        let log = String::from_utf8_lossy(&std::fs::read(launcher.log()).unwrap_or_default()).into_owned();
        let lines: Vec<&str> = log.trim_end().lines().collect();
        let last = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
        let message = format!("the runner ended with {}\n{last}", ending.status).trim_end().to_owned();
        errors.push(SuiteError { message, location: None });
    }
    errors
}
