//! The state of each traced file, and how each piece of compiled code is traced.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::arena::Arena;
use crate::entries;
use crate::project::{Project, is_ruby, is_test};
use crate::sites::{self, Site};
use crate::units::{FileSlots, Slot, Units};

/// Ruby 4.0 never frees a traced eval, so one place gets at most this many.
const TRACED_EVALS_PER_PLACE: u32 = 256;
/// Bounds the state of a generated file; later lines count as this one.
const MOST_LINES: usize = 1 << 20;

/// A project file. Tracepoints point at it, so it lives as long as the process.
pub struct Source {
    pub path: String,
    pub slots: FileSlots,
    /// In the order of their lines.
    sites: Vec<(u32, &'static Site)>,
    plain_signatures: Vec<u32>,
    loads: AtomicU32,
}

impl Source {
    fn new(path: &str, text: &[u8], units: &mut Units, arena: &mut Arena<Option<Site>>) -> Self {
        let count = (memchr::memchr_iter(b'\n', text).count() + 2).min(MOST_LINES) as u32;
        let slots = units.add_file(path, count);
        let code = if is_ruby(path) { text } else { &[] };
        let sites = sites::scan(path, code).into_iter().map(|site| (*site.lines.start(), arena.keep(site)));
        let sites: Vec<_> = sites.filter(|(line, _)| *line < count).collect();
        for (line, site) in &sites {
            for is_entry in [false, true] {
                slots.at(*line, is_entry).state.mark_site(site.matters_only_on_modules());
            }
        }
        let plain_signatures = entries::plain_signatures(code);
        Self { path: path.to_owned(), slots, sites, plain_signatures, loads: AtomicU32::new(0) }
    }

    pub fn site(&self, line: u32) -> Option<&'static Site> {
        Some(self.sites[self.sites.binary_search_by_key(&line, |(line, _)| *line).ok()?].1)
    }

    pub fn has_plain_signature(&self, line: u32) -> bool {
        self.plain_signatures.binary_search(&line).is_ok()
    }

    pub fn was_loaded(&self) -> bool {
        self.loads.load(Relaxed) > 0
    }
}

/// What a tracepoint knows of its code.
pub struct Hook {
    pub source: &'static Source,
    /// The source's own, copied so that most events need not look at the source.
    slots: FileSlots,
    /// Generated code has no lines in its file: all of it counts as the line that generated it.
    fixed_line: Option<u32>,
    /// Stands for all of the generated code, if that may keep a value.
    site: Option<&'static Site>,
}

impl Hook {
    pub fn site(&self, line: u32) -> Option<&'static Site> {
        self.site.or_else(|| self.source.site(line))
    }

    pub fn event(&self, reported_line: i64, is_entry: bool) -> Event {
        let line = self.fixed_line.unwrap_or_else(|| self.slots.clamp(reported_line));
        Event { source: self.source, line, is_entry, slot: self.slots.at(line, is_entry) }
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
        Hook { source, slots: source.slots, fixed_line: None, site: None }.event(line.into(), true)
    }
}

pub enum Tracing {
    /// Lines, and the entries that no line shows.
    Lines(&'static Hook),
    Entries(&'static Hook),
    Everything(&'static Hook),
}

#[derive(Default)]
pub struct Sources {
    /// `impact run` started the process, for a few of the tests.
    is_brief: bool,
    by_path: FxHashMap<String, &'static Source>,
    /// With how many evals each has traced.
    hooks: FxHashMap<(&'static str, Option<u32>, bool), (&'static Hook, u32)>,
    kept_sources: Arena<Option<Source>>,
    kept_hooks: Arena<Option<Hook>>,
    kept_sites: Arena<Option<Site>>,
}

impl Sources {
    pub fn new() -> Self {
        Self { is_brief: std::env::var_os("IMPACT_RUN").is_some(), ..Self::default() }
    }

    pub fn is_brief(&self) -> bool {
        self.is_brief
    }

    pub fn known(&self, path: &str) -> Option<&'static Source> {
        self.by_path.get(path).copied()
    }

    pub fn open(&mut self, project: &Project, path: &str, units: &mut Units) -> Option<&'static Source> {
        if self.known(path).is_none() && project.traces(path) {
            let source = self.kept_sources.keep(Source::new(path, &project.read(path)?, units, &mut self.kept_sites));
            self.by_path.insert(path.to_owned(), source);
        }
        self.known(path)
    }

    pub fn for_load(&mut self, source: &'static Source) -> Tracing {
        source.loads.fetch_add(1, Relaxed);
        let hook = self.hook(source, None, None).0;
        // Code that runs seldom pays less for its entries than for finding out which it needs.
        if self.is_brief || is_test(&source.path) { Tracing::Everything(hook) } else { Tracing::Lines(hook) }
    }

    /// None if the eval leaves no code behind that could run later.
    pub fn for_eval(&mut self, source: &'static Source, script: &[u8], first_line: i64) -> Option<Tracing> {
        let is_code = is_ruby(&source.path) || source.was_loaded();
        let is_whole_file = is_code && !source.was_loaded() && first_line <= 1;
        if !is_whole_file && !defines_code(script) {
            return None;
        }
        let fixed_line = (!is_whole_file).then(|| if is_code { source.slots.clamp(first_line) } else { 1 });
        let site = fixed_line.filter(|_| is_code).and_then(|line| sites::of_script(&source.path, line, script));
        let (hook, count) = self.hook(source, fixed_line, site);
        *count += 1;
        (*count <= TRACED_EVALS_PER_PLACE).then_some(if is_whole_file {
            Tracing::Everything(hook)
        } else {
            Tracing::Entries(hook)
        })
    }

    fn hook(
        &mut self,
        source: &'static Source,
        fixed_line: Option<u32>,
        site: Option<Site>,
    ) -> &mut (&'static Hook, u32) {
        self.hooks.entry((&source.path, fixed_line, site.is_some())).or_insert_with(|| {
            let site = site.map(|site| self.kept_sites.keep(site));
            site.inspect(|site| source.slots.at(*site.lines.start(), true).state.mark_site(false));
            (self.kept_hooks.keep(Hook { source, slots: source.slots, fixed_line, site }), 0)
        })
    }
}

fn defines_code(script: &[u8]) -> bool {
    let starts_word = |at: usize| at == 0 || !(script[at - 1].is_ascii_alphanumeric() || script[at - 1] == b'_');
    ["def ", "define_", "proc ", "proc{", "Proc.new", "lambda", "->"]
        .iter()
        .any(|word| memmem::find_iter(script, word).any(starts_word))
}
