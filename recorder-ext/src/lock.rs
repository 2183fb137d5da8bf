//! The process's one recorder, behind a lock that is safe across a fork.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::epoch;
use crate::flush::now;
use crate::recorder::Recorder;
use crate::resident::journal;

type Guard = MutexGuard<'static, Option<Recorder>>;

/// Ractors run in parallel. Ruby must not allocate while this is held, or its collector would wait on them.
static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);
/// A load or fill is under way, or the process has just forked: even a credited line must be looked at.
static IS_UNSETTLED: AtomicBool = AtomicBool::new(false);
/// When this process was forked, until its state has been reset; else 0.
static FORKED_AT: AtomicU64 = AtomicU64::new(0);
static IS_PAUSING: AtomicBool = AtomicBool::new(false);
static IS_TO_PANIC: AtomicBool = AtomicBool::new(false);

thread_local! {
    static HELD_FOR_FORK: Cell<Option<Guard>> = const { Cell::new(None) };
}

fn lock() -> Guard {
    RECORDER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn install(recorder: Recorder) {
    *lock() = Some(recorder);
}

/// Whether a hit that the running test has had before needs no further look.
pub fn is_settled() -> bool {
    !IS_UNSETTLED.load(Relaxed)
}

pub fn with_recorder<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let mut guard = lock();
    let recorder = guard.as_mut()?;
    assert!(!IS_TO_PANIC.load(Relaxed), "a rehearsed panic");
    if FORKED_AT.load(Relaxed) != 0 {
        recorder.restart_in_child(FORKED_AT.swap(0, Relaxed));
    }
    let result = action(recorder);
    IS_UNSETTLED.store(recorder.is_following(), Relaxed);
    Some(result)
}

/// Makes the next use of the recorder panic, for the tests of what follows.
pub fn rehearse_panic() {
    IS_TO_PANIC.store(true, Relaxed);
}

/// A checkpoint, and a fork of one, has the whole of the boot to its name.
pub fn keep_across_forks(is_pausing: bool) {
    IS_PAUSING.store(is_pausing, Relaxed);
}

/// Only the forking thread lives on in the child. Were another holding the lock, nobody would release it there.
pub extern "C" fn before_fork() {
    let _ = HELD_FOR_FORK.try_with(|held| held.set(Some(lock())));
}

pub extern "C" fn after_fork() {
    let _ = HELD_FOR_FORK.try_with(|held| drop(held.take()));
}

pub extern "C" fn after_fork_in_child() {
    after_fork();
    if IS_PAUSING.load(Relaxed) {
        return;
    }
    journal::stop();
    FORKED_AT.store(now(), Relaxed);
    epoch::advance();
    IS_UNSETTLED.store(true, Relaxed);
}
