//! The state of each traced file, and how each piece of compiled code is traced.

use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use impact_syntax::{caches, erb};
use rustc_hash::FxHashMap;

use crate::arena::Arena;
use crate::project::{Project, is_ruby, is_test};
use crate::sites::Site;
use crate::units::{FileSlots, Slot, Units};

/// Ruby 4.0 never frees a traced eval, so one place gets at most this many.
const TRACED_EVALS_PER_PLACE: u32 = 256;

/// A project file. Tracepoints point at it, so it lives as long as the process.
pub struct Source {
    pub path: String,
    pub slots: FileSlots,
    parsed: OnceLock<Parsed>,
    was_loaded: AtomicBool,
}

struct Parsed {
    /// Each site by each line on which it may begin, in order.
    sites: Vec<(u32, &'static Site)>,
    plain_methods: Vec<u32>,
}

impl Source {
    /// The outermost first.
    pub fn sites(&self, line: u32) -> impl Iterator<Item = &'static Site> {
        let all = self.parsed.get().map_or(&[][..], |parsed| &parsed.sites);
        let from_line = &all[all.partition_point(|(own, _)| *own < line)..];
        from_line.iter().take_while(move |(own, _)| *own == line).map(|(_, site)| *site)
    }

    pub fn has_plain_method(&self, line: u32) -> bool {
        self.parsed.get().is_some_and(|parsed| parsed.plain_methods.binary_search(&line).is_ok())
    }

    pub fn was_loaded(&self) -> bool {
        self.was_loaded.load(Relaxed)
    }
}

/// What a tracepoint knows of its code.
pub struct Hook {
    pub source: &'static Source,
    /// The source's own, copied so that most events need not look at the source.
    slots: FileSlots,
    /// Generated code has no lines in its file: all of it counts as the line that generated it.
    fixed_line: Option<u32>,
    pub script: Option<&'static Script>,
}

impl Hook {
    pub fn event(&self, reported_line: i64, is_entry: bool) -> Event {
        let line = self.fixed_line.unwrap_or_else(|| self.slots.clamp(reported_line));
        Event { source: self.source, line, is_entry, slot: self.slots.at(line, is_entry) }
    }
}

/// Generated code. Much of it never runs, so it is parsed when it first does.
pub struct Script {
    text: Box<[u8]>,
    pub site: OnceLock<Option<Site>>,
}

impl Script {
    pub fn parse(&self, event: Event) {
        self.site.get_or_init(|| Site::of_script(&event.source.path, event.line, &self.text));
    }
}

#[derive(Clone, Copy)]
pub struct Event {
    pub source: &'static Source,
    pub line: u32,
    /// A method or block was entered, rather than a line run.
    pub is_entry: bool,
    pub slot: Slot,
}

impl Event {
    pub fn entry(source: &'static Source, line: u32) -> Self {
        Hook { source, slots: source.slots, fixed_line: None, script: None }.event(line.into(), true)
    }
}

