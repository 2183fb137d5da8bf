//! `impact map merge`: the maps and shards of several nodes, checked against each other and joined.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use impact_map_format::{FileEntry, FileRole, Map, MapData, Topic, shard};
use impact_selector::git::Extent;
use impact_selector::record::{self, Before};
use impact_selector::{Error, Project, Result, conventions, index, project, text};

use crate::Warn;
use crate::name::digest;

const DEEPEST_FOLDER: usize = 4;

struct Input {
    path: PathBuf,
    data: MapData,
    digest: u64,
    /// None for shards.
    map: Option<Map>,
}

/// `paths` are maps, folders of maps and folders of shards. Only shards need the project.
pub fn merge(
    paths: &[PathBuf],
    expected: Option<u32>,
    find_project: &dyn Fn() -> Result<Project>,
    warn: Warn<'_>,
) -> Result<Map> {
    let paths = expand(paths)?;
    // With nothing to join it to, it need not be indexed a second time.
    if let [only] = &paths[..]
        && only.is_dir()
    {
        let data = from_shards(&find_project()?, only, warn)?;
        check_count(data.info.parts, expected, &[])?;
        return stored(data);
    }
    let mut inputs: Vec<Input> = Vec::new();
    for path in paths {
        let (mut data, digest, map) = if path.is_dir() {
            let data = from_shards(&find_project()?, &path, warn)?;
            let digest = digest(&data.to_bytes()?);
            (data, digest, None)
        } else {
            from_map(&path)?
        };
        // They are made anew, and would only take up memory until then.
        data.keys.retain(|(topic, _), _| !topic.is_derived());
        match inputs.iter().find(|input| input.digest == digest) {
            Some(same) => warn(format!("{} is the same as {}, and counts once", path.display(), same.path.display())),
            None => inputs.push(Input { path, data, digest, map }),
        }
    }
    let missing = missing_parts(&inputs)?;
    check_count(
        inputs.iter().fold(0, |sum: u32, input| sum.saturating_add(input.data.info.parts)),
        expected,
        &missing,
    )?;
    if !missing.is_empty() {
        warn(format!("no map is of part {}, so the tests of that stay due", missing.join(", ")));
    }
    // The last map gives the files, so it is one of a clean checkout where there is any.
    inputs.sort_by_key(|input| (input.data.info.tree.is_some(), input.digest));
    for (position, input) in inputs.iter().enumerate() {
        inputs[..position].iter().try_for_each(|earlier| check_alike(earlier, input))?;
    }
    let has_added_segment = |input: &Input| {
        input.data.keys_of(Topic::Part).next().is_some()
            && input.map.as_ref().is_some_and(|map| map.segment_count() > 0)
    };
    let last =
        if inputs.iter().all(has_added_segment) { inputs.last_mut().and_then(|input| input.map.take()) } else { None };
    let mut maps: Vec<MapData> = inputs.into_iter().map(|input| input.data).collect();
    unmark_files_without_tests(&mut maps);
    let joined = impact_engine::merge(maps);
    // On top of one node's map it shares a base with the map that the remote has.
    let Some(last) = last else { return stored(joined) };
    let segment = impact_engine::refresh::joining(&last, joined)?;
    record::settle(None, Map::from_bytes([last.bytes(), &segment].concat())?)
}

fn stored(data: MapData) -> Result<Map> {
    // Freeing a large map piece by piece takes a second, and the process is about to end.
    Ok(Map::from_bytes(std::mem::ManuallyDrop::new(data).to_bytes()?)?)
}

/// The parts of a split refresh, as `I/N`, of which there is no map. Nodes that made other plans are refused.
fn missing_parts(inputs: &[Input]) -> Result<Vec<String>> {
    let parts =
        inputs.iter().flat_map(|input| input.data.keys_of(Topic::Part)).filter_map(|(key, _)| key.split_once('/'));
    let (numbers, plans): (BTreeSet<&str>, BTreeSet<&str>) = parts.unzip();
    if plans.len() > 1 {
        return Err(Error::unable(
            "the nodes made different plans, so some tests may have run on none",
            "give every node the same map and the same commit, and run them again",
        ));
    }
    let count: u16 = plans.first().and_then(|plan| plan.split(' ').next()?.parse().ok()).unwrap_or_default();
    Ok((1..=count).filter(|it| !numbers.contains(it.to_string().as_str())).map(|it| format!("{it}/{count}")).collect())
}

