//! Starts and ends the boots that leave checkpoints.

use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use impact_checkpoint::environment::WARM_UP;
use impact_checkpoint::messages::{Order, Progress, Recipe};
use impact_checkpoint::wire;
use impact_selector::{Error, Project, Result};

use super::chain::Chain;
use crate::suite::{Log, Watchdog};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const LOG_LINES_SHOWN: usize = 20;

pub struct Ending {
    pub number: u64,
    /// The checkpoint from which it could not go on.
    pub unusable: Option<u32>,
}

pub struct WarmUps {
    watchdog: Watchdog,
    log: Log,
    number: u64,
    /// With its connection, if it is the fork of a checkpoint.
    running: Option<(Instant, Option<UnixStream>)>,
}

impl WarmUps {
    pub fn new(project: &Project) -> Result<Self> {
        let watchdog = Watchdog::start(project, "impact-resident-")?;
        Ok(Self { log: Log::create(watchdog.folder().join("boot.log"))?, watchdog, number: 0, running: None })
    }

    pub fn folder(&self) -> &Path {
        self.watchdog.folder()
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn is_overdue(&self) -> bool {
        self.running.as_ref().is_some_and(|(began, _)| began.elapsed() > TIME_LIMIT)
    }

    pub fn is_current(&self, ending: &Ending) -> bool {
        self.is_running() && ending.number == self.number
    }

    pub fn output(&self) -> String {
        self.log.last_lines(LOG_LINES_SHOWN)
    }

    /// Goes on from the last checkpoint, if there is one. `ended` is called on another thread.
    pub fn start(&mut self, chain: &Chain, recipe: &Recipe, ended: impl FnOnce(Ending) + Send + 'static) -> Result<()> {
        self.number += 1;
        let (number, folder) = (self.number, self.folder());
        let files = [(self.log.path(), ""), (&folder.join("results"), ""), (&folder.join("plan"), &recipe.plan)];
        files.iter().try_for_each(|(path, text)| std::fs::write(path, text).map_err(Error::io("write", path)))?;
        let Some(checkpoint) = chain.last() else {
            let mut child = self.spawn(recipe)?;
            std::thread::spawn(move || (child.wait(), ended(Ending { number, unusable: None })));
            self.running = Some((Instant::now(), None));
            return Ok(());
        };
        let pair = UnixStream::pair().and_then(|(ours, theirs)| Ok((ours.try_clone()?, ours, theirs)));
        let (heard, ours, theirs) = pair.map_err(Error::io("open", Path::new("a socket")))?;
        chain.order(checkpoint, &Order::WarmUp, &[theirs.as_fd()]);
        std::thread::spawn(move || {
            let has_started = matches!(wire::receive(&heard), Ok(Progress::Started(_)));
            wire::await_end(&heard);
            ended(Ending { number, unusable: Some(checkpoint).filter(|_| !has_started) });
        });
        self.running = Some((Instant::now(), Some(ours)));
        Ok(())
    }

    fn spawn(&self, recipe: &Recipe) -> Result<std::process::Child> {
        let mut process = Command::new(&recipe.words[0]);
        process.args(&recipe.words[1..]).current_dir(&recipe.folder).env_clear().envs(&recipe.variables);
        process.env("IMPACT_RUN", self.folder()).env("IMPACT_SHARDS", self.folder()).env(WARM_UP, "1");
        process.process_group(self.watchdog.group().as_raw_nonzero().get()).stdin(Stdio::null());
        self.log.take_output_of(&mut process)?;
        process.spawn().map_err(Error::io("run", Path::new(&recipe.words[0])))
    }

    /// Its checkpoints stay.
    pub fn kill(&mut self) {
        match self.running.take() {
            Some((_, Some(stream))) => _ = stream.shutdown(Shutdown::Both),
            Some((_, None)) => _ = self.watchdog.kill_group(),
            None => {}
        }
    }
}
