//! A recording and the project's files to a map: hits are tied to symbols, and every name that
//! `select` may ask for is indexed, so that it never searches the tree.

mod attribute;
mod failure;
mod libraries;

use std::collections::{BTreeMap, BTreeSet};

use impact_map_format::shard::Unit;
use impact_map_format::{
    ANY_FILE, FileData, FileEntry, FileId, FileRole, Info, Map, MapData, Outline, Recording, Topic, mark,
};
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

/// The map that a recording is indexed beside. It has the outlines of the files that are still the same.
#[derive(Clone, Copy, Default)]
pub struct Earlier<'a> {
    pub map: Option<&'a Map>,
    /// The result will be laid over it, so a file that is the same and did not run needs no outline.
    pub is_kept: bool,
    /// The run was not chosen to cover what has changed.
    pub may_leave_gaps: bool,
}

impl<'a> Earlier<'a> {
    fn file(self, path: &str) -> Option<(FileId, &'a FileEntry)> {
        self.map?.find_file(path).ok()?
    }

    fn outline(self, entry: &FileEntry) -> Option<Outline> {
        let is_same =
            |(_, old): &(FileId, &FileEntry)| old.blob.is_some() && old.blob == entry.blob && !old.symbols.is_empty();
        Some(self.map?.decode_symbols(self.file(&entry.path).filter(is_same)?.0).ok()?.outline)
    }
}

/// The result has no derived keys yet. `progress` is told how many files there are to outline, each time that one is done.
pub fn build(
    repo: &Repo,
    recording: Recording,
    (snapshot, earlier): (&Snapshot, Earlier<'_>),
    info: Info,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<MapData> {
    let mut data = MapData { info, files: list_files(repo, &recording, snapshot, earlier), ..MapData::default() };
    let (read, fixture_sets) = (used_as(&recording, Topic::Read), used_as(&recording, Topic::Fixtures));
    let is_parsed = |entry: &FileEntry| {
        let is_template = conventions::is_template(&entry.path) && read.contains(entry.path.as_str());
        let is_fixture = conventions::fixture_sets(&entry.path).iter().any(|set| fixture_sets.contains(set));
        let is_needed = match earlier.file(&entry.path).filter(|_| earlier.is_kept) {
            Some((_, old)) if old.blob.is_some() && old.blob == entry.blob => false,
            Some((_, old)) => !old.symbols.is_empty(),
            None => entry.is_test,
        };
        matches!(entry.role, FileRole::Script | FileRole::Required) || is_needed || is_template || is_fixture
    };
    let parsed = Vec::from_par_iter(data.files.par_iter_mut().filter(|file| is_parsed(&file.entry)));
    let total = parsed.len();
    parsed.into_par_iter().for_each(|file| {
        let text = || read_file(repo, &file.entry.path, EntryKind::File).and_then(as_text);
        let parse = || impact_syntax::outline(&file.entry.path, text().as_deref());
        file.outline = earlier.outline(&file.entry).unwrap_or_else(parse);
        file.outline.symbols.shrink_to_fit();
        file.outline.doubtful |= file.entry.blob.is_none();
        progress(total);
    });
    attribute::attribute(recording, &mut data);
    libraries::name_the_asked(repo, &mut data);
    libraries::place_the_readers(&mut data);
    libraries::follow_sql(repo, &mut data);
    let executables = snapshot.files.iter().filter(|(_, entry)| entry.is_executable).map(|(path, _)| path.as_str());
    executables.chain([""]).for_each(|path| data.add(Topic::Executable, path, &mark()));
    if let Some(cases) = data.keys.get_mut(&(Topic::Gem, String::new())) {
        cases.insert_range(0..data.cases.len() as u32);
    }
    // These tell of a file, a gem or a block, and hold when the test that showed it has left the map.
    let lasting = [Topic::Asked, Topic::Once, Topic::FixtureTable, Topic::Settings, Topic::Gem];
    data.keys.iter_mut().filter(|((topic, _), _)| lasting.contains(topic)).for_each(|(_, nodes)| *nodes |= mark());
    Ok(data)
}

fn used_as(recording: &Recording, wanted: Topic) -> BTreeSet<&str> {
    let keys = recording.units.iter().filter_map(|unit| match unit {
        Unit::Probe { topic, key } if *topic == wanted => Some(key.as_str()),
        _ => None,
    });
    keys.collect()
}

fn list_files(repo: &Repo, recording: &Recording, snapshot: &Snapshot, earlier: Earlier<'_>) -> Vec<FileData> {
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
    // Only a run that loads such a file shows that it is there.
    let watched =
        earlier.map.filter(|_| earlier.is_kept || !recording.incomplete.is_empty()).map(|map| &map.info().watched);
    for (_, old) in watched.into_iter().flatten().filter_map(|path| earlier.file(path)).filter(|(_, old)| old.ignored) {
        entries.entry(&old.path).or_insert(FileEntry { blob: old.blob.clone(), ignored: true, ..FileEntry::default() });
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