fn check_count(found: u32, expected: Option<u32>, missing: &[String]) -> Result<()> {
    let Some(expected) = expected.filter(|expected| found < *expected) else { return Ok(()) };
    let named = if missing.is_empty() { String::new() } else { format!(": none is of part {}", missing.join(", ")) };
    Err(Error::unable(
        format!("expected {}, but found {found}{named}", text::count(expected as usize, "recording")),
        "a node's map is missing: see that every node finished and gave its map a name of its own",
    ))
}

/// A node takes a file that it did not load for a test by its name. The node that loaded it knows better.
fn unmark_files_without_tests(maps: &mut [MapData]) {
    let entries = maps.iter().flat_map(|map| &map.files).map(|file| &file.entry);
    let loaded = entries.filter(|entry| entry.role != FileRole::NotRun && !entry.is_test);
    let paths: BTreeSet<String> = loaded.map(|entry| entry.path.clone()).collect();
    for entry in maps.iter_mut().flat_map(|map| &mut map.files).map(|file| &mut file.entry) {
        entry.is_test &= !(entry.cases.is_empty() && paths.contains(&entry.path));
    }
}

/// Puts its maps and folders of shards in the place of any other folder.
fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut expanded = Vec::new();
    for path in paths {
        let found = if path.is_dir() { search(path, DEEPEST_FOLDER)? } else { vec![path.clone()] };
        if found.is_empty() {
            return Err(Error::unable(
                format!("{} holds no shards and no maps (*.bin)", path.display()),
                "see that the suite ran with RUBYOPT and IMPACT_SHARDS set; `impact doctor` checks the recorder",
            ));
        }
        expanded.extend(found);
    }
    Ok(expanded)
}

