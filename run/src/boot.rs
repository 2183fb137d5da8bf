//! One start of the project's runner: the plan goes in, and its events go into the roster.

use std::fs::{self, File};
use std::io::{IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use impact_map_format::{Outcome, Recording};
use impact_selector::record::{progress_bar, read_shards};
use impact_selector::{Error, Result, Selector};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Notice;
use crate::command::{Command, quote};
use crate::events::{Attempt, Event, Failure, Item};
use crate::plan::{Goal, Plan};
use crate::roster::{Case, Roster, Standing};
use crate::suite::{Recorder, Supervisor, Terms, variable};

const ENTRY: &str = "impact_runner";
/// Rails takes this file in place of the test files. A Spring server has not seen RUBYOPT.
const LOADER: &str = "require ENV.fetch(\"IMPACT_RUNNER\")\nImpactRunner.load_files\n";

pub struct Launcher<'a> {
    pub selector: &'a Selector,
    pub recorder: Recorder,
    pub supervisor: Supervisor,
    pub shows_output: bool,
    pub records: bool,
    /// One for each boot that was recorded.
    pub recordings: Vec<Recording>,
}

/// Where a boot takes place: in the project, or in a copy of it.
pub struct Site<'a> {
    pub root: &'a Path,
    pub adjust: &'a dyn Fn(&mut std::process::Command),
}

pub struct Ending {
    pub status: ExitStatus,
    /// Every process that began its tests went through all of them.
    pub is_complete: bool,
    pub has_failures: bool,
    pub errors: Vec<Failure>,
}

/// What has been heard of one boot.
#[derive(Default)]
struct Listener {
    began: usize,
    ended: usize,
    loaded: FxHashSet<String>,
    present: FxHashSet<usize>,
    found: FxHashMap<(String, usize), usize>,
    /// The cases that have a result from this boot.
    reported: Vec<usize>,
    errors: Vec<Failure>,
}

impl Launcher<'_> {
    pub fn log(&self) -> PathBuf {
        self.supervisor.folder().join("output.log")
    }

    pub fn boot(
        &mut self,
        command: &Command,
        site: &Site<'_>,
        (roster, goal): (&mut Roster, Goal<'_>),
        on_failure: &mut dyn FnMut(&Case),
        tell: &mut dyn FnMut(Notice),
    ) -> Result<Ending> {
        let scratch = self.supervisor.folder();
        let folder = tempfile::tempdir_in(scratch).map_err(Error::io("write to", scratch))?;
        let (plan, folder) = (Plan { roster, goal }, folder.path());
        let (loader, results) = (folder.join("load.rb"), folder.join("results"));
        let files = [
            (&folder.join("plan"), &*plan.to_text(site.root, command.adds_files())),
            (&loader, LOADER),
            (&results, ""),
        ];
        files.into_iter().try_for_each(|(path, text)| fs::write(path, text).map_err(Error::io("write", path)))?;
        let mut results = File::open(&results).map_err(Error::io("read", &results))?;

        let mut process = command.narrowed(&loader, plan.is_everything()).to_process();
        self.attach(&mut process, folder)?;
        (site.adjust)(&mut process);
        let progress = progress_bar().with_message("Running tests");
        progress.set_length(plan.count() as u64);
        let (mut listener, mut unread, root) = (Listener::default(), Vec::new(), format!("{}/", site.root.display()));
        let shows_output = self.shows_output;
        let terms = Terms { in_foreground: shows_output && std::io::stdin().is_terminal(), ..Terms::APART };
        let ending = self.supervisor.run_polling(&mut process, terms, &mut |is_signalled| {
            let _ = results.read_to_end(&mut unread);
            let whole = unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let lines = String::from_utf8_lossy(unread.drain(..whole).as_slice()).into_owned();
            for event in lines.split('\n').filter_map(|line| Event::parse(line, &root)) {
                if let Some(failed) = listener.hear(event, roster, is_signalled) {
                    progress.suspend(|| on_failure(&roster.cases[failed]));
                }
            }
            if !shows_output {
                progress.set_position(listener.reported.len() as u64);
            }
        })?;
        progress.finish_and_clear();
        if self.records {
            let progress = progress_bar();
            let recording = read_shards(folder, &progress, &mut |warning| tell(Notice::Warning(warning)))?;
            progress.finish_and_clear();
            listener.tie_to(&recording, self.recordings.len(), roster);
            self.recordings.push(recording);
        }
        Ok(listener.end(ending.status, roster))
    }

    fn attach(&self, process: &mut std::process::Command, folder: &Path) -> Result<()> {
        let library = &self.recorder.library;
        let filter = library.join(ENTRY).join("boot.rb");
        if self.records {
            self.recorder.attach(process, &self.selector.project, folder, &self.selector.map.info().sources)?;
        } else {
            let given = variable(process, "SPEC_OPTS");
            process.env("SPEC_OPTS", format!("--require {} {given}", quote(&filter.to_string_lossy())));
        }
        let mut entry = library.join(ENTRY).to_string_lossy().into_owned();
        if entry.contains(char::is_whitespace) {
            // RUBYOPT has no quoting.
            let folders = [variable(process, "RUBYLIB"), library.to_string_lossy().into_owned()];
            process.env("RUBYLIB", folders.join(":").trim_start_matches(':'));
            entry = ENTRY.into();
        }
        let options = format!("{} -r{entry}", variable(process, "RUBYOPT"));
        process.env("RUBYOPT", options.trim_start()).env("IMPACT_RUN", folder).env("IMPACT_RUNNER", filter);

        let output = || -> std::io::Result<Stdio> {
            let log = || File::options().append(true).create(true).open(self.log());
            Ok(if self.shows_output { std::io::stderr().as_fd().try_clone_to_owned()?.into() } else { log()?.into() })
        };
        let output = || output().map_err(Error::io("write", &self.log()));
        process.stdout(output()?).stderr(output()?);
        Ok(())
    }
}

