//! From footprints to findings. Tests and units are numbers here.
//!
//! The guarantee rests on two rules. A test that is kept for another is never proposed. A proposal is
//! safe only if each of its units is still run by a sound test after every safe proposal before it.
//!
//! Two tests' values agree only if the kept one checks every method that the candidate checks, passes each of the
//! candidate's values to the same call, prepares nothing else before that, and has the same set-up (`let`, `before`,
//! `setup`, metadata, superclass). Those of a test that is shared or made in a loop are unknown, and count as
//! different.
//!
//! A test is also left to set off each autoload, and each group hook that runs source code. The first test in a process
//! takes the arms that fill caches, so in a random order either of two twins may be kept.

mod index;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::ops::Range;

use roaring::RoaringBitmap as Set;
use rustc_hash::FxHashMap;
use serde::Serialize;

use self::index::Index;
use crate::Options;
use impact_syntax::ruby::values::Values;

const LEAST_SIMILARITY: (u64, u64) = (9, 10);
/// How many possible partners are compared with one test.
const MOST_COMPARISONS: usize = 200;
/// How many covering tests in its file are searched for its values, besides those that have exactly them.
const MOST_IN_A_FILE: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Test {
    /// The tests in its file.
    pub siblings: Range<u32>,
    /// It passed and is unchanged. No other test is proposed, kept or counted on.
    pub is_sound: bool,
    pub is_removable: bool,
    pub values: Option<Values>,
    /// It ran a branch whose arms the map cannot tell apart.
    pub is_in_doubt: bool,
    /// The arms of such branches that it took in a confirming run.
    pub arms: Option<Set>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Identical,
    Subset,
    Structural,
    Overlap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    High,
    Medium,
    Low,
}

#[derive(Debug)]
pub struct Finding {
    pub test: u32,
    pub kept: u32,
    pub kind: Kind,
    pub confidence: Confidence,
    pub has_other_values: bool,
    pub is_unconfirmed: bool,
    /// A unit, or a trigger numbered after the units, that no remaining test would run.
    pub would_lose: Option<u32>,
    pub is_safe: bool,
    /// Its distinctive units, rarest first.
    pub units: Vec<u32>,
}

pub struct Outcome {
    pub findings: Vec<Finding>,
    pub baseline_units: usize,
    pub indistinct_tests: usize,
}

/// `units` and `triggers` hold the tests that run each. Triggers are protected, and are in no footprint.
pub fn search(tests: &[Test], units: &[&Set], triggers: &[Set], options: &Options) -> Outcome {
    let index = Index::new(tests.len(), units, triggers, options.baseline);
    let mut search = Search::new(tests, &index, options);
    search.pass(|search, test, earlier| search.covered_in_file(test, earlier, true));
    search.pass(|search, test, earlier| search.covered_in_file(test, earlier, false));
    search.find_same_shapes();
    search.pass(Search::covered_anywhere);
    search.find_overlaps();
    Outcome {
        findings: search.findings,
        baseline_units: index.baseline_units(),
        indistinct_tests: (0..tests.len() as u32).filter(|test| index.footprint(*test).is_empty()).count(),
    }
}

/// The tests that lack only branch evidence to be high, with all that could be kept for them: the evidence
/// may well rule out the first choice.
pub fn worth_confirming(tests: &[Test], units: &[&Set], options: &Options) -> Set {
    let index = Index::new(tests.len(), units, &[], options.baseline);
    let search = Search::new(tests, &index, options);
    let (everyone, mut worth) = (search.order.iter().collect(), Set::new());
    for test in search.order.iter().copied().filter(|id| search.test(*id).is_in_doubt && search.test(*id).is_removable)
    {
        let mut covers = search.covers_in_file(test, &everyone, true).take(MOST_COMPARISONS).peekable();
        if covers.peek().is_some() {
            worth.extend(covers.chain([test]));
        }
    }
    worth
}

struct Search<'a> {
    tests: &'a [Test],
    index: &'a Index<'a>,
    allows_other_values: bool,
    /// The tests that are not yet proposed.
    order: Vec<u32>,
    /// Tests by the first of their file and the signature of their values.
    twins: FxHashMap<(u32, u64), Set>,
    kept: Set,
    /// For each unit, by rank, the sound tests that run it and are not safe proposals.
    runners_left: Vec<u64>,
    findings: Vec<Finding>,
}

