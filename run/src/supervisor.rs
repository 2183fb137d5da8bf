//! Runs the suite's processes so that none of them, and no scratch file, outlives `impact`, however it ends.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use impact_selector::record::Watchdog;
use impact_selector::{Error, Project, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long the tests have to wind up after a signal.
const GRACE: Duration = Duration::from_secs(5);

pub struct Supervisor {
    watchdog: Watchdog,
    /// The signal that has come and is not passed on yet, or 0.
    signal: Arc<AtomicUsize>,
    interrupted_at: Option<Instant>,
}

impl Supervisor {
    pub fn start(project: &Project) -> Result<Self> {
        let unable = |error| Error::unable(format!("cannot watch over the tests: {error}"), "check that /bin/sh runs");
        let signal = Arc::new(AtomicUsize::new(0));
        for number in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize).map_err(unable)?;
        }
        Ok(Self { watchdog: Watchdog::start(project, "impact-run-")?, signal, interrupted_at: None })
    }

    pub fn folder(&self) -> &Path {
        self.watchdog.folder()
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupted_at.is_some() || self.signal.load(Relaxed) != 0
    }

    /// `poll` is called while the process runs and once after, and is told whether a signal has reached it.
    /// If it `may_use_terminal` and there is one, it stays in the foreground, where a debugger can ask for input.
    pub fn run(
        &mut self,
        process: &mut Command,
        may_use_terminal: bool,
        poll: &mut dyn FnMut(bool),
    ) -> Result<ExitStatus> {
        let program = process.get_program().to_string_lossy().into_owned();
        let cannot_run = |error| {
            Error::unable(format!("cannot run `{program}`: {error}"), "check the command, and that it is on PATH")
        };
        let group = Some(self.watchdog.group()).filter(|_| !(may_use_terminal && std::io::stdin().is_terminal()));
        if let Some(group) = group {
            process.process_group(group.as_raw_nonzero().get()).stdin(Stdio::null());
        }
        let mut child = process.spawn().map_err(cannot_run)?;
        self.watchdog.follow(Some(&child));
        loop {
            let status = child.try_wait().map_err(cannot_run)?;
            poll(self.interrupted_at.is_some() || (group.is_none() && self.was_interrupted()));
            if let Some(status) = status {
                self.watchdog.follow(None);
                return Ok(status);
            }
            if let Some(signal) = self.signal_to_send() {
                // The processes may be gone already. A terminal's Ctrl-C has reached those in the foreground.
                let _ = match group {
                    Some(group) => kill_process_group(group, signal),
                    None if signal == Signal::INT => Ok(()),
                    None => kill_process(Pid::from_child(&child), signal),
                };
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn signal_to_send(&mut self) -> Option<Signal> {
        let new = Signal::from_named_raw(self.signal.swap(0, Relaxed) as i32);
        match self.interrupted_at {
            Some(at) => (new.is_some() || at.elapsed() > GRACE).then_some(Signal::KILL),
            None => new.inspect(|_| self.interrupted_at = Some(Instant::now())),
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // A suite that ran to its end may mean to leave a server running.
        if self.was_interrupted() {
            let _ = kill_process_group(self.watchdog.group(), Signal::KILL);
        }
    }
}
