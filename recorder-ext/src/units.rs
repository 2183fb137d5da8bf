//! The things that can be hit, their numbers, and which of them the running test has hit.
//!
//! Between two runs of a line, a test has pushed its state out of the processor's cache. So that state is
//! one byte, beside those of the neighbouring lines, and a line's number is computed rather than stored.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use impact_map_format::Topic;
use impact_map_format::shard::Unit;
use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;

use crate::arena::Arena;

const CREDITED: u8 = 1;
const SITE: u8 = 2;
const SITE_ON_MODULES: u8 = 4;

/// It is written only under the recorder's lock, and read without it.
#[derive(Default)]
pub struct State(AtomicU8);

impl State {
    pub fn mark_site(&self, only_on_modules: bool) {
        self.0.store(self.0.load(Relaxed) | if only_on_modules { SITE_ON_MODULES } else { SITE }, Relaxed);
    }

    /// Whether the running test is known to have hit it.
    pub fn is_credited(&self) -> bool {
        self.0.load(Relaxed) & CREDITED != 0
    }

    /// Whether the line may fill a cache. `runs_on_module` is asked only if that depends on it.
    pub fn is_site(&self, runs_on_module: impl FnOnce() -> bool) -> bool {
        let bits = self.0.load(Relaxed);
        bits & SITE != 0 || (bits & SITE_ON_MODULES != 0 && runs_on_module())
    }

    fn set_credited(&self, is_credited: bool) {
        self.0.store(self.0.load(Relaxed) & !CREDITED | if is_credited { CREDITED } else { 0 }, Relaxed);
    }
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub state: &'static State,
    pub number: u32,
}

/// A file has a slot for each line that may run, then one for each line that may be entered.
#[derive(Clone, Copy)]
pub struct FileSlots {
    states: &'static [State],
    first_number: u32,
}

impl FileSlots {
    fn lines(self) -> u32 {
        self.states.len() as u32 / 2
    }

    /// An eval may claim any line number.
    pub fn clamp(self, line: i64) -> u32 {
        line.clamp(1, i64::from(self.lines()) - 1) as u32
    }

    /// `line` has been clamped.
    pub fn at(self, line: u32, is_entry: bool) -> Slot {
        let place = line + if is_entry { self.lines() } else { 0 };
        Slot { state: &self.states[place as usize], number: self.first_number + place }
    }
}

enum Owner {
    File { path: Box<str>, lines: u32 },
    Probe(Topic, Box<str>),
}

pub struct Units {
    /// Each with its first number, in order.
    owners: Vec<(u32, Owner)>,
    count: u32,
    states: Arena<State>,
    probes: Vec<FxHashMap<Box<[u8]>, Slot>>,
    credited: Vec<&'static State>,
    /// Those of the credited that nobody has taken yet.
    fresh: Vec<u32>,
}

impl Units {
    pub fn new() -> Self {
        let probes = vec![FxHashMap::default(); Topic::ALL.len()];
        Self { owners: Vec::new(), count: 0, states: Arena::default(), probes, credited: Vec::new(), fresh: Vec::new() }
    }

    fn reserve(&mut self, owner: Owner, numbers: u32) -> u32 {
        self.owners.push((self.count, owner));
        self.count = self.count.checked_add(numbers).expect("fewer lines and keys than numbers");
        self.count - numbers
    }

    pub fn add_file(&mut self, path: &str, lines: usize) -> FileSlots {
        let lines = u32::try_from(2 * lines).expect("fewer lines than numbers") / 2;
        let first_number = self.reserve(Owner::File { path: path.into(), lines }, 2 * lines);
        FileSlots { states: self.states.take(2 * lines as usize), first_number }
    }

    pub fn probe(&mut self, topic: Topic, key: &[u8]) -> Slot {
        self.probes[topic as usize].get(key).copied().unwrap_or_else(|| {
            let number = self.reserve(Owner::Probe(topic, String::from_utf8_lossy(key).into()), 1);
            *self.probes[topic as usize].entry(key.into()).or_insert(Slot { state: &self.states.take(1)[0], number })
        })
    }

    pub fn describe(&self, number: u32) -> Unit {
        let (first, owner) = &self.owners[self.owners.partition_point(|(first, _)| *first <= number) - 1];
        match (owner, number - first) {
            (Owner::File { path, lines }, line) if line < *lines => Unit::Line { path: (**path).into(), line },
            (Owner::File { path, lines }, place) => Unit::Entry { path: (**path).into(), line: place - lines },
            (Owner::Probe(topic, key), _) => Unit::Probe { topic: *topic, key: key.to_string() },
        }
    }

    /// Says whether that is news.
    pub fn credit(&mut self, slot: Slot) -> bool {
        let is_news = !slot.state.is_credited();
        if is_news {
            slot.state.set_credited(true);
            self.credited.push(slot.state);
            self.fresh.push(slot.number);
        }
        is_news
    }

    pub fn take_fresh(&mut self) -> RoaringBitmap {
        self.fresh.sort_unstable();
        self.fresh.dedup();
        RoaringBitmap::from_sorted_iter(self.fresh.drain(..)).expect("the numbers ascend")
    }

    /// Makes every hit news again, at the cost of what was hit and not of the project's size.
    pub fn forget_credits(&mut self) {
        self.credited.drain(..).for_each(|state| state.set_credited(false));
        self.fresh.clear();
    }
}
