//! One start of the project's runner: the plan goes in, and its messages go into the roster.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{IsTerminal, Read};
use std::path::Path;

use impact_map_format::Recording;
use impact_selector::record::{progress_bar, read_shards};
use impact_selector::{Error, Result, Selector};
use tempfile::TempDir;

use crate::command::{Command, quote};
use crate::events::{Event, Tell};
use crate::listener::{Ending, Listener};
use crate::messages::Message;
use crate::options::Options;
use crate::plan::{Goal, Plan};
use crate::roster::{Case, Roster};
use crate::suite::{Log, ProjectCopy, Recorder, Supervisor, Terms, variable};

const KEPT_LOG: &str = "run.log";
const ENTRY: &str = "impact_runner";
/// Rails takes this file in place of the test files. A Spring server has not seen RUBYOPT.
const LOADER: &str = "require ENV.fetch(\"IMPACT_RUNNER\")\nImpactRunner.load_rails_tests\n";

pub struct Launcher<'a> {
    selector: &'a Selector,
    recorder: Recorder,
    supervisor: Supervisor,
    pub log: Log,
    shows_output: bool,
    records: bool,
    makes_map: bool,
    boots: usize,
    /// One for each boot that was recorded.
    pub recordings: Vec<Recording>,
    tell: Tell<'a>,
}

impl<'a> Launcher<'a> {
    pub fn start(selector: &'a Selector, recorder: Recorder, options: &Options, tell: Tell<'a>) -> Result<Self> {
        let supervisor = Supervisor::start(&selector.project, "impact-run-")?;
        let log = Log::create(supervisor.folder().join("output.log"))?;
        let (shows_output, records) = (options.shows_output, !options.no_record && recorder.can_record());
        let makes_map = options.refresh.is_some();
        Ok(Self {
            selector,
            recorder,
            supervisor,
            log,
            shows_output,
            records,
            makes_map,
            boots: 0,
            recordings: Vec::new(),
            tell,
        })
    }

    pub fn was_interrupted(&self) -> bool {
        self.supervisor.was_interrupted()
    }

    pub fn scratch_folder(&self) -> Result<TempDir> {
        let scratch = self.supervisor.folder();
        tempfile::tempdir_in(scratch).map_err(Error::io("write to", scratch))
    }

    /// Gives the place of the log in the project, if there is one.
    pub fn keep_log(&self) -> Option<String> {
        let project = Some(&self.selector.project).filter(|_| !self.shows_output)?;
        let kept = project.state_folder().ok()?.join(KEPT_LOG);
        fs::copy(self.log.path(), &kept).ok()?;
        Some(kept.strip_prefix(&project.root).ok()?.display().to_string())
    }

    /// What runs in a `copy` is not recorded.
    pub fn boot(
        &mut self,
        command: &Command,
        copy: Option<&ProjectCopy>,
        roster: &mut Roster,
        goal: Goal,
        on_failure: &mut dyn FnMut(&Case),
    ) -> Result<Ending> {
        let (folder, project, tell) = (self.scratch_folder()?, &self.selector.project, self.tell);
        let root = copy.map_or_else(|| project.root.clone(), |copy| copy.place_of(&project.root));
        let (plan, folder, records) = (Plan { roster, goal }, folder.path(), self.records && copy.is_none());
        let (loader, results) = (folder.join("load.rb"), folder.join("results"));
        let mut settings = vec![format!("saved_since={}", self.selector.map.info().recorded_at)];
        settings.extend(copy.map(|_| format!("real={}/", project.repo.top().display())));
        let files = [
            (&folder.join("plan"), &*plan.to_text(&root, command.adds_files(), &settings)),
            (&loader, LOADER),
            (&results, ""),
        ];
        files.into_iter().try_for_each(|(path, text)| fs::write(path, text).map_err(Error::io("write", path)))?;
        let mut results = File::open(&results).map_err(Error::io("read", &results))?;

        let suite = command.narrowed(&loader, plan.is_everything());
        let mut process = copy.map_or_else(|| suite.to_process(), |copy| copy.command(&suite).to_process());
        self.attach(&mut process, folder, records)?;
        copy.inspect(|copy| copy.redirect(&mut process));
        if matches!(goal, Goal::Replay) {
            // Rails' workers take tests from one queue, so no two runs of theirs have the same order.
            process.env("PARALLEL_WORKERS", "1");
        }
        self.boots += 1;
        let (mut listener, mut unread, root) = (Listener::new(self.boots), Vec::new(), format!("{}/", root.display()));
        let terms = Terms { in_foreground: self.shows_output && std::io::stdin().is_terminal(), ..Terms::APART };
        let total = plan.count();
        tell(Event::Progress { done: 0, total });
        let ending = self.supervisor.run_polling(&mut process, terms, &mut |is_signalled| {
            let _ = results.read_to_end(&mut unread);
            let whole = unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let (lines, done) =
                (String::from_utf8_lossy(unread.drain(..whole).as_slice()).into_owned(), listener.done());
            for message in lines.split('\n').filter_map(|line| Message::parse(line, &root)) {
                if let Some(failed) = listener.hear(message, roster, is_signalled) {
                    on_failure(&roster.cases[failed]);
                }
            }
            if listener.done() > done {
                tell(Event::Progress { done: listener.done(), total });
            }
        });
        tell(Event::BootEnded);
        let status = ending?.status;
        if records {
            let progress = progress_bar();
            // A retry would only say it again.
            let mut warn = |flaw: String| {
                if matches!(goal, Goal::Due { .. }) {
                    tell(Event::RecordingFlawed(&flaw));
                }
            };
            let recording = read_shards(folder, &progress, &mut warn)?;
            progress.finish_and_clear();
            listener.tie_to(&recording, self.recordings.len(), roster);
            self.recordings.push(recording);
        }
        Ok(listener.end(status, roster))
    }

    fn attach(&self, process: &mut std::process::Command, folder: &Path, records: bool) -> Result<()> {
        let filter = self.recorder.library.join(ENTRY).join("boot.rb");
        if records {
            self.recorder.attach(process, &self.selector.project, folder, &self.selector.map.info().sources)?;
            if !self.makes_map {
                process.env("IMPACT_BRIEF", "1");
            }
        } else {
            let given = variable(process, "SPEC_OPTS");
            process.env("SPEC_OPTS", format!("--require {} {given}", quote(&filter.to_string_lossy())));
        }
        let mut options = OsString::from(format!("{} ", variable(process, "RUBYOPT")).trim_start());
        options.push(self.recorder.option_to_load(ENTRY, process)?);
        process.env("RUBYOPT", options).env("IMPACT_RUN", folder).env("IMPACT_RUNNER", filter);
        if !self.shows_output {
            return self.log.take_output_of(process);
        }
        process.stdout(std::io::stderr()).stderr(std::io::stderr());
        Ok(())
    }
}
