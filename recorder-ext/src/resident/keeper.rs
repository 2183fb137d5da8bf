//! A checkpoint's life: it tells the resident what it has seen, forks for each order, and looks after its forks.

use std::cell::RefCell;
use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use impact_checkpoint::messages::{Call, Checkpoint, Order, Progress};
use impact_checkpoint::wire;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, setsid, waitpid};

use super::descriptors::Shared;
use super::journal;
use crate::lock::{self, with_recorder};
use crate::{faults, vm};

/// How soon the end of a fork is noticed. SIGCHLD is Ruby's.
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };

#[derive(Default)]
struct Keeper {
    /// Made before the fork, and sent after it.
    checkpoint: Option<Checkpoint>,
    shared: Shared,
    resident: Option<UnixStream>,
    /// With the connection to report on, and the caller's streams.
    order: Option<(Order, UnixStream, Vec<OwnedFd>)>,
    forks: Vec<(Pid, UnixStream)>,
}

thread_local! {
    static KEEPER: RefCell<Keeper> = RefCell::default();
}

/// The process is about to run its own code for the first time.
pub fn begin(state: &str) {
    let (identity, variables) = (super::identity(state), super::variables());
    journal::with(|journal| (journal.identity, journal.environment.at_start) = (identity, variables));
}

/// What keeps the process from pausing now, as far as is known here.
pub fn obstacle() -> Option<&'static str> {
    journal::with(|it| it.obstacle.or_else(|| Shared::survey(&it.rubys_descriptors).err())).flatten()
}

/// From here until `leave_pause`, a fork is this same process going on.
pub fn enter_pause(place: String, seconds: f64, helper: Option<String>, features: &[String], load_path: &[String]) {
    journal::with(|journal| {
        let (identity, environment) = (journal.identity, journal.environment.clone());
        let inputs = journal.inputs(features, load_path);
        let checkpoint = Some(Checkpoint { pid: 0, identity, seconds, place, helper, inputs, environment });
        KEEPER.set(Keeper {
            checkpoint,
            shared: Shared::survey(&journal.rubys_descriptors).unwrap_or_default(),
            ..Keeper::default()
        });
    });
    lock::keep_across_forks(true);
}

/// `first_fork` ends at once, so that the boot has no child to wait for.
pub fn leave_pause(first_fork: Option<i32>) {
    first_fork
        .and_then(Pid::from_raw)
        .inspect(|pid| _ = rustix::io::retry_on_intr(|| waitpid(Some(*pid), WaitOptions::empty())));
    KEEPER.take();
    lock::keep_across_forks(false);
}

/// In the first fork, which leaves the boot's session. False if the resident has gone.
pub fn detach() -> bool {
    let _ = setsid();
    KEEPER.with_borrow_mut(|keeper| {
        keeper.resident = super::connect();
        keeper.resident.is_some()
    })
}

/// The first fork speaks for the second, so that the boot goes on only once the resident knows.
pub fn register(pid: u32) {
    if let Keeper { checkpoint: Some(checkpoint), resident: Some(resident), .. } = KEEPER.take() {
        let _ = wire::send(&resident, &Call::Paused(Box::new(Checkpoint { pid, ..checkpoint })));
    }
}

/// True for an order, and false once the resident has let go and the forks are done. None lets Ruby see to a signal.
pub fn await_order() -> Option<bool> {
    KEEPER.with_borrow_mut(|keeper| {
        while keeper.resident.is_some() || !keeper.forks.is_empty() {
            let streams = keeper.forks.iter().map(|(_, stream)| stream).chain(&keeper.resident);
            let mut watched = Vec::from_iter(streams.map(|stream| PollFd::new(stream, PollFlags::IN)));
            poll(&mut watched, Some(&POLL_INTERVAL).filter(|_| !keeper.forks.is_empty())).ok()?;
            let mut are_ready = Vec::from_iter(watched.iter().map(|it| !it.revents().is_empty())).into_iter();
            keeper.forks.retain(|(pid, caller)| look_after(*pid, caller, are_ready.next() == Some(true)));
            if let Some(resident) = keeper.resident.as_ref().filter(|_| are_ready.next() == Some(true)) {
                match wire::receive_with(resident) {
                    Ok((order, mut files)) => keeper.order = files.pop().map(|caller| (order, caller.into(), files)),
                    Err(_) => keeper.resident = None,
                }
                if keeper.order.is_some() {
                    return Some(true);
                }
            }
        }
        Some(false)
    })
}

/// Whether the fork still runs. Its caller never writes, so one that can be read has gone.
fn look_after(pid: Pid, caller: &UnixStream, is_abandoned: bool) -> bool {
    if is_abandoned {
        let _ = (kill_process_group(pid, Signal::KILL), kill_process(pid, Signal::KILL));
    }
    match waitpid(Some(pid), if is_abandoned { WaitOptions::empty() } else { WaitOptions::NOHANG }) {
        Ok(None) | Err(rustix::io::Errno::INTR) => return true,
        Ok(Some((_, status))) => {
            let status = status.exit_status().or(status.terminating_signal().map(|signal| -signal));
            let _ = wire::send(caller, &Progress::Ended(status.unwrap_or(1)));
        }
        Err(_) => {}
    }
    false
}

pub fn adopt(fork: i32) {
    KEEPER.with_borrow_mut(|it| it.forks.extend(Pid::from_raw(fork).zip(it.order.take().map(|(_, caller, _)| caller))));
}

/// In the fork. For a run it gives the variables that it has changed, and otherwise the warm-up goes on.
pub fn resume() -> Option<Vec<String>> {
    let _ = setsid();
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
    lock::keep_across_forks(false);
    KEEPER.with_borrow_mut(|keeper| {
        (keeper.resident, keeper.forks) = (None, Vec::new());
        let (order, _, streams) = keeper.order.as_mut()?;
        keeper.shared.restore(&std::mem::take(streams));
        let Order::Run(variables) = order else { return None };
        let names = journal::with(|journal| {
            let changes = journal.environment.changes(variables).map(|(name, value)| {
                CString::new(name.as_bytes()).inspect(|name| vm::set_variable(name, value.map(|it| it.as_bytes())))
            });
            changes.flatten().map(|name| name.to_string_lossy().into_owned()).collect()
        });
        journal::stop();
        let shards = variables.get(std::ffi::OsStr::new("IMPACT_SHARDS"))?;
        faults::report_to(shards.into());
        with_recorder(|recorder| recorder.resume(shards.into()));
        names
    })
}

/// The fork has found all as it was, and its caller can count on it.
pub fn confirm() {
    if let Some((_, caller, _)) = KEEPER.take().order {
        let _ = wire::send(&caller, &Progress::Started(std::process::id() as i32));
    }
}

/// Returns only if the resident has gone.
pub fn halt(has_reached_tests: bool, obstacle: Option<String>) {
    let identity = journal::with(|journal| journal.identity).unwrap_or_default();
    let call = Call::Halted { identity, has_reached_tests, obstacle };
    super::connect().filter(|stream| wire::send(stream, &call).is_ok()).inspect(wire::await_end);
}
