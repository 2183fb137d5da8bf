//! The shards of one recording, joined: who hit what, in one numbering of units.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rayon::prelude::*;
use roaring::RoaringBitmap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::merge::join_class;
use crate::numbering::{Numbering, Translation};
use crate::shard::{self, CaseResult, Credit, Record, Unit};
use crate::{Class, Result, Topic, codec, runs};

/// Starts the label of a cache that a gem keeps for a method, whose name follows. Those who find the
/// value kept run none of the project's code, so they are known only by naming the method.
pub const MEMOIZED_METHOD: &str = "the memoized method ";

/// The key under which an untraced process's loads are filed.
pub const ANY_FILE: &str = "*";

/// Two reasons for which a recording may lack cases, though it has all of those that ran.
pub const FILTERED: &str = "the run was filtered";
pub const INTERRUPTED: &str = "the run was interrupted";

/// How many records are held while they are decoded and translated on all threads.
const RECORDS_AT_ONCE: usize = 1 << 11;

/// A scope other than a case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Process,
    Group(String),
    Load { path: String, line: u32, inner: u32 },
    Fill(String),
}

#[derive(Debug)]
pub struct RecordedCase {
    pub result: CaseResult,
    /// The labels of the groups around it.
    pub groups: Vec<String>,
    pub hits: Footprint,
}

/// A set of units, as its runs. A bitmap of each case's would take ten times the room.
#[derive(Clone, Debug, Default)]
pub struct Footprint(Box<[u8]>);

impl Footprint {
    pub fn of(units: &RoaringBitmap) -> Self {
        Self(runs::encode(units).into())
    }

    pub fn each_run(&self, visit: impl FnMut(Range<u32>)) {
        runs::decode(&self.0, std::slice::from_ref(&(0..u32::MAX)), visit).expect("they were encoded here");
    }

    pub fn units(&self) -> RoaringBitmap {
        let mut units = runs::SetBuilder::default();
        self.each_run(|run| units.add(run));
        units.finish()
    }

    pub fn add(&mut self, more: &RoaringBitmap) {
        *self = Self::of(&(self.units() | more));
    }
}

/// Hits are indexes into `units`. A case that ran twice is listed twice.
#[derive(Debug, Default)]
pub struct Recording {
    pub units: Vec<Unit>,
    pub cases: Vec<RecordedCase>,
    pub scopes: BTreeMap<Origin, RoaringBitmap>,
    pub classes: BTreeMap<String, Class>,
    /// The project's required files, and whether every process traced them.
    pub features: BTreeMap<String, bool>,
    pub signals: BTreeSet<String>,
    pub incomplete: BTreeSet<String>,
    pub rubies: BTreeSet<String>,
    /// When the first process started, in microseconds since 1970.
    pub started_at: Option<u64>,
    numbers: Numbering,
    spans: Vec<Span>,
    helpers: Vec<Process>,
}

/// When and where a case or group ran, to find the processes that it started.
#[derive(Debug)]
struct Span {
    pid: u32,
    time: RangeInclusive<u64>,
    owner: Owner,
}

#[derive(Debug)]
enum Owner {
    Case(usize),
    Group(String),
}

/// What is known of one process while its shard is read.
#[derive(Debug, Default)]
struct Process {
    pid: u32,
    parent: u32,
    started: u64,
    ended: Option<u64>,
    ran_cases: bool,
    numbers: Translation,
    open_cases: FxHashMap<u32, u64>,
    groups: FxHashMap<u32, (u64, String)>,
    scopes: BTreeMap<Origin, RoaringBitmap>,
}

impl Process {
    /// The record with its hits, if it has any, in the recording's numbers.
    fn translate(&self, record: Record) -> Result<(Record, RoaringBitmap)> {
        let hits = match &record {
            Record::CaseEnded { hits, .. } | Record::Credited(_, hits) => self.numbers.of(hits)?,
            _ => RoaringBitmap::new(),
        };
        Ok((record, hits))
    }

