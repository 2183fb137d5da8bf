//! `--split`. Every node works out the whole plan, and keeps its own part of it.
//!
//! A test file is never divided, so the parts are disjoint for a runner that takes only paths.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::sync::Arc;

use impact_engine::Facts;
use impact_map_format::{CaseId, FileEntry, FileRole, Map};
use xxhash_rust::xxh3::Xxh3;

use crate::change::Change;
use crate::selection::{Plan, TestCase, TestFile, seconds};
use crate::{Mapped, Result, Selection, conventions, text};

const MOST_PARTS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// From 1.
    pub number: usize,
    pub of: usize,
}

pub fn parse(text: &str) -> std::result::Result<Part, String> {
    let numbers = text.split_once('/').and_then(|(number, of)| Some((number.parse().ok()?, of.parse().ok()?)));
    match numbers {
        Some((number, of)) if (1..=of).contains(&number) && of <= MOST_PARTS => Ok(Part { number, of }),
        _ => Err(format!("expected I/N, such as 2/4, with I from 1 to N and N at most {}", text::number(MOST_PARTS))),
    }
}

pub fn apply(mapped: Mapped<'_>, change: &Change, part: Part, selection: &mut Selection) -> Result<()> {
    let whole_suite = std::mem::take(&mut selection.whole_suite);
    if whole_suite {
        list_whole_suite(mapped, change, selection)?;
    }
    let micros = |file: &TestFile| Ok((file.test.clone(), expected_micros(mapped.map, file)?));
    let owners = assign(selection.tests.iter().map(micros).collect::<Result<_>>()?, part.of);
    let mut totals = vec![0u64; part.of];
    owners.values().for_each(|(owner, micros)| totals[*owner] = totals[*owner].saturating_add(*micros));
    let plan = Plan {
        part: part.number,
        parts: part.of,
        digest: digest(&selection.tests, &owners, part.of),
        whole_suite,
        files: selection.tests.len(),
        others: owners.iter().filter(|(_, (owner, _))| owner + 1 != part.number).map(|it| it.0.clone()).collect(),
        seconds: totals.into_iter().map(|micros| micros as f64 / 1e6).collect(),
    };
    selection.tests.retain(|file| owners[&file.test].0 + 1 == part.number);
    selection.warnings.push(plan.to_string());
    selection.split = Some(plan);
    Ok(())
}

/// Makes every test file that exists a whole file of the selection. Those that were ranked stay first.
fn list_whole_suite(mapped: Mapped<'_>, change: &Change, selection: &mut Selection) -> Result<()> {
    let (map, repo) = (mapped.map, &mapped.project.repo);
    let present = repo.files(change.head.as_ref())?;
    let is_test = |facts: &Facts<'_>, path: &str| {
        let is_unloaded = facts.file(path).is_none_or(|(_, entry)| entry.role == FileRole::NotRun);
        conventions::is_test(path) || (is_unloaded && facts.looks_like_a_test(path))
    };
    let mut paths: BTreeSet<&str> =
        Facts::consult(map, |facts| present.keys().map(String::as_str).filter(|it| is_test(facts, it)).collect())?;
    for file in map.files() {
        let (_, entry) = file?;
        let exists = || present.contains_key(&entry.path) || (entry.ignored && repo.absolute(&entry.path).is_file());
        if entry.is_test && exists() {
            paths.insert(&entry.path);
        }
    }
    selection.tests.iter().for_each(|file| _ = paths.remove(file.test.as_str()));
    let reasons: Vec<Arc<str>> = vec!["the whole suite has to run".into()];
    selection.tests.extend(paths.into_iter().map(|path| TestFile {
        test: path.to_owned(),
        score: 0.0,
        tier: if mapped.project.config.is_contract_test(path) { 3 } else { 2 },
        seconds: 0.0,
        reasons: reasons.clone(),
        whole_file: true,
        cases: Vec::new(),
    }));
    for file in &mut selection.tests {
        file.whole_file = true;
        // The recorded cases of a file that has been edited may be gone, so they are not promised.
        let is_as_recorded = |entry: &FileEntry| entry.blob.as_ref() == present.get(&file.test).map(|it| &it.id);
        let Some((_, entry)) = map.find_file(&file.test)?.filter(|(_, entry)| is_as_recorded(entry)) else { continue };
        let listed: BTreeSet<CaseId> = file.cases.iter().filter_map(|case| case.id).collect();
        for id in entry.cases.clone().map(CaseId).filter(|id| !listed.contains(id)) {
            let case = map.case(id)?;
            file.cases.push(TestCase {
                name: case.name.clone(),
                score: 0.0,
                tier: file.tier.max(2),
                seconds: Some(case.seconds()),
                reasons: reasons.clone(),
                last_outcome: Some(case.outcome),
                id: Some(id),
            });
        }
        file.seconds = seconds(&file.cases);
    }
    Ok(())
}

