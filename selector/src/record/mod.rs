//! `impact record`: runs the suite under the recorder and turns its shards into the map.

pub mod carried;
pub mod launch;
mod replace;
pub mod runner;
mod watchdog;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use impact_map_format::{Info, MapData, Outcome, Recording, shard};
use indicatif::{ProgressBar, ProgressStyle};

pub use replace::Mode;
pub use watchdog::Watchdog;

use crate::git::Entry;
use crate::history::CoChanges;
use crate::index::{self, Snapshot};
use crate::{Error, Project, Result, text};

const MOST_WARNINGS: usize = 10;

#[derive(Debug, Default)]
pub struct Options {
    /// Empty for the command in the settings, or else the usual one.
    pub command: Vec<String>,
    /// As the user typed them.
    pub sources: Vec<PathBuf>,
    pub map: Option<PathBuf>,
    pub mode: Mode,
}

#[derive(Debug)]
pub struct Report {
    pub path: PathBuf,
    pub info: Info,
    pub cases: usize,
    pub failed_cases: usize,
    pub bytes: usize,
    pub command_succeeded: bool,
}

/// The working tree before the tests ran.
pub struct Before {
    pub at: SystemTime,
    pub files: BTreeMap<String, Entry>,
}

pub fn seconds_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

/// `warn` is told at once of anything that the user should know, also when an error follows.
pub fn record(project: &Project, options: &Options, warn: &mut dyn FnMut(String)) -> Result<Report> {
    let sources = sources(project, &options.sources)?;
    let command = runner::command(project, &options.command)?;
    project.state_folder()?;
    let path = project.map_path(options.map.as_deref());
    replace::check_place(&path)?;
    let watchdog = Watchdog::start(project, "impact-shards-")?;
    let before = Before { at: SystemTime::now(), files: project.repo.files(None)? };

    let mut process = command.to_process();
    launch::Recorder::find()?.attach(&mut process, project, watchdog.folder(), &sources)?;
    let ending = launch::run(&mut process, &watchdog)?;

    let progress = progress_bar();
    let mut recording = read_shards(watchdog.folder(), &progress, warn)?;
    drop(watchdog);
    if ending.was_interrupted {
        recording.incomplete.insert("the run was interrupted".into());
    }
    if recording.cases.is_empty() {
        return Err(Error::unable(
            format!(
                "nothing was recorded: `{command}` ran no Minitest or RSpec test under the recorder ({})",
                ending.status
            ),
            "give the command that runs the suite after `--`; it has to pass RUBYOPT on to Ruby",
        ));
    }
    let data = make_map(project, recording, Some(&before), sources, &progress)?;
    progress.finish_and_clear();
    if data.cases.is_empty() {
        return Err(Error::unable(
            format!(
                "nothing was recorded: the tests that ran are not files of the project at {}",
                project.root.display()
            ),
            "run `impact record` in the folder of the app, and see that git does not ignore its tests",
        ));
    }
    let failed_cases = data.cases.iter().filter(|case| case.outcome == Outcome::Failed).count();
    for file in data.files.iter().filter(|file| file.entry.blob.is_none()).take(MOST_WARNINGS) {
        warn(format!(
            "{} was saved while the tests ran; it counts as changed until the next recording",
            file.entry.path
        ));
    }
    project.state_folder()?;
    let old_path = project.existing_map_path(options.map.as_deref());
    let (data, bytes) = replace::store(data, &path, &old_path, options.mode, warn)?;
    // Freeing a large map piece by piece takes a second, and the process is about to end.
    let data = std::mem::ManuallyDrop::new(data);
    Ok(Report {
        path,
        cases: data.cases.len(),
        info: data.info.clone(),
        failed_cases,
        bytes,
        command_succeeded: ending.status.success() && !ending.was_interrupted,
    })
}

fn sources(project: &Project, typed: &[PathBuf]) -> Result<Vec<String>> {
    let configured: Vec<PathBuf> = project.config.sources.iter().map(|folder| project.root.join(folder)).collect();
    let mut sources = BTreeSet::new();
    for folder in if typed.is_empty() { &configured } else { typed } {
        let path = project.relative(folder)?;
        let real = project.root.join(&path).canonicalize().ok().and_then(|real| project.repo.project_path_of(&real));
        match real.filter(|real| !real.starts_with("../") && !real.contains(':')) {
            Some(real) if real.is_empty() => return Ok(Vec::new()),
            Some(real) => sources.insert(real),
            None => {
                return Err(Error::usage(
                    format!("the source folder `{path}` is not in the project"),
                    "name a folder such as `app` or `lib`, without a colon",
                ));
            }
        };
    }
    Ok(sources.into_iter().collect())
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
        let bytes = || std::fs::read(path).map_err(Error::io("read", path));
        match path.extension().and_then(|it| it.to_str()) {
            Some(shard::EXTENSION) => {
                if let Err(error) = recording.add_shard(&bytes()?) {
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
                *untraced.entry(String::from_utf8_lossy(&bytes()?).into_owned()).or_default() += 1;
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

/// Indexes a recording against the working tree.
pub fn make_map(
    project: &Project,
    mut recording: Recording,
    before: Option<&Before>,
    sources: Vec<String>,
    progress: &ProgressBar,
) -> Result<MapData> {
    // A failure has to read the same in any checkout.
    let root = format!("{}/", project.root.display());
    recording.cases.iter_mut().for_each(|case| case.result.failure = case.result.failure.replace(&root, ""));
    let repo = &project.repo;
    let (files, head) = (repo.files(None)?, repo.head()?);
    let started = before
        .and_then(|before| before.at.duration_since(UNIX_EPOCH).ok())
        .map_or(u64::MAX, |since| since.as_micros() as u64);
    let was_saved = |path: &str| {
        // The content may be back to what it was, while Ruby saw something else in between.
        let saved =
            repo.absolute(path).symlink_metadata().map_or(0, |it| it.ctime() * 1_000_000 + it.ctime_nsec() / 1000);
        crate::conventions::is_ruby(path) && saved as u64 > started
    };
    let is_unstable = |(path, entry): &(&String, &Entry)| {
        before.is_some_and(|before| before.files.get(*path) != Some(entry) || was_saved(path))
    };
    let unstable = files.iter().filter(is_unstable).map(|(path, _)| path.clone()).collect();
    let is_clean = head.is_some() && repo.files(head.as_ref())? == files;
    let info = Info {
        recorded_at: seconds_now(),
        commit: head.as_ref().map(ToString::to_string),
        tree: head.as_ref().filter(|_| is_clean).and_then(|head| repo.project_tree(head)),
        ruby: Vec::from_iter(recording.rubies.iter().cloned()).join(", "),
        sources,
        partial: recording.incomplete.iter().cloned().collect(),
        signals: recording.signals.iter().cloned().collect(),
        parts: 1,
        ..Info::default()
    };
    progress.set_message("Indexing files");
    progress.set_position(0);
    let advance = |total: usize| {
        progress.set_length(total as u64);
        progress.inc(1);
    };
    let (data, history) = rayon::join(
        || index::build(repo, recording, &Snapshot { files, unstable }, info, &advance),
        || head.as_ref().map(|head| CoChanges::read(repo, head)).unwrap_or_default(),
    );
    let mut data = data?;
    history.add_to(&mut data);
    Ok(data)
}
