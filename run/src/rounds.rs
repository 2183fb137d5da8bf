//! The boots of a run: what is due, then those that look into its failures.

use std::time::SystemTime;

use impact_selector::{Project, Result, Selector};

use crate::base::{self, Base};
use crate::boot::Launcher;
use crate::command::Commands;
use crate::course::Course;
use crate::events::{Event, Round, Tell};
use crate::hearings::{self, Hearings, errors_of};
use crate::implicate::Suspects;
use crate::inquiry::Inquiry;
use crate::options::Options;
use crate::plan::{Goal, Plan};
use crate::roster::{Case, Roster};
use crate::suite::{Recorder, carried};
use crate::verdict::Ground;
use crate::{carry, company};

const USUAL_RETRIES: u8 = 1;
const RETRIES_IF_FLAKY: u8 = 3;
/// A failure that passes alone gets at least this many chances to pass in its company.
const LEAST_REPLAYS: u8 = 2;
const LIBRARY: &carried::Files = carry![
    "impact_runner.rb",
    "impact_runner/boot.rb",
    "impact_runner/compile_cache.rb",
    "impact_runner/coverage_gate.rb",
    "impact_runner/driver.rb",
    "impact_runner/fields.rb",
    "impact_runner/pairing.rb",
    "impact_runner/plan.rb",
    "impact_runner/rails_tests.rb",
    "impact_runner/session.rb"
];