impl Test {
    fn twin_key(&self) -> Option<(u32, u64)> {
        Some((self.siblings.start, self.values.as_ref()?.signature()))
    }
}

impl<'a> Search<'a> {
    fn new(tests: &'a [Test], index: &'a Index<'a>, options: &Options) -> Self {
        let sound: Set = (0..tests.len() as u32).filter(|test| tests[*test as usize].is_sound).collect();
        // Whoever could stand in for a test comes before it.
        let mut order: Vec<u32> = sound.iter().filter(|test| !index.footprint(*test).is_empty()).collect();
        order.sort_by_cached_key(|id| {
            let test = &tests[*id as usize];
            let sizes = (index.footprint(*id).len(), index.everything(*id).len(), test.arms.as_ref().map(Set::len));
            (Reverse(sizes), Reverse(test.values.as_ref().map(Values::count)), test.is_removable, *id)
        });
        let mut twins: FxHashMap<_, Set> = FxHashMap::default();
        for (id, key) in sound.iter().filter_map(|id| Some((id, tests[id as usize].twin_key()?))) {
            twins.entry(key).or_default().insert(id);
        }
        Self {
            tests,
            index,
            allows_other_values: options.allow_different_values,
            order,
            twins,
            kept: Set::new(),
            runners_left: index.runners_among(&sound),
            findings: Vec::new(),
        }
    }

    fn test(&self, id: u32) -> &Test {
        &self.tests[id as usize]
    }

    /// Looks for a partner for each test, among the earlier ones that stay.
    fn pass(&mut self, mut partner: impl FnMut(&Self, u32, &Set) -> Option<(u32, Kind)>) {
        let mut earlier = Set::new();
        for test in std::mem::take(&mut self.order) {
            match (!self.kept.contains(test)).then(|| partner(self, test, &earlier)).flatten() {
                Some((kept, kind)) => self.propose(test, kept, kind),
                None => {
                    earlier.insert(test);
                    self.order.push(test);
                }
            }
        }
    }

    fn has_other_values(&self, test: u32, kept: u32) -> bool {
        let values = |id| self.test(id).values.as_ref();
        values(test).zip(values(kept)).is_none_or(|(own, other)| !own.are_within(other))
    }

    /// Whether `kept` takes every hidden arm that `test` does; None if that is not known.
    fn has_arms_of(&self, kept: u32, test: u32) -> Option<bool> {
        if !self.test(test).is_in_doubt {
            return Some(true);
        }
        Some(self.test(test).arms.as_ref()?.is_subset(self.test(kept).arms.as_ref()?))
    }

    /// The best of some tests whose footprints hold this one's.
    fn best_cover(&self, test: u32, covers: impl Iterator<Item = u32>) -> Option<(u32, Kind)> {
        let unrefuted = covers.filter(|kept| self.has_arms_of(*kept, test) != Some(false)).take(MOST_COMPARISONS);
        let kept = unrefuted.min_by_key(|kept| {
            let doubts = (self.has_arms_of(*kept, test).is_none(), self.has_other_values(test, *kept));
            (doubts, self.index.footprint(*kept).len())
        })?;
        let arms = self.test(test).arms.as_ref().zip(self.test(kept).arms.as_ref());
        let is_identical = self.index.footprint(test).len() == self.index.footprint(kept).len()
            && arms.is_none_or(|(own, other)| !self.test(test).is_in_doubt || own == other);
        Some((kept, if is_identical { Kind::Identical } else { Kind::Subset }))
    }

    /// The others of `pool` in the test's file whose footprints hold its own.
    fn covers_in_file(&self, test: u32, pool: &Set, needs_same_values: bool) -> impl Iterator<Item = u32> {
        let mut siblings = Set::new();
        siblings.insert_range(self.test(test).siblings.clone());
        siblings.remove(test);
        let covers = self.index.supersets(test, siblings & pool);
        let twins = self.test(test).twin_key().map_or(Set::new(), |key| &self.twins[&key] & &covers);
        let others = (covers - &twins).into_iter().take(MOST_IN_A_FILE);
        let takes_any = !needs_same_values || self.allows_other_values;
        twins.into_iter().chain(others.filter(move |kept| takes_any || !self.has_other_values(test, *kept)))
    }

    fn covered_in_file(&self, test: u32, earlier: &Set, needs_same_values: bool) -> Option<(u32, Kind)> {
        self.best_cover(test, self.covers_in_file(test, earlier, needs_same_values))
    }

