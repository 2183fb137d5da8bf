//! Gathers the evidence on a case: from this run, the look at the base, and the past.

use impact_map_format::{CaseId, Map, Outcome};
use impact_selector::change::Change;
use impact_selector::local::FIRST_LEARNT;

use crate::company::{self, Companies};
use crate::course::Course;
use crate::past::Past;
use crate::roster::{Case, Roster};
use crate::verdict::{Earlier, Evidence, Ground, OpenFailure, Precedent, Source, Verdict, judge};

pub struct Inquiry<'a, 's> {
    pub map: &'a Map,
    pub change: &'a Change,
    pub past: &'a Past<'s>,
    pub companies: &'a Companies,
}

impl Inquiry<'_, '_> {
    pub fn evidence(&self, roster: &Roster, at: usize, course: &Course) -> Evidence {
        let case = &roster.cases[at];
        // A look into the past costs a selection for each moment of it.
        let has_failed = match case.outcome() {
            Some(Outcome::Failed | Outcome::Flaky) => true,
            Some(Outcome::Passed) => self.past.has_ever_failed(case) || self.companies.of(at).is_some(),
            Some(Outcome::Skipped) | None => false,
        };
        // A filter that the recording had too is the suite's own.
        let has_usual_filters = !course.was_filtered || !self.map.info().partial.is_empty();
        // A new case that was named from its source, such as a scenario that is tagged `@wip`.
        let is_new = case.number.is_none() && roster.files.get(&case.path).is_some_and(|file| file.was_loaded);
        Evidence {
            tries: case.tries(),
            standing: case.standing,
            is_excluded: course.is_complete
                && ((case.is_found && has_usual_filters) || (is_new && !course.keeps_owing)),
            precedent: has_failed.then(|| self.precedent(roster, at, course)),
        }
    }

    /// The failures that the change may have caused, on the evidence so far, each with its ground.
    pub fn newly_failing(&self, roster: &Roster, course: &Course) -> impl Iterator<Item = (usize, Option<Ground>)> {
        let may_fail = |at: &usize| roster.cases[*at].failure().is_some() || self.companies.of(*at).is_some();
        (0..roster.cases.len()).filter(may_fail).filter_map(move |at| {
            let judgement = judge(&self.evidence(roster, at, course))?;
            (judgement.verdict == Verdict::NewlyFailing).then_some((at, judgement.ground))
        })
    }

    /// The message with which a case failed before the change.
    pub fn earlier_message(&self, case: &Case, at: usize, course: &Course) -> Option<String> {
        match course.at_base.get(&at) {
            Some(attempt) => Some(attempt.as_ref()?.failure.as_ref()?.message.clone()),
            None => self.past.earlier(case).0.iter().find_map(|(_, how)| self.past.message_of(*how)).map(str::to_owned),
        }
    }

    /// Whether a case that was skipped ran before the change, or is new in it.
    pub fn is_newly_skipped(&self, case: &Case) -> bool {
        let recorded = self.map.find_file(&case.path).ok().flatten().map_or(0..0, |(_, entry)| entry.cases.clone());
        let is_same =
            |(number, it): &(u32, &impact_map_format::Case)| case.number == Some(*number) || it.name == case.name;
        let then = recorded.filter_map(|number| Some((number, self.map.case(CaseId(number)).ok()?))).find(is_same);
        then.is_none_or(|(_, it)| it.outcome != Outcome::Skipped)
            && match self.past.earlier(case).0.first() {
                Some((outcome, _)) => *outcome != Outcome::Skipped,
                None => then.is_some() || self.change.file(&case.path).is_some(),
            }
    }

    fn precedent(&self, roster: &Roster, at: usize, course: &Course) -> Precedent {
        let (case, past) = (&roster.cases[at], self.past);
        let (earlier, witness) = match course.at_base.get(&at) {
            Some(Some(there)) => {
                let both = there.failure.as_ref().zip(case.failure());
                let is_same = |_| both.is_some_and(|(one, other)| one.likeness == other.likeness);
                (Earlier::from_outcomes(&[(there.run.outcome, 0)], is_same), Source::Base)
            }
            Some(None) => (Earlier::Absent, Source::Base),
            None => {
                let (outcomes, witness) = past.earlier(case);
                (
                    Earlier::from_outcomes(&outcomes, |how| case.failure().is_none_or(|it| past.is_same(how, it))),
                    witness,
                )
            }
        };
        let open_failure = self.companies.of(at).filter(|_| case.outcome() == Some(Outcome::Passed));
        Precedent {
            earlier,
            witness,
            is_added: self.is_added(case),
            is_committed_failure: past.is_owed_from_elsewhere(case),
            passed_when_recorded: witness == Source::Base && past.passed_when_recorded(case),
            passes_with_neighbours: course.with_neighbours.get(&at) == Some(&true),
            open_failure: open_failure.map(|(order, needs_company)| OpenFailure {
                company: company::hash(order, roster),
                is_on_this_code: past.last_failed_on_this_code(case)
                    && order.iter().all(|other| past.has_run_on_this_code(&roster.cases[*other])),
                needs_company,
                was_replayed: course.replayed.contains(&at),
            }),
        }
    }

    /// Whether the change adds the case: it adds its file, or the recording has that file's base without it.
    fn is_added(&self, case: &Case) -> bool {
        let recorded = self.map.find_file(&case.path).ok().flatten().filter(|(_, entry)| !entry.cases.is_empty());
        self.change.file(&case.path).is_some_and(|file| {
            file.old.as_ref().is_none_or(|old| {
                case.number.is_none_or(|number| number >= FIRST_LEARNT)
                    && recorded.is_some_and(|(_, entry)| entry.blob.as_ref() == Some(&old.entry.id))
            })
        })
    }
}
