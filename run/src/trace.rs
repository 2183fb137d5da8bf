//! What a run leaves for `impact coverage` and `impact report`: the lines that each test ran, and the verdicts.
//!
//! Each run writes a file of its own and reads none, so a run's cost does not grow with those before it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use impact_map_format::shard::Unit;
use impact_map_format::{BlobId, Map, NodeSet, Origin, Recording, Topic, decode, encode};
use impact_selector::change::{as_text, read_file};
use impact_selector::git::{Entry, EntryKind};
use impact_selector::local::FIRST_LEARNT;
use impact_selector::{Error, Mapped, Project, Result, conventions};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::learnt::learn::{caches, footprint};
use crate::learnt::sources::Sources;
use crate::report::Report;
use crate::roster::Roster;

const FOLDER: &str = "traces";
/// Seeds the checksum, so that a file of another layout reads as damaged.
const VERSION: u64 = 1;
const MOST_TRACES: usize = 64;
const MOST_BYTES: u64 = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Trace {
    /// The fingerprint of the map that numbers its cases.
    pub map: u64,
    /// A hash of the files that it ran on, and those that the hash leaves out.
    code: u64,
    bystanders: BTreeSet<String>,
    pub files: Vec<TracedFile>,
    /// Each line that ran: its file's index, and its number.
    pub lines: Vec<(u32, u32)>,
    pub cases: Vec<TracedCase>,
    /// What ran outside any test.
    pub shared: Runs,
    /// The part of that which ran while its own file loaded.
    pub own_loads: Runs,
    /// The Ruby files that were loaded.
    pub loaded: BTreeSet<String>,
    pub results: Vec<Judged>,
    pub errors: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct TracedFile {
    pub path: String,
    pub blob: Option<BlobId>,
    /// Kept where it is not the map's version, which git may never get.
    pub text: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub struct TracedCase {
    /// Its id, if the map has it.
    pub id: Option<u32>,
    pub path: String,
    pub name: String,
    pub locator: String,
    pub ran: Runs,
}

#[derive(Serialize, Deserialize)]
pub struct Judged {
    pub path: String,
    pub name: Option<String>,
    /// In words, such as `newly failing`.
    pub verdict: String,
    pub blocks: bool,
    pub message: Option<String>,
    pub location: Option<String>,
}

/// Indexes into [`Trace::lines`], as the first and the last of each unbroken run.
#[derive(Default, Serialize, Deserialize)]
pub struct Runs(Vec<(u32, u32)>);

impl Runs {
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|(first, last)| *first as usize..=*last as usize)
    }

    fn of(units: &NodeSet, places: &[Option<u32>]) -> Self {
        let mut runs: Vec<(u32, u32)> = Vec::new();
        for place in units.iter().filter_map(|unit| places[unit as usize]) {
            match runs.last_mut() {
                Some((_, last)) if *last + 1 == place => *last = place,
                _ => runs.push((place, place)),
            }
        }
        Self(runs)
    }
}

type Tree = BTreeMap<String, Entry>;

/// The files that are new and no code, as the reports themselves are.
pub fn bystanders(tree: &Tree, map: &Map) -> Result<BTreeSet<String>> {
    let is_code =
        |path: &str| conventions::has_symbols(path) || conventions::is_template(path) || conventions::is_yaml(path);
    let mut found = BTreeSet::new();
    for path in tree.keys().filter(|path| !is_code(path)) {
        found.extend(map.find_file(path)?.is_none().then(|| path.clone()));
    }
    Ok(found)
}

fn digest(tree: &Tree, is_left_out: impl Fn(&str) -> bool) -> u64 {
    let mut digest = Xxh3::new();
    for (path, entry) in tree.iter().filter(|(path, _)| !is_left_out(path)) {
        [path.as_bytes(), &[0], &entry.id.0].into_iter().for_each(|part| digest.update(part));
    }
    digest.digest()
}

impl Trace {
    /// Whether the run was on these files, but for its [`bystanders`] and theirs.
    pub fn is_of(&self, tree: &Tree, bystanders: &BTreeSet<String>) -> bool {
        self.code == digest(tree, |path| bystanders.contains(path) || self.bystanders.contains(path))
    }
}

/// Call it with the map that the run selected from.
pub(crate) fn keep(sources: &Sources<'_>, roster: &Roster, recordings: &[Recording], report: &Report) -> Result<()> {
    if report.results.is_empty() && report.errors.is_empty() {
        return Ok(());
    }
    let Mapped { project, map } = sources.selector.mapped();
    let results = report.results.iter().map(|result| Judged {
        path: result.test.clone(),
        name: result.name.clone(),
        verdict: result.verdict.name().to_owned(),
        blocks: result.verdict.blocks(),
        message: result.message.clone(),
        location: result.location.clone(),
    });
    let bystanders = bystanders(&sources.files, map)?;
    let mut trace = Trace {
        map: map.fingerprint(),
        code: digest(&sources.files, |path| bystanders.contains(path)),
        bystanders,
        results: results.collect(),
        errors: report.errors.iter().map(|error| error.message.clone()).collect(),
        ..Trace::default()
    };
    let mut files = FxHashMap::default();
    for (boot, recording) in recordings.iter().enumerate() {
        let places = add_lines(&mut trace, &mut files, sources, recording)?;
        add_cases(&mut trace, roster, (boot, recording), &places);
    }
    write(project, &trace)
}