    fn covered_anywhere(&self, test: u32, earlier: &Set) -> Option<(u32, Kind)> {
        let rarest = self.index.runners(*self.index.footprint(test).first()?);
        self.best_cover(test, self.index.supersets(test, rarest & earlier).iter())
    }

    fn is_covered_by(&self, test: u32, kept: u32) -> bool {
        self.index.shared(test, kept) == self.index.footprint(test).len() && self.has_arms_of(kept, test) != Some(false)
    }

    /// The first of `pool` to run the rarest of the test's units that any of them runs.
    fn sharing_rare_unit(&self, test: u32, pool: &Set) -> Option<u32> {
        let mut runners = self.index.footprint(test).iter().map(|unit| self.index.runners(*unit));
        (runners.find(|runners| pool.is_empty() || !runners.is_disjoint(pool))? & pool).min()
    }

    fn find_same_shapes(&mut self) {
        let shape = |search: &Self, test: u32| search.test(test).values.as_ref().map(|values| values.shape);
        let mut by_shape: FxHashMap<Option<u64>, Set> = FxHashMap::default();
        self.order.iter().for_each(|test| _ = by_shape.entry(shape(self, *test)).or_default().insert(*test));
        self.pass(|search, test, earlier| {
            let alike = &by_shape[&Some(shape(search, test)?)] & earlier;
            let in_file: Set = alike.range(search.test(test).siblings.clone()).collect();
            let size = search.index.footprint(test).len();
            // Many files have bodies of one shape, and nearly any two tests share something.
            let is_close = |kept: &u32| search.index.shared(test, *kept) * 2 >= size;
            let kept = (search.sharing_rare_unit(test, &in_file))
                .or_else(|| search.sharing_rare_unit(test, &alike).filter(is_close))?;
            // A test that another file covers is left to that finding.
            (!search.is_covered_by(test, kept)).then_some((kept, Kind::Structural))
        });
    }

    /// Two footprints that are similar enough share one of the rarest few units of each, so only those are indexed.
    fn find_overlaps(&mut self) {
        let (share, whole) = LEAST_SIMILARITY;
        let mut by_rare_unit: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        for test in std::mem::take(&mut self.order) {
            let footprint = self.index.footprint(test);
            let size = footprint.len() as u64;
            let rarest = &footprint[..=(size * (whole - share) / whole) as usize];
            let other_size = |other: &u32| self.index.footprint(*other).len() as u64;
            let is_similar = |other: &u32| {
                let shared = self.index.shared(test, *other) as u64;
                shared * whole >= (size + other_size(other) - shared) * share && shared < size
            };
            // The lists run from the largest footprint down.
            let lists = rarest.iter().filter_map(|unit| by_rare_unit.get(unit));
            let near = lists.flat_map(|list| list.iter().rev().take_while(|it| other_size(it) * share <= size * whole));
            match near.copied().take(MOST_COMPARISONS).find(is_similar).filter(|_| !self.kept.contains(test)) {
                Some(kept) => self.propose(test, kept, Kind::Overlap),
                None => rarest.iter().for_each(|unit| by_rare_unit.entry(*unit).or_default().push(test)),
            }
        }
    }

    fn propose(&mut self, test: u32, kept: u32, kind: Kind) {
        let has_other_values = self.has_other_values(test, kept);
        let is_unconfirmed = self.has_arms_of(kept, test) != Some(true);
        let is_trusted = !is_unconfirmed && (self.allows_other_values || !has_other_values);
        let confidence = match kind {
            Kind::Structural => Confidence::Medium,
            Kind::Overlap => Confidence::Low,
            _ if !self.test(test).siblings.contains(&kept) => Confidence::Low,
            _ if is_trusted => Confidence::High,
            _ => Confidence::Medium,
        };
        let everything = self.index.everything(test);
        let would_lose = everything.iter().find(|unit| self.runners_left[**unit as usize] < 2);
        let is_safe = is_trusted && would_lose.is_none() && self.test(test).is_removable;
        if is_safe {
            everything.iter().for_each(|unit| self.runners_left[*unit as usize] -= 1);
        }
        self.kept.insert(kept);
        self.findings.push(Finding {
            test,
            kept,
            kind,
            confidence,
            has_other_values,
            is_unconfirmed,
            would_lose: would_lose.map(|unit| self.index.number(*unit)),
            is_safe,
            units: self.index.footprint(test).iter().map(|unit| self.index.number(*unit)).collect(),
        });
    }
}
