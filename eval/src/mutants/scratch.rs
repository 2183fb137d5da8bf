//! A throwaway copy of the working tree, in which the suite runs under the recorder.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use impact_map_format::Outcome;
use impact_selector::record::launch::Recorder;
use impact_selector::record::runner::{self, SuiteCommand};
use impact_selector::record::{progress_bar, read_shards};
use impact_selector::{Error, Project, Result, Selector, text};
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

use crate::faults::{Failures, Fault};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const LINES_SHOWN: usize = 12;
/// Variables that would lead Ruby back to the real working tree.
const PATH_VARIABLES: [&str; 4] = ["BUNDLE_GEMFILE", "BUNDLE_LOCKFILE", "RUBYLIB", "RUBYOPT"];

pub struct Scratch {
    folder: TempDir,
    project: Project,
    command: SuiteCommand,
    /// The top of the real work tree, and of the copy.
    tops: (PathBuf, PathBuf),
    sources: Vec<String>,
    was_interrupted: Arc<AtomicBool>,
    last_write: SystemTime,
}

pub struct Ending {
    pub cases: usize,
    pub failures: Failures,
    pub timed_out: bool,
}

impl Scratch {
    pub fn new(selector: &Selector, command: &[String]) -> Result<Self> {
        let real = &selector.project;
        let command = runner::command(real, command)?;
        let temporary = std::env::temp_dir();
        let was_interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&was_interrupted))
                .map_err(|error| Error::unable(format!("cannot handle signals: {error}"), "try again"))?;
        }
        let folder = TempDir::with_prefix("impact-mutants-").map_err(Error::io("write to", &temporary))?;
        let place = folder.path().canonicalize().map_err(Error::io("open", folder.path()))?;
        let top = real.repo.top();
        let copy = place.join("copy").join(top.file_name().unwrap_or("project".as_ref()));

        // Gemspecs and some tests ask git, so the copy is a repository too; it borrows the objects.
        real.repo.git(&["clone", "--quiet", "--shared", "--no-checkout", ".", &copy.to_string_lossy()])?;
        copy_tree(top, &copy, &[top.join(".git"), real.state_file(""), place])?;
        let moved = |path: &Path| copy.join(path.strip_prefix(top).unwrap_or(path)).components().collect::<PathBuf>();
        let project = Project { root: moved(&real.root), ..Project::find(&moved(&real.root))? };
        if project.repo.head()?.is_some() {
            project.repo.git(&["read-tree", "HEAD"])?;
        }
        let (folder_of_command, tops) = (moved(&command.folder), (top.to_owned(), copy));
        let words = command.words.iter().map(|word| redirect(word, &tops)).collect();
        Ok(Self {
            folder,
            project,
            command: SuiteCommand { words, folder: folder_of_command },
            tops,
            sources: selector.map.info().sources.clone(),
            was_interrupted,
            last_write: SystemTime::now(),
        })
    }

    pub fn run_with(&mut self, fault: &Fault, limit: Duration) -> Result<Ending> {
        let path = self.project.root.join(&fault.path);
        let original = fs::read(&path).map_err(Error::io("read", &path))?;
        let faulty = fault.apply(&text::normalize(&original)).ok_or_else(|| {
            Error::unable(format!("{} changed while the suite ran", fault.path), "leave it out with `--files`")
        })?;
        self.write(&path, &faulty)?;
        let ending = self.run(Some(limit))?;
        self.write(&path, &original)?;
        Ok(ending)
    }

    /// Bootsnap tells versions apart by size and whole seconds, so each write gets a second of its own.
    fn write(&mut self, path: &Path, content: &[u8]) -> Result<()> {
        self.last_write += Duration::from_secs(1);
        let write = || fs::write(path, content).and_then(|()| File::open(path)?.set_modified(self.last_write));
        write().map_err(Error::io("write", path))
    }

    pub fn run(&self, limit: Option<Duration>) -> Result<Ending> {
        let shards = TempDir::new_in(&self.folder).map_err(Error::io("write to", self.folder.path()))?;
        let mut process = self.command.to_process();
        Recorder::find()?.attach(&mut process, &self.project, shards.path(), &self.sources)?;
        for name in PATH_VARIABLES {
            let set = process.get_envs().find(|(own, _)| *own == name).and_then(|(_, value)| Some(value?.to_owned()));
            if let Some(value) = set.or_else(|| std::env::var_os(name)) {
                process.env(name, redirect(&value.to_string_lossy(), &self.tops));
            }
        }
        let timed_out = self.wait_for(&mut process, limit)?;

        let progress = progress_bar();
        let recording = read_shards(shards.path(), &progress, &mut drop)?;
        progress.finish_and_clear();
        let mut failures = Failures::new();
        for case in recording.cases.iter().map(|case| &case.result).filter(|it| it.outcome == Outcome::Failed) {
            failures.entry(case.path.clone()).or_default().insert(case.name.clone());
        }
        Ok(Ending { cases: recording.cases.len(), failures, timed_out })
    }

    /// Says whether the time ran out. Nothing that the suite started outlives it.
    fn wait_for(&self, process: &mut Command, limit: Option<Duration>) -> Result<bool> {
        let cannot_run =
            |error| Error::unable(format!("cannot run `{}`: {error}", self.command), "check the command, and PATH");
        let log = File::create(self.log()).map_err(Error::io("write", &self.log()))?;
        process.stdin(Stdio::null()).stdout(log.try_clone().map_err(cannot_run)?).stderr(log).process_group(0);
        let (mut child, started) = (process.spawn().map_err(cannot_run)?, Instant::now());
        let mut timed_out = false;
        while !timed_out && !self.was_interrupted.load(Relaxed) && matches!(child.try_wait(), Ok(None)) {
            std::thread::sleep(POLL_INTERVAL);
            timed_out = limit.is_some_and(|limit| started.elapsed() > limit);
        }
        // The group is usually gone by now.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait().map_err(cannot_run)?;
        if self.was_interrupted.load(Relaxed) {
            return Err(Error::unable("interrupted", "any faults found so far are in the faults file, for `--faults`"));
        }
        Ok(timed_out)
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("output.log")
    }

    /// The end of what the last run printed.
    pub fn last_output(&self) -> String {
        let output = String::from_utf8_lossy(&fs::read(self.log()).unwrap_or_default()).into_owned();
        let lines: Vec<&str> = output.lines().collect();
        lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n")
    }
}

