//! A run of some tests, which nobody chose to cover the change, says nothing of the code that it did not load.

use std::collections::{BTreeMap, BTreeSet};

use impact_map_format::shard::Unit;
use impact_map_format::{Map, Recording, Topic};

use crate::git::Entry;
use crate::{Result, conventions};

/// Puts such code among `files` as the map has it, so that it still counts as changed. Says whether there was any.
pub fn keep_unseen(map: &Map, recording: &Recording, files: &mut BTreeMap<String, Entry>) -> Result<bool> {
    let mut ran: BTreeMap<&str, usize> = BTreeMap::new();
    recording.cases.iter().for_each(|case| *ran.entry(&case.result.path).or_default() += 1);
    let recorded = map.files_under("")?;
    let mut tests = recorded.iter().map(|(_, entry)| entry).filter(|entry| files.contains_key(&entry.path));
    if tests.all(|entry| ran.get(entry.path.as_str()).copied().unwrap_or_default() >= entry.cases.len()) {
        return Ok(false);
    }
    let used = recording.units.iter().filter_map(|unit| match unit {
        Unit::Probe { topic: Topic::Loaded | Topic::Read, key } => Some(key.as_str()),
        _ => None,
    });
    let used: BTreeSet<&str> = used.collect();
    let blobs: BTreeMap<&str, _> = recorded.iter().map(|(_, entry)| (entry.path.as_str(), &entry.blob)).collect();
    let mut has_any = false;
    files.retain(|path, entry| {
        let is_code = conventions::has_symbols(path) || conventions::is_template(path);
        let is_seen =
            if conventions::is_test(path) { ran.contains_key(path.as_str()) } else { used.contains(path.as_str()) };
        match blobs.get(path.as_str()) {
            _ if !is_code || is_seen => return true,
            Some(Some(old)) => has_any |= std::mem::replace(&mut entry.id, old.clone()) != *old,
            Some(None) => {}
            None => has_any = true,
        }
        blobs.contains_key(path.as_str())
    });
    Ok(has_any)
}
