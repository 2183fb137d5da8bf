//! Credits each hit to its scope: the live cases, else a group, else the process; or to the
//! statement that is loading.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::ThreadId;
use std::time::Instant;

use impact_map_format::Topic;
use impact_map_format::shard::{CaseResult, Credit, Record};
use rb_sys::VALUE;
use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;

use crate::flush::{ShardWriter, now};
use crate::nesting::Activity;
use crate::project::Project;
use crate::scopes::Scopes;
use crate::sites::Site;
use crate::source::{Cutoff, Eval, Event, Source, Sources, Tracing};
use crate::units::{Slot, Units};
use crate::{epoch, evaluated, vm};

/// Holds the pid of the process whose test is running, for the processes that the test starts.
const PARENT_VARIABLE: &std::ffi::CStr = c"IMPACT_PARENT";

struct LiveCase {
    serial: u32,
    thread: ThreadId,
    began: Instant,
    hits: RoaringBitmap,
}

pub struct Recorder {
    pub project: Project,
    sources: Sources,
    units: Units,
    cases: Vec<LiveCase>,
    groups: Vec<u32>,
    last_serial: u32,
    has_run_cases: bool,
    pub scopes: Scopes,
    /// The epoch in which each data file was first read by a test.
    pub first_reads: FxHashMap<Arc<str>, u32>,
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
            sources: Sources::new(within_test || std::env::var_os("IMPACT_BRIEF").is_some()),
            units: Units::new(),
            cases: Vec::new(),
            groups: Vec::new(),
            last_serial: 0,
            has_run_cases: false,
            scopes: Scopes::default(),
            first_reads: FxHashMap::default(),
            within_test,
            pid,
            ruby,
            folder,
        }
    }

    /// What the parent had not written yet is still the parent's to write.
    pub fn restart_in_child(&mut self, at: u64) {
        self.within_test |= !self.cases.is_empty();
        let parent = std::mem::replace(&mut self.pid, std::process::id());
        let start = Record::Start { pid: self.pid, parent, at, ruby: self.ruby.clone(), within_test: self.within_test };
        self.shard = ShardWriter::new(&self.folder, &start);
        self.scopes.forget_hits();
        self.units.forget_credits();
        self.cases.clear();
        self.groups.clear();
        self.has_run_cases = false;
    }

    /// A fork of a checkpoint goes on as the process of a run.
    pub fn resume(&mut self, folder: PathBuf) {
        (self.pid, self.folder) = (std::process::id(), folder);
        let (pid, parent, ruby) = (self.pid, std::os::unix::process::parent_id(), self.ruby.clone());
        self.shard.restart(&self.folder, &Record::Start { pid, parent, at: now(), ruby, within_test: false });
    }

    /// Whether a load or a fill is under way.
    pub fn is_following(&self) -> bool {
        !self.scopes.nesting.is_empty()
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

    /// Decides how to trace newly compiled code.
    pub fn compiled(&mut self, path: &str, eval: Option<Eval<'_>>, fiber: VALUE) -> Option<Tracing> {
        if path.starts_with('(') {
            self.note_evaluated(eval?.script, fiber);
            return None;
        }
        let path = self.project.locate(path.as_bytes())?;
        let Some(source) = self.source(&path) else {
            if eval.is_none() && !self.project.traces(&path) {
                self.write(&Record::Feature { path: path.to_string(), traced: false });
            }
            return None;
        };
        if eval.is_none() || !source.was_loaded() {
            self.note(Topic::Loaded, path.as_bytes(), fiber);
        }
        if let Some(eval) = eval {
            // A template is indexed by its own text.
            if source.was_loaded() {
                self.note_evaluated(eval.script, fiber);
            }
            return self.sources.for_eval(source, eval).unwrap_or_else(|Cutoff(lines)| {
                lines.for_each(|line| self.note(Topic::Cutoff, format!("{path}:{line}").as_bytes(), fiber));
                None
            });
        }
        // `impact run` learns only that the boot ran something, so it is spared finding out which statement did.
        let is_plain_boot = self.sources.is_brief() && !self.in_test() && self.scopes.nesting.is_empty();
        if !self.within_test && !is_plain_boot {
            self.scopes.nesting.begin(fiber, Activity::Load { source, frame: None, statement: (1, 1), scope: None });
        }
        Some(self.sources.for_load(source))
    }

    fn note_evaluated(&mut self, script: &[u8], fiber: VALUE) {
        evaluated::each_constant(script, |name| self.note(Topic::ConstantLookup, name, fiber));
    }

    pub fn hit(&mut self, event: Event, fiber: VALUE) {
        let slot = event.slot;
        if event.is_entry {
            self.sources.entered(event.source);
        }
        if !self.scopes.nesting.is_empty()
            && (self.scopes.know(slot, fiber) || self.scopes.nesting.refresh(fiber, Some(event)))
        {
            return;
        }
        self.credit(slot, fiber, false);
    }

    pub fn note(&mut self, topic: Topic, key: &[u8], fiber: VALUE) {
        let slot = self.units.probe(topic, key);
        self.note_slot(slot, fiber, !matches!(topic, Topic::Loaded | Topic::Cache | Topic::Cutoff));
    }

    /// The running test uses the value that the site keeps.
    pub fn note_cache(&mut self, site: &Site, fiber: VALUE) {
        let slot = *site.slot.get_or_init(|| self.units.probe(Topic::Cache, site.label.as_bytes()));
        self.note_slot(slot, fiber, false);
    }

    fn note_slot(&mut self, slot: Slot, fiber: VALUE, can_be_hushed: bool) {
        if !self.scopes.know(slot, fiber) {
            self.scopes.nesting.refresh(fiber, None);
            self.credit(slot, fiber, can_be_hushed);
        }
    }

    fn credit(&mut self, slot: Slot, fiber: VALUE, can_be_hushed: bool) {
        // A test's child is often killed, so it writes as it goes.
        if self.scopes.credit(slot, fiber, can_be_hushed) && self.units.credit(slot) && self.within_test {
            self.hand_out_fresh_hits();
            self.shard.flush();
        }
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
        for (credit, hits) in self.scopes.take_unwritten() {
            let hits = self.shard.describe(&hits, &self.units);
            self.shard.write(&Record::Credited(credit, hits));
        }
        // The script that runs the tests is still loading, but the tests are not part of its statement.
        if self.cases.is_empty() {
            self.scopes.nesting.clear();
        }
        self.units.forget_credits();
        epoch::advance();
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
            self.scopes.nesting.clear();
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
