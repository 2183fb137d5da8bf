//! Which tests are due, which footprints are outdated, and when each test last ran.

use std::collections::BTreeMap;

use impact_map_format::{Draft, Map, MapData, Result};
use impact_model::{CaseId, Node, NodeSet, Outcome, Topic, cases_of, mark};

use super::Run;
use super::cases::{Fate, Pair};
use crate::drift::Drift;
use crate::facts::Facts;

/// All the cases that a refresh runs, whatever has changed.
pub fn due_cases(map: &Map) -> Result<NodeSet> {
    Facts::consult(map, |facts| cases_of(&facts.lookup(Topic::Outdated, "")) | facts.failed_cases())
}

/// The number of the next refresh.
pub fn next_number(map: &Map) -> Result<u64> {
    let last = map.keys_under(Topic::Seen, "")?.last().and_then(|(key, _)| key.parse::<u64>().ok());
    Ok(last.unwrap_or_default().saturating_add(1))
}

/// Every case, from the one that was recorded longest ago.
pub fn longest_unseen(map: &Map) -> Result<Vec<CaseId>> {
    let mut last_seen = vec![0; map.case_count()];
    for ((_, nodes), number) in map.keys_under(Topic::Seen, "")?.into_iter().zip(1..) {
        cases_of(&map.set(nodes)?).iter().for_each(|case| last_seen[case as usize] = number);
    }
    let mut cases = Vec::from_iter((0..map.case_count() as u32).map(CaseId));
    cases.sort_by_key(|case| last_seen[case.index()]);
    Ok(cases)
}

/// Its sets are in the numbering of the run's own data.
pub struct Standing<'a> {
    run: &'a Run,
    drift: &'a Drift,
    ran: NodeSet,
    owed: NodeSet,
    /// The first symbol of each test file that was loaded.
    loaded_files: NodeSet,
    paths: Vec<String>,
}

impl<'a> Standing<'a> {
    /// It also notes in `data` what each symbol has come to name.
    pub fn of(data: &mut MapData, pairs: &[Pair], run: &'a Run, drift: &'a Drift) -> Self {
        let cases = |is: fn(Fate) -> bool| {
            pairs.iter().zip(0..).filter(|it| it.0.fate.is_some_and(is)).map(|it| it.1).collect()
        };
        let (ran, owed): (NodeSet, _) = (cases(|_| true), cases(|fate| fate == Fate::Owed));
        let entries = data.files.iter().map(|file| &file.entry).filter(|entry| !entry.symbols.is_empty());
        let loaded =
            entries.filter(|it| run.whole_files.contains(&it.path) || ran.range_cardinality(it.cases.clone()) > 0);
        let loaded_files = loaded.map(|entry| Node::Symbol(entry.symbol_id(0)).number()).collect();
        for symbol in &drift.symbols {
            let entry = data.file_index(&symbol.path).map(|at| &data.files[at].entry);
            let id = entry
                .zip(symbol.index)
                .filter(|(entry, at)| *at < entry.symbols.len())
                .map(|(it, at)| it.symbol_id(at));
            for (id, word) in id.into_iter().flat_map(|id| symbol.gained.iter().map(move |word| (id, word))) {
                data.add_node(Topic::Gained, word, Node::Symbol(id));
            }
        }
        let paths = data.files.iter().filter(|file| file.entry.is_test).map(|file| file.entry.path.clone()).collect();
        Self { run, drift, ran, owed, loaded_files, paths }
    }

    pub fn add_to(self, map: &Map, draft: &mut Draft<'_>) -> Result<()> {
        let (run, ran) = (self.run, draft.placed(&self.ran));
        // One that failed when it was recorded runs in every refresh anyway, and keeps that excuse.
        let is_sound = |case: &u32| map.case(CaseId(*case)).is_ok_and(|it| it.outcome != Outcome::Failed);
        let before = map.lookup(Topic::Due, "")? | run.owed.iter().filter(is_sound).collect::<NodeSet>();
        let due = (draft.moved(&before) - &ran) | draft.placed(&self.owed);
        let outdated = (draft.moved(&(map.lookup(Topic::Outdated, "")? | &self.drift.outdated)) - &ran) | &due;

        let earlier = map.keys_under(Topic::Due, "")?.into_iter().map(|(path, _)| path);
        let files = earlier.chain(run.owed_files.iter().map(String::as_str));
        let files = files.filter(|path| {
            !run.whole_files.contains(*path) && self.paths.binary_search_by(|it| it.as_str().cmp(path)).is_ok()
        });
        draft
            .replace(Topic::Due, files.map(|path| (path.to_owned(), mark())).chain([(String::new(), due)]).collect())?;
        if cases_of(&outdated).is_empty() {
            draft.replace(Topic::Outdated, BTreeMap::new())?;
            draft.replace(Topic::Gained, BTreeMap::new())?;
        } else {
            draft.replace(Topic::Outdated, BTreeMap::from([(String::new(), outdated)]))?;
        }
        draft.replace(Topic::Part, run.part.iter().map(|part| (part.clone(), mark())).collect())?;

        let seen = ran | draft.placed(&self.loaded_files) | mark();
        draft.add(Topic::Seen, &format!("{:010}", run.number), &seen)
    }
}
