//! Lines that may store a value for later tests, such as `@all ||= load`.
//!
//! A later test that reuses the value runs none of the code that computed it. So what runs under such
//! a line is credited to the line's fill scope too, which reaches all who ask for the value.

use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize, Ordering::Relaxed};

use rb_sys::{ID, VALUE};

use crate::memo_syntax::{self, Kind, Memo};
use crate::units::Slot;
use crate::vm;

/// How many fills are followed on instances not yet known to outlive a test.
const TRIAL_FILLS: u32 = 64;

/// The newest object id handed out, and the newest when the running test began.
static NEWEST_ID: AtomicI64 = AtomicI64::new(0);
static NEWEST_ID_BEFORE_TEST: AtomicI64 = AtomicI64::new(0);

pub fn begin_epoch() {
    NEWEST_ID_BEFORE_TEST.store(NEWEST_ID.load(Relaxed), Relaxed);
}

pub struct Site {
    /// `path:line`
    pub label: String,
    pub lines: RangeInclusive<u32>,
    /// What the recorder has made of the label, which is too slow to look up at every visit.
    pub slot: OnceLock<Slot>,
    pub scope: OnceLock<usize>,
    kind: Kind,
    variable: AtomicUsize,
    last_epoch: AtomicU32,
    epochs: AtomicU32,
    trial_fills: AtomicU32,
    outlives_tests: AtomicBool,
}

pub struct Visit {
    /// The running test is the first to be told that the value is shared.
    pub is_shared: bool,
    pub is_filling: bool,
}

impl Site {
    fn new(path: &str, memo: Memo) -> Self {
        Self {
            label: match memo.method {
                Some(method) => format!("{}{method}", impact_map_format::MEMOIZED_METHOD),
                None => format!("{path}:{}", memo.lines.start()),
            },
            lines: memo.lines,
            slot: OnceLock::new(),
            scope: OnceLock::new(),
            kind: memo.kind,
            variable: AtomicUsize::new(0),
            last_epoch: AtomicU32::new(0),
            epochs: AtomicU32::new(0),
            trial_fills: AtomicU32::new(0),
            outlives_tests: AtomicBool::new(false),
        }
    }

    /// Such a site is not visited when an instance runs it.
    pub fn matters_only_on_modules(&self) -> bool {
        self.kind == Kind::Write
    }

    pub fn visit(&self, owner: VALUE, epoch: u32) -> Visit {
        let is_global = self.kind == Kind::Global || vm::is_module(owner);
        let is_first_in_test = self.last_epoch.load(Relaxed) != epoch;
        if is_first_in_test {
            self.last_epoch.store(epoch, Relaxed);
            self.epochs.store(self.epochs.load(Relaxed).saturating_add(1), Relaxed);
            if !is_global && !self.outlives_tests.load(Relaxed) {
                self.outlives_tests.store(is_from_earlier_test(owner), Relaxed);
            }
        }
        let is_shared = is_global || self.outlives_tests.load(Relaxed);
        let is_on_trial = || self.epochs.load(Relaxed) <= 2 && self.trial_fills.load(Relaxed) < TRIAL_FILLS;
        let is_filling = (is_shared || is_on_trial()) && !self.is_filled(owner);
        if is_filling && !is_shared {
            self.trial_fills.fetch_add(1, Relaxed);
        }
        Visit { is_shared: is_shared && is_first_in_test, is_filling }
    }

    fn is_filled(&self, owner: VALUE) -> bool {
        let Kind::Guarded(name) = &self.kind else { return false };
        // Interned here, because the scan runs under the recorder's lock, where Ruby must not allocate.
        if self.variable.load(Relaxed) == 0 {
            self.variable.store(vm::intern(name) as usize, Relaxed);
        }
        rb_sys::macros::TEST(vm::instance_variable(owner, self.variable.load(Relaxed) as ID))
    }
}

fn is_from_earlier_test(object: VALUE) -> bool {
    vm::object_id(object).is_some_and(|id| {
        NEWEST_ID.fetch_max(id, Relaxed);
        id <= NEWEST_ID_BEFORE_TEST.load(Relaxed)
    })
}

/// In the order of their lines, at most one a line.
pub fn scan(path: &str, text: &[u8]) -> Vec<Site> {
    memo_syntax::find(&String::from_utf8_lossy(text), crate::project::is_test(path))
        .into_iter()
        .map(|memo| Site::new(path, memo))
        .collect()
}

/// Code that is evaluated from a string has no lines of its own. If it may keep a value, all of it is one site.
pub fn of_script(path: &str, line: u32, script: &[u8]) -> Option<Site> {
    let may_keep = ["||=", "defined?(@"].iter().any(|sign| memchr::memmem::find(script, sign.as_bytes()).is_some());
    let last = || line.saturating_add(memchr::memchr_iter(b'\n', script).count() as u32);
    may_keep.then(|| Site::new(path, Memo { lines: line..=last(), kind: Kind::Keyed, method: None }))
}
