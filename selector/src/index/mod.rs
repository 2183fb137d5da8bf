//! A recording and the project's files to a map: hits are tied to symbols, and every name that
//! `select` may ask for is indexed, so that it never searches the tree.

mod attribute;
mod failure;
mod libraries;

use std::collections::{BTreeMap, BTreeSet};

use impact_map_format::shard::Unit;
use impact_map_format::{ANY_FILE, FileData, FileEntry, FileRole, Info, MapData, Node, Recording, ScopeId, Topic};
use rayon::prelude::*;

pub use self::failure::{failure_fingerprint, failure_key, failure_likeness};
use crate::change::{as_text, read_file};
use crate::git::{Entry, EntryKind, Repo};
use crate::{Result, conventions};

/// The project's files once the recording is over.
pub struct Snapshot {
    pub files: BTreeMap<String, Entry>,
    /// Those that were saved while it ran.
    pub unstable: BTreeSet<String>,
}

/// `progress` is told how many files there are to parse, each time that one is done.
pub fn build(
    repo: &Repo,
    recording: Recording,
    snapshot: &Snapshot,
    info: Info,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<MapData> {
    let mut data = MapData { info, files: list_files(repo, &recording, snapshot), ..MapData::default() };
    let (read, fixture_sets) = (used_as(&recording, Topic::Read), used_as(&recording, Topic::Fixtures));
    let is_parsed = |entry: &FileEntry| {
        let is_template = conventions::is_template(&entry.path) && read.contains(entry.path.as_str());
        let is_fixture = conventions::fixture_sets(&entry.path).iter().any(|set| fixture_sets.contains(set));
        matches!(entry.role, FileRole::Script | FileRole::Required) || entry.is_test || is_template || is_fixture
    };
    let total = data.files.iter().filter(|file| is_parsed(&file.entry)).count();
    data.files.par_iter_mut().filter(|file| is_parsed(&file.entry)).for_each(|file| {
        let text = read_file(repo, &file.entry.path, EntryKind::File).and_then(as_text);
        file.outline = impact_syntax::outline(&file.entry.path, text.as_deref());
        file.outline.doubtful |= file.entry.blob.is_none();
        progress(total);
    });
    attribute::attribute(recording, &mut data);
    libraries::name_the_asked(repo, &mut data);
    libraries::place_the_readers(&mut data);
    libraries::follow_sql(repo, &mut data);
    let executables = snapshot.files.iter().filter(|(_, entry)| entry.is_executable).map(|(path, _)| path.as_str());
    executables.chain([""]).for_each(|path| data.add_node(Topic::Executable, path, Node::Scope(ScopeId(0))));
    impact_engine::index::derive(&mut data);
    Ok(data)
}

/// Joins maps and indexes the result. See [`impact_engine::merge`] for what is kept.
pub fn merge(maps: impl Into<Vec<MapData>>) -> Result<MapData> {
    Ok(impact_engine::merge(maps.into())?)
}

fn used_as(recording: &Recording, wanted: Topic) -> BTreeSet<&str> {
    let keys = recording.units.iter().filter_map(|unit| match unit {
        Unit::Probe { topic, key } if *topic == wanted => Some(key.as_str()),
        _ => None,
    });
    keys.collect()
}

fn list_files(repo: &Repo, recording: &Recording, snapshot: &Snapshot) -> Vec<FileData> {
    let (loaded, read, written) =
        (used_as(recording, Topic::Loaded), used_as(recording, Topic::Read), used_as(recording, Topic::Wrote));
    let with_cases: BTreeSet<&str> = recording.cases.iter().map(|case| case.result.path.as_str()).collect();
    let submodules: Vec<String> = snapshot
        .files
        .iter()
        .filter(|(_, it)| it.kind == EntryKind::Submodule)
        .map(|(path, _)| format!("{path}/"))
        .collect();
    let in_submodule = |path: &&&str| submodules.iter().any(|folder| path.starts_with(folder));

    let mut entries: BTreeMap<&str, FileEntry> = BTreeMap::new();
    for (path, entry) in &snapshot.files {
        let is_used = loaded.contains(path.as_str()) || read.contains(path.as_str());
        let is_unstable = is_used && snapshot.unstable.contains(path) && !written.contains(path.as_str());
        entries.insert(path, FileEntry { blob: (!is_unstable).then(|| entry.id.clone()), ..FileEntry::default() });
    }
    for path in loaded.iter().chain(read.iter().filter(in_submodule)).chain(conventions::LOCK_FILES) {
        let is_own = *path != ANY_FILE
            && !path.starts_with("../")
            && !conventions::is_scratch(path)
            && (!written.contains(path) || conventions::LOCK_FILES.contains(path));
        if is_own
            && !entries.contains_key(path)
            && let Some(content) = read_file(repo, path, EntryKind::File)
        {
            entries.insert(
                path,
                FileEntry { blob: Some(repo.untracked_id(&content)), ignored: true, ..FileEntry::default() },
            );
        }
    }
    let describe = |(path, entry): (&str, FileEntry)| {
        let role = match recording.features.get(path) {
            Some(false) => FileRole::Untraced,
            Some(true) => FileRole::Required,
            None if loaded.contains(path) => FileRole::Script,
            None => FileRole::NotRun,
        };
        let is_test = with_cases.contains(path) || (conventions::is_test(path) && role == FileRole::NotRun);
        FileData { entry: FileEntry { path: path.to_owned(), role, is_test, ..entry }, ..FileData::default() }
    };
    entries.into_iter().map(describe).collect()
}
