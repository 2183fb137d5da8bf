//! Joining maps of different versions. An older map's footprints stay, and so does the knowledge that they are older:
//! the drift from it to the joined files is stored, for the rules to read as they read any other.

use std::borrow::Cow;
use std::collections::BTreeSet;

use impact_map_format::{FileData, Map, MapData, Result};
use impact_model::{ChangedFile, Entry, FileEntry, Node, NodeSet, Topic, Version, cases_of, conventions};

use crate::cx::Question;
use crate::drift::Drift;
use crate::source::{Cause, Parsed, Source};

/// A key of [`Topic::Outdated`] that holds the cases which are not, for the length of a merge.
const CURRENT: &str = "current";

/// The result has the files of the last map, but for code which that did not run and the others' tests may.
pub fn merge(mut maps: Vec<MapData>) -> Result<MapData> {
    let Some((last, older)) = maps.split_last() else { return Ok(MapData::default()) };
    let is_unseen = |file: &FileData| {
        let FileEntry { path, blob, is_test, cases, .. } = &file.entry;
        (conventions::is_ruby(path) || conventions::is_template(path))
            && (file.outline.symbols.is_empty() || (*is_test && cases.is_empty()))
            && older.iter().all(|map| file_at(&map.files, path).is_none_or(|it| it.entry.blob != *blob))
    };
    let has_gaps = last.files.iter().any(is_unseen) && older.iter().any(|map| has_more_cases(map, last));
    let files = impact_map_format::join_files(&maps, |file| has_gaps && is_unseen(file));

    let (mut drifted, older) = (Vec::new(), older.len());
    maps[..older].iter_mut().for_each(|map| map.keys.retain(|(topic, _), _| *topic != Topic::Executable));
    for map in &mut maps {
        let drift = drift_to(map, &files)?;
        map.add(Topic::Outdated, "", &drift.outdated);
        let outdated = map.keys.get(&(Topic::Outdated, String::new())).cloned().unwrap_or_default();
        map.add(Topic::Outdated, CURRENT, &((0..map.cases.len() as u32).collect::<NodeSet>() - outdated));
        drifted.extend(drift.symbols);
    }
    let mut merged = impact_map_format::merge(&maps, files, &impact_syntax::diff::matches);
    drop(maps);
    merged.info.tree.take_if(|_| has_gaps);

    let mut take = |key: &str| merged.keys.remove(&(Topic::Outdated, key.to_owned())).unwrap_or_default();
    let outdated = take("") - take(CURRENT);
    if cases_of(&outdated).is_empty() {
        merged.keys.retain(|(topic, _), _| *topic != Topic::Gained);
    } else {
        merged.add(Topic::Outdated, "", &outdated);
        for symbol in drifted {
            let id = file_at(&merged.files, &symbol.path).zip(symbol.index).map(|(it, at)| it.entry.symbol_id(at));
            id.into_iter().for_each(|id| {
                symbol.gained.iter().for_each(|it| merged.add_node(Topic::Gained, it, Node::Symbol(id)))
            });
        }
    }
    crate::index::derive(&mut merged);
    Ok(merged)
}

fn file_at<'a>(files: &'a [FileData], path: &str) -> Option<&'a FileData> {
    files.binary_search_by(|file| file.entry.path.as_str().cmp(path)).ok().map(|index| &files[index])
}

/// Whether an older map has tests that are still there, and that the last did not run.
fn has_more_cases(older: &MapData, last: &MapData) -> bool {
    let has_more = |old: &FileData| {
        file_at(&last.files, &old.entry.path).is_some_and(|it| it.entry.cases.len() < old.entry.cases.len())
    };
    older.files.iter().any(has_more)
}

/// What differs between a map and some files, as far as their outlines show it.
fn drift_to(data: &MapData, files: &[FileData]) -> Result<Drift> {
    let paths: BTreeSet<&str> = data.files.iter().chain(files).map(|file| file.entry.path.as_str()).collect();
    let mut sources = Vec::new();
    for path in paths {
        let both = [file_at(&data.files, path), file_at(files, path)];
        if both[0].map(|it| &it.entry.blob) != both[1].map(|it| &it.entry.blob)
            && !both.iter().flatten().any(|it| it.entry.ignored)
        {
            let version =
                |it: &FileData| Version { entry: Entry::file(it.entry.blob.clone().unwrap_or_default()), text: None };
            let [old, new] = both.map(|it| it.map(version));
            let file = Cow::Owned(ChangedFile { path: path.to_owned(), old, new });
            let [old, new] = both.map(|it| {
                it.filter(|_| !conventions::is_yaml(path)).map_or(Parsed::Nothing, |it| Parsed::Recorded(&it.outline))
            });
            sources.push(Source::new(Cause::Changed, file, old, new));
        }
    }
    if sources.is_empty() {
        return Ok(Drift::default());
    }
    crate::outdated::drift(&Map::from_bytes(data.to_bytes()?)?, &Question { sources, ..Question::default() })
}
