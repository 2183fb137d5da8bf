//! Putting a new map in the place of an old one, without silently knowing less.

use std::path::{Path, PathBuf};

use impact_map_format::{Error as FormatError, Map, MapData, Topic};
use rustc_hash::FxHashMap;

use crate::storage::{lock_beside, write_atomically};
use crate::{Error, Result, index, text};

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

/// Gives what was stored, and its size. The old map is elsewhere if a linked worktree has been borrowing it.
pub fn store(
    new: MapData,
    path: &Path,
    old_path: &Path,
    mode: Mode,
    warn: &mut dyn FnMut(String),
) -> Result<(MapData, usize)> {
    // Recordings that update one map at once each add to the other's result. Some network disks have no locks.
    let _lock = lock_beside(path).ok();
    let name = format!("the map {}", old_path.display());
    let unusable = |new: &MapData, error: FormatError| {
        set_aside(new, path, format!("cannot use {name}: {error}"), "record with `--force` to replace it")
    };
    let is_beyond_use = |error: &FormatError| match error {
        FormatError::Version { found, supported } => found < supported,
        other => matches!(other, FormatError::Damaged(_)),
    };
    let old = match Map::open(old_path) {
        _ if mode == Mode::Force => None,
        Ok(map) => Some(map),
        Err(FormatError::Io(error)) if error.kind() == std::io::ErrorKind::NotFound => None,
        Err(error) if mode == Mode::Replace && is_beyond_use(&error) => {
            warn(format!("replacing {name}: {error}"));
            None
        }
        Err(error) => return Err(unusable(&new, error)),
    };
    let counted = old.as_ref().and_then(|old| count_lacking(old, &new).ok());
    let (lacking, existing) = counted.unwrap_or_default();
    if mode == Mode::Replace && lacking * 10 > existing {
        let cause = format!(
            "this recording lacks {} of the {} in {name}",
            text::number(lacking),
            text::count(existing, "test")
        );
        let hint = "record with `--update` to add to the old map, or with `--force` to replace it";
        return Err(set_aside(&new, path, cause, hint));
    }
    let keeps_old = mode == Mode::Update || (lacking > 0 && !new.info.partial.is_empty());
    let mut data = match old.as_ref().filter(|_| keeps_old).map(Map::to_data) {
        Some(Ok(old)) => updated(old, new, lacking)?,
        Some(Err(error)) => return Err(unusable(&new, error)),
        None => new,
    };
    // The cases of an edited test file have no known lines, unless they ran again.
    if let Some((lost @ 1.., _)) = old.filter(|_| keeps_old).map(|old| count_lacking(&old, &data)).transpose()? {
        data.info.partial.push(format!("{} of edited files did not run again", text::count(lost, "test")));
    }
    if mode == Mode::Replace && lacking > 0 {
        let fate = if keeps_old { "what the old map knew of them is kept" } else { "they now count as not recorded" };
        warn(format!("{} of the old map did not run; {fate}", text::count(lacking, "test")));
    }
    let bytes = data.to_bytes()?;
    write_atomically(path, &bytes)?;
    Ok((data, bytes.len()))
}

/// `lacking` is how many of the old map's tests did not run again.
fn updated(mut old: MapData, mut new: MapData, lacking: usize) -> Result<MapData> {
    // A whole run of all its tests leaves nothing old or partial about a map.
    if lacking == 0 && new.info.partial.is_empty() {
        old.info.recorded_at = new.info.recorded_at;
        old.info.partial.clear();
    }
    if new.keys_of(Topic::CoChanged).next().is_some() {
        old.keys.retain(|(topic, _), _| *topic != Topic::CoChanged);
    }
    // What this run left out, the old map has.
    new.info.partial.clear();
    let (commit, parts) = (new.info.commit.clone(), old.info.parts);
    let latest: FxHashMap<(String, u32, String), _> = new
        .cases
        .iter()
        .map(|case| ((new.files[case.file.index()].entry.path.clone(), case.line, case.name.clone()), case.clone()))
        .collect();
    let mut data = index::merge([old, new])?;
    for case in &mut data.cases {
        if let Some(newer) =
            latest.get(&(data.files[case.file.index()].entry.path.clone(), case.line, case.name.clone()))
        {
            (case.outcome, case.failure, case.micros) = (newer.outcome, newer.failure, newer.micros);
        }
    }
    (data.info.commit, data.info.parts) = (commit, parts);
    Ok(data)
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
