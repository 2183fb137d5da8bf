//! Putting a new map in the place of an old one, without silently knowing less.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use impact_engine::refresh::{Fate, Run, next_number};
use impact_map_format::{Case, Error as FormatError, FILTERED, INTERRUPTED, Map, MapData, Outcome, Topic};

use super::{finish, lay_over};
use crate::index::Snapshot;
use crate::storage::write_atomically;
use crate::{Error, Project, Result, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Replace the map, unless the new one lacks over a tenth of its tests.
    #[default]
    Replace,
    Update,
    Force,
}

/// Finds out that a map cannot be saved before the suite has run, rather than after.
pub fn check_place(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Err(Error::usage(format!("{} is a folder", path.display()), "give `--map` the name of a file"));
    }
    let folder = path.parent().unwrap_or(path);
    let trial = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    trial.map(drop).map_err(Error::io("write to", folder))
}

/// The old map is elsewhere if a linked worktree has been borrowing it. The caller holds the lock.
pub fn store(
    project: &Project,
    (new, snapshot): (MapData, Snapshot),
    (path, old_path): (&Path, &Path),
    mode: Mode,
    warn: &mut dyn FnMut(String),
) -> Result<Map> {
    let name = format!("the map {}", old_path.display());
    let is_beyond_use = |error: &FormatError| match error {
        FormatError::Version { found, supported } => found < supported,
        other => matches!(other, FormatError::Damaged(_)),
    };
    let old = match Map::open(old_path).and_then(|map| map.check_sums().map(|()| map)) {
        _ if mode == Mode::Force => None,
        Ok(map) => Some(map),
        Err(FormatError::Io(error)) if error.kind() == std::io::ErrorKind::NotFound => None,
        Err(error) if mode == Mode::Replace && is_beyond_use(&error) => {
            warn(format!("replacing {name}: {error}"));
            None
        }
        Err(error) => {
            let (cause, hint) = (format!("cannot use {name}: {error}"), "record with `--force` to replace it");
            return Err(set_aside(&finish(project, new)?, path, cause, hint));
        }
    };
    // Its outlines cannot stand beside today's.
    let old = old.filter(|old| old.info().extractor() == impact_syntax::EXTRACTOR);
    let counted = old.as_ref().and_then(|old| count_lacking(old, &new).ok());
    let (lacking, existing) = counted.unwrap_or_default();
    if mode == Mode::Replace && lacking * 10 > existing {
        let cause = format!(
            "this recording lacks {} of the {} in {name}",
            text::number(lacking),
            text::count(existing, "test")
        );
        let hint = "record with `--update` to add to the old map, or with `--force` to replace it";
        return Err(set_aside(&finish(project, new)?, path, cause, hint));
    }
    let keeps_old = mode == Mode::Update || (lacking > 0 && !new.info.partial.is_empty());
    let map = match old.filter(|_| keeps_old) {
        Some(old) => updated(project, &old, (new, snapshot), lacking)?,
        None => {
            // Freeing a large map piece by piece takes a second, and the process is about to end.
            Map::from_bytes(std::mem::ManuallyDrop::new(finish(project, new)?).to_bytes()?)?
        }
    };
    if mode == Mode::Replace && lacking > 0 {
        let fate = if keeps_old { "what the old map knew of them is kept" } else { "they now count as not recorded" };
        warn(format!("{} of the old map did not run; {fate}", text::count(lacking, "test")));
    }
    write_atomically(path, map.bytes())?;
    Ok(map)
}

/// `lacking` is how many of the old map's tests did not run again.
fn updated(project: &Project, old: &Map, (mut new, snapshot): (MapData, Snapshot), lacking: usize) -> Result<Map> {
    let is_whole = new.info.partial.is_empty();
    let mut run = Run { number: next_number(old)?, has_whole_loads: has_whole_footprints(&new), ..Run::default() };
    for file in new.files.iter().filter(|file| file.entry.is_test) {
        let (entry, before) = (&file.entry, old.find_file(&file.entry.path)?.map(|(_, old)| old));
        let in_source = file.outline.symbols.iter().filter(|symbol| crate::conventions::is_case(symbol)).count();
        let is_edited = before.is_some_and(|old| old.blob != entry.blob && !old.cases.is_empty());
        let has_all = is_whole
            && !entry.cases.is_empty()
            && entry.cases.len() >= if is_edited { in_source } else { before.map_or(0, |it| it.cases.len()) };
        if has_all {
            run.whole_files.insert(entry.path.clone());
        } else if is_edited {
            run.owed_files.insert(entry.path.clone());
        }
    }
    let fate =
        |case: &Case| if case.outcome == Outcome::Passed && run.has_whole_loads { Fate::Passed } else { Fate::Added };
    let fates = new.cases.iter().map(fate).collect();
    run.has_whole_loads &= new.cases.iter().all(|case| case.outcome < Outcome::Failed);
    // What this run left out, the old map has. A whole run of all its tests leaves nothing old or partial about it.
    let (info, old_info) = (&mut new.info, old.info());
    if lacking > 0 || !is_whole {
        (info.recorded_at, info.partial) = (old_info.recorded_at, old_info.partial.clone());
    }
    info.sources = if info.sources.is_empty() || old_info.sources.is_empty() {
        Vec::new()
    } else {
        BTreeSet::from_iter(info.sources.iter().chain(&old_info.sources).cloned()).into_iter().collect()
    };
    info.parts = old_info.parts;
    new.keys.retain(|(topic, _), _| *topic != Topic::Offered);
    lay_over(project, Some(old), (new, snapshot), fates, &run)
}

/// Whether the recorder saw all that the finished tests did, of the files as they are now.
pub fn has_whole_footprints(data: &MapData) -> bool {
    data.info.partial.iter().all(|reason| [FILTERED, INTERRUPTED].contains(&reason.as_str()))
        && data.files.iter().all(|file| file.entry.blob.is_some())
}

/// Keeps the new map beside the old one, and says so.
fn set_aside(new: &MapData, path: &Path, cause: String, hint: &str) -> Error {
    let mut beside = path.as_os_str().to_owned();
    beside.push(".new");
    let beside = PathBuf::from(beside);
    match new.to_bytes().map_err(Error::from).and_then(|bytes| write_atomically(&beside, &bytes)) {
        Ok(()) => Error::unable(format!("{cause}; the old map stays, and the new one is {}", beside.display()), hint),
        Err(error) => error,
    }
}

/// How many of the old map's tests the new one lacks, and how many of them still exist.
fn count_lacking(old: &Map, new: &MapData) -> Result<(usize, usize)> {
    let (mut lacking, mut existing) = (0, 0);
    for file in old.files() {
        let (_, entry) = file?;
        let Some(now) = new.file_index(&entry.path).map(|index| &new.files[index]) else { continue };
        let (before, after) = (entry.cases.len(), now.entry.cases.len());
        // An edited file may have lost tests: it has as many as ran, or as its source shows.
        let in_source = now.outline.symbols.iter().filter(|symbol| crate::conventions::is_case(symbol)).count();
        let still = if now.entry.blob == entry.blob { before } else { before.min(after.max(in_source)) };
        existing += still;
        lacking += still.saturating_sub(after);
    }
    Ok((lacking, existing))
}
