//! A throwaway copy of the project, in which the suite runs under the recorder.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use impact_map_format::Outcome;
use impact_run::suite::{Log, ProjectCopy, Recorder, SuiteCommand, Supervisor, Terms, runner};
use impact_selector::git::ObjectId;
use impact_selector::record::{progress_bar, read_shards};
use impact_selector::{Error, Project, Result, Selector, text};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::faults::{Failures, Fault};

const LINES_SHOWN: usize = 12;
/// A changed suite may take this many times as long as the clean one, and this much more.
const PATIENCE: (u32, Duration) = (3, Duration::from_secs(10));

pub struct Scratch {
    supervisor: Supervisor,
    log: Log,
    copy: ProjectCopy,
    /// The project in the copy.
    pub project: Project,
    command: SuiteCommand,
    sources: Vec<String>,
    last_write: SystemTime,
    hint_if_interrupted: &'static str,
}

#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub cases: usize,
    pub failures: Failures,
    pub timed_out: bool,
    took: Duration,
}

impl Ending {
    /// How long a changed suite may take, if this is the clean one's.
    pub fn patience(&self) -> Duration {
        self.took * PATIENCE.0 + PATIENCE.1
    }

    /// The failures that the clean suite lacks, or why there are none.
    pub fn new_failures(&self, clean: &Self) -> std::result::Result<Failures, &'static str> {
        let mut failures = self.failures.clone();
        failures.retain(|path, names| {
            names.retain(|name| clean.failures.get(path).is_none_or(|anyway| !anyway.contains(name)));
            !names.is_empty()
        });
        match self.cases {
            _ if self.timed_out => Err("it ran past the time limit"),
            _ if !failures.is_empty() => Ok(failures),
            0 => Err("the suite does not start with it"),
            _ => Err("no test fails with it"),
        }
    }
}

impl Scratch {
    /// Of a commit, or else of the working tree.
    pub fn new(
        selector: &Selector,
        command: &[String],
        commit: Option<&ObjectId>,
        hint_if_interrupted: &'static str,
    ) -> Result<Self> {
        let real = &selector.project;
        let command = runner::command(real, command)?;
        let supervisor = Supervisor::start(real, "impact-mutants-")?;
        let copy = match commit {
            Some(commit) => ProjectCopy::of_commit(real, commit, supervisor.folder())?,
            None => ProjectCopy::of_working_tree(real, supervisor.folder())?,
        };
        let root = copy.place_of(&real.root);
        Ok(Self {
            project: Project { root: root.clone(), ..Project::find(&root)? },
            command: copy.command(&command),
            log: Log::create(supervisor.folder().join("output.log"))?,
            supervisor,
            copy,
            sources: selector.map.info().sources.clone(),
            last_write: SystemTime::now(),
            hint_if_interrupted,
        })
    }

    pub fn run_clean(&mut self) -> Result<Ending> {
        let clean = self.run(None)?;
        if clean.cases == 0 {
            return Err(Error::unable(
                format!("the suite ran no test in a scratch copy of the project\n{}", self.log.last_lines(LINES_SHOWN)),
                "give the command that runs it after `--`",
            ));
        }
        Ok(clean)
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

    fn write(&mut self, path: &Path, content: &[u8]) -> Result<()> {
        fs::write(path, content).map_err(Error::io("write", path))?;
        self.touch(path)
    }

    /// Bootsnap tells versions apart by size and whole seconds, so each version gets a second of its own.
    pub fn touch(&mut self, path: &Path) -> Result<()> {
        self.last_write = self.last_write.max(SystemTime::now()) + Duration::from_secs(1);
        File::open(path).and_then(|file| file.set_modified(self.last_write)).map_err(Error::io("write", path))
    }

    pub fn run(&mut self, limit: Option<Duration>) -> Result<Ending> {
        let folder = self.supervisor.folder();
        let shards = TempDir::new_in(folder).map_err(Error::io("write to", folder))?;
        let mut process = self.command.to_process();
        Recorder::find()?.attach(&mut process, &self.project, shards.path(), &self.sources)?;
        self.copy.redirect(&mut process);
        let started = Instant::now();
        let (timed_out, took) = (self.wait_for(&mut process, limit)?, started.elapsed());

        let progress = progress_bar();
        let recording = read_shards(shards.path(), &progress, &mut drop)?;
        progress.finish_and_clear();
        let mut failures = Failures::new();
        for case in recording.cases.iter().map(|case| &case.result).filter(|it| it.outcome == Outcome::Failed) {
            failures.entry(case.path.clone()).or_default().insert(case.name.clone());
        }
        Ok(Ending { cases: recording.cases.len(), failures, timed_out, took })
    }

    /// Says whether the time ran out. Nothing that the suite started outlives it.
    fn wait_for(&mut self, process: &mut Command, time_limit: Option<Duration>) -> Result<bool> {
        self.log = Log::create(self.log.path().to_owned())?;
        self.log.take_output_of(process)?;
        let ending = self.supervisor.run(process, Terms { time_limit, ..Terms::APART })?;
        self.supervisor.kill_leftovers()?;
        if self.supervisor.was_interrupted() {
            return Err(Error::unable("interrupted", self.hint_if_interrupted));
        }
        Ok(ending.timed_out)
    }
}
