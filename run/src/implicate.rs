//! The changed symbols that a case had to do with: in its backtrace, in what it ran, or on the way to its selection.

use std::cell::OnceCell;

use crate::learnt::learn::{caches, footprint};
use crate::learnt::sources::Sources;
use impact_engine::{Facts, Findings, LinkId, View};
use impact_map_format::shard::Unit;
use impact_map_format::{Map, NodeSet, Recording, Topic};
use impact_selector::change::Change;
use impact_selector::{Result, conventions};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::roster::Case;

pub struct Suspects<'a, 's> {
    map: &'a Map,
    sources: &'a Sources<'s>,
    change: &'a Change,
    findings: &'a Findings,
    /// Each with its digest, once a failure needs it.
    recordings: Vec<(&'a Recording, OnceCell<Digest<'a>>)>,
    /// By file and line, the changed symbols that hold it.
    by_file: FxHashMap<String, FxHashMap<u32, Vec<String>>>,
    links: FxHashMap<(&'a str, &'a str), Vec<LinkId>>,
}

/// A recording's caches, and its units in changed files.
type Digest<'a> = (Vec<(u32, &'a NodeSet)>, NodeSet);

/// Line 0 stands for a file that was read.
fn place_of(unit: &Unit) -> Option<(&str, u32)> {
    match unit {
        Unit::Probe { topic: Topic::Read, key } => Some((key, 0)),
        _ => unit.place(),
    }
}

impl<'a, 's> Suspects<'a, 's> {
    pub fn new(
        map: &'a Map,
        sources: &'a Sources<'s>,
        change: &'a Change,
        findings: &'a Findings,
        recordings: &'a [Recording],
    ) -> Self {
        let recordings = recordings.iter().map(|it| (it, OnceCell::new())).collect();
        let mut links: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (pick, name) in findings.picks.iter().filter_map(|it| Some((it, it.name.as_deref()?))) {
            links.entry((pick.path.as_str(), name)).or_default().push(pick.link);
        }
        Self { map, sources, change, findings, recordings, by_file: FxHashMap::default(), links }
    }

    fn digest(&self, recording: &'a Recording) -> Digest<'a> {
        let is_changed = |(_, unit): &(u32, &Unit)| {
            place_of(unit).is_some_and(|(path, _)| self.change.file(path).is_some()) || !self.data_in(unit).is_empty()
        };
        (caches(recording), (0..).zip(&recording.units).filter(is_changed).map(|it| it.0).collect())
    }

    /// The changed translations that a unit looks up, or the changed fixtures of the table that it queries.
    fn data_in(&self, unit: &Unit) -> Vec<&'a str> {
        let Unit::Probe { topic: topic @ (Topic::Translation | Topic::Table), key } = unit else { return Vec::new() };
        if *topic == Topic::Translation {
            let keys =
                self.findings.symbols.iter().filter(|it| conventions::is_yaml(&it.path)).map(|it| it.name.as_str());
            return keys
                .filter(|name| name.strip_prefix(key).is_some_and(|it| it.is_empty() || it.starts_with('.')))
                .collect();
        }
        let fills =
            |path: &&str| conventions::fixture_sets(path).iter().any(|set| conventions::table_of_fixtures(set) == *key);
        self.change.files.iter().map(|file| file.path.as_str()).filter(fills).collect()
    }

    /// The closest first. A file without symbols stands as its path.
    pub fn of(&mut self, case: &Case) -> Result<Vec<String>> {
        let frames = case.failure().into_iter().flat_map(|it| &it.frames);
        let mut places: Vec<(&str, u32)> = frames
            .filter_map(|it| it.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?))))
            .collect();
        let mut data = Vec::new();
        let trace = case.attempts.iter().find_map(|attempt| attempt.trace);
        if let Some((boot, index)) = trace.filter(|(boot, _)| *boot < self.recordings.len()) {
            let (recording, digest) = (self.recordings[boot].0, &self.recordings[boot].1);
            let (caches, changed) = digest.get_or_init(|| self.digest(recording));
            let hits = footprint(recording, caches, &recording.cases[index]) & changed;
            places.extend(hits.iter().filter_map(|unit| place_of(&recording.units[unit as usize])));
            data.extend(hits.iter().flat_map(|unit| self.data_in(&recording.units[unit as usize])));
        }
        let mut names = Vec::new();
        for (path, line) in places.into_iter().filter(|(path, _)| self.change.file(path).is_some()) {
            if !self.by_file.contains_key(path) {
                self.by_file.insert(path.to_owned(), self.changed_in(path)?);
            }
            let line = if conventions::is_ruby(path) { line } else { 0 };
            names.extend(self.by_file[path].get(&line).into_iter().flatten().cloned());
        }
        names.extend(data.into_iter().map(str::to_owned));
        names.extend(self.links_to(case).filter_map(|link| self.findings.origin(link)).map(str::to_owned));
        let mut seen = FxHashSet::default();
        names.retain(|name| seen.insert(name.clone()));
        Ok(names)
    }

    fn changed_in(&self, path: &str) -> Result<FxHashMap<u32, Vec<String>>> {
        let symbols = self.findings.symbols.iter().filter(|it| it.path == path);
        let changed: FxHashSet<&str> = symbols.map(|it| it.name.as_str()).collect();
        let is_whole = changed.iter().all(|name| *name == path);
        let mut by_line = FxHashMap::from_iter(is_whole.then(|| (0, vec![path.to_owned()])));
        if conventions::is_ruby(path) && !is_whole {
            let outline = self.sources.outline(path)?;
            Facts::consult(self.map, |facts| {
                let view = View::new(facts, path, &outline);
                for code in view.all().skip(1).filter(|it| changed.contains(it.name().as_str())) {
                    let lines = code.symbol().first_line..=code.symbol().last_line;
                    for line in lines.filter(|line| outline.at_line(*line).contains(&code.index)) {
                        by_line.entry(line).or_default().push(code.name());
                    }
                }
            })?;
        }
        Ok(by_line)
    }

    fn links_to(&self, case: &Case) -> impl Iterator<Item = LinkId> {
        let findings = self.findings;
        let recorded =
            findings.evidence.iter().filter(|it| case.number.is_some_and(|number| it.cases.contains(number)));
        let picked = self.links.get(&(case.path.as_str(), case.name.as_str())).cloned().unwrap_or_default();
        recorded.map(|it| it.link).chain(picked)
    }
}