/// Turns paths below the real top into those of the copy.
fn redirect(text: &str, (real, copy): &(PathBuf, PathBuf)) -> String {
    let (real, copy) = (format!("{}/", real.display()), format!("{}/", copy.display()));
    let starts_path = |before: &str| before.is_empty() || before.ends_with([' ', ':', '=', '"', '\'', 'I', 'r']);
    let (mut redirected, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(&real) {
        redirected.extend([before, if starts_path(before) { &copy } else { &real }]);
        rest = after;
    }
    redirected + rest
}

/// Ignored files are copied too, since suites need their databases and built assets.
fn copy_tree(top: &Path, copy: &Path, left_out: &[PathBuf]) -> Result<()> {
    let moved = |path: &Path| path.strip_prefix(top).map_or_else(|_| path.to_owned(), |within| copy.join(within));
    let mut waiting = vec![top.to_owned()];
    while let Some(folder) = waiting.pop() {
        fs::create_dir_all(moved(&folder)).map_err(Error::io("create", &moved(&folder)))?;
        for entry in folder.read_dir().map_err(Error::io("read", &folder))?.flatten() {
            let path = entry.path();
            let copied = match entry.file_type() {
                _ if left_out.contains(&path) => Ok(()),
                Ok(kind) if kind.is_dir() => {
                    waiting.push(path.clone());
                    Ok(())
                }
                Ok(kind) if kind.is_symlink() => {
                    path.read_link().and_then(|target| std::os::unix::fs::symlink(moved(&target), moved(&path)))
                }
                Ok(kind) if kind.is_file() => fs::copy(&path, moved(&path)).map(drop),
                other => other.map(drop),
            };
            copied.map_err(Error::io("copy", &path))?;
        }
    }
    Ok(())
}
