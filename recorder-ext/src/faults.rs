//! What happens when the recorder itself goes wrong: the map says that it is partial, and the suite goes on.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use impact_map_format::shard::Record;

use crate::flush::{ShardWriter, now};

static SHARDS: Mutex<Option<PathBuf>> = Mutex::new(None);
static HAS_PANICKED: AtomicBool = AtomicBool::new(false);
static IS_REPORTED: AtomicBool = AtomicBool::new(false);

/// The hook is this library's alone. Rust's own would print into the suite's output.
pub fn install(shards: PathBuf) {
    report_to(shards);
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        report(&format!("{} at {place}", panic.payload_as_str().unwrap_or("a panic")));
    }));
}

pub fn report_to(shards: PathBuf) {
    *SHARDS.lock().unwrap_or_else(PoisonError::into_inner) = Some(shards);
}

/// Everything that Ruby calls runs inside this. After a panic the recorder's state is not to be trusted, so nothing does.
#[inline(always)]
pub fn contain<T>(callback: impl FnOnce() -> T) -> Option<T> {
    if HAS_PANICKED.load(Relaxed) {
        return None;
    }
    panic::catch_unwind(AssertUnwindSafe(callback)).map_err(|_| HAS_PANICKED.store(true, Relaxed)).ok()
}

/// Tells of the process's first fault in a shard of its own, which needs neither the recorder nor its lock.
pub fn report(fault: &str) {
    let folder = SHARDS.try_lock().ok().and_then(|folder| folder.clone());
    let Some(folder) = &folder.filter(|_| !IS_REPORTED.swap(true, Relaxed)) else { return };
    let (pid, parent) = (std::process::id(), std::os::unix::process::parent_id());
    let mut shard =
        ShardWriter::new(folder, &Record::Start { pid, parent, at: now(), ruby: String::new(), within_test: true });
    shard.write(&Record::Incomplete(format!("the recorder failed ({fault})")));
    shard.flush();
}
