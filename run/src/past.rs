//! What the recording and earlier runs say of a case: of the code as it is now, and as it was before the change.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use impact_engine::learnt::Edges;
use impact_map_format::{CaseId, NodeSet, Outcome, Topic};
use impact_selector::change::Change;
use impact_selector::index::failure_key;
use impact_selector::local::store::{self, Layer, Parts};
use impact_selector::local::{Notes, Pending, Trouble};
use impact_selector::{Result, Selector};
use rustc_hash::FxHashMap;

use crate::company::Failures;
use crate::history::{History, Sighting, Witness};
use crate::learnt::snapshot::{Affected, Comparer, Snapshot};
use crate::learnt::sources::Sources;
use crate::messages::Failure;
use crate::options::runs_everything_if_unsure;
use crate::roster::Case;
use crate::verdict::Source;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum When {
    Now,
    Base,
}

/// By moment, or None for the recording.
type Compared = FxHashMap<(Option<u32>, When), Rc<Affected>>;

pub struct Past<'a> {
    selector: &'a Selector,
    pub notes: Notes,
    edges: Edges,
    due: NodeSet,
    pub history: History,
    pub failures: Failures,
    pub now: Snapshot,
    pub base: Snapshot,
    pub setting: u64,
    comparer: RefCell<Comparer<'a>>,
    compared: RefCell<Compared>,
    by_change: OnceCell<Affected>,
}

impl<'a> Past<'a> {
    pub fn read(sources: &Sources<'a>, change: &Change, setting: u64, uses_layer: bool) -> Result<Self> {
        let selector = sources.selector;
        // The selection has warned of a layer that cannot be read.
        let layer = uses_layer.then(|| store::read(&selector.project, &selector.map, Parts::History).ok());
        let Layer { notes, edges, history, failures } = layer.flatten().unwrap_or_default();
        let mut history = History::decode(&history, &selector.map);
        let now = Snapshot::take(selector, &mut history.texts)?;
        let (base, comparer) =
            (Snapshot::of_commit(change.base.clone()), RefCell::new(Comparer::new(selector, sources.files.clone())));
        let failures = Failures::decode(&failures, selector.map.fingerprint());
        let (compared, by_change) = Default::default();
        let due = selector.map.lookup(Topic::Due, "")?;
        Ok(Self { selector, notes, edges, due, history, failures, now, base, setting, comparer, compared, by_change })
    }

    /// None stands for the moment of the recording.
    fn between(&self, moment: Option<u32>, when: When) -> Rc<Affected> {
        let compare = || {
            let recording = Snapshot::default();
            let then = moment.map_or(Some(&recording), |it| self.history.moments.get(&it).map(|it| &it.snapshot));
            let other = if when == When::Now { &self.now } else { &self.base };
            let affected = |then| self.comparer.borrow_mut().affected(then, other, &self.history.texts, &self.edges);
            Rc::new(then.map_or_else(Affected::everything, affected))
        };
        Rc::clone(self.compared.borrow_mut().entry((moment, when)).or_insert_with(compare))
    }

    /// Whether all that the case depends on was the same. `strictly` takes a file that leads to no test as a difference.
    fn is_alike(&self, case: &Case, moment: Option<u32>, when: When, strictly: bool) -> bool {
        let affected = self.between(moment, when);
        !(strictly && affected.has_unresolved)
            && case.number.is_some_and(|it| !affected.includes(it, &case.path, &case.name))
    }

    fn holds(&self, case: &Case, sighting: &Sighting, when: When, strictly: bool) -> bool {
        match sighting.witness {
            Witness::Traced => self.is_alike(case, Some(sighting.moment), when, strictly),
            Witness::Untraced | Witness::BaseCheck => self.between(Some(sighting.moment), when).is_identical,
        }
    }

    fn has_this_setting(&self, moment: u32) -> bool {
        self.history.moments.get(&moment).is_some_and(|it| it.setting == self.setting)
    }

    /// Newest first.
    fn sightings(&self, case: &Case) -> impl Iterator<Item = &Sighting> + Clone {
        case.number.and_then(|number| self.history.sightings.get(&number)).into_iter().flatten().rev()
    }

    fn recorded(&self, case: &Case) -> Option<&impact_map_format::Case> {
        let map = &self.selector.map;
        map.case(CaseId(case.number.filter(|number| (*number as usize) < map.case_count())?)).ok()
    }

    pub fn owed(&self, case: &Case) -> Option<&Pending> {
        self.notes.pending.get(&case.path)?.iter().find(|it| it.has_failed && case.is(it))
    }

    /// It was newly failing, and has not passed since.
    pub fn is_owed(&self, case: &Case) -> bool {
        self.owed(case).is_some()
    }

    /// It was so against another base, so that today's may hold its cause.
    pub fn is_owed_from_elsewhere(&self, case: &Case) -> bool {
        self.owed(case).is_some_and(|it| it.base != self.base.commit)
    }

