//! A command's handle on the resident. When the resident fails it, the command goes on as if there were none.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use impact_checkpoint::messages::{Call, Recipe};
use impact_checkpoint::wire;
use impact_selector::git::{Differences, ObjectId};
use impact_selector::{Error, Project, Result};
use rustix::process::{Signal, kill_process};
use serde::de::DeserializeOwned;

use super::place::Place;
use super::status::Status;
use crate::suite::recorder;

const PATIENCE: Duration = Duration::from_secs(5);
/// With these, git shows this caller another tree than it shows the resident.
const GIT_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"];

pub struct Resident {
    place: Place,
}

/// For `Repo::lookout`.
pub fn differences(root: &Path, base: &ObjectId) -> Option<Differences> {
    let resident = Resident::at(root).filter(|_| GIT_VARIABLES.iter().all(|name| std::env::var_os(name).is_none()))?;
    resident.ask(&Call::Differences(base.clone()), Some(PATIENCE))?.1
}

fn soon(mut is_so: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if is_so() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    false
}

impl Resident {
    fn at(root: &Path) -> Option<Self> {
        Some(Self { place: Place::of(root) }).filter(|it| it.place.tenant().is_some_and(|(_, is_same)| is_same))
    }

    /// The one that runs. One of another build is replaced.
    pub fn find(project: &Project) -> Option<Self> {
        match Place::of(&project.root).tenant()? {
            (_, true) => Self::at(&project.root),
            (_, false) => Self::start(project, None).ok().map(|(resident, _)| resident),
        }
    }

    /// Also says whether it is new. `idle` is how long a new one waits for a request before it ends.
    pub fn start(project: &Project, idle: Option<Duration>) -> Result<(Self, bool)> {
        let is_up = |resident: &Self| resident.status().is_some();
        if let Some(resident) = Self::at(&project.root).filter(|it| !it.place.socket.exists() || is_up(it)) {
            // One without a socket may be starting just now.
            if soon(|| is_up(&resident)) {
                return Ok((resident, false));
            }
        }
        Self::stop(project);
        Place::of(&project.root).make()?;
        let mut command = Command::new(recorder::binary()?);
        command.args(["serve", "--here"]).args(idle.map(|idle| format!("--idle={}s", idle.as_secs_f64())));
        command.current_dir(&project.root).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        GIT_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        let mut child = command.spawn().map_err(Error::io("start", Path::new("impact serve")))?;
        std::thread::spawn(move || child.wait());
        match soon(|| Self::at(&project.root).is_some_and(|it| is_up(&it))) {
            true => Ok((Self { place: Place::of(&project.root) }, true)),
            false => Err(Error::unable("the resident did not start", "run `impact serve --here` to see why")),
        }
    }

    /// Whether there was one.
    pub fn stop(project: &Project) -> bool {
        let resident = Self { place: Place::of(&project.root) };
        let Some((pid, is_same)) = resident.place.tenant() else { return false };
        let has_ended = || resident.place.tenant().is_none_or(|(other, _)| other != pid);
        if !is_same || resident.ask::<()>(&Call::Stop, Some(PATIENCE)).is_none() || !soon(has_ended) {
            // Its checkpoints end when their connections do.
            let _ = (!has_ended()).then(|| kill_process(pid, Signal::KILL));
            soon(has_ended);
        }
        true
    }

    fn ask<T: DeserializeOwned>(&self, call: &Call, patience: Option<Duration>) -> Option<(UnixStream, T)> {
        let stream = UnixStream::connect(&self.place.socket).ok()?;
        stream.set_read_timeout(patience).and_then(|()| stream.set_write_timeout(patience)).ok()?;
        let answer = wire::send(&stream, call).and_then(|()| wire::receive(&stream)).ok()?;
        Some((stream, answer))
    }

    pub fn status(&self) -> Option<Status> {
        Some(self.ask(&Call::Status, Some(PATIENCE))?.1)
    }

    /// It does not go idle while the connection is open.
    pub fn hold(&self, then_stop: bool) -> Option<UnixStream> {
        self.ask(&Call::Hold { then_stop }, Some(PATIENCE)).map(|(stream, ())| stream)
    }

    pub(crate) fn socket(&self) -> &Path {
        &self.place.socket
    }

    /// Waits for the checkpoints, and gives the warnings that nobody has heard yet.
    pub(crate) fn prepare(&self, recipe: Recipe) -> Option<Vec<String>> {
        Some(self.ask(&Call::Prepare(recipe), None)?.1)
    }

    /// The resident boots nothing while the connection is open. Gives the same warnings.
    pub(crate) fn lease(&self, recipe: Recipe) -> Option<(UnixStream, Vec<String>)> {
        self.ask(&Call::Lease(recipe), Some(PATIENCE))
    }

    pub(crate) fn distrust(&self, checkpoint: u32) {
        self.ask::<()>(&Call::Distrust(checkpoint), Some(PATIENCE));
    }
}
