//! Credits each hit to its scope: the live cases, else a group, else the process; or to the
//! statement that is loading.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread::ThreadId;
use std::time::Instant;

use impact_map_format::Topic;
use impact_map_format::shard::{CaseResult, Credit, Record, Unit};
use rb_sys::VALUE;
use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;

use crate::flush::{ShardWriter, now};
use crate::nesting::{Activity, Nesting};
use crate::project::Project;
use crate::sites::{self, Site};
use crate::source::{Slot, Source, Sources, Tracing};
use crate::{evaluated, vm};

/// Holds the pid of the process whose test is running, for the processes that the test starts.
const PARENT_VARIABLE: &std::ffi::CStr = c"IMPACT_PARENT";

/// Ractors run in parallel. Ruby must not allocate while this is held, or its collector would wait on them.
static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);
/// Moves on whenever hits are to be credited to someone else.
static EPOCH: AtomicU32 = AtomicU32::new(1);
/// A load or fill is under way, so even a line that is already stamped must be looked at.
static IS_NESTED: AtomicBool = AtomicBool::new(false);
/// When this process was forked, until its state has been reset; else 0.
static FORKED_AT: AtomicU64 = AtomicU64::new(0);

pub fn install(recorder: Recorder) {
    *RECORDER.lock().unwrap_or_else(PoisonError::into_inner) = Some(recorder);
}

pub fn epoch() -> u32 {
    EPOCH.load(Relaxed)
}

pub fn note_fork() {
    FORKED_AT.store(now(), Relaxed);
    EPOCH.fetch_add(1, Relaxed);
}

pub fn with_recorder<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let mut guard = RECORDER.lock().unwrap_or_else(PoisonError::into_inner);
    let recorder = guard.as_mut()?;
    if FORKED_AT.load(Relaxed) != 0 {
        recorder.restart_in_child(FORKED_AT.swap(0, Relaxed));
    }
    let result = action(recorder);
    IS_NESTED.store(!recorder.nesting.is_empty(), Relaxed);
    Some(result)
}

#[derive(Clone, Copy)]
pub struct Event {
    pub source: &'static Source,
    pub line: u32,
    /// A method or block was entered, rather than a line run.
    pub is_entry: bool,
}

impl Event {
    fn slot(self) -> &'static Slot {
        let line = &self.source.lines[self.line as usize];
        if self.is_entry { &line.entered } else { &line.ran }
    }

    /// The fast path: false for a line that the running test has hit before.
    pub fn is_news(self) -> bool {
        self.slot().stamp.load(Relaxed) != epoch() || IS_NESTED.load(Relaxed)
    }

    pub fn site(self) -> Option<&'static Site> {
        self.source.lines[self.line as usize].site.as_deref()
    }
}

struct LiveCase {
    serial: u32,
    thread: ThreadId,
    began: Instant,
    hits: RoaringBitmap,
}

/// The hits of loads and fills, which gather over many tests.
#[derive(Default)]
struct Scopes {
    indexes: FxHashMap<Credit, usize>,
    all: Vec<(Credit, RoaringBitmap)>,
    unwritten: FxHashMap<usize, RoaringBitmap>,
}

impl Scopes {
    fn index(&mut self, credit: Credit) -> usize {
        *self.indexes.entry(credit).or_insert_with_key(|credit| {
            self.all.push((credit.clone(), RoaringBitmap::new()));
            self.all.len() - 1
        })
    }

    fn add(&mut self, scope: usize, unit: u32) {
        if self.all[scope].1.insert(unit) {
            self.unwritten.entry(scope).or_default().insert(unit);
        }
    }
}

pub struct Recorder {
    pub project: Project,
    sources: Sources,
    units: Vec<Unit>,
    probes: Vec<FxHashMap<Box<[u8]>, &'static Slot>>,
    /// The units first hit in this epoch.
    fresh: Vec<u32>,
    cases: Vec<LiveCase>,
    groups: Vec<u32>,
    last_serial: u32,
    nesting: Nesting,
    scopes: Scopes,
    /// A test started this process, so all that happens here is that test's.
    within_test: bool,
    pid: u32,
    ruby: String,
    folder: PathBuf,
    shard: ShardWriter,
}

