//! Runs the suite's processes so that none of them, and no scratch file, outlives `impact`, however it ends.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use impact_selector::{Error, Project, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::signals::Signals;
use super::watchdog::Watchdog;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// How one process is run.
#[derive(Clone, Copy)]
pub struct Terms {
    /// It shares our input and our process group, so that a debugger can use the terminal.
    pub in_foreground: bool,
    /// How long it has to wind up after a signal; a second signal ends it at once. With None it is never killed.
    pub grace: Option<Duration>,
    pub time_limit: Option<Duration>,
}

impl Terms {
    /// As if the user had typed the command.
    pub const AS_TYPED: Self = Self { in_foreground: true, grace: None, time_limit: None };
    /// With no input, in a process group that is signalled as a whole.
    pub const APART: Self = Self { in_foreground: false, grace: Some(Duration::from_secs(5)), time_limit: None };
}

pub struct Ending {
    pub status: ExitStatus,
    pub timed_out: bool,
}

/// Has a scratch folder, and catches Ctrl-C, SIGTERM and SIGHUP for as long as it lives.
pub struct Supervisor {
    // The first field, so that a signal can cut short the removal of a large folder; the watchdog finishes it.
    signals: Signals,
    watchdog: Watchdog,
    interrupted_at: Option<Instant>,
}

impl Supervisor {
    /// `prefix` starts the name of the scratch folder.
    pub fn start(project: &Project, prefix: &str) -> Result<Self> {
        Ok(Self { signals: Signals::catch(), watchdog: Watchdog::start(project, prefix)?, interrupted_at: None })
    }

    pub fn folder(&self) -> &Path {
        self.watchdog.folder()
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupted_at.is_some() || self.signals.is_waiting()
    }

    /// For when no more processes will run, but the folder is still needed.
    pub fn release_signals(&mut self) {
        self.signals.release();
    }

    /// Kills whatever the processes that ran apart have left running.
    pub fn kill_leftovers(&mut self) -> Result<()> {
        self.watchdog.kill_group()
    }

    pub fn run(&mut self, process: &mut Command, terms: Terms) -> Result<Ending> {
        self.run_polling(process, terms, &mut |_| {})
    }

    /// `poll` is called while the process runs and once after, and is told whether a signal has reached it.
    pub fn run_polling(&mut self, process: &mut Command, terms: Terms, poll: &mut dyn FnMut(bool)) -> Result<Ending> {
        let program = process.get_program().to_string_lossy().into_owned();
        let cannot_run = |error| {
            Error::unable(format!("cannot run `{program}`: {error}"), "check the command, and that it is on PATH")
        };
        if !terms.in_foreground {
            process.process_group(self.watchdog.group().as_raw_nonzero().get()).stdin(Stdio::null());
        }
        let (mut child, started) = (process.spawn().map_err(cannot_run)?, Instant::now());
        self.watchdog.follow(Some(&child));
        let mut timed_out = false;
        loop {
            let status = child.try_wait().map_err(cannot_run)?;
            poll(self.interrupted_at.is_some() || (terms.in_foreground && self.was_interrupted()));
            if let Some(status) = status {
                self.watchdog.follow(None);
                return Ok(Ending { status, timed_out });
            }
            timed_out = terms.time_limit.is_some_and(|limit| started.elapsed() > limit);
            if let Some(signal) = timed_out.then_some(Signal::KILL).or_else(|| self.signal_to_send(terms)) {
                self.send(signal, &mut child, terms)?;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn signal_to_send(&mut self, terms: Terms) -> Option<Signal> {
        let new = self.signals.take();
        match (self.interrupted_at, terms.grace) {
            (Some(at), Some(grace)) => (new.is_some() || at.elapsed() > grace).then_some(Signal::KILL),
            _ => new.inspect(|_| self.interrupted_at = Some(Instant::now())),
        }
    }

    /// The processes may be gone already, which is as good.
    fn send(&mut self, signal: Signal, child: &mut Child, terms: Terms) -> Result<()> {
        match (signal, terms.in_foreground) {
            (Signal::KILL, _) => {
                let _ = child.kill();
                self.kill_leftovers()?;
            }
            (_, false) => _ = kill_process_group(self.watchdog.group(), signal),
            // A terminal's Ctrl-C has reached the child already, and a second one would make it quit at once.
            (Signal::INT, true) if has_the_terminal() => {}
            (_, true) => _ = kill_process(Pid::from_child(child), signal),
        }
        Ok(())
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // A suite that ran to its end may mean to leave a server running.
        if self.was_interrupted() {
            let _ = self.kill_leftovers();
        }
    }
}

fn has_the_terminal() -> bool {
    std::fs::File::open("/dev/tty")
        .is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp()))
}
