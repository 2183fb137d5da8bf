//! Statements that may store a value for later tests, such as `@all ||= load`. `impact_syntax` finds them.
//!
//! A later test that reuses the value runs none of the code that computed it. So what runs under such
//! a statement is credited to its fill scope too, which reaches all who ask for the value.

use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use impact_syntax::caches::{self, Kind};
use rb_sys::{ID, VALUE};

use crate::units::Slot;
use crate::{epoch, vm};

pub struct Site {
    /// `path:line`
    pub label: String,
    pub lines: RangeInclusive<u32>,
    /// What the recorder has made of the label, which is too slow to look up at every visit.
    pub slot: OnceLock<Slot>,
    pub scope: OnceLock<usize>,
    kind: Kind,
    variable: AtomicUsize,
    /// The last epoch in which its value was shared.
    shared_in: AtomicU32,
    outlives_tests: AtomicBool,
}

pub struct Visit {
    pub is_shared: bool,
    /// It has not been shared in this epoch before.
    pub is_news: bool,
    pub is_filling: bool,
}

impl Site {
    pub fn new(path: &str, found: &caches::Site) -> Self {
        Self {
            label: match &found.method {
                Some(method) => format!("{}{method}", impact_map_format::MEMOIZED_METHOD),
                None => format!("{path}:{}", found.lines.start()),
            },
            lines: found.lines.clone(),
            slot: OnceLock::new(),
            scope: OnceLock::new(),
            kind: found.kind.clone(),
            variable: AtomicUsize::new(0),
            shared_in: AtomicU32::new(0),
            outlives_tests: AtomicBool::new(false),
        }
    }

    /// Code that is evaluated from a string has no lines of its own. If it may keep a value, all of it is one site.
    pub fn of_script(path: &str, line: u32, script: &[u8]) -> Option<Self> {
        let kind = match caches::read(script, false)
            .sites
            .into_iter()
            .map(|site| site.kind)
            .max()
            .filter(|it| *it != Kind::Handed)?
        {
            // Its other methods have variables of their own.
            Kind::Guarded(_) => Kind::Keyed,
            kind => kind,
        };
        Some(Self::new(path, &caches::Site { lines: line..=u32::MAX, starts: Vec::new(), kind, method: None }))
    }

    pub fn is_handed_block(&self) -> bool {
        self.kind == Kind::Handed
    }

    /// For such a block: whether this is the first epoch in which it runs, or None once it is known to run in more.
    pub fn is_first_run(&self) -> Option<bool> {
        if self.outlives_tests.load(Relaxed) || vm::is_in_load_statement() {
            return None;
        }
        let first = self.shared_in.compare_exchange(0, epoch::current(), Relaxed, Relaxed);
        let is_first = first.is_ok() || first == Err(epoch::current());
        self.outlives_tests.store(!is_first, Relaxed);
        Some(is_first)
    }

    pub fn matters_only_on_modules(&self) -> bool {
        self.kind == Kind::Write
    }

    /// Every fill is followed, since only a later test shows whether its object lives on.
    pub fn visit(&self, owner: VALUE) -> Option<Visit> {
        // What a file computes as it loads is credited to the statement that does so.
        if self.kind == Kind::Unknown && vm::is_in_load_statement() {
            return None;
        }
        let is_global = self.kind >= Kind::Global || vm::is_module(owner);
        if !is_global && self.matters_only_on_modules() {
            return None;
        }
        if !is_global && !self.outlives_tests.load(Relaxed) && epoch::has_met_before(owner) {
            self.outlives_tests.store(true, Relaxed);
        }
        let is_shared = is_global || self.outlives_tests.load(Relaxed);
        let is_news = is_shared && self.shared_in.load(Relaxed) != epoch::current();
        if is_news {
            self.shared_in.store(epoch::current(), Relaxed);
        }
        Some(Visit { is_shared, is_news, is_filling: !self.is_filled(owner) })
    }

    fn is_filled(&self, owner: VALUE) -> bool {
        let Kind::Guarded(name) = &self.kind else { return false };
        // Interned here, because sites are made under the recorder's lock, where Ruby must not allocate.
        if self.variable.load(Relaxed) == 0 {
            self.variable.store(vm::intern(name) as usize, Relaxed);
        }
        rb_sys::macros::TEST(vm::instance_variable(owner, self.variable.load(Relaxed) as ID))
    }
}