impl Recorder {
    pub fn new(project: Project, folder: PathBuf, ruby: String) -> Self {
        let tester = PARENT_VARIABLE.to_str().ok().and_then(|name| std::env::var(name).ok()?.parse().ok());
        let (pid, parent, within_test) =
            (std::process::id(), tester.unwrap_or_else(std::os::unix::process::parent_id), tester.is_some());
        Self {
            shard: ShardWriter::new(
                &folder,
                &Record::Start { pid, parent, at: now(), ruby: ruby.clone(), within_test },
            ),
            project,
            sources: Sources::default(),
            units: Vec::new(),
            probes: vec![FxHashMap::default(); Topic::ALL.len()],
            fresh: Vec::new(),
            cases: Vec::new(),
            groups: Vec::new(),
            last_serial: 0,
            nesting: Nesting::default(),
            scopes: Scopes::default(),
            within_test,
            pid,
            ruby,
            folder,
        }
    }

    /// What the parent had not written yet is still the parent's to write.
    fn restart_in_child(&mut self, at: u64) {
        self.within_test |= !self.cases.is_empty();
        let parent = std::mem::replace(&mut self.pid, std::process::id());
        let start = Record::Start { pid: self.pid, parent, at, ruby: self.ruby.clone(), within_test: self.within_test };
        self.shard = ShardWriter::new(&self.folder, &start);
        self.scopes = Scopes::default();
        self.nesting.clear();
        self.fresh.clear();
        self.cases.clear();
        self.groups.clear();
    }

    pub fn within_test(&self) -> bool {
        self.within_test
    }

    pub fn in_test(&self) -> bool {
        self.within_test || !self.cases.is_empty() || !self.groups.is_empty()
    }