    fn origin(&self, credit: Credit) -> Origin {
        match credit {
            Credit::Process => Origin::Process,
            Credit::Group(serial) => {
                self.groups.get(&serial).map_or(Origin::Process, |(_, label)| Origin::Group(label.clone()))
            }
            Credit::Load { path, line, inner } => Origin::Load { path, line, inner },
            Credit::Fill(label) => Origin::Fill(label),
        }
    }
}

impl Recording {
    /// Adds one shard. Call [`Self::finish`] after the last.
    pub fn add_shard(&mut self, mut source: impl Read + Seek) -> Result<()> {
        let mut process = Process::default();
        // Numbered in the process's order, by file and line, its hits need little sorting and lie close together.
        let mut paths = FxHashSet::<Arc<str>>::default();
        let with_shared_path = |(number, mut unit): (u32, Unit)| {
            if let Unit::Line { path, .. } | Unit::Entry { path, .. } = &mut unit {
                match paths.get(path) {
                    Some(known) => *path = Arc::clone(known),
                    None => _ = paths.insert(Arc::clone(path)),
                }
            }
            (number, unit)
        };
        let mut units: Vec<(u32, Unit)> = shard::units(&mut source)?.map(with_shared_path).collect();
        units.sort_unstable_by_key(|(number, _)| *number);
        units.into_iter().for_each(|(number, unit)| process.numbers.insert(number, self.number(unit)));
        source.rewind()?;
        let mut bodies = shard::bodies(source)?.peekable();
        while bodies.peek().is_some() {
            let batch: Vec<_> = bodies.by_ref().take(RECORDS_AT_ONCE).collect();
            let translated: Vec<_> =
                batch.into_par_iter().map(|body| process.translate(codec::decode(&body?)?)).collect();
            for record in translated {
                let (record, hits) = record?;
                self.apply(&mut process, record, hits);
            }
        }
        if !process.open_cases.is_empty() || (process.ran_cases && process.ended.is_none()) {
            self.incomplete.insert("a test process was stopped before it finished".into());
        }
        if process.ran_cases {
            self.adopt(process);
        } else {
            process.numbers = Translation::default();
            self.helpers.push(process);
        }
        Ok(())
    }

    /// Adds a finished recording to this one. A unit may then be listed twice.
    pub fn append(&mut self, other: Self) {
        let first = self.units.len() as u32;
        let shifted = |hits: RoaringBitmap| hits.into_iter().map(|unit| first + unit).collect::<RoaringBitmap>();
        self.units.extend(other.units);
        self.cases.extend(
            other
                .cases
                .into_iter()
                .map(|case| RecordedCase { hits: Footprint::of(&shifted(case.hits.units())), ..case }),
        );
        other.scopes.into_iter().for_each(|(origin, hits)| *self.scopes.entry(origin).or_default() |= shifted(hits));
        other.classes.into_values().for_each(|class| join_class(&mut self.classes, class));
        other.features.into_iter().for_each(|(path, traced)| *self.features.entry(path).or_insert(true) &= traced);
        self.signals.extend(other.signals);
        self.incomplete.extend(other.incomplete);
        self.rubies.extend(other.rubies);
    }

    /// Adds a Ruby process that could not be traced: the tests that started it may depend on any file.
    pub fn add_untraced(&mut self, at: u64) {
        let anything = self.number(Unit::Probe { topic: Topic::Loaded, key: ANY_FILE.into() });
        let scopes = BTreeMap::from([(Origin::Process, RoaringBitmap::from([anything]))]);
        self.helpers.push(Process { started: at, ended: Some(at), scopes, ..Process::default() });
    }

    fn number(&mut self, unit: Unit) -> u32 {
        self.numbers.number(unit, &mut self.units)
    }