pub enum Tracing {
    /// Lines, and the entries that no line shows.
    Lines(&'static Hook),
    /// A compiled template that has kept its lines. An entry would mark them as unusable.
    OnlyLines(&'static Hook),
    Entries(&'static Hook),
    Everything(&'static Hook),
}

/// A string that is evaluated.
#[derive(Clone, Copy)]
pub struct Eval<'a> {
    pub script: &'a [u8],
    pub first_line: i64,
    /// It has a method or a block, which could run later.
    pub leaves_code: bool,
}

/// The lines for which tracing is given up.
pub struct Cutoff(pub RangeInclusive<u32>);

#[derive(Default)]
pub struct Sources {
    /// The process runs little of what it loads.
    is_brief: bool,
    by_path: FxHashMap<String, &'static Source>,
    unparsed: FxHashMap<&'static str, Vec<u8>>,
    /// With how many evals each has traced.
    hooks: FxHashMap<(&'static str, Option<u32>), (&'static Hook, u32)>,
    kept_sources: Arena<Option<Source>>,
    kept_hooks: Arena<Option<Hook>>,
    kept_scripts: Arena<Option<Script>>,
    kept_sites: Arena<Option<Site>>,
}

impl Sources {
    pub fn new(is_brief: bool) -> Self {
        Self { is_brief, ..Self::default() }
    }

    pub fn is_brief(&self) -> bool {
        self.is_brief
    }

    pub fn known(&self, path: &str) -> Option<&'static Source> {
        self.by_path.get(path).copied()
    }

    pub fn open(&mut self, project: &Project, path: &str, units: &mut Units) -> Option<&'static Source> {
        if self.known(path).is_none() && project.traces(path) {
            let text = project.read(path)?;
            let slots = units.add_file(path, memchr::memchr_iter(b'\n', &text).count() + 2);
            let source = Source { path: path.to_owned(), slots, parsed: OnceLock::new(), was_loaded: false.into() };
            let source = self.kept_sources.keep(source);
            self.by_path.insert(path.to_owned(), source);
            self.unparsed.insert(&source.path, text);
        }
        self.known(path)
    }

    /// In a brief process, a file is parsed only when one of its methods or blocks first runs.
    pub fn entered(&mut self, source: &'static Source) {
        if source.parsed.get().is_none() && source.was_loaded() {
            self.parse(source);
        }
    }

    fn parse(&mut self, source: &'static Source) {
        let Some(text) = self.unparsed.remove(source.path.as_str()) else { return };
        let reading = caches::read(&text, is_test(&source.path));
        let mut sites = Vec::new();
        for found in &reading.sites {
            let site = self.kept_sites.keep(Site::new(&source.path, found));
            for line in &found.starts {
                sites.push((*line, site));
                for is_entry in [false, true] {
                    source.slots.at(*line, is_entry).state.mark_site(site.matters_only_on_modules());
                }
            }
        }
        sites.sort_by_key(|(line, _)| *line);
        source.parsed.get_or_init(|| Parsed { sites, plain_methods: reading.plain_methods });
    }

    pub fn for_load(&mut self, source: &'static Source) -> Tracing {
        source.was_loaded.store(true, Relaxed);
        if !self.is_brief {
            self.parse(source);
        }
        let hook = self.hook(source, None).0;
        // Code that runs seldom pays less for its entries than for finding out which it needs.
        if self.is_brief || is_test(&source.path) { Tracing::Everything(hook) } else { Tracing::Lines(hook) }
    }

    /// None if the eval leaves no code behind that could run later.
    pub fn for_eval(&mut self, source: &'static Source, eval: Eval<'_>) -> Result<Option<Tracing>, Cutoff> {
        let is_code = is_ruby(&source.path) || source.was_loaded();
        let is_whole_file = is_code && !source.was_loaded() && eval.first_line <= 1;
        if !is_whole_file && !eval.leaves_code {
            return Ok(None);
        }
        let fixed_line = (!is_whole_file).then(|| if is_code { source.slots.clamp(eval.first_line) } else { 1 });
        let (hook, count) = self.hook(source, fixed_line);
        if *count == TRACED_EVALS_PER_PLACE {
            return Err(Cutoff(fixed_line.map_or(1..=source.slots.clamp(i64::MAX), |line| line..=line)));
        }
        *count += 1;
        let hook = *hook;
        Ok(Some(if is_whole_file {
            self.parse(source);
            Tracing::Everything(hook)
        } else if is_code {
            let script = self.kept_scripts.keep(Script { text: eval.script.into(), site: OnceLock::new() });
            Tracing::Entries(self.kept_hooks.keep(Hook { script: Some(script), ..*hook }))
        } else if self.keeps_lines(source, eval) {
            Tracing::OnlyLines(self.hook(source, None).0)
        } else {
            Tracing::Entries(hook)
        }))
    }

    /// Whether the lines of a compiled template are the template's own.
    fn keeps_lines(&self, source: &Source, eval: Eval<'_>) -> bool {
        let text = self.unparsed.get(source.path.as_str()).filter(|_| !self.is_brief);
        text.is_some_and(|text| erb::keeps_lines(text, eval.script, eval.first_line))
    }

    fn hook(&mut self, source: &'static Source, fixed_line: Option<u32>) -> &mut (&'static Hook, u32) {
        let new = || (self.kept_hooks.keep(Hook { source, slots: source.slots, fixed_line, script: None }), 0);
        self.hooks.entry((&source.path, fixed_line)).or_insert_with(new)
    }
}