pub struct Rounds<'a, 's> {
    project: &'a Project,
    options: &'a Options,
    inquiry: &'a Inquiry<'a, 's>,
    base: Base<'a, 's>,
    hearings: Hearings<'a>,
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
        Ok(Self { project, options, inquiry, base, hearings: Hearings { launcher, commands }, course, tell })
    }

    pub fn run(mut self, roster: &mut Roster, suspects: &mut Suspects<'_, '_>) -> Result<Course> {
        loop {
            let waiting_before = waiting(roster);
            self.run_what_is_due(roster, suspects)?;
            self.meet_earlier_company(roster)?;
            self.retry(roster)?;
            self.look_at_base(roster);
            self.try_with_neighbours(roster)?;
            // `--fail-fast` goes on if it stopped for a failure that turned out not to be the change's.
            let is_stopped = self.options.fail_fast && !self.course.is_complete && self.course.errors.is_empty();
            let has_progressed = (1..waiting_before).contains(&waiting(roster));
            if !is_stopped || !has_progressed || self.was_interrupted() || !self.unexplained(roster, None).is_empty() {
                break;
            }
        }
        self.explain_status(roster)?;
        let launcher = self.hearings.launcher;
        let (was_interrupted, log) = (launcher.was_interrupted(), launcher.keep_log());
        Ok(Course { was_interrupted, log, recordings: launcher.recordings, ..self.course })
    }

    fn was_interrupted(&self) -> bool {
        self.hearings.launcher.was_interrupted()
    }

    /// The newly failing cases, or those of them that are so on one ground. An interrupted run looks into none.
    fn unexplained(&self, roster: &Roster, ground: Option<Ground>) -> Vec<usize> {
        let all = self.inquiry.newly_failing(roster, &self.course).filter(|_| !self.was_interrupted());
        all.filter(|(_, own)| ground.is_none() || *own == ground).map(|(at, _)| at).collect()
    }

    fn run_what_is_due(&mut self, roster: &mut Roster, suspects: &mut Suspects<'_, '_>) -> Result<()> {
        let (goal, course) = (Goal::Due { fail_fast: self.options.fail_fast }, &mut self.course);
        let (plan, Hearings { launcher, commands }) = (Plan { roster, goal }, &mut self.hearings);
        (self.tell)(Event::RoundBegan(match plan.count() {
            _ if plan.is_everything() => Round::WholeSuite,
            0 => Round::UnrecordedFiles,
            count => Round::Selected(count),
        }));
        course.is_complete = true;
        for command in commands.for_what_is_due(&plan.frameworks(), plan.is_everything()) {
            let mut on_failure = |case: &Case| {
                if !self.inquiry.past.tends_to_fail(case) {
                    course.first_failure.get_or_insert_with(SystemTime::now);
                    announce(case, suspects, self.tell);
                }
            };
            let ending = launcher.boot(&command, None, roster, goal, &mut on_failure)?;
            if launcher.was_interrupted() {
                course.is_complete = false;
                break;
            }
            let is_runners = ending.has_usual_exits && (ending.is_runners_status || command.is_plain_runner());
            course.has_doubtful_status |= !ending.status.success() && !is_runners;
            course.was_filtered |= ending.was_filtered;
            course.errors.extend(errors_of(&ending, launcher));
            let queue = commands.queue.filter(|_| course.errors.is_empty());
            course.elsewhere = queue.and_then(|queue| queue.leave_to_others(roster, &ending));
            course.was_filtered |= course.elsewhere.is_some();
            course.is_complete &= (ending.is_complete || course.elsewhere.is_some()) && course.errors.is_empty();
        }
        Ok(())
    }

    /// A failure of an earlier run that passes now runs again after the tests that it failed after.
    fn meet_earlier_company(&mut self, roster: &mut Roster) -> Result<()> {
        let mut cases = self.unexplained(roster, Some(Ground::CompanyNotMet));
        cases.retain(|at| self.course.replayed.insert(*at));
        let companies: Vec<_> = cases.iter().filter_map(|at| Some(self.inquiry.companies.of(*at)?.0)).collect();
        for order in company::longest(companies) {
            (self.tell)(Event::RoundBegan(Round::Replay(order.len())));
            self.hearings.again(roster, order, &cases, Goal::Replay)?;
        }
        Ok(())
    }

    /// Failures run by themselves first, which is quick. One that passes so runs again in its company.
    fn retry(&mut self, roster: &mut Roster) -> Result<()> {
        let (chosen, past) = (self.options.retries.or(self.project.config.run.retries), self.inquiry.past);
        let retries =
            |case: &Case| chosen.unwrap_or(if past.has_been_flaky(case) { RETRIES_IF_FLAKY } else { USUAL_RETRIES });
        for round in 1..=u8::MAX {
            let (mut cases, ordered) =
                (self.unexplained(roster, None), self.unexplained(roster, Some(Ground::DependsOnOrder)));
            cases.retain(|at| round <= retries(&roster.cases[*at]) && roster.cases[*at].failure().is_some());
            cases.retain(|at| ordered.binary_search(at).is_err() && !self.course.at_base.contains_key(at));
            if cases.is_empty() {
                break;
            }
            (self.tell)(Event::RoundBegan(Round::Retry(cases.len())));
            let mut order = cases.clone();
            order.sort_by_key(|at| roster.cases[*at].failed_attempt().map(|it| it.position));
            self.hearings.again(roster, &order, &cases, Goal::Again)?;
        }
        for round in 1..=u8::MAX {
            let mut cases = self.unexplained(roster, Some(Ground::DependsOnOrder));
            let most =
                |at: usize| Some(retries(&roster.cases[at])).filter(|it| *it > 0).map(|it| it.max(LEAST_REPLAYS));
            cases.retain(|at| Some(round) <= most(*at) && !self.course.at_base.contains_key(at));
            if cases.is_empty() {
                break;
            }
            for order in hearings::orders_of_failures(roster, &cases) {
                (self.tell)(Event::RoundBegan(Round::Replay(order.len())));
                self.hearings.again(roster, &order, &cases, Goal::Replay)?;
            }
        }
        Ok(())
    }

    /// With its change undone, a run is itself a look at the base. Otherwise that takes `--check-base`.
    fn look_at_base(&mut self, roster: &Roster) {
        let (course, past) = (&self.course, self.inquiry.past);
        let mut cases = self.unexplained(roster, None);
        cases.retain(|at| roster.cases[*at].failure().is_some() && !course.at_base.contains_key(at));
        let is_undone = |at: &usize| past.outlives_its_change(&roster.cases[*at]);
        cases.retain(|at| self.options.check_base || is_undone(at));
        let recordings = &self.hearings.launcher.recordings;
        let mut shared = self.base.shared_inputs(roster, &cases, recordings);
        cases.retain(|at| !shared.contains_key(at));
        if let Some((_, path)) = shared.pop_first() {
            (self.tell)(Event::BaseUnchecked(&base::is_shared(&path)));
        }
        let (undone, cases): (Vec<_>, Vec<_>) = cases.into_iter().partition(is_undone);
        self.course.at_base.extend(undone.into_iter().map(|at| (at, roster.cases[at].failed_attempt().cloned())));
        if !cases.is_empty() {
            (self.tell)(Event::RoundBegan(Round::AtBase(cases.len())));
            match self.base.attempts(&mut self.hearings.launcher, roster, &cases) {
                Ok(attempts) => self.course.at_base.extend(attempts),
                Err(error) => (self.tell)(Event::BaseUnchecked(&error)),
            }
        }
    }

    /// A test that passed in the recording and fails at the base either needs other tests, or meets spoilt state.
    fn try_with_neighbours(&mut self, roster: &Roster) -> Result<()> {
        let mut cases = self.unexplained(roster, Some(Ground::BaseIsSpoilt));
        cases.retain(|at| !self.course.with_neighbours.contains_key(at));
        if !cases.is_empty() {
            (self.tell)(Event::RoundBegan(Round::WithNeighbours(cases.len())));
            let passes = self.hearings.after_neighbours(roster, &cases, self.inquiry.map.suite_seconds())?;
            self.course.with_neighbours.extend(cases.into_iter().zip(passes));
        }
        Ok(())
    }

    /// Excused failures explain a failing status only if the command succeeds without them.
    fn explain_status(&mut self, roster: &Roster) -> Result<()> {
        let is_red = !self.course.errors.is_empty() || !self.course.is_complete || self.was_interrupted();
        if self.course.has_doubtful_status && !is_red && self.unexplained(roster, None).is_empty() {
            (self.tell)(Event::RoundBegan(Round::WithoutFailures));
            self.course.errors = self.hearings.without_failures(roster)?;
        }
        Ok(())
    }
}

fn announce(case: &Case, suspects: &mut Suspects<'_, '_>, tell: Tell<'_>) {
    let (failure, implicated) = (case.attempts.last().and_then(|it| it.failure.as_ref()), suspects.of(case));
    tell(Event::Failed {
        name: &case.name,
        path: &case.path,
        message: failure.map_or("", |it| &it.message),
        location: failure.and_then(|it| it.location(&case.path)).map(String::as_str),
        implicated: &implicated.unwrap_or_default(),
    });
}

/// How many cases have yet to run; as many as can be while some may be unknown.
fn waiting(roster: &Roster) -> usize {
    if roster.has_begun() { roster.cases.iter().filter(|case| case.is_waiting()).count() } else { usize::MAX }
}
