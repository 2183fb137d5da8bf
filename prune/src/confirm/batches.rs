//! Divides a confirming run between processes. `Coverage` can only report on every file that it measures, and
//! is asked after each test, so one process for all would cost the tests times the branches of the project.

use std::collections::BTreeMap;

use impact_map_format::NodeSet;

use crate::Suite;

/// Reading this many branches that a test has no use for takes about as long as a large suite takes to boot.
const MOST_WASTE: u64 = 2_000_000;

#[derive(Debug, Default, PartialEq)]
pub struct Batch {
    pub tests: NodeSet,
    /// The source files to measure, by index.
    pub files: NodeSet,
}

/// The tests of one file stay together, so that a pair is measured alike.
pub fn batches(suite: &Suite<'_>, tests: &NodeSet) -> Vec<Batch> {
    let mut by_test_file: BTreeMap<_, Batch> = BTreeMap::new();
    let file_of = |test: u32| suite.members[test as usize].case.file;
    tests.iter().for_each(|test| _ = by_test_file.entry(file_of(test)).or_default().tests.insert(test));
    for (index, file) in (0..).zip(&suite.sources.files) {
        for test in &file.in_doubt & tests {
            by_test_file.entry(file_of(test)).or_default().files.insert(index);
        }
    }
    join(by_test_file.into_values(), |file| suite.sources.files[file as usize].hidden_branches as u64)
}

fn join(parts: impl Iterator<Item = Batch>, branches: impl Fn(u32) -> u64) -> Vec<Batch> {
    let weight = |files: &NodeSet| files.iter().map(&branches).sum::<u64>();
    let mut batches: Vec<Batch> = Vec::new();
    // Of the last batch: its branches, and how many reads its parts would take if each ran alone.
    let (mut measured, mut needed) = (0, 0);
    for part in parts {
        let own = weight(&part.files);
        needed += part.tests.len() * own;
        measured += batches.last().map_or(own, |last| weight(&(&part.files - &last.files)));
        match batches.last_mut() {
            Some(last) if (last.tests.len() + part.tests.len()) * measured - needed <= MOST_WASTE => {
                last.tests |= part.tests;
                last.files |= part.files;
            }
            _ => {
                (measured, needed) = (own, part.tests.len() * own);
                batches.push(part);
            }
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_process_starts_only_when_it_saves_more_than_it_costs() {
        let part = |number: u32, file: u32| Batch {
            tests: (number * 100..(number + 1) * 100).collect(),
            files: NodeSet::from([0, file]),
        };
        let sharing = join((0..50).map(|number| part(number, 1)), |_| 1000);
        assert_eq!(sharing, [Batch { tests: (0..5000).collect(), files: NodeSet::from([0, 1]) }]);

        let apart = join((0..50).map(|number| part(number, number + 1)), |_| 1000);
        assert_eq!(apart.len(), 10);
        assert_eq!(apart[1], Batch { tests: (500..1000).collect(), files: NodeSet::from([0, 6, 7, 8, 9, 10]) });
    }
}
