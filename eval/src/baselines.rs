//! Simpler ways to choose tests, to measure the selector against. Each runs whole test files.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use impact_engine::{Facts, View};
use impact_map_format::{CaseId, cases_of};
use impact_model::reference;
use impact_selector::{Result, Selector, conventions, text};

use crate::namesakes::conventional_tests;
use crate::trial::{Trial, is_test};

/// Each one's key in JSON, in the order of [`Baselines::choose`].
pub const NAMES: [&str; 3] = ["convention", "mentions", "file_coverage"];

pub struct Baselines<'a> {
    selector: &'a Selector,
    /// The test files whose text has each constant, by the constant's last name.
    mentioning: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Baselines<'a> {
    pub fn new(selector: &'a Selector) -> Result<Self> {
        let mut mentioning: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for file in selector.map.files() {
            let (id, entry) = file?;
            if !entry.is_test || entry.symbols.is_empty() {
                continue;
            }
            for symbol in &selector.map.symbols(id)?.outline.symbols {
                for name in symbol.words(reference::CONSTANT).flat_map(|written| written.split("::")) {
                    mentioning.entry(name).or_default().insert(entry.path.as_str());
                }
            }
        }
        Ok(Self { selector, mentioning })
    }

    /// The files of each baseline, those that the most changed files point at first.
    pub fn choose<'t>(&self, trial: &'t Trial) -> Result<[Vec<&'t str>; 3]>
    where
        'a: 't,
    {
        let mut votes: [BTreeMap<&str, usize>; 3] = Default::default();
        let seen = trial.change.files.iter().map(|file| (file.path.as_str(), true));
        for (path, is_seen) in seen.chain(trial.withheld.iter().map(|path| (path.as_str(), false))) {
            let chosen = if is_test(&self.selector.map, path) {
                [vec![path], vec![path], vec![path]]
            } else if is_seen {
                [conventional_tests(self.selector, path)?, self.mentions(path), self.covering(path)?]
            } else {
                [conventional_tests(self.selector, path)?, Vec::new(), Vec::new()]
            };
            for (votes, tests) in votes.iter_mut().zip(chosen) {
                tests.into_iter().for_each(|test| *votes.entry(test).or_default() += 1);
            }
        }
        Ok(votes.map(|votes| {
            let mut tests: Vec<&str> = votes.keys().copied().collect();
            tests.sort_by_key(|test| Reverse(votes[test]));
            tests
        }))
    }

    fn mentions(&self, path: &str) -> Vec<&'a str> {
        let tests = self.mentioning.get(text::camelize(text::stem(path)).as_str());
        tests.filter(|_| conventions::is_ruby(path)).into_iter().flatten().copied().collect()
    }

    fn covering(&self, path: &str) -> Result<Vec<&'a str>> {
        let map = &self.selector.map;
        let Some((id, _)) = map.find_file(path)?.filter(|(_, entry)| !entry.symbols.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut tests = Vec::new();
        for number in &cases_of(&Facts::consult(map, |facts| View::recorded(facts, id).ran_anything())?) {
            tests.push(map.file(map.case(CaseId(number))?.file)?.path.as_str());
        }
        tests.dedup();
        Ok(tests)
    }
}