    fn apply(&mut self, process: &mut Process, record: Record, hits: RoaringBitmap) {
        match record {
            Record::Start { pid, parent, at, ruby, within_test } => {
                (process.pid, process.parent, process.started) = (pid, parent, at);
                self.started_at = Some(self.started_at.map_or(at, |earlier| earlier.min(at)));
                if !within_test {
                    self.rubies.insert(ruby);
                }
            }
            Record::Unit(..) => {}
            Record::GroupBegan { serial, at, label } => drop(process.groups.insert(serial, (at, label))),
            Record::GroupEnded { serial, at } => {
                if let Some((began, label)) = process.groups.get(&serial) {
                    self.spans.push(Span { pid: process.pid, time: *began..=at, owner: Owner::Group(label.clone()) });
                }
            }
            Record::CaseBegan { serial, at } => drop(process.open_cases.insert(serial, at)),
            Record::CaseEnded { serial, at, result, groups, .. } => {
                let began = process.open_cases.remove(&serial).unwrap_or(at);
                let groups = groups.iter().filter_map(|serial| Some(process.groups.get(serial)?.1.clone())).collect();
                process.ran_cases = true;
                self.spans.push(Span { pid: process.pid, time: began..=at, owner: Owner::Case(self.cases.len()) });
                self.cases.push(RecordedCase { result, groups, hits: Footprint::of(&hits) });
            }
            Record::Credited(credit, _) => *process.scopes.entry(process.origin(credit)).or_default() |= hits,
            Record::Class(class) => join_class(&mut self.classes, class),
            Record::Feature { path, traced } => *self.features.entry(path).or_insert(true) &= traced,
            Record::Signal(name) => drop(self.signals.insert(name)),
            Record::Incomplete(reason) => drop(self.incomplete.insert(reason)),
            Record::End { at } => process.ended = Some(at),
        }
    }

    fn adopt(&mut self, process: Process) {
        for (origin, hits) in process.scopes {
            *self.scopes.entry(origin).or_default() |= hits;
        }
    }

    /// Credits each process that ran no tests to the tests that started it or overlapped its life.
    pub fn finish(&mut self) {
        let helpers = std::mem::take(&mut self.helpers);
        let parents: FxHashMap<u32, u32> = helpers.iter().map(|helper| (helper.pid, helper.parent)).collect();
        let mut by_pid: FxHashMap<u32, Vec<Span>> = FxHashMap::default();
        for span in std::mem::take(&mut self.spans) {
            by_pid.entry(span.pid).or_default().push(span);
        }
        for helper in helpers {
            let lineage = std::iter::successors(Some(helper.parent), |pid| parents.get(pid).copied());
            let starter = lineage.take(parents.len() + 1).find_map(|pid| by_pid.get(&pid));
            // Without a known starter (a test may clear the environment), any test process may be it.
            let spans: Vec<&Span> =
                starter.map_or_else(|| by_pid.values().flatten().collect(), |spans| spans.iter().collect());
            let began_in = |span: &&Span| span.time.contains(&helper.started);
            let in_case = spans.iter().any(|span| began_in(span) && matches!(span.owner, Owner::Case(_)));
            let in_group = starter.is_some() && spans.iter().any(began_in);
            if !in_case && !in_group {
                self.adopt(helper);
                continue;
            }
            let hits = self.as_child_hits(&helper);
            let ended = helper.ended.unwrap_or(u64::MAX);
            for span in spans {
                match &span.owner {
                    Owner::Case(index) if *span.time.start() <= ended && helper.started <= *span.time.end() => {
                        self.cases[*index].hits.add(&hits);
                    }
                    Owner::Group(label) if !in_case && began_in(&span) => {
                        *self.scopes.entry(Origin::Group(label.clone())).or_default() |= &hits;
                    }
                    _ => {}
                }
            }
        }
        self.numbers = Numbering::default();
    }

    /// All that a child process did. Its loads were for the test alone, so they are told apart.
    fn as_child_hits(&mut self, child: &Process) -> RoaringBitmap {
        let mut hits = RoaringBitmap::new();
        for number in child.scopes.values().flatten() {
            hits.insert(match &self.units[number as usize] {
                Unit::Probe { topic: Topic::Loaded, key } => {
                    self.number(Unit::Probe { topic: Topic::LoadedByChild, key: key.clone() })
                }
                _ => number,
            });
        }
        hits
    }
}
