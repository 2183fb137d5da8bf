//! Putting a new map in the place of an old one, without silently knowing less.

use std::path::{Path, PathBuf};

use impact_map_format::{Error as FormatError, Map, MapData};
use rustc_hash::FxHashMap;

use crate::project::write_atomically;
use crate::{Error, Result, index, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Replace the map, unless the new one lacks over a tenth of its tests.
    #[default]
    Replace,
    Update,
    Force,
}

/// Gives what was stored, and its size.
pub fn store(new: MapData, path: &Path, mode: Mode, warn: &mut dyn FnMut(String)) -> Result<(MapData, usize)> {
    let name = format!("the map {}", path.display());
    let old = match Map::open(path) {
        _ if mode == Mode::Force => None,
        Ok(map) => Some(map),
        Err(FormatError::Io(error)) if error.kind() == std::io::ErrorKind::NotFound => None,
        Err(error @ FormatError::Damaged(_)) if mode == Mode::Replace => {
            warn(format!("replacing {name}: {error}"));
            None
        }
        Err(error) => return Err(set_aside(&new, path, format!("cannot use {name}: {error}"))),
    };
    let counted = old.as_ref().and_then(|old| count_lacking(old, &new).ok());
    let (lacking, existing) = counted.unwrap_or_default();
    if mode == Mode::Replace && lacking * 10 > existing {
        let cause = format!(
            "this recording lacks {} of the {} in {name}",
            text::number(lacking),
            text::count(existing, "test")
        );
        return Err(set_aside(&new, path, cause));
    }
    let keeps_old = mode == Mode::Update || (lacking > 0 && !new.info.partial.is_empty());
    let data = match old.filter(|_| keeps_old).map(|old| old.to_data()) {
        Some(Ok(old)) => updated(old, new)?,
        Some(Err(error)) => return Err(set_aside(&new, path, format!("cannot use {name}: {error}"))),
        None => new,
    };
    if mode == Mode::Replace && lacking > 0 {
        let fate = if keeps_old { "what the old map knew of them is kept" } else { "they now count as not recorded" };
        warn(format!("{} of the old map did not run; {fate}", text::count(lacking, "test")));
    }
    let bytes = data.to_bytes()?;
    write_atomically(path, &bytes)?;
    Ok((data, bytes.len()))
}

fn updated(old: MapData, mut new: MapData) -> Result<MapData> {
    // What this run left out, the old map has.
    new.info.partial.clear();
    let (commit, parts) = (new.info.commit.clone(), old.info.parts);
    let latest: FxHashMap<(String, u32, String), _> = new
        .cases
        .iter()
        .map(|case| ((new.files[case.file.index()].entry.path.clone(), case.line, case.name.clone()), case.clone()))
        .collect();
    let mut data = index::merge(&[old, new])?;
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
fn set_aside(new: &MapData, path: &Path, cause: String) -> Error {
    let mut beside = path.as_os_str().to_owned();
    beside.push(".new");
    let beside = PathBuf::from(beside);
    match new.to_bytes().map_err(Error::from).and_then(|bytes| write_atomically(&beside, &bytes)) {
        Ok(()) => Error::unable(
            format!("{cause}; the old map stays, and the new one is {}", beside.display()),
            "record with `--update` to add to the old map, or with `--force` to replace it",
        ),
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
        let in_source = now.outline.symbols.iter().filter(|symbol| crate::symbols::cases::is_case(symbol)).count();
        let still = if now.entry.blob == entry.blob { before } else { before.min(after.max(in_source)) };
        existing += still;
        lacking += still.saturating_sub(after);
    }
    Ok((lacking, existing))
}