impl Listener {
    /// Gives the case that has just failed, if one has.
    fn hear(&mut self, event: Event, roster: &mut Roster, is_signalled: bool) -> Option<usize> {
        match event {
            Event::Began => self.began += 1,
            Event::Ended => self.ended += 1,
            Event::Loaded(path, slots) => {
                self.loaded.insert(path);
                self.present.extend(slots);
            }
            Event::Unloadable(path, error) => roster.files.entry(path).or_default().load_error = Some(error),
            Event::Found(item) => _ = self.place(item, roster),
            // The signal may be what made it fail.
            Event::Result(_, Attempt { outcome: Outcome::Failed, .. }) | Event::Error(_) if is_signalled => {}
            Event::Result(item, attempt) => {
                let (at, has_failed) = (self.place(item, roster), attempt.outcome == Outcome::Failed);
                roster.cases[at].attempts.push(attempt);
                self.reported.push(at);
                return has_failed.then_some(at);
            }
            Event::Error(error) => self.errors.push(error),
        }
        None
    }

    fn place(&mut self, item: Item, roster: &mut Roster) -> usize {
        let at = item.slot.filter(|slot| *slot < roster.cases.len()).unwrap_or_else(|| {
            *self.found.entry((item.path.clone(), item.index)).or_insert_with(|| {
                let file =
                    roster.files.entry(item.path.clone()).or_insert_with(|| crate::roster::File::found(&item.locator));
                let (rank, is_selected, standing) = (file.rank, file.is_selected, Standing::Wanted);
                roster.add(Case { path: item.path, rank, is_selected, standing, is_found: true, ..Case::default() })
            })
        });
        self.present.insert(at);
        let case = &mut roster.cases[at];
        (case.line, case.name, case.locator) = (item.line, item.name, item.locator);
        at
    }

    /// Finds each case of this boot in its recording.
    fn tie_to(&self, recording: &Recording, boot: usize, roster: &mut Roster) {
        let mut recorded: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (index, case) in recording.cases.iter().map(|case| &case.result).enumerate() {
            recorded.entry((case.name.as_str(), case.locator.as_str())).or_default().push(index);
        }
        for at in &self.reported {
            let case = &mut roster.cases[*at];
            let alike = recorded.get(&(case.name.as_str(), case.locator.as_str())).map_or(&[][..], Vec::as_slice);
            let is_here = |index: &&usize| {
                let result = &recording.cases[**index].result;
                alike.len() == 1 || (result.path == case.path && result.line == case.line)
            };
            let trace = alike.iter().rfind(is_here).map(|index| (boot, *index));
            case.attempts.last_mut().into_iter().for_each(|attempt| attempt.trace = trace);
        }
    }

    fn end(self, status: ExitStatus, roster: &mut Roster) -> Ending {
        for (_, file) in roster.files.iter_mut().filter(|(path, _)| self.loaded.contains(*path)) {
            file.was_loaded = true;
            for at in file.cases.iter().filter(|at| !self.present.contains(at)) {
                let case = &mut roster.cases[*at];
                case.standing = if case.attempts.is_empty() { Standing::Gone } else { case.standing };
            }
        }
        let ended_failing =
            |at: &usize| roster.cases[*at].attempts.last().is_some_and(|it| it.outcome == Outcome::Failed);
        Ending {
            status,
            is_complete: self.began > 0 && self.began == self.ended,
            has_failures: self.reported.iter().any(ended_failing),
            // A helper script may have died without harm.
            errors: if status.success() { Vec::new() } else { self.errors },
        }
    }
}
