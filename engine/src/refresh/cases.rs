//! Which case of a run is which of the map, and which of the map's are carried on without having run.

use std::collections::VecDeque;
use std::hash::Hash;

use impact_map_format::{Map, MapData, Result};
use impact_model::{Case, CaseId, FileId, Framework, Outcome};
use impact_syntax::diff;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Run;

/// What a run of a case does to its footprint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// The new one replaces it.
    Passed,
    /// The new one adds to it: the case was skipped, or its failure is excused.
    Added,
    /// The same, and the case is due.
    Owed,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pair {
    pub earlier: Option<CaseId>,
    /// None if it did not run.
    pub fate: Option<Fate>,
}

fn pair_off<'a, Key: Hash + Eq>(
    (olds, news): (&[(CaseId, &'a Case)], &'a [Case]),
    found: &mut [Option<CaseId>],
    key: impl Fn(&'a Case) -> Option<Key>,
) {
    let taken: FxHashSet<CaseId> = found.iter().flatten().copied().collect();
    let mut waiting: FxHashMap<Key, VecDeque<CaseId>> = FxHashMap::default();
    for (id, key) in olds.iter().filter(|(id, _)| !taken.contains(id)).filter_map(|(id, it)| Some((*id, key(it)?))) {
        waiting.entry(key).or_default().push_back(id);
    }
    for (case, earlier) in news.iter().zip(found).filter(|(_, earlier)| earlier.is_none()) {
        *earlier = key(case).and_then(|key| waiting.get_mut(&key)?.pop_front());
    }
}

fn recorded<'a>(map: &'a Map, path: &str) -> Result<Vec<(CaseId, &'a Case)>> {
    let ids = map.find_file(path)?.map_or(0..0, |(_, entry)| entry.cases.clone());
    ids.map(|id| Ok((CaseId(id), map.case(CaseId(id))?))).collect()
}

/// For each of some cases of a file, the map's case of its name.
pub fn namesakes(map: &Map, path: &str, cases: &[Case]) -> Result<Vec<Option<CaseId>>> {
    let mut found = vec![None; cases.len()];
    let olds = if cases.is_empty() { Vec::new() } else { recorded(map, path)? };
    pair_off((&olds, cases), &mut found, |it| Some((&it.name, &it.locator, it.line)));
    pair_off((&olds, cases), &mut found, |it| Some((&it.name, &it.locator)));
    pair_off((&olds, cases), &mut found, |it| Some(&it.name));
    Ok(found)
}

/// Adds the carried cases to each file that has an outline, and gives a pair for each of all the cases.
pub fn pair(map: &Map, data: &mut MapData, fates: Vec<Fate>, run: &Run) -> Result<Vec<Pair>> {
    let mut pairs: Vec<Pair> = fates.into_iter().map(|fate| Pair { earlier: None, fate: Some(fate) }).collect();
    let mut carried = Vec::new();
    for (file, index) in data.files.iter().zip(0..).filter(|(file, _)| !file.outline.symbols.is_empty()) {
        let entry = &file.entry;
        let Some((id, old)) = map.find_file(&entry.path)?.filter(|(_, old)| !old.cases.is_empty()) else { continue };
        let (own, olds) = (entry.cases.start as usize..entry.cases.end as usize, recorded(map, &entry.path)?);
        let (cases, is_same) = (&data.cases[own.clone()], old.blob.is_some() && old.blob == entry.blob);
        let mut found = namesakes(map, &entry.path, cases)?;
        // RSpec names a one-liner after what it expects.
        pair_off((&olds, cases), &mut found, |it| (is_same && it.framework == Framework::Rspec).then_some(&it.locator));
        for ((pair, case), earlier) in pairs[own].iter_mut().zip(cases).zip(&found) {
            pair.earlier = *earlier;
            // A service may be down. One that is skipped again, or whose file was edited, is meant to be.
            let had_passed =
                earlier.map(|id| map.case(id)).transpose()?.is_some_and(|it| it.outcome == Outcome::Passed);
            if case.outcome == Outcome::Skipped && had_passed && is_same {
                pair.fate = Some(Fate::Owed);
            }
        }
        if run.whole_files.contains(&entry.path) {
            continue;
        }
        let (taken, before): (FxHashSet<_>, _) = (found.into_iter().flatten().collect(), &map.symbols(id)?.outline);
        let matched = if is_same { Vec::new() } else { diff::matches(before, &file.outline) };
        let line_now = |line| Some(file.outline.symbols[(*matched.get(before.at_line(line)[0])?)?].first_line);
        for (id, case) in olds.into_iter().filter(|(id, _)| !taken.contains(id) && !run.gone.contains(id.0)) {
            // One whose code is gone leaves. Its file is due, so it comes back if it only moved.
            if let Some(line) = if is_same { Some(case.line) } else { line_now(case.line) } {
                carried.push(Case { file: FileId(index), line, ..case.clone() });
                pairs.push(Pair { earlier: Some(id), fate: None });
            }
        }
    }
    let mut sorted = vec![Pair::default(); pairs.len()];
    data.insert_cases(carried).into_iter().zip(pairs).for_each(|(id, pair)| sorted[id.index()] = pair);
    Ok(sorted)
}