/// What the recording has not timed counts as an average file, or case. Never 0, so that such files spread too.
fn expected_micros(map: &Map, file: &TestFile) -> Result<u64> {
    let average = |count: usize| map.suite_seconds() / count.max(1) as f64;
    let recorded = map.find_file(&file.test)?.map_or(0..0, |(_, entry)| entry.cases.clone());
    let seconds = match (file.whole_file, recorded.is_empty()) {
        (true, true) => average(map.info().test_files as usize),
        (true, false) => recorded.map(|id| Ok(map.case(CaseId(id))?.seconds())).sum::<Result<f64>>()?,
        (false, _) => file.cases.iter().map(|case| case.seconds.unwrap_or_else(|| average(map.case_count()))).sum(),
    };
    Ok(((seconds * 1e6).round() as u64).max(1))
}

/// For each path, its part (from 0) and its time.
type Owners = BTreeMap<String, (usize, u64)>;

/// Gives the longest file to the part that has least so far, and so on.
fn assign(mut files: Vec<(String, u64)>, parts: usize) -> Owners {
    files.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let mut loads: BinaryHeap<Reverse<(u64, usize)>> = (0..parts).map(|part| Reverse((0, part))).collect();
    let place = |(path, micros): (String, u64)| {
        let mut lightest = loads.peek_mut()?;
        let Reverse((load, part)) = &mut *lightest;
        *load = load.saturating_add(micros);
        Some((path, (*part, micros)))
    };
    files.into_iter().filter_map(place).collect()
}

fn digest(tests: &[TestFile], owners: &Owners, parts: usize) -> String {
    let mut hasher = Xxh3::new();
    hasher.update(&(parts as u64).to_le_bytes());
    for (path, file) in tests.iter().map(|file| (&file.test, file)).collect::<BTreeMap<_, _>>() {
        let names: BTreeSet<&str> = file.cases.iter().map(|case| case.name.as_str()).collect();
        hasher.update(&impact_map_format::encode(&(path, owners[path].0, file.whole_file, names)));
    }
    format!("{:016x}", hasher.digest())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn parts_are_even_and_do_not_depend_on_order(times in prop::collection::vec(1..50u64, 0..40), parts in 1..9usize) {
            let mut files: Vec<_> = times.iter().enumerate().map(|(index, time)| (index.to_string(), *time)).collect();
            let owners = assign(files.clone(), parts);
            files.reverse();
            prop_assert_eq!(&owners, &assign(files, parts));
            prop_assert_eq!(owners.len(), times.len());
            let loads = || (0..parts).map(|part| owners.values().filter(|it| it.0 == part).map(|it| it.1).sum::<u64>());
            prop_assert_eq!(loads().sum::<u64>(), times.iter().sum::<u64>());
            prop_assert!(loads().max().unwrap() - loads().min().unwrap() <= times.iter().copied().max().unwrap_or(0));
        }
    }
}
