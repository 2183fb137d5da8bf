//! A throwaway copy of the working tree, in which the suite runs under the recorder.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use impact_map_format::Outcome;
use impact_run::suite::{Log, ProjectCopy, Recorder, SuiteCommand, Supervisor, Terms, runner};
use impact_selector::record::{progress_bar, read_shards};
use impact_selector::{Error, Project, Result, Selector, text};
use tempfile::TempDir;

use crate::faults::{Failures, Fault};

const LINES_SHOWN: usize = 12;

pub struct Scratch {
    supervisor: Supervisor,
    log: Log,
    copy: ProjectCopy,
    /// The project in the copy.
    project: Project,
    command: SuiteCommand,
    sources: Vec<String>,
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
        let supervisor = Supervisor::start(real, "impact-mutants-")?;
        let copy = ProjectCopy::of_working_tree(real, supervisor.folder())?;
        let root = copy.place_of(&real.root);
        Ok(Self {
            project: Project { root: root.clone(), ..Project::find(&root)? },
            command: copy.command(&command),
            log: Log::create(supervisor.folder().join("output.log"))?,
            supervisor,
            copy,
            sources: selector.map.info().sources.clone(),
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

    pub fn run(&mut self, limit: Option<Duration>) -> Result<Ending> {
        let folder = self.supervisor.folder();
        let shards = TempDir::new_in(folder).map_err(Error::io("write to", folder))?;
        let mut process = self.command.to_process();
        Recorder::find()?.attach(&mut process, &self.project, shards.path(), &self.sources)?;
        self.copy.redirect(&mut process);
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
    fn wait_for(&mut self, process: &mut Command, time_limit: Option<Duration>) -> Result<bool> {
        self.log = Log::create(self.log.path().to_owned())?;
        self.log.take_output_of(process)?;
        let ending = self.supervisor.run(process, Terms { time_limit, ..Terms::APART })?;
        self.supervisor.kill_leftovers()?;
        if self.supervisor.was_interrupted() {
            return Err(Error::unable("interrupted", "any faults found so far are in the faults file, for `--faults`"));
        }
        Ok(ending.timed_out)
    }

    /// The end of what the last run printed.
    pub fn last_output(&self) -> String {
        self.log.last_lines(LINES_SHOWN)
    }
}