/// Gives the place of each of the recording's units among the lines. `files` has the index of each file so far.
fn add_lines<'r>(
    trace: &mut Trace,
    files: &mut FxHashMap<&'r str, u32>,
    sources: &Sources<'_>,
    recording: &'r Recording,
) -> Result<Vec<Option<u32>>> {
    let Mapped { project, map } = sources.selector.mapped();
    let mut places = vec![None; recording.units.len()];
    for (unit, place) in recording.units.iter().zip(&mut places) {
        if let Unit::Probe { topic: Topic::Loaded | Topic::LoadedByChild, key } = unit {
            trace.loaded.insert(key.clone());
        }
        let Some((path, line)) = unit.place() else { continue };
        if !files.contains_key(path) {
            let blob = sources.blob(path).cloned();
            let is_as_recorded = blob.is_some() && map.find_file(path)?.is_some_and(|(_, entry)| entry.blob == blob);
            let text = (!is_as_recorded).then(|| read_file(&project.repo, path, EntryKind::File).and_then(as_text));
            files.insert(path, trace.files.len() as u32);
            trace.files.push(TracedFile { path: path.to_string(), blob, text: text.flatten() });
        }
        *place = Some(trace.lines.len() as u32);
        trace.lines.push((files[path], line));
    }
    Ok(places)
}

fn add_cases(trace: &mut Trace, roster: &Roster, (boot, recording): (usize, &Recording), places: &[Option<u32>]) {
    let (caches, mut of_cases) = (caches(recording), NodeSet::new());
    for case in &roster.cases {
        for (_, index) in case.attempts.iter().filter_map(|it| it.trace).filter(|(own, _)| *own == boot) {
            let units = footprint(recording, &caches, &recording.cases[index]);
            trace.cases.push(TracedCase {
                id: case.number.filter(|number| *number < FIRST_LEARNT),
                path: case.path.clone(),
                name: case.name.clone(),
                locator: case.locator.clone(),
                ran: Runs::of(&units, places),
            });
            of_cases |= units;
        }
    }
    let (mut shared, mut own_loads) = (NodeSet::new(), NodeSet::new());
    for (origin, units) in &recording.scopes {
        match origin {
            Origin::Process => shared |= units,
            Origin::Load { path, .. } => {
                let is_own = |unit: &u32| recording.units[*unit as usize].place().is_some_and(|it| it.0 == path);
                own_loads.extend(units.iter().filter(is_own));
                shared.extend(units);
            }
            Origin::Group(_) | Origin::Fill(_) => shared |= units - &of_cases,
        }
    }
    trace.shared.0.extend(Runs::of(&shared, places).0);
    trace.own_loads.0.extend(Runs::of(&own_loads, places).0);
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    (xxh3_64(bytes) ^ VERSION).to_le_bytes()
}

/// The newest first.
fn paths(project: &Project) -> Vec<PathBuf> {
    let entries = project.state_file(FOLDER).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort_by(|one, other| other.cmp(one));
    paths
}

/// It does not wait for the disk: a file that a crash leaves half written fails its checksum, and is passed over.
fn write(project: &Project, trace: &Trace) -> Result<()> {
    let (folder, bytes) = (project.state_folder()?.join(FOLDER), encode(trace));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
    let path = folder.join(format!("{now:020}-{}.bin", std::process::id()));
    let written = std::fs::create_dir_all(&folder)
        .and_then(|()| std::fs::write(&path, [&checksum(&bytes), &bytes[..]].concat()))
        .inspect_err(|_| _ = std::fs::remove_file(&path));
    let mut room = MOST_BYTES;
    for (newer, path) in paths(project).into_iter().enumerate() {
        room = room.saturating_sub(path.metadata().map_or(0, |file| file.len()));
        if newer >= MOST_TRACES || (newer > 0 && room == 0) {
            let _ = std::fs::remove_file(path);
        }
    }
    written.map_err(Error::io("write", &path))
}

/// The traces that can be read, the newest first.
pub fn read(project: &Project) -> Vec<Trace> {
    let read_one = |path: PathBuf| {
        let bytes = std::fs::read(path).ok()?;
        let (_, body) = bytes.split_first_chunk().filter(|(sum, body)| **sum == checksum(body))?;
        decode(body).ok()
    };
    paths(project).into_iter().filter_map(read_one).collect()
}
