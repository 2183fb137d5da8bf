//! `impact record`: runs the suite under the recorder, and has the selector make the map of its shards.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::SystemTime;

use impact_map_format::{INTERRUPTED, Info, Map, Outcome};
use impact_selector::index::Earlier;
pub use impact_selector::record::Mode;
use impact_selector::record::{Before, check_place, index_recording, progress_bar, read_shards, store};
use impact_selector::storage::lock_beside;
use impact_selector::{Error, Project, Result};

use crate::messages::Failure;
use crate::suite::{Recorder, SuiteCommand, Supervisor, Terms, runner};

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

/// `warn` is told at once of anything that the user should know, also when an error follows.
pub fn record(project: &Project, options: &Options, warn: &mut dyn FnMut(String)) -> Result<Report> {
    let sources = sources(project, &options.sources)?;
    let commands = runner::commands(project, &options.command)?;
    project.state_folder()?;
    let path = project.map_path(options.map.as_deref());
    check_place(&path)?;
    let mut supervisor = Supervisor::start(project, "impact-shards-")?;
    let before = Before { at: SystemTime::now(), files: project.repo.files(None)? };

    let statuses = run_each(project, &commands, &sources, &mut supervisor, warn)?;
    supervisor.release_signals();
    let was_interrupted = supervisor.was_interrupted();

    let progress = progress_bar();
    let mut recording = read_shards(supervisor.folder(), &progress, warn)?;
    drop(supervisor);
    if was_interrupted {
        recording.incomplete.insert(INTERRUPTED.into());
    }
    if recording.cases.is_empty() {
        return Err(Error::unable(
            format!(
                "nothing was recorded: `{}` ran no Minitest, test-unit, RSpec or Cucumber test under the recorder ({})",
                commands[0],
                statuses.first().map_or("it did not start".to_owned(), ExitStatus::to_string)
            ),
            "give the command that runs the suite after `--`; it has to pass RUBYOPT on to Ruby",
        ));
    }
    let root = format!("{}/", project.root.display());
    let messages = recording.cases.iter().map(|case| &case.result.failure).filter(|it| !it.is_empty());
    let failures: Vec<_> = messages.map(|message| Failure::of(&message.replace(&root, ""), "")).collect();
    project.state_folder()?;
    // Recordings that update one map at once each add to the other's result. Some network disks have no locks.
    let lock = lock_beside(&path).ok();
    let old_path = project.existing_map_path(options.map.as_deref());
    let old = Map::open(&old_path).ok().filter(|map| options.mode != Mode::Force && map.check_sums().is_ok());
    let is_kept = options.mode == Mode::Update;
    let earlier = Earlier { map: old.as_ref(), is_kept, may_leave_gaps: is_kept || !recording.incomplete.is_empty() };
    let (data, snapshot) = index_recording(project, recording, (Some(&before), earlier), sources, &progress)?;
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
    let map = store(project, (data, snapshot), (&path, &old_path), options.mode, warn)?;
    drop(lock);
    if !failures.is_empty() && options.map.is_none() {
        // Without them a later run only has one message less to show.
        let _ = crate::remember::note_recorded(project, &map, &failures);
    }
    Ok(Report {
        path,
        cases: map.case_count(),
        info: map.info().clone(),
        failed_cases,
        bytes: map.bytes().len(),
        command_succeeded: statuses.len() == commands.len()
            && statuses.iter().all(ExitStatus::success)
            && !was_interrupted,
    })
}

/// Gives the status of each that ran. Where there are several, one that fails does not cost the others' recordings.
fn run_each(
    project: &Project,
    commands: &[SuiteCommand],
    sources: &[String],
    supervisor: &mut Supervisor,
    warn: &mut dyn FnMut(String),
) -> Result<Vec<ExitStatus>> {
    let (recorder, mut statuses) = (Recorder::find()?, Vec::new());
    for command in commands {
        let mut process = command.to_process();
        recorder.attach(&mut process, project, supervisor.folder(), sources)?;
        // The tests that finish after Ctrl-C are kept too.
        let status = supervisor.run(&mut process, Terms::AS_TYPED).map(|ending| ending.status);
        let trouble = match status {
            _ if commands.len() == 1 || supervisor.was_interrupted() => return Ok([statuses, vec![status?]].concat()),
            Ok(status) => {
                statuses.push(status);
                (!status.success()).then(|| format!("`{command}` ended with {status}"))
            }
            Err(error) => Some(error.to_string()),
        };
        trouble.into_iter().for_each(|it| warn(format!("{it}; to leave a suite out, set `command` in impact.toml")));
    }
    Ok(statuses)
}

pub(crate) fn sources(project: &Project, typed: &[PathBuf]) -> Result<Vec<String>> {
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
