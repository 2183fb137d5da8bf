//! Turns the shards of a recorded suite into the map, and stores it.

mod gaps;
mod overlay;
mod replace;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use impact_map_format::{Info, Maker, MapData, Recording, shard};
use impact_syntax::EXTRACTOR;
use indicatif::{ProgressBar, ProgressStyle};

pub use overlay::{blank, lay_over, settle};
pub use replace::{Mode, check_place, has_whole_footprints, store};

use crate::change::read_file;
use crate::git::{Entry, EntryKind, Extent};
use crate::history::CoChanges;
use crate::index::{self, Earlier, Snapshot};
use crate::storage::seconds_now;
use crate::{Error, Project, Result, conventions, text};

/// The working tree before the tests ran.
pub struct Before {
    pub at: SystemTime,
    pub files: BTreeMap<String, Entry>,
}

/// Shown only on a terminal.
pub fn progress_bar() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}").unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::no_length().with_style(style)
}

/// Joins the shards in a folder.
pub fn read_shards(folder: &Path, progress: &ProgressBar, warn: &mut dyn FnMut(String)) -> Result<Recording> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir().map_err(Error::io("read", folder))?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    progress.set_message("Merging shards");
    progress.set_length(paths.len() as u64);
    let mut recording = Recording::default();
    let mut untraced: BTreeMap<String, usize> = BTreeMap::new();
    for path in progress.wrap_iter(paths.iter()).filter(|path| path.is_file()) {
        match path.extension().and_then(|it| it.to_str()) {
            Some(shard::EXTENSION) => {
                let shard = File::open(path).map_err(Error::io("read", path))?;
                if let Err(error) = recording.add_shard(BufReader::with_capacity(1 << 16, shard)) {
                    recording.incomplete.insert("a shard could not be read".into());
                    warn(format!("cannot use all of {}: {error}", path.display()));
                }
            }
            Some(shard::UNWRITTEN) => {
                let is_first = recording.incomplete.insert("a shard could not be written".into());
                if is_first {
                    warn(format!(
                        "the recorder could not write all that it saw to {}; make room there, or set TMPDIR",
                        folder.display()
                    ));
                }
            }
            Some("untraced") => {
                // A file's time may lag the clock by a tick.
                let written = path.metadata().and_then(|it| it.modified()).map_err(Error::io("read", path))?
                    + Duration::from_millis(1);
                recording.add_untraced(written.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64));
                let reason = std::fs::read(path).map_err(Error::io("read", path))?;
                *untraced.entry(String::from_utf8_lossy(&reason).into_owned()).or_default() += 1;
            }
            _ => {}
        }
    }
    for (reason, times) in untraced {
        warn(format!(
            "{} ran untraced, on {reason}; `bin/build-extension` builds the recorder for another Ruby",
            text::count(times, "Ruby process")
        ));
    }
    recording.finish();
    Ok(recording)
}

/// Adds what follows from the rest of a map, and from the project's history.
pub fn finish(project: &Project, mut data: MapData) -> Result<MapData> {
    let head = project.repo.head()?;
    let read = || head.as_ref().map(|head| CoChanges::read(&project.repo, head)).unwrap_or_default();
    let ((), history) = rayon::join(|| impact_engine::index::derive(&mut data), read);
    history.add_to(&mut data);
    Ok(data)
}

/// Indexes a recording against the working tree. It has yet to be finished, or laid over the earlier map.
pub fn index_recording(
    project: &Project,
    mut recording: Recording,
    (before, earlier): (Option<&Before>, Earlier<'_>),
    sources: Vec<String>,
    progress: &ProgressBar,
) -> Result<(MapData, Snapshot)> {
    // A failure has to read the same in any checkout.
    let root = format!("{}/", project.root.display());
    recording.cases.iter_mut().for_each(|case| case.result.failure = case.result.failure.replace(&root, ""));
    let repo = &project.repo;
    let (mut files, head) = (repo.files(None)?, repo.head()?);
    let started = before
        .and_then(|before| before.at.duration_since(UNIX_EPOCH).ok())
        .map_or(u64::MAX, |since| since.as_micros() as u64);
    let was_saved = |path: &str| {
        // The content may be back to what it was, while Ruby saw something else in between.
        let saved =
            repo.absolute(path).symlink_metadata().map_or(0, |it| it.ctime() * 1_000_000 + it.ctime_nsec() / 1000);
        conventions::is_ruby(path) && saved as u64 > started
    };
    let is_unstable = |(path, entry): &(&String, &Entry)| {
        before.is_some_and(|before| before.files.get(*path) != Some(entry) || was_saved(path))
    };
    let unstable = files.iter().filter(is_unstable).map(|(path, _)| path.clone()).collect();
    let earlier = Earlier { map: earlier.map.filter(|map| map.info().extractor() == EXTRACTOR), ..earlier };
    let has_gaps =
        earlier.map.filter(|_| earlier.may_leave_gaps).map(|map| gaps::keep_unseen(map, &recording, &mut files));
    let is_clean = has_gaps.transpose()? != Some(true)
        && head.is_some()
        && repo.in_working_tree(head.as_ref(), Extent::Project)?.is_empty();
    let info = Info {
        recorded_at: seconds_now(),
        commit: head.as_ref().map(ToString::to_string),
        tree: head.as_ref().filter(|_| is_clean).and_then(|head| repo.project_tree(head)),
        ruby: Vec::from_iter(recording.rubies.iter().cloned()).join(", "),
        sources,
        partial: recording.incomplete.iter().cloned().collect(),
        signals: recording.signals.iter().cloned().collect(),
        parts: 1,
        maker: Some(maker(project)),
        ..Info::default()
    };
    progress.set_message("Indexing files");
    progress.set_position(0);
    let advance = |total: usize| {
        progress.set_length(total as u64);
        progress.inc(1);
    };
    let snapshot = Snapshot { files, unstable };
    let mut data = index::build(repo, recording, (&snapshot, earlier), info, &advance)?;
    crate::environment::add_to_map(project, &mut data);
    Ok((data, snapshot))
}

fn maker(project: &Project) -> Maker {
    let lock = conventions::LOCK_FILES.iter().find_map(|path| read_file(&project.repo, path, EntryKind::File));
    let text = String::from_utf8_lossy(lock.as_deref().unwrap_or_default()).into_owned();
    // A gem stands four spaces in, and what it needs six.
    let specs = text.lines().filter_map(|line| line.strip_prefix("    ")).filter(|line| !line.starts_with(' '));
    Maker { extractor: EXTRACTOR, gems: specs.map(|line| line.replace(['(', ')'], "")).collect() }
}
