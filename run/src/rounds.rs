//! The boots of a run: what is due, then the retries, then the look at the base.

use std::time::SystemTime;

use impact_selector::{Project, Result, Selector};

use crate::base::Base;
use crate::boot::Launcher;
use crate::carry;
use crate::command::Commands;
use crate::course::Course;
use crate::events::{Event, Round, Tell};
use crate::inquiry::Inquiry;
use crate::listener::Ending;
use crate::options::Options;
use crate::plan::{Goal, Plan};
use crate::report::SuiteError;
use crate::roster::{Case, Roster};
use crate::suite::{Recorder, carried};

const USUAL_RETRIES: u8 = 1;
const RETRIES_IF_FLAKY: u8 = 3;
const LOG_LINES_SHOWN: usize = 20;
const LIBRARY: &carried::Files = carry![
    "impact_runner.rb",
    "impact_runner/boot.rb",
    "impact_runner/driver.rb",
    "impact_runner/fields.rb",
    "impact_runner/pairing.rb",
    "impact_runner/plan.rb",
    "impact_runner/session.rb"
];

pub struct Rounds<'a, 's> {
    project: &'a Project,
    options: &'a Options,
    commands: &'a Commands,
    inquiry: &'a Inquiry<'a, 's>,
    base: Base<'a, 's>,
    launcher: Launcher<'a>,
    course: Course,
    tell: Tell<'a>,
}

impl<'a, 's> Rounds<'a, 's> {
    pub fn start(
        selector: &'a Selector,
        options: &'a Options,
        commands: &'a Commands,
        inquiry: &'a Inquiry<'a, 's>,
        base: Base<'a, 's>,
        tell: Tell<'a>,
    ) -> Result<Self> {
        let project = &selector.project;
        let launcher = Launcher::start(selector, Recorder::find_or_unpack(LIBRARY, project)?, options, tell)?;
        let course = Course { has_booted: true, ..Course::default() };
        Ok(Self { project, options, commands, inquiry, base, launcher, course, tell })
    }

    pub fn run(mut self, roster: &mut Roster) -> Result<Course> {
        loop {
            let waiting_before = waiting(roster);
            self.run_what_is_due(roster)?;
            self.retry(roster)?;
            self.excuse_if_undone(roster);
            if self.options.check_base && !self.launcher.was_interrupted() {
                self.check_base(roster);
            }
            // `--fail-fast` goes on if it stopped for a failure that turned out not to be the change's.
            let is_stopped = self.options.fail_fast && !self.course.is_complete && self.course.errors.is_empty();
            let has_progressed = (1..waiting_before).contains(&waiting(roster));
            if !is_stopped
                || !has_progressed
                || self.launcher.was_interrupted()
                || !self.inquiry.unexplained(roster, &self.course).is_empty()
            {
                break;
            }
        }
        let (was_interrupted, log) = (self.launcher.was_interrupted(), self.launcher.keep_log());
        Ok(Course { was_interrupted, log, recordings: self.launcher.recordings, ..self.course })
    }

    fn run_what_is_due(&mut self, roster: &mut Roster) -> Result<()> {
        let (goal, course) = (Goal::Due { fail_fast: self.options.fail_fast }, &mut self.course);
        let plan = Plan { roster, goal };
        (self.tell)(Event::RoundBegan(match plan.count() {
            _ if plan.is_everything() => Round::WholeSuite,
            0 => Round::UnrecordedFiles,
            count => Round::Selected(count),
        }));
        course.is_complete = true;
        for command in self.commands.for_frameworks(&plan.frameworks()) {
            let mut on_failure = |case: &Case| {
                if !self.inquiry.past.tends_to_fail(case) {
                    course.first_failure.get_or_insert_with(SystemTime::now);
                    (self.tell)(Event::Failed { name: &case.name, path: &case.path });
                }
            };
            let ending = self.launcher.boot(&command, None, roster, goal, &mut on_failure)?;
            if self.launcher.was_interrupted() {
                course.is_complete = false;
                break;
            }
            course.errors.extend(errors_of(&ending, &self.launcher));
            course.is_complete &= ending.is_complete && course.errors.is_empty();
        }
        Ok(())
    }

    fn retry(&mut self, roster: &mut Roster) -> Result<()> {
        let chosen = self.options.retries.or(self.project.config.run.retries);
        for round in 1..=u8::MAX {
            let usual = |case| if self.inquiry.past.has_been_flaky(case) { RETRIES_IF_FLAKY } else { USUAL_RETRIES };
            let mut cases = self.inquiry.unexplained(roster, &Course::default());
            cases.retain(|at| round <= chosen.unwrap_or_else(|| usual(&roster.cases[*at])));
            if cases.is_empty() || self.launcher.was_interrupted() {
                break;
            }
            (self.tell)(Event::RoundBegan(Round::Retry(cases.len())));
            let goal = Goal::Again(&cases);
            for command in self.commands.for_frameworks(&Plan { roster, goal }.frameworks()) {
                self.launcher.boot(&command, None, roster, goal, &mut |_| {})?;
            }
        }
        Ok(())
    }

    /// With its change undone, a run is a look at the base: a failure that stays was not the change's.
    fn excuse_if_undone(&mut self, roster: &Roster) {
        let mut cases = self.inquiry.unexplained(roster, &self.course);
        cases.retain(|at| self.inquiry.past.outlives_its_change(&roster.cases[*at]));
        self.course.at_base.extend(cases.into_iter().map(|at| (at, roster.cases[at].attempts.first().cloned())));
    }

    fn check_base(&mut self, roster: &Roster) {
        let mut cases = self.inquiry.unexplained(roster, &self.course);
        cases.retain(|at| !self.course.at_base.contains_key(at));
        if cases.is_empty() {
            return;
        }
        (self.tell)(Event::RoundBegan(Round::AtBase(cases.len())));
        match self.base.attempts(&mut self.launcher, roster, &cases) {
            Ok(attempts) => self.course.at_base.extend(attempts),
            Err(error) => (self.tell)(Event::BaseUnchecked(&error)),
        }
    }
}

/// How many cases have yet to run; as many as can be while some may be unknown.
fn waiting(roster: &Roster) -> usize {
    if roster.has_begun() { roster.cases.iter().filter(|case| case.is_waiting()).count() } else { usize::MAX }
}

/// A runner that ends badly with no failure to show for it has died.
fn errors_of(ending: &Ending, launcher: &Launcher<'_>) -> Vec<SuiteError> {
    let mut errors: Vec<SuiteError> = Vec::new();
    for error in &ending.errors {
        let error = SuiteError { message: error.message.clone(), location: error.frames.first().cloned() };
        if !errors.contains(&error) {
            errors.push(error);
        }
    }
    let was_killed = ending.status.code().is_none();
    if errors.is_empty() && (was_killed || (!ending.status.success() && !ending.has_failures)) {
        let message = format!("the runner ended with {}\n{}", ending.status, launcher.log.last_lines(LOG_LINES_SHOWN));
        errors.push(SuiteError { message: message.trim_end().to_owned(), location: None });
    }
    errors
}