/// CI systems unpack each node's artifact into a folder of its own.
fn search(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let entries: BTreeSet<PathBuf> =
        folder.read_dir().map_err(Error::io("read", folder))?.flatten().map(|entry| entry.path()).collect();
    let ends_in = |path: &Path, ending: &str| path.extension().is_some_and(|it| it == ending);
    if entries.iter().any(|entry| ends_in(entry, shard::EXTENSION) || ends_in(entry, "untraced")) {
        return Ok(vec![folder.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in entries {
        if !entry.is_dir() {
            found.extend(ends_in(&entry, "bin").then_some(entry));
        } else if depth > 0 {
            found.extend(search(&entry, depth - 1)?);
        }
    }
    Ok(found)
}

/// With the digest of its bytes.
fn from_map(path: &Path) -> Result<(MapData, u64, Option<Map>)> {
    if !path.exists() {
        return Err(Error::unable(
            format!("there is no map at {}", path.display()),
            "see that every node finished, and that its map was downloaded",
        ));
    }
    let map = project::open_map(path)?;
    let data = map.to_data().map_err(|error| Error::map(format_args!("the map {}", path.display()), error))?;
    Ok((data, digest(map.bytes()), Some(map)))
}

fn from_shards(project: &Project, folder: &Path, warn: Warn<'_>) -> Result<MapData> {
    let progress = record::progress_bar();
    let recording = record::read_shards(folder, &progress, &mut |warning| warn(warning))?;
    let started = Duration::from_micros(recording.started_at.unwrap_or_default());
    let before = before_recording(project, started)?;
    let traced = std::env::var("IMPACT_SOURCES").unwrap_or_default();
    let sources: BTreeSet<&str> = traced.split(':').filter(|folder| !folder.is_empty()).collect();
    let sources = sources.into_iter().map(str::to_owned).collect();
    let old = project.open_map(None).ok();
    let earlier = index::Earlier { map: old.as_ref(), ..index::Earlier::default() };
    let (data, _) = record::index_recording(project, recording, (Some(&before), earlier), sources, &progress)?;
    let mut data = record::finish(project, data)?;
    progress.finish_and_clear();
    if data.cases.is_empty() {
        return Err(Error::unable(
            format!("the shards in {} hold no test of the project at {}", folder.display(), project.root.display()),
            "merge shards in the checkout that was recorded, and set IMPACT_ROOT to the app's folder when recording",
        ));
    }
    if let Some(file) = data.files.iter().find(|file| file.entry.blob.is_none()) {
        warn(format!("{} was saved after the tests started; it counts as changed", file.entry.path));
    }
    data.info.recorded_at = started.as_secs();
    Ok(data)
}

/// Shards do not say what the files held. A fresh checkout makes every file new, so only those that
/// were saved since the tests started, and differ from the last commit before then, changed under them.
fn before_recording(project: &Project, since_1970: Duration) -> Result<Before> {
    let (repo, started) = (&project.repo, UNIX_EPOCH + since_1970);
    let earlier =
        repo.git(&["rev-list", "-1", "--first-parent", &format!("--min-age={}", since_1970.as_secs()), "HEAD", "--"]);
    let base = earlier.ok().and_then(|id| repo.commit(String::from_utf8_lossy(&id).trim()).ok());
    let mut files = repo.files(None)?;
    for path in repo.in_working_tree(base.or(repo.head()?).as_ref(), Extent::Project)?.keys() {
        if repo.absolute(path).symlink_metadata().and_then(|it| it.modified()).is_ok_and(|saved| saved > started) {
            files.remove(path);
        }
    }
    Ok(Before { at: SystemTime::now(), files })
}

fn check_alike(one: &Input, other: &Input) -> Result<()> {
    let both = format!("{} and {}", one.path.display(), other.path.display());
    let (first, second) = (&one.data.info, &other.data.info);
    if first.sources != second.sources {
        let list = |sources: &[String]| if sources.is_empty() { "the whole project".into() } else { sources.join(" ") };
        return Err(Error::unable(
            format!("{both} traced different sources: {}, and {}", list(&first.sources), list(&second.sources)),
            "record on every node with the same `-s` options",
        ));
    }
    if first.extractor() != second.extractor() {
        return Err(Error::unable(
            format!("{both} were made by different releases"),
            "record every part with one release",
        ));
    }
    let differing = differing_files(&one.data, &other.data);
    let Some(example) = differing.first() else { return Ok(()) };
    let short = |commit: &Option<String>| commit.as_deref().unwrap_or("none").chars().take(12).collect::<String>();
    let commits = if first.commit == second.commit {
        "the same commit, with uncommitted changes".to_owned()
    } else {
        format!("commits {} and {}", short(&first.commit), short(&second.commit))
    };
    let others = match differing.len() - 1 {
        0 => String::new(),
        more => format!(" and {}", text::count(more, "other file")),
    };
    Err(Error::unable(
        format!("{both} are of different source trees ({commits}): they differ in {example}{others}"),
        "record every part at the same commit, in a clean checkout; have git ignore what the suite writes",
    ))
}

fn differing_files<'a>(one: &'a MapData, other: &'a MapData) -> Vec<&'a str> {
    let mut versions: BTreeMap<&str, [Option<&FileEntry>; 2]> = BTreeMap::new();
    for (side, map) in [one, other].into_iter().enumerate() {
        for entry in map.files.iter().map(|file| &file.entry).filter(|entry| !entry.ignored) {
            versions.entry(&entry.path).or_default()[side] = Some(entry);
        }
    }
    // Nodes at one commit still leave different reports and maps lying about.
    let is_litter = |path: &str, entries: &[Option<&FileEntry>; 2]| {
        let key = (Topic::Read, path.to_owned());
        one.info.commit == other.info.commit
            && !is_source(path)
            && entries.iter().flatten().all(|entry| entry.role == FileRole::NotRun)
            && [one, other].iter().all(|map| !map.keys.contains_key(&key))
    };
    versions.retain(|path, entries| {
        entries[0].map(|it| &it.blob) != entries[1].map(|it| &it.blob) && !is_litter(path, entries)
    });
    versions.into_keys().collect()
}

pub(crate) fn is_source(path: &str) -> bool {
    use conventions::{is_ruby, is_schema, is_template, is_whole_suite, is_yaml};
    [is_ruby, is_schema, is_template, is_whole_suite, is_yaml].iter().any(|is_kind| is_kind(path))
}
