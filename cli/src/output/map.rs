//! What `impact map info` and `impact map export` print.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use impact_map_format::{FileData, Map, MapData, Node, NodeSet, Topic};
use impact_selector::text::{count, duration, number, printable, size};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
pub struct Summary {
    schema: u32,
    path: String,
    format_version: u32,
    bytes: usize,
    recorded_at: u64,
    commit: Option<String>,
    /// The recorded files were exactly those of the commit.
    clean: bool,
    ruby: String,
    cases: usize,
    test_files: u32,
    unrecorded_test_files: u32,
    seconds: f64,
    source_files: u32,
    symbols: usize,
    sources: Vec<String>,
    signals: Vec<String>,
    partial: bool,
    partial_reasons: Vec<String>,
    /// The cases that the next refresh runs, and the test files that it runs as a whole.
    due: u64,
    due_files: usize,
    segments: usize,
    extractor: u32,
    gems: Vec<String>,
}

pub fn due(cases: u64, files: usize) -> String {
    match (count(cases as usize, "test"), files) {
        (_, 0) if cases == 0 => "none".into(),
        (tests, 0) => tests,
        (_, _) if cases == 0 => count(files, "test file"),
        (tests, _) => format!("{tests}, and whatever is new in {}", count(files, "file")),
    }
}

impl Summary {
    pub fn new(path: &Path, map: &Map) -> impact_map_format::Result<Self> {
        let info = map.info().clone();
        Ok(Self {
            extractor: info.extractor(),
            schema: 1,
            path: path.display().to_string(),
            format_version: map.format_version(),
            bytes: map.bytes().len(),
            recorded_at: info.recorded_at,
            commit: info.commit,
            clean: info.tree.is_some(),
            ruby: info.ruby,
            cases: map.case_count(),
            test_files: info.test_files,
            unrecorded_test_files: info.unrecorded_test_files,
            seconds: map.suite_seconds(),
            source_files: info.source_files,
            symbols: map.symbol_count(),
            sources: info.sources,
            signals: info.signals,
            partial: !info.partial.is_empty(),
            partial_reasons: info.partial,
            due: impact_engine::refresh::due_cases(map)?.len(),
            due_files: map.keys_under(Topic::Due, "")?.iter().filter(|(path, _)| !path.is_empty()).count(),
            segments: map.segment_count(),
            gems: info.maker.map(|maker| maker.gems).unwrap_or_default(),
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let age = match impact_selector::storage::seconds_now().saturating_sub(self.recorded_at) as usize {
            seconds @ ..120 => count(seconds, "second"),
            seconds @ ..7200 => count(seconds / 60, "minute"),
            seconds @ ..172_800 => count(seconds / 3600, "hour"),
            seconds => count(seconds / 86_400, "day"),
        };
        let state = self.commit.as_ref().map_or("before the first commit".into(), |id| {
            format!("at {id:.12}{}", if self.clean { "" } else { " with uncommitted changes" })
        });
        let list = |items: &[String], none: &str| if items.is_empty() { none.to_owned() } else { items.join(", ") };
        let rows = [
            ("Map", format!("{} ({}, format {})", self.path, size(self.bytes), self.format_version)),
            ("Recorded", format!("{age} ago, {state}, on Ruby {}", self.ruby)),
            (
                "Tests",
                format!(
                    "{} in {}, {}",
                    number(self.cases),
                    count(self.test_files as usize, "file"),
                    duration(self.seconds)
                ),
            ),
            ("Due", due(self.due, self.due_files)),
            ("Not recorded", count(self.unrecorded_test_files as usize, "test file")),
            (
                "Sources",
                format!(
                    "{}: {} in {}",
                    list(&self.sources, "the whole project"),
                    count(self.symbols, "symbol"),
                    count(self.source_files as usize, "file")
                ),
            ),
            (
                "Made with",
                format!(
                    "extractor {} and {}, in a base and {}",
                    self.extractor,
                    count(self.gems.len(), "locked gem"),
                    count(self.segments, "segment")
                ),
            ),
            ("Signals", list(&self.signals, "none beyond code and files")),
            ("Partial", list(&self.partial_reasons, "no")),
        ];
        rows.iter().try_for_each(|(label, value)| writeln!(out, "{label:13}{}", printable(value)))
    }
}

/// The whole map. Equal sets are listed once, under `sets`, and are referred to by their index there.
pub fn export(data: &MapData) -> Value {
    let mut sets = Sets::default();
    let mut keys: BTreeMap<&str, BTreeMap<&str, usize>> = BTreeMap::new();
    for ((topic, key), nodes) in &data.keys {
        keys.entry(topic.name()).or_default().insert(key, sets.index(nodes));
    }
    let case = |case: &impact_map_format::Case| {
        let test = &data.files[case.file.index()].entry.path;
        json!({"test": test, "line": case.line, "name": case.name, "framework": case.framework, "outcome": case.outcome, "seconds": case.seconds()})
    };
    json!({
        "schema": 1,
        "recorded_at": data.info.recorded_at,
        "commit": data.info.commit,
        "partial_reasons": data.info.partial,
        "cases": data.cases.iter().map(case).collect::<Vec<_>>(),
        "files": data.files.iter().map(|file| export_file(file, &mut sets)).collect::<Vec<_>>(),
        "scopes": data.scopes.iter().map(|(scope, reaches)| json!({"kind": scope.kind, "label": scope.label, "reaches": sets.index(reaches)})).collect::<Vec<_>>(),
        "classes": data.classes,
        "keys": keys,
        "sets": sets.listed,
    })
}

fn export_file(file: &FileData, sets: &mut Sets) -> Value {
    let symbols = file.outline.symbols.iter().zip(&file.ran).enumerate().map(|(index, (symbol, ran))| {
        let references: Vec<&str> = symbol.references().map(|(_, word)| word).collect();
        json!({
            "id": file.entry.symbol_id(index), "kind": symbol.kind, "name": symbol.name, "parent": file.entry.symbol_id(symbol.parent as usize),
            "first_line": symbol.first_line, "last_line": (index > 0).then_some(symbol.last_line), "references": references, "ran": sets.index(ran),
        })
    });
    let symbols: Vec<Value> = symbols.collect();
    let lines: BTreeMap<u32, usize> = file.lines.iter().map(|(line, nodes)| (*line, sets.index(nodes))).collect();
    json!({"path": file.entry.path, "blob": file.entry.blob.as_ref().map(ToString::to_string), "role": file.entry.role, "symbols": symbols, "lines": lines})
}

#[derive(Default)]
struct Sets {
    indexes: rustc_hash::FxHashMap<Vec<u32>, usize>,
    listed: Vec<ExportedSet>,
}

#[derive(Default, Serialize)]
struct ExportedSet {
    cases: Vec<u32>,
    scopes: Vec<u32>,
    symbols: Vec<u32>,
}

impl Sets {
    fn index(&mut self, nodes: &NodeSet) -> usize {
        *self.indexes.entry(nodes.iter().collect()).or_insert_with(|| {
            let mut set = ExportedSet::default();
            for number in nodes {
                match Node::from_number(number) {
                    Node::Case(id) => set.cases.push(id.0),
                    Node::Scope(id) => set.scopes.push(id.0),
                    Node::Symbol(id) => set.symbols.push(id.0),
                }
            }
            self.listed.push(set);
            self.listed.len() - 1
        })
    }
}
