//! What a confirming run wrote. Each result is five fields, each ended by NUL.

use impact_map_format::{NodeSet, Topic, cases_of};
use impact_selector::{Result, text};
use rustc_hash::FxHashMap;

use crate::Suite;

struct Run<'a> {
    name: &'a str,
    has_passed: bool,
    /// The numbers of the measured files in which it ran something.
    files: &'a str,
    /// The arms that it took, each a word.
    arms: &'a str,
}

fn by_key(results: &str) -> FxHashMap<&str, Vec<Run<'_>>> {
    let fields: Vec<_> = results.split_inclusive('\0').filter_map(|field| field.strip_suffix('\0')).collect();
    let mut runs: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for [key, name, outcome, files, arms] in fields.as_chunks().0.iter().copied() {
        runs.entry(key).or_default().push(Run { name, has_passed: outcome == "passed", files, arms });
    }
    runs
}

/// Gives the tests that have a result.
pub fn learn(suite: &mut Suite<'_>, results: &[u8]) -> Result<NodeSet> {
    let results = String::from_utf8_lossy(results);
    let runs = by_key(&results);
    let (doubted_files, with_children) = (doubted_files(suite), with_children(suite)?);
    let mut numbers: FxHashMap<&str, u32> = FxHashMap::default();
    let (mut seen, mut failed, mut out_of_sight) = (NodeSet::new(), 0, 0);
    for (id, member) in (0..).zip(&mut suite.members) {
        let Some(runs) = runs.get(member.key().as_str()) else { continue };
        // An edit may have given its position to another example.
        if suite.checkout.is_edited(member.case.file) && runs[0].name != member.case.name {
            continue;
        }
        seen.insert(id);
        member.was_rerun = true;
        let files: NodeSet = runs[0].files.split(' ').filter_map(|file| file.parse::<u32>().ok()).collect();
        let is_seen_whole = doubted_files[id as usize].iter().all(|file| files.contains(*file));
        if runs.iter().any(|run| !run.has_passed) {
            failed += usize::from(std::mem::take(&mut member.test.is_sound));
        } else if !is_seen_whole || with_children.contains(id) || runs.len() > 1 {
            out_of_sight += 1;
        } else {
            let number = |arm| {
                let next = numbers.len() as u32;
                *numbers.entry(arm).or_insert(next)
            };
            member.test.arms = Some(runs[0].arms.split_ascii_whitespace().map(number).collect());
        }
    }
    let doubts = [
        (failed, "neither proposed nor kept, for not passing in the confirming run"),
        (out_of_sight, "still unconfirmed, for code that Coverage did not see, such as a template before Ruby 3.2"),
    ];
    let doubts = doubts.into_iter().filter(|(count, _)| *count > 0);
    suite.warnings.extend(doubts.map(|(count, what)| format!("{what}: {}", text::count(count, "test"))));
    Ok(seen)
}

/// For each test, the files in which it ran hidden branches.
fn doubted_files(suite: &Suite<'_>) -> Vec<Vec<u32>> {
    let mut files = vec![Vec::new(); suite.members.len()];
    for (index, file) in (0..).zip(&suite.sources.files) {
        file.in_doubt.iter().for_each(|test| files[test as usize].push(index));
    }
    files
}

/// The run does not follow a test into the processes that it starts.
fn with_children(suite: &Suite<'_>) -> Result<NodeSet> {
    let mut tests = NodeSet::new();
    for file in suite.sources.files.iter().filter(|file| !file.in_doubt.is_empty()) {
        tests |= cases_of(&suite.map.lookup(Topic::LoadedByChild, &file.path)?);
    }
    Ok(tests)
}
