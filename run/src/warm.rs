//! A run's dealings with the resident.

use std::os::unix::net::UnixStream;
use std::path::Path;

use impact_checkpoint::environment::{HELPERS, PATIENCE, SOCKET, Variables};
use impact_checkpoint::messages::Recipe;
use impact_map_format::{CaseId, Map};
use impact_selector::{Error, Project, Result};

use crate::command::{Command, Commands};
use crate::equipment::Equipment;
use crate::events::{Event, Tell};
use crate::listener::Ending;
use crate::messages::Failure;
use crate::plan::{Goal, Plan};
use crate::queue::Queue;
use crate::resident::{Resident, loaded_first};
use crate::roster::Roster;
use crate::suite::Recorder;

/// No fork causes these, and they are what most unfinished edits raise.
const ERRORS_OF_THE_CODE: [&str; 2] = ["SyntaxError", "NameError"];
/// A fork may be silent for these seconds, and this many times as long as its slowest test took.
const SILENCE: (f64, f64) = (60.0, 5.0);

/// Has the resident boot the suite, and returns when it has. Gives its warnings.
pub fn prepare(resident: &Resident, project: &Project, command: &[String]) -> Result<Vec<String>> {
    let (command, map) = (suite_command(project, command)?, project.open_map(None).ok());
    let sources = map.as_ref().map_or(&[][..], |map| &map.info().sources);
    let equipment = Equipment { project, recorder: Recorder::find()?, sources, makes_map: false };
    let recipe = recipe(resident, &equipment, map.as_ref(), &command)?;
    let has_ended = || Error::unable("the resident ended while the suite booted", "run `impact serve` again");
    resident.prepare(recipe).ok_or_else(has_ended)
}

/// Starts nothing, and fails as `prepare` would.
pub fn check(project: &Project, command: &[String]) -> Result<()> {
    suite_command(project, command).and(Recorder::find()).map(drop)
}

fn suite_command(project: &Project, given: &[String]) -> Result<Command> {
    let commands = Commands::find(project, given)?;
    let hint = "give the plain runner after `--`";
    let is_queue = || Error::usage("a warm-up would take tests from the queue", hint);
    commands.queue.is_none().then(|| commands.for_frameworks(&[]).remove(0)).ok_or_else(is_queue)
}

fn recipe(resident: &Resident, equipment: &Equipment<'_>, map: Option<&Map>, command: &Command) -> Result<Recipe> {
    let (project, suite) = (equipment.project, command.narrowed(&equipment.loader(), false));
    let mut process = suite.to_process();
    equipment.attach(&mut process, &project.state_folder()?, true)?;
    let mut variables: Variables = std::env::vars_os().collect();
    for (name, value) in process.env(SOCKET, resident.socket()).get_envs() {
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(name),
        };
    }
    let (mut roster, saved_since) = (Roster::default(), map.map_or(0, |map| map.info().recorded_at));
    roster.is_open = true;
    let plan = Plan { roster: &roster, goal: Goal::Due { fail_fast: false } };
    let plan = plan.to_text(&project.root, false, &[format!("saved_since={saved_since}")]);
    Ok(Recipe { words: suite.words, folder: suite.folder.into(), variables, plan })
}

/// While it lasts, the resident forks for this run and boots nothing.
pub struct Lease {
    resident: Resident,
    _connection: UnixStream,
}

/// A fork that stood in for a process of the run.
pub struct Fork {
    checkpoint: u32,
    has_crashed: bool,
}

impl Lease {
    pub fn take(equipment: &Equipment<'_>, map: &Map, command: &Command, tell: Tell<'_>) -> Option<Self> {
        let resident = Resident::find(equipment.project).filter(|_| Queue::of(&command.suite.words).is_none())?;
        let (_connection, warnings) = resident.lease(recipe(&resident, equipment, Some(map), command).ok()?)?;
        warnings.iter().for_each(|warning| tell(Event::ResidentSays(warning)));
        Some(Self { resident, _connection })
    }

    pub fn offer(&self, process: &mut std::process::Command, root: &Path, map: &Map, roster: &Roster) {
        let files = roster.files.iter().filter(|(_, file)| roster.is_open || roster.is_due(file));
        let helpers = loaded_first(root, files.map(|(path, _)| path.as_str()));
        process.env(SOCKET, self.resident.socket()).env(HELPERS, helpers);
        let recorded = roster.cases.iter().filter_map(|case| map.case(CaseId(case.number?)).ok());
        let slowest = recorded.map(|case| case.seconds()).fold(0.0, f64::max);
        let given = std::env::var(PATIENCE).ok().and_then(|seconds| seconds.parse().ok());
        process.env(PATIENCE, given.unwrap_or(SILENCE.0 + SILENCE.1 * slowest).to_string());
    }

    pub fn distrust(&self, fork: &Fork) {
        self.resident.distrust(fork.checkpoint);
    }
}

impl Fork {
    /// From the note that `resident/proxy.rb` leaves in a boot's folder.
    pub fn of_boot(folder: &Path) -> Option<Self> {
        let note = std::fs::read_to_string(folder.join("forked")).ok()?;
        let (checkpoint, status) = note.split_once(' ')?;
        Some(Self { checkpoint: checkpoint.parse().ok()?, has_crashed: status.starts_with('-') })
    }

    /// Whether a fresh process might have ended otherwise.
    pub fn is_in_doubt(&self, ending: &Ending) -> bool {
        let is_foreign = |error: &Failure| !ERRORS_OF_THE_CODE.iter().any(|name| error.message.starts_with(name));
        self.has_crashed || ending.errors.iter().any(is_foreign)
    }
}
