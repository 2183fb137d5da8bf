//! A Ruby that has just started asks for a fork of a checkpoint to take its place, and waits for that fork's end.

use std::cell::RefCell;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use impact_checkpoint::messages::{Call, Progress};
use impact_checkpoint::wire;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::stdio::{stderr, stdin, stdout};

/// A resident or a fork that takes longer to answer is left alone.
const PATIENCE: Duration = Duration::from_secs(10);
const SIGNAL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

thread_local! {
    static FORK: RefCell<Option<(Pid, UnixStream)>> = const { RefCell::new(None) };
}

/// Gives the checkpoint's pid, and that of its fork. None if the process has to do its own work.
pub fn attach(state: &str) -> Option<(u32, i32)> {
    let (identity, mut failed) = (super::identity(state), None);
    loop {
        let (stream, call) = (super::connect()?, Call::Attach { identity, variables: super::variables(), failed });
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        wire::send_with(&stream, &call, &[stdin(), stdout(), stderr()]).ok()?;
        let Progress::Chosen(checkpoint) = wire::receive(&stream).ok()? else { return None };
        if let Ok(Progress::Started(fork)) = wire::receive(&stream) {
            FORK.set(Some((Pid::from_raw(fork)?, stream)));
            return Some((checkpoint, fork));
        }
        failed = Some(checkpoint);
    }
}

/// The fork's status. None lets Ruby see to a signal.
pub fn await_end() -> Option<i32> {
    FORK.with_borrow(|fork| {
        let (fork, stream) = fork.as_ref()?;
        poll(&mut [PollFd::new(stream, PollFlags::IN)], Some(&SIGNAL_INTERVAL)).ok().filter(|ready| *ready > 0)?;
        match wire::receive(stream) {
            Ok(Progress::Ended(status)) if status >= 0 => Some(status),
            other => {
                let _ = kill_process_group(*fork, Signal::KILL);
                Some(if let Ok(Progress::Ended(signal)) = other { signal } else { -Signal::KILL.as_raw() })
            }
        }
    })
}
