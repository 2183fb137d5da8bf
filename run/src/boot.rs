//! One start of the project's runner: the plan goes in, and its messages go into the roster.

use std::fs::{self, File};
use std::io::{IsTerminal, Read};
use std::path::Path;

use impact_map_format::Recording;
use impact_selector::record::{progress_bar, read_shards};
use impact_selector::{Error, Result, Selector};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use tempfile::TempDir;

use crate::command::Command;
use crate::equipment::Equipment;
use crate::events::{Event, Round, Tell};
use crate::listener::{Ending, Listener};
use crate::messages::Message;
use crate::options::Options;
use crate::plan::{Goal, Plan};
use crate::roster::{Case, Roster};
use crate::suite::{Log, ProjectCopy, Recorder, Supervisor, Terms};
use crate::warm::{Fork, Lease};

const KEPT_LOG: &str = "run.log";

pub struct Launcher<'a> {
    selector: &'a Selector,
    equipment: Equipment<'a>,
    supervisor: Supervisor,
    pub log: Log,
    shows_output: bool,
    records: bool,
    boots: usize,
    lease: Option<Lease>,
    /// One for each boot that was recorded.
    pub recordings: Vec<Recording>,
    tell: Tell<'a>,
}

impl<'a> Launcher<'a> {
    pub fn start(selector: &'a Selector, recorder: Recorder, options: &Options, tell: Tell<'a>) -> Result<Self> {
        let (project, sources) = (&selector.project, &selector.map.info().sources);
        let supervisor = Supervisor::start(project, "impact-run-")?;
        let log = Log::create(supervisor.folder().join("output.log"))?;
        let (shows_output, records) = (options.shows_output, !options.no_record && recorder.can_record());
        let equipment = Equipment { project, recorder, sources, makes_map: options.refresh.is_some() };
        let recordings = Vec::new();
        Ok(Self {
            selector,
            equipment,
            supervisor,
            log,
            shows_output,
            records,
            boots: 0,
            lease: None,
            recordings,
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
        if self.boots == 0 {
            self.lease = Lease::take(&self.equipment, &self.selector.map, command, self.tell);
        }
        // A map is made only of whole boots.
        if self.lease.is_none() || copy.is_some() || !self.records || self.equipment.makes_map {
            return Ok(self.boot_once(command, copy, false, roster, goal, on_failure)?.0);
        }
        let untouched = roster.clone();
        let (ending, fork) = self.boot_once(command, None, true, roster, goal, on_failure)?;
        let Some(fork) = fork.filter(|it| it.is_in_doubt(&ending) && !self.was_interrupted()) else {
            return Ok(ending);
        };
        *roster = untouched;
        self.recordings.pop();
        (self.tell)(Event::RoundBegan(Round::InFreshProcess));
        let (ending, _) = self.boot_once(command, None, false, roster, goal, on_failure)?;
        let is_sound = ending.errors.is_empty() && ending.status.code().is_some_and(|code| code < 128);
        self.lease.take_if(|_| is_sound).inspect(|lease| lease.distrust(&fork));
        Ok(ending)
    }

    fn boot_once(
        &mut self,
        command: &Command,
        copy: Option<&ProjectCopy>,
        may_fork: bool,
        roster: &mut Roster,
        goal: Goal,
        on_failure: &mut dyn FnMut(&Case),
    ) -> Result<(Ending, Option<Fork>)> {
        let (folder, project, tell) = (self.scratch_folder()?, &self.selector.project, self.tell);
        let root = copy.map_or_else(|| project.root.clone(), |copy| copy.place_of(&project.root));
        let (plan, folder, records) = (Plan { roster, goal }, folder.path(), self.records && copy.is_none());
        let results = folder.join("results");
        let mut settings = vec![format!("saved_since={}", self.selector.map.info().recorded_at)];
        settings.extend(copy.map(|_| format!("real={}/", project.repo.top().display())));
        let files = [(&folder.join("plan"), &*plan.to_text(&root, command.adds_files(), &settings)), (&results, "")];
        files.into_iter().try_for_each(|(path, text)| fs::write(path, text).map_err(Error::io("write", path)))?;
        let mut results = File::open(&results).map_err(Error::io("read", &results))?;

        let suite = command.narrowed(&self.equipment.loader(), plan.is_everything());
        let mut process = copy.map_or_else(|| suite.to_process(), |copy| copy.command(&suite).to_process());
        self.attach(&mut process, folder, records)?;
        copy.inspect(|copy| copy.redirect(&mut process));
        if let Some(lease) = self.lease.as_ref().filter(|_| may_fork) {
            lease.offer(&mut process, &root, &self.selector.map, plan.roster);
        }
        if matches!(goal, Goal::Replay) {
            // Rails' workers take tests from one queue, so no two runs of theirs have the same order.
            process.env("PARALLEL_WORKERS", "1");
        }
        self.boots += 1;
        let (mut listener, mut unread, root) = (Listener::new(self.boots), Vec::new(), format!("{}/", root.display()));
        let terms = Terms { in_foreground: self.shows_output && std::io::stdin().is_terminal(), ..Terms::APART };
        let (total, modes) = (plan.count(), tcgetattr(std::io::stdin()).ok().filter(|_| terms.in_foreground));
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
        // A debugger that is ended at its prompt leaves the terminal without echo.
        modes.inspect(|modes| _ = tcsetattr(std::io::stdin(), OptionalActions::Now, modes));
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
        Ok((listener.end(status, roster), Fork::of_boot(folder)))
    }

    fn attach(&self, process: &mut std::process::Command, folder: &Path, records: bool) -> Result<()> {
        self.equipment.attach(process, folder, records)?;
        if !self.shows_output {
            return self.log.take_output_of(process);
        }
        process.stdout(std::io::stderr()).stderr(std::io::stderr());
        Ok(())
    }
}
