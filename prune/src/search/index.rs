//! Units by test, and tests by unit. A unit goes by its rank here: the distinctive ones from the rarest
//! up, then the baseline, then the triggers.

use std::cmp::Ordering;

use roaring::RoaringBitmap as Set;

pub struct Index<'a> {
    /// For each rank: the caller's number, and the tests that run it.
    ranked: Vec<(u32, &'a Set)>,
    /// For each test, its ranks in order.
    by_test: Vec<Vec<u32>>,
    /// For each test, how many of those are distinctive.
    sizes: Vec<usize>,
    baseline_units: usize,
}

impl<'a> Index<'a> {
    pub fn new(tests: usize, units: &[&'a Set], triggers: &'a [Set], baseline: f64) -> Self {
        let mut ranked: Vec<_> = (0..).zip(units.iter().copied().chain(triggers)).collect();
        ranked[..units.len()].sort_by_cached_key(|(_, runners)| runners.len());
        let is_distinctive = |runners: &Set| baseline == 0.0 || (runners.len() as f64 / tests as f64) < baseline;
        let distinctive = ranked[..units.len()].partition_point(|(_, runners)| is_distinctive(runners));
        let mut by_test = vec![Vec::new(); tests];
        for (rank, (_, runners)) in (0..).zip(&ranked) {
            runners.iter().for_each(|test| by_test[test as usize].push(rank));
        }
        let sizes = by_test.iter().map(|ranks| ranks.partition_point(|rank| (*rank as usize) < distinctive)).collect();
        Self { ranked, by_test, sizes, baseline_units: units.len() - distinctive }
    }

    pub fn baseline_units(&self) -> usize {
        self.baseline_units
    }

    pub fn number(&self, rank: u32) -> u32 {
        self.ranked[rank as usize].0
    }

    pub fn runners(&self, rank: u32) -> &Set {
        self.ranked[rank as usize].1
    }

    pub fn runners_among(&self, tests: &Set) -> Vec<u64> {
        self.ranked.iter().map(|(_, runners)| runners.intersection_len(tests)).collect()
    }

    pub fn everything(&self, test: u32) -> &[u32] {
        &self.by_test[test as usize]
    }

    pub fn footprint(&self, test: u32) -> &[u32] {
        &self.everything(test)[..self.sizes[test as usize]]
    }

    /// Those of `pool` whose footprints hold the test's. The rarest units empty most pools at once.
    pub fn supersets(&self, test: u32, mut pool: Set) -> Set {
        for unit in self.footprint(test) {
            if pool.is_empty() {
                break;
            }
            pool &= self.runners(*unit);
        }
        pool
    }

    /// How many distinctive units two tests share.
    pub fn shared(&self, one: u32, other: u32) -> usize {
        let (mut one, mut other, mut shared) = (self.footprint(one), self.footprint(other), 0);
        while let ([a, rest_of_one @ ..], [b, rest_of_other @ ..]) = (one, other) {
            match a.cmp(b) {
                Ordering::Less => one = rest_of_one,
                Ordering::Greater => other = rest_of_other,
                Ordering::Equal => (one, other, shared) = (rest_of_one, rest_of_other, shared + 1),
            }
        }
        shared
    }
}
