//! The state of each traced file, and how each piece of compiled code is traced.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::project::{Project, is_ruby};
use crate::sites::{self, Site};

/// Ruby 4.0 never frees a traced eval, so one place gets at most this many.
const TRACED_EVALS_PER_PLACE: u32 = 256;
/// Bounds the stamps of a generated file; later lines count as this one.
const MOST_LINES: usize = 1 << 20;

/// One thing that can be hit.
#[derive(Default)]
pub struct Slot {
    /// The epoch in which it was last credited to the running test.
    pub stamp: AtomicU32,
    /// Its unit's number plus one; 0 before the first hit.
    pub unit: AtomicU32,
}

#[derive(Default)]
pub struct Line {
    pub ran: Slot,
    pub entered: Slot,
    pub site: Option<Box<Site>>,
}

/// A project file. Tracepoints point at it, so it lives as long as the process.
pub struct Source {
    pub path: String,
    pub lines: Box<[Line]>,
    loads: AtomicU32,
}

impl Source {
    fn new(path: &str, text: &[u8]) -> Self {
        let count = (memchr::memchr_iter(b'\n', text).count() + 2).min(MOST_LINES);
        let mut lines: Box<[Line]> = std::iter::repeat_with(Line::default).take(count).collect();
        if is_ruby(path) {
            for site in sites::scan(path, text) {
                if let Some(line) = lines.get_mut(*site.lines.start() as usize) {
                    line.site = Some(Box::new(site));
                }
            }
        }
        Self { path: path.to_owned(), lines, loads: AtomicU32::new(0) }
    }

    /// An eval may claim any line number.
    pub fn clamp(&self, line: i64) -> u32 {
        line.clamp(1, self.lines.len() as i64 - 1) as u32
    }

    pub fn was_loaded(&self) -> bool {
        self.loads.load(Relaxed) > 0
    }
}

/// What a tracepoint knows of its code.
pub struct Hook {
    pub source: &'static Source,
    /// Generated code has no lines in its file: all of it counts as the line that generated it.
    fixed_line: Option<u32>,
}

impl Hook {
    pub fn line_for(&self, reported: i64) -> u32 {
        self.fixed_line.unwrap_or_else(|| self.source.clamp(reported))
    }
}

pub enum Tracing {
    Lines(&'static Hook),
    Entries(&'static Hook),
}

#[derive(Default)]
pub struct Sources {
    by_path: FxHashMap<String, &'static Source>,
    /// With how many evals each has traced.
    hooks: FxHashMap<(&'static str, Option<u32>), (&'static Hook, u32)>,
}

impl Sources {
    pub fn known(&self, path: &str) -> Option<&'static Source> {
        self.by_path.get(path).copied()
    }

    pub fn open(&mut self, project: &Project, path: &str) -> Option<&'static Source> {
        if self.known(path).is_none() && project.traces(path) {
            let source = Box::leak(Box::new(Source::new(path, &project.read(path)?)));
            self.by_path.insert(path.to_owned(), source);
        }
        self.known(path)
    }

    pub fn for_load(&mut self, source: &'static Source) -> Tracing {
        source.loads.fetch_add(1, Relaxed);
        Tracing::Lines(self.hook(source, None).0)
    }

    /// None if the eval leaves no code behind that could run later.
    pub fn for_eval(&mut self, source: &'static Source, script: &[u8], first_line: i64) -> Option<Tracing> {
        let is_code = is_ruby(&source.path) || source.was_loaded();
        let is_whole_file = is_code && !source.was_loaded() && first_line <= 1;
        if !is_whole_file && !defines_code(script) {
            return None;
        }
        let fixed_line = (!is_whole_file).then(|| if is_code { source.clamp(first_line) } else { 1 });
        let (hook, count) = self.hook(source, fixed_line);
        *count += 1;
        (*count <= TRACED_EVALS_PER_PLACE).then_some(if is_whole_file {
            Tracing::Lines(hook)
        } else {
            Tracing::Entries(hook)
        })
    }

    fn hook(&mut self, source: &'static Source, fixed_line: Option<u32>) -> &mut (&'static Hook, u32) {
        let new = || (&*Box::leak(Box::new(Hook { source, fixed_line })), 0);
        self.hooks.entry((&source.path, fixed_line)).or_insert_with(new)
    }
}

fn defines_code(script: &[u8]) -> bool {
    let starts_word = |at: usize| at == 0 || !(script[at - 1].is_ascii_alphanumeric() || script[at - 1] == b'_');
    ["def ", "define_", "proc ", "proc{", "Proc.new", "lambda", "->"]
        .iter()
        .any(|word| memmem::find_iter(script, word).any(starts_word))
}
