//! An epoch lasts while hits are credited to the same cases and groups.

use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::Relaxed};

use rb_sys::VALUE;

use crate::vm;

static EPOCH: AtomicU32 = AtomicU32::new(1);
/// The newest object id handed out, and the newest when this epoch began.
static NEWEST_ID: AtomicI64 = AtomicI64::new(0);
static NEWEST_ID_BEFORE: AtomicI64 = AtomicI64::new(0);

pub fn current() -> u32 {
    EPOCH.load(Relaxed)
}

pub fn advance() {
    EPOCH.fetch_add(1, Relaxed);
    NEWEST_ID_BEFORE.store(NEWEST_ID.load(Relaxed), Relaxed);
}

/// Whether this was asked of the object in an earlier epoch too.
pub fn has_met_before(object: VALUE) -> bool {
    vm::object_id(object).is_some_and(|id| {
        NEWEST_ID.fetch_max(id, Relaxed);
        id <= NEWEST_ID_BEFORE.load(Relaxed)
    })
}
