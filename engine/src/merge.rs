//! Joining the maps of one tree. Those of a split refresh all carry the same old footprints, so for each test file
//! only the maps count in which it ran.

use std::collections::BTreeSet;

use impact_map_format::MapData;
use impact_model::{NodeSet, Topic, cases_of, symbols_of};

/// Marks the cases that are not under the empty key of a topic, for the length of a merge.
const NOT: &str = "\0not";

/// The result has the files of the last map.
pub fn merge(mut maps: Vec<MapData>) -> MapData {
    let newest = maps.iter().filter_map(|map| map.keys_of(Topic::Seen).last()).map(|(key, _)| key.to_owned()).max();
    let ran: Vec<BTreeSet<String>> = maps.iter().map(|map| refreshed_files(map, newest.as_deref())).collect();
    let counts = |at: usize, path: &str| ran[at].contains(path) || ran.iter().all(|paths| !paths.contains(path));
    let last = maps.len().saturating_sub(1);
    for (at, map) in maps.iter_mut().enumerate() {
        map.keys.retain(|(topic, key), _| match topic {
            Topic::Executable => at == last,
            Topic::Due => key.is_empty() || counts(at, key),
            _ => !topic.is_derived(),
        });
        for topic in [Topic::Outdated, Topic::Due] {
            let listed = map.keys.get(&(topic, String::new())).cloned().unwrap_or_default();
            map.add(topic, NOT, &((0..map.cases.len() as u32).collect::<NodeSet>() - listed));
        }
    }
    let mut merged = impact_map_format::merge(maps, counts);
    for topic in [Topic::Outdated, Topic::Due] {
        let mut take = |key: &str| merged.keys.remove(&(topic, key.to_owned())).unwrap_or_default();
        let left = take("") - take(NOT);
        if !cases_of(&left).is_empty() {
            merged.add(topic, "", &left);
        } else if topic == Topic::Outdated {
            merged.keys.retain(|(topic, _), _| *topic != Topic::Gained);
        }
    }
    forget_filters_that_add_up(&mut merged);
    crate::index::derive(&mut merged);
    merged
}

/// The test files that ran in the refresh with some number.
fn refreshed_files(map: &MapData, number: Option<&str>) -> BTreeSet<String> {
    let seen = number.and_then(|key| map.keys.get(&(Topic::Seen, key.to_owned())));
    let file_of = |symbol: impact_model::SymbolId| {
        map.files.get(map.files.partition_point(|file| file.entry.symbols.end <= symbol.0))
    };
    seen.into_iter().flat_map(symbols_of).filter_map(file_of).map(|file| file.entry.path.clone()).collect()
}

/// Filtered runs make a whole map if each case that one of them had to choose from ran in some.
fn forget_filters_that_add_up(map: &mut MapData) {
    if map.keys_of(Topic::Offered).next().is_none() {
        return;
    }
    let names = |case: &impact_model::Case| {
        [case.name.clone(), format!("{}[{}]", map.files[case.file.index()].entry.path, case.locator)]
    };
    let ran: BTreeSet<String> = map.cases.iter().flat_map(names).collect();
    if map.keys_of(Topic::Offered).all(|(case, _)| ran.contains(case)) {
        map.info.partial.retain(|reason| reason != impact_map_format::FILTERED);
        map.keys.retain(|(topic, _), _| *topic != Topic::Offered);
    }
}
