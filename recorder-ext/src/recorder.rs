//! Credits each hit to its scope: the live cases, else a group, else the process; or to the
//! statement that is loading.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread::ThreadId;
use std::time::Instant;

use impact_map_format::Topic;
use impact_map_format::shard::{CaseResult, Credit, Record};
use rb_sys::VALUE;
use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;

use crate::flush::{ShardWriter, now};
use crate::nesting::{Activity, Nesting};
use crate::project::Project;
use crate::sites::{self, Site};
use crate::source::{Event, Source, Sources, Tracing};
use crate::units::{Slot, Units};
use crate::{evaluated, vm};

/// Holds the pid of the process whose test is running, for the processes that the test starts.
const PARENT_VARIABLE: &std::ffi::CStr = c"IMPACT_PARENT";

/// Ractors run in parallel. Ruby must not allocate while this is held, or its collector would wait on them.
static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);
/// Moves on whenever hits are to be credited to someone else.
static EPOCH: AtomicU32 = AtomicU32::new(1);
/// A load or fill is under way, or the process has just forked: even a credited line must be looked at.
static IS_UNSETTLED: AtomicBool = AtomicBool::new(false);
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
    IS_UNSETTLED.store(true, Relaxed);
}

/// Whether a hit that the running test has had before needs no further look.
pub fn is_settled() -> bool {
    !IS_UNSETTLED.load(Relaxed)
}

pub fn with_recorder<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let mut guard = RECORDER.lock().unwrap_or_else(PoisonError::into_inner);
    let recorder = guard.as_mut()?;
    if FORKED_AT.load(Relaxed) != 0 {
        recorder.restart_in_child(FORKED_AT.swap(0, Relaxed));
    }
    let result = action(recorder);
    IS_UNSETTLED.store(!recorder.nesting.is_empty(), Relaxed);
    Some(result)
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

    /// The indexes stay good.
    fn forget_hits(&mut self) {
        self.all.iter_mut().filter(|(_, hits)| !hits.is_empty()).for_each(|(_, hits)| hits.clear());
        self.unwritten.clear();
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
    units: Units,
    cases: Vec<LiveCase>,
    groups: Vec<u32>,
    last_serial: u32,
    has_run_cases: bool,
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
            sources: Sources::new(),
            units: Units::new(),
            cases: Vec::new(),
            groups: Vec::new(),
            last_serial: 0,
            has_run_cases: false,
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
        self.scopes.forget_hits();
        self.nesting.clear();
        self.units.forget_credits();
        self.cases.clear();
        self.groups.clear();
        self.has_run_cases = false;
    }

    pub fn within_test(&self) -> bool {
        self.within_test
    }

    pub fn in_test(&self) -> bool {
        self.within_test || !self.cases.is_empty() || !self.groups.is_empty()
    }

    pub fn source(&mut self, path: &str) -> Option<&'static Source> {
        self.sources.open(&self.project, path, &mut self.units)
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
        // `impact run` learns only that the boot ran something, so it is spared finding out which statement did.
        let is_plain_boot = self.sources.is_brief() && !self.in_test() && self.nesting.is_empty();
        if !self.within_test && !is_plain_boot {
            self.nesting.begin(fiber, Activity::Load { source, frame: None, statement: (1, 1), scope: None });
        }
        Some(self.sources.for_load(source))
    }

    fn note_evaluated(&mut self, script: &[u8], fiber: VALUE) {
        evaluated::each_constant(script, |name| self.note(Topic::ConstantLookup, name, fiber));
    }

    pub fn hit(&mut self, event: Event, fiber: VALUE) {
        let slot = event.slot;
        if !self.nesting.is_empty() && (self.adds_nothing(slot, fiber) || self.nesting.refresh(fiber, Some(event))) {
            return;
        }
        self.credit(slot, fiber, false);
    }

    pub fn note(&mut self, topic: Topic, key: &[u8], fiber: VALUE) {
        let slot = self.units.probe(topic, key);
        self.note_slot(slot, fiber, !matches!(topic, Topic::Loaded | Topic::Cache));
    }

    /// The running test uses the value that the site keeps.
    pub fn note_cache(&mut self, site: &Site, fiber: VALUE) {
        let slot = *site.slot.get_or_init(|| self.units.probe(Topic::Cache, site.label.as_bytes()));
        self.note_slot(slot, fiber, false);
    }

    fn note_slot(&mut self, slot: Slot, fiber: VALUE, can_be_hushed: bool) {
        if !self.adds_nothing(slot, fiber) {
            self.nesting.refresh(fiber, None);
            self.credit(slot, fiber, can_be_hushed);
        }
    }

    /// Whether the hit is known to all whom it might be credited to, which spares a look at the stack.
    fn adds_nothing(&mut self, slot: Slot, fiber: VALUE) -> bool {
        slot.state.is_credited()
            && self.nesting.of(fiber).all(|activity| match activity {
                Activity::SiteFill { scope, .. } | Activity::Fill { scope, .. } => {
                    self.scopes.all[*scope].1.contains(slot.number)
                }
                Activity::Load { .. } => false,
            })
    }

    fn credit(&mut self, slot: Slot, fiber: VALUE, can_be_hushed: bool) {
        for activity in self.nesting.of(fiber) {
            match activity {
                Activity::Fill { quiet: true, .. } if can_be_hushed => return,
                Activity::SiteFill { scope, .. } | Activity::Fill { scope, .. } => self.scopes.add(*scope, slot.number),
                Activity::Load { source, statement: (line, inner), scope, .. } => {
                    let credit = || Credit::Load { path: source.path.clone(), line: *line, inner: *inner };
                    let scope = *scope.get_or_insert_with(|| self.scopes.index(credit()));
                    return self.scopes.add(scope, slot.number);
                }
            }
        }
        // A test's child is often killed, so it writes as it goes.
        if self.units.credit(slot) && self.within_test {
            self.hand_out_fresh_hits();
            self.shard.flush();
        }
    }

    pub fn begin_site_fill(&mut self, site: &'static Site, fiber: VALUE) {
        let Some(frame) = self.nesting.top_frame().filter(|_| !self.within_test) else { return };
        let is_this = |activity: &mut Activity| matches!(activity, Activity::SiteFill { lines, .. } if std::ptr::eq(*lines, &site.lines));
        if self.nesting.of(fiber).next().is_some_and(is_this) {
            return;
        }
        self.nesting.refresh(fiber, None);
        let scope = *site.scope.get_or_init(|| self.scopes.index(Credit::Fill(site.label.clone())));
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
        let hits = self.units.take_fresh();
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
        self.units.forget_credits();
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
        // From then on, a shard without its end shows that the process was stopped among its tests.
        if !std::mem::replace(&mut self.has_run_cases, true) {
            self.shard.flush();
        }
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