    /// It was newly failing under an edit of this base, and fails the same way now that no edit reaches it.
    pub fn outlives_its_change(&self, case: &Case) -> bool {
        let failed_so_under_edit = |it: &Sighting| {
            case.failure().is_some_and(|now| self.is_same(it.failure, now))
                && !self.between(Some(it.moment), When::Base).is_identical
        };
        let compare = || self.comparer.borrow_mut().affected(&self.base, &self.now, &self.history.texts, &self.edges);
        let is_untouched = |number| {
            let affected = self.by_change.get_or_init(compare);
            !affected.has_unresolved && !affected.includes(number, &case.path, &case.name)
        };
        self.is_owed(case)
            && !self.is_owed_from_elsewhere(case)
            && case.number.is_some_and(is_untouched)
            && self.sightings(case).any(failed_so_under_edit)
    }

    pub fn is_verified(&self, case: &Case) -> bool {
        let strictly = runs_everything_if_unsure(&self.selector.project);
        let latest = self.sightings(case).find(|it| self.holds(case, it, When::Now, strictly));
        latest.is_some_and(|it| {
            it.outcome == Outcome::Passed && it.witness == Witness::Traced && self.has_this_setting(it.moment)
        }) && !self.is_owed(case)
    }

    /// Whether every case of a test file, or with None of the suite, is known.
    pub fn is_listed(&self, path: Option<&str>) -> bool {
        let is_current = |moment: &u32| {
            self.has_this_setting(*moment) && !self.between(Some(*moment), When::Now).may_add_cases(path)
        };
        self.history.listed.get(&path.map(str::to_owned)).is_some_and(is_current)
    }

    pub fn has_been_flaky(&self, case: &Case) -> bool {
        self.recorded(case).is_some_and(|it| it.outcome == Outcome::Flaky)
            || case.number.is_some_and(|number| self.notes.troubles.of(CaseId(number)) == Some(Trouble::Flaky))
    }

    /// Whether a failure of it would be no surprise.
    pub fn tends_to_fail(&self, case: &Case) -> bool {
        let last = self.sightings(case).next().map(|it| it.outcome).or(self.recorded(case).map(|it| it.outcome));
        last >= Some(Outcome::Failed) && !self.is_owed(case) && case.number.is_none_or(|it| !self.due.contains(it))
    }

    pub fn has_ever_failed(&self, case: &Case) -> bool {
        let recorded = self.recorded(case).map(|it| it.outcome);
        self.sightings(case).map(|it| it.outcome).chain(recorded).any(|it| it == Outcome::Failed)
    }

    fn latest_on_this_code(&self, case: &Case) -> Option<&Sighting> {
        self.sightings(case)
            .next()
            .filter(|it| self.holds(case, it, When::Now, true) && self.has_this_setting(it.moment))
    }

    /// Whether it last ran on code like today's.
    pub fn has_run_on_this_code(&self, case: &Case) -> bool {
        self.latest_on_this_code(case).is_some()
    }

    pub fn last_failed_on_this_code(&self, case: &Case) -> bool {
        self.latest_on_this_code(case).is_some_and(|it| it.outcome == Outcome::Failed)
    }

    /// Whether the recording saw it pass on code like the base's.
    pub fn passed_when_recorded(&self, case: &Case) -> bool {
        self.recorded_at_base(case).is_some_and(|it| it.outcome == Outcome::Passed)
    }

    /// The outcome of a due case is of other code, or is the very failure that a refresh blamed on a change.
    fn recorded_at_base(&self, case: &Case) -> Option<&impact_map_format::Case> {
        let is_due = case.number.is_some_and(|number| self.due.contains(number));
        self.recorded(case).filter(|_| !is_due && self.is_alike(case, None, When::Base, false))
    }

    /// Each outcome that it had before the change, with how it failed, and the best source of them.
    pub fn earlier(&self, case: &Case) -> (Vec<(Outcome, u64)>, Source) {
        // A run's moment differs from the base by the change itself, so no file of that may go unexplained.
        let mut seen: Vec<_> = self.sightings(case).filter(|it| self.holds(case, it, When::Base, true)).collect();
        if let Some(checked) = seen.iter().find(|it| it.witness == Witness::BaseCheck) {
            return (vec![(checked.outcome, checked.failure)], Source::Base);
        }
        // A run that found it newly failing is no witness in its defence.
        seen.retain(|it| it.outcome != Outcome::Failed || !self.is_owed(case));
        let recorded = self.recorded_at_base(case);
        let outcomes =
            seen.iter().map(|it| (it.outcome, it.failure)).chain(recorded.map(|it| (it.outcome, it.failure)));
        (outcomes.collect(), if recorded.is_some() { Source::Recording } else { Source::EarlierRun })
    }

    /// The message of a failure that was seen in this checkout.
    pub fn message_of(&self, fingerprint: u64) -> Option<&str> {
        self.failures.messages.get(&fingerprint).map(|(_, message)| message.as_str())
    }

    /// Whether an earlier failure, by its fingerprint, is the same as this one.
    pub fn is_same(&self, fingerprint: u64, failure: &Failure) -> bool {
        let recorded = || self.selector.map.lookup(Topic::Failure, &failure_key(fingerprint, failure.likeness));
        fingerprint == failure.fingerprint
            || self.failures.messages.get(&fingerprint).is_some_and(|(likeness, _)| *likeness == failure.likeness)
            || recorded().is_ok_and(|cases| !cases.is_empty())
    }
}
