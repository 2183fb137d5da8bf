//! Catches the signals that ask `impact` to end, for as long as it has a suite to wind up.
//! The crates for signals cannot put an earlier disposition back, so this calls `sigaction` itself.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use libc::{SIGHUP, SIGINT, SIGTERM, c_int, sigaction};
use rustix::process::Signal;

/// The signal that has come and is not taken yet, or 0.
static WAITING: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(number: c_int) {
    WAITING.store(number, Relaxed);
}

fn action(handler: libc::sighandler_t) -> sigaction {
    // SAFETY: it is plain data, and all zeros is an empty mask with no flags.
    let mut action: sigaction = unsafe { std::mem::zeroed() };
    (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESTART);
    action
}

/// Gives the action that it replaces.
fn install(number: c_int, new: &sigaction) -> sigaction {
    let mut old = action(libc::SIG_DFL);
    // SAFETY: both pointers are valid. The handler is one that was there before, or `note`, which only stores an
    // atomic. The call fails only for a signal that cannot be caught.
    unsafe { sigaction(number, new, &mut old) };
    old
}

/// A process has one at a time.
pub struct Signals {
    replaced: Vec<(c_int, sigaction)>,
}

impl Signals {
    pub fn catch() -> Self {
        WAITING.store(0, Relaxed);
        let ours = action(note as extern "C" fn(c_int) as libc::sighandler_t);
        let replaced = Vec::from([SIGINT, SIGTERM, SIGHUP].map(|number| (number, install(number, &ours))));
        // Under `nohup`, neither `impact` nor the suite may notice a hang-up.
        for (number, old) in replaced.iter().filter(|(it, old)| *it == SIGHUP && old.sa_sigaction == libc::SIG_IGN) {
            install(*number, old);
        }
        Self { replaced }
    }

    pub fn is_waiting(&self) -> bool {
        WAITING.load(Relaxed) != 0
    }

    pub fn take(&self) -> Option<Signal> {
        Signal::from_named_raw(WAITING.swap(0, Relaxed))
    }

    /// From here on each signal does what it did before.
    pub fn release(&mut self) {
        for (number, old) in self.replaced.drain(..) {
            install(number, &old);
        }
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.release();
    }
}

/// For a process that outlives its caller, at its very start. Whoever reads a pipe of the caller's would wait for it,
/// and a signal that the caller ignores would be ignored by every suite that it starts.
pub fn forget_inheritance() {
    for number in [SIGINT, SIGTERM, SIGHUP, libc::SIGQUIT] {
        install(number, &action(libc::SIG_DFL));
    }
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<c_int> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|number| *number > 2) {
        // SAFETY: nothing in this process owns a file yet.
        unsafe { libc::close(number) };
    }
}
