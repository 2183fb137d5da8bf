//! Gathers the evidence on a case: from this run, the look at the base, and the past.

use impact_map_format::{Map, Outcome};
use impact_selector::change::Change;
use impact_selector::local::FIRST_LEARNT;

use crate::course::Course;
use crate::messages::Attempt;
use crate::past::Past;
use crate::roster::{Case, Roster};
use crate::verdict::{Earlier, Evidence, Precedent, Verdict, judge};

pub struct Inquiry<'a, 's> {
    pub map: &'a Map,
    pub change: &'a Change,
    pub past: &'a Past<'s>,
}

impl Inquiry<'_, '_> {
    pub fn evidence(&self, roster: &Roster, at: usize, course: &Course) -> Evidence {
        let case = &roster.cases[at];
        // A look into the past costs a selection for each moment of it.
        let has_failed = match case.outcome() {
            Some(Outcome::Failed | Outcome::Flaky) => true,
            Some(Outcome::Passed) => self.past.has_ever_failed(case),
            Some(Outcome::Skipped) | None => false,
        };
        Evidence {
            outcome: case.outcome(),
            standing: case.standing,
            is_found: case.is_found,
            is_run_complete: course.is_complete,
            precedent: has_failed.then(|| self.precedent(case, course.at_base.get(&at))),
        }
    }

    /// The failures that the change may have caused, on the evidence so far.
    pub fn unexplained(&self, roster: &Roster, course: &Course) -> Vec<usize> {
        let is_new = |at: &usize| {
            roster.cases[*at].outcome() == Some(Outcome::Failed)
                && judge(&self.evidence(roster, *at, course)).is_some_and(|it| it.verdict == Verdict::NewlyFailing)
        };
        (0..roster.cases.len()).filter(is_new).collect()
    }

    fn precedent(&self, case: &Case, at_base: Option<&Option<Attempt>>) -> Precedent {
        let failure = case.failure().map(|it| it.fingerprint);
        Precedent {
            earlier: match at_base {
                Some(Some(attempt)) => Earlier::from_outcomes(&[(attempt.outcome, attempt.fingerprint())], failure),
                Some(None) => Earlier::Absent,
                None => self.past.earlier(case, failure),
            },
            is_added: self.is_added(case),
            is_committed_failure: self.change.files.is_empty()
                && self.past.is_owed_from_elsewhere(case)
                && at_base.is_none(),
            last_failed_on_this_code: case.outcome() == Some(Outcome::Passed)
                && self.past.last_failed_on_this_code(case),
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