    pub fn source(&mut self, path: &str) -> Option<&'static Source> {
        self.sources.open(&self.project, path)
    }

    /// Decides how to trace newly compiled code. `script` is the source of an eval.
    pub fn compiled(&mut self, path: &str, script: Option<&[u8]>, first_line: i64, fiber: VALUE) -> Option<Tracing> {
        if path.starts_with('(') {
            self.note_evaluated(script?, fiber);
            return None;
        }
        let path = self.project.locate(path.as_bytes())?;
        let Some(source) = self.source(&path) else {
            if script.is_none() && !self.project.traces(&path) {
                self.write(&Record::Feature { path: path.to_string(), traced: false });
            }
            return None;
        };
        if script.is_none() || !source.was_loaded() {
            self.note(Topic::Loaded, path.as_bytes(), fiber);
        }
        if let Some(script) = script {
            // A template is indexed by its own text.
            if source.was_loaded() {
                self.note_evaluated(script, fiber);
            }
            return self.sources.for_eval(source, script, first_line);
        }
        if !self.within_test {
            self.nesting.begin(fiber, Activity::Load { source, frame: None, statement: (1, 1), scope: None });
        }
        Some(self.sources.for_load(source))
    }

    fn note_evaluated(&mut self, script: &[u8], fiber: VALUE) {
        evaluated::each_constant(script, |name| self.note(Topic::ConstantLookup, name, fiber));
    }

    pub fn hit(&mut self, event: Event, fiber: VALUE) {
        let slot = event.slot();
        if !self.nesting.is_empty() && (self.adds_nothing(slot, fiber) || self.nesting.refresh(fiber, Some(event))) {
            return;
        }
        let unit = self.number(slot, || {
            let (path, line) = (event.source.path.clone(), event.line);
            if event.is_entry { Unit::Entry { path, line } } else { Unit::Line { path, line } }
        });
        self.credit(slot, unit, fiber, false);
    }

    pub fn note(&mut self, topic: Topic, key: &[u8], fiber: VALUE) {
        let known = &mut self.probes[topic as usize];
        let slot =
            known.get(key).copied().unwrap_or_else(|| *known.entry(key.into()).or_insert(Box::leak(Box::default())));
        if self.adds_nothing(slot, fiber) {
            return;
        }
        self.nesting.refresh(fiber, None);
        let unit = self.number(slot, || Unit::Probe { topic, key: String::from_utf8_lossy(key).into_owned() });
        self.credit(slot, unit, fiber, !matches!(topic, Topic::Loaded | Topic::Cache));
    }

    /// Whether the hit is known to all whom it might be credited to, which spares a look at the stack.
    fn adds_nothing(&mut self, slot: &Slot, fiber: VALUE) -> bool {
        let unit = slot.unit.load(Relaxed).wrapping_sub(1);
        slot.stamp.load(Relaxed) == epoch()
            && self.nesting.of(fiber).all(|activity| match activity {
                Activity::SiteFill { scope, .. } | Activity::Fill { scope, .. } => {
                    self.scopes.all[*scope].1.contains(unit)
                }
                Activity::Load { .. } => false,
            })
    }

    fn number(&mut self, slot: &Slot, unit: impl FnOnce() -> Unit) -> u32 {
        if slot.unit.load(Relaxed) == 0 {
            self.units.push(unit());
            slot.unit.store(self.units.len() as u32, Relaxed);
        }
        slot.unit.load(Relaxed) - 1
    }

    fn credit(&mut self, slot: &Slot, unit: u32, fiber: VALUE, can_be_hushed: bool) {
        for activity in self.nesting.of(fiber) {
            match activity {
                Activity::Fill { quiet: true, .. } if can_be_hushed => return,
                Activity::SiteFill { scope, .. } | Activity::Fill { scope, .. } => self.scopes.add(*scope, unit),
                Activity::Load { source, statement: (line, inner), scope, .. } => {
                    let credit = || Credit::Load { path: source.path.clone(), line: *line, inner: *inner };
                    let scope = *scope.get_or_insert_with(|| self.scopes.index(credit()));
                    return self.scopes.add(scope, unit);
                }
            }
        }
        if slot.stamp.load(Relaxed) != epoch() {
            slot.stamp.store(epoch(), Relaxed);
            self.fresh.push(unit);
            // A test's child is often killed, so it writes as it goes.
            if self.within_test {
                self.hand_out_fresh_hits();
                self.shard.flush();
            }
        }
    }

    pub fn begin_site_fill(&mut self, site: &'static Site, fiber: VALUE) {
        let Some(frame) = self.nesting.top_frame().filter(|_| !self.within_test) else { return };
        let is_this = |activity: &mut Activity| matches!(activity, Activity::SiteFill { lines, .. } if std::ptr::eq(*lines, &site.lines));
        if self.nesting.of(fiber).next().is_some_and(is_this) {
            return;
        }
        self.nesting.refresh(fiber, None);
        let scope = self.scopes.index(Credit::Fill(site.label.clone()));
        self.nesting.begin(fiber, Activity::SiteFill { frame, lines: &site.lines, scope });
    }

    pub fn begin_fill(&mut self, label: String, quiet: bool, fiber: VALUE) {
        self.nesting.refresh(fiber, None);
        let scope = self.scopes.index(Credit::Fill(label));
        self.nesting.begin(fiber, Activity::Fill { quiet, scope });
    }

    pub fn end_fill(&mut self, fiber: VALUE) {
        self.nesting.end_fill(fiber);
    }

    /// Threads cannot be told apart by the tests that started them, so every live case is credited.
    fn hand_out_fresh_hits(&mut self) {
        self.fresh.sort_unstable();
        let hits: RoaringBitmap = self.fresh.drain(..).collect();
        self.cases.iter_mut().for_each(|case| case.hits |= &hits);
        if self.cases.is_empty() && !hits.is_empty() {
            let credit = self.groups.last().map_or(Credit::Process, |serial| Credit::Group(*serial));
            let hits = self.shard.describe(&hits, &self.units);
            self.shard.write(&Record::Credited(credit, hits));
        }
    }

    /// Called wherever a case or group begins or ends.
    fn next_epoch(&mut self) {
        self.hand_out_fresh_hits();
        for (scope, hits) in std::mem::take(&mut self.scopes.unwritten) {
            let hits = self.shard.describe(&hits, &self.units);
            self.shard.write(&Record::Credited(self.scopes.all[scope].0.clone(), hits));
        }
        // The script that runs the tests is still loading, but the tests are not part of its statement.
        if self.cases.is_empty() {
            self.nesting.clear();
        }
        EPOCH.fetch_add(1, Relaxed);
        sites::begin_epoch();
    }

    /// A serial number for a new case or group; none for one that a test runs as part of itself.
    fn begin_scope(&mut self) -> Option<u32> {
        let thread = std::thread::current().id();
        if self.within_test || self.cases.iter().any(|case| case.thread == thread) {
            return None;
        }
        self.next_epoch();
        if !self.in_test() {
            vm::set_environment(PARENT_VARIABLE, Some(&self.pid.to_string()));
        }
        self.last_serial += 1;
        Some(self.last_serial)
    }

    fn end_scope(&mut self) {
        if self.cases.is_empty() {
            self.nesting.clear();
        }
        if !self.in_test() {
            vm::set_environment(PARENT_VARIABLE, None);
        }
    }

    pub fn begin_group(&mut self, label: String) -> Option<u32> {
        let serial = self.begin_scope()?;
        self.groups.push(serial);
        self.write(&Record::GroupBegan { serial, at: now(), label });
        Some(serial)
    }

    pub fn end_group(&mut self, serial: u32) {
        if let Some(index) = self.groups.iter().position(|open| *open == serial) {
            self.next_epoch();
            self.groups.remove(index);
            self.write(&Record::GroupEnded { serial, at: now() });
            self.end_scope();
        }
    }

    pub fn begin_case(&mut self) -> Option<u32> {
        let serial = self.begin_scope()?;
        self.write(&Record::CaseBegan { serial, at: now() });
        self.shard.flush();
        let thread = std::thread::current().id();
        self.cases.push(LiveCase { serial, thread, began: Instant::now(), hits: RoaringBitmap::new() });
        if self.cases.len() > 1 {
            self.note(Topic::Overlapped, b"", 0);
        }
        Some(serial)
    }

    pub fn end_case(&mut self, serial: u32, mut result: CaseResult) {
        let Some(index) = self.cases.iter().position(|case| case.serial == serial) else { return };
        result.micros = self.cases[index].began.elapsed().as_micros() as u64;
        self.next_epoch();
        let hits = self.shard.describe(&self.cases.remove(index).hits, &self.units);
        self.write(&Record::CaseEnded { serial, at: now(), result, groups: self.groups.clone(), hits });
        self.shard.flush();
        self.end_scope();
    }

    pub fn write(&mut self, record: &Record) {
        self.shard.write(record);
    }

    pub fn write_feature(&mut self, path: &str) {
        if let Some(path) = self.project.locate(path.as_bytes()).filter(|_| path.starts_with('/')) {
            let traced = self.sources.known(&path).is_some_and(Source::was_loaded);
            self.write(&Record::Feature { path: path.to_string(), traced });
        }
    }

    /// A run inside a test may be as incomplete as it likes.
    pub fn incomplete(&mut self, reason: String) {
        if !self.within_test && self.cases.is_empty() {
            self.write(&Record::Incomplete(reason));
        }
    }

    pub fn finish(&mut self) {
        self.next_epoch();
        self.write(&Record::End { at: now() });
        self.shard.flush();
    }
}
