//! The changed symbols that a case had to do with: in its backtrace, in what it ran, or on the way to its selection.

use std::cell::OnceCell;

use crate::learnt::learn::{caches, footprint};
use crate::learnt::sources::Sources;
use impact_engine::{Facts, Findings, LinkId, View};
use impact_map_format::shard::Unit;
use impact_map_format::{Map, NodeSet, Recording, Topic};
use impact_selector::Result;
use impact_selector::change::Change;
use rustc_hash::FxHashMap;

use crate::roster::Case;

pub struct Suspects<'a, 's> {
    map: &'a Map,
    sources: &'a Sources<'s>,
    change: &'a Change,
    findings: &'a Findings,
    /// Each with its digest, once a failure needs it.
    recordings: Vec<(&'a Recording, OnceCell<Digest<'a>>)>,
    by_place: FxHashMap<(String, u32), Vec<String>>,
}

/// A recording's caches, and its units in changed files.
type Digest<'a> = (Vec<(u32, &'a NodeSet)>, NodeSet);

/// Line 0 stands for a file that was read.
fn place_of(unit: &Unit) -> Option<(&str, u32)> {
    match unit {
        Unit::Line { path, line } | Unit::Entry { path, line } => Some((path, *line)),
        Unit::Probe { topic: Topic::Read, key } => Some((key, 0)),
        Unit::Probe { .. } => None,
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
        Self { map, sources, change, findings, recordings, by_place: FxHashMap::default() }
    }

    fn digest(&self, recording: &'a Recording) -> Digest<'a> {
        let is_changed =
            |(_, unit): &(u32, &Unit)| place_of(unit).is_some_and(|(path, _)| self.change.file(path).is_some());
        (caches(recording), (0..).zip(&recording.units).filter(is_changed).map(|it| it.0).collect())
    }

    /// The closest first. A file without symbols stands as its path.
    pub fn of(&mut self, case: &Case) -> Result<Vec<String>> {
        let frames = case.failure().into_iter().flat_map(|it| &it.frames);
        let mut places: Vec<(&str, u32)> = frames
            .filter_map(|it| it.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?))))
            .collect();
        if let Some((boot, index)) = case.attempts.iter().find_map(|attempt| attempt.trace) {
            let (recording, digest) = (self.recordings[boot].0, &self.recordings[boot].1);
            let (caches, changed) = digest.get_or_init(|| self.digest(recording));
            let hits = footprint(recording, caches, &recording.cases[index]) & changed;
            places.extend(hits.iter().filter_map(|unit| place_of(&recording.units[unit as usize])));
        }
        let mut names = Vec::new();
        for (path, line) in places.into_iter().filter(|(path, _)| self.change.file(path).is_some()) {
            let place = (path.to_owned(), line);
            if !self.by_place.contains_key(&place) {
                self.by_place.insert(place.clone(), self.changed_at(path, line)?);
            }
            names.extend(self.by_place[&place].iter().cloned());
        }
        names.extend(self.links_to(case).filter_map(|link| self.findings.origin(link)).map(str::to_owned));
        let mut seen = rustc_hash::FxHashSet::default();
        names.retain(|name| seen.insert(name.clone()));
        Ok(names)
    }

    fn changed_at(&self, path: &str, line: u32) -> Result<Vec<String>> {
        let changed: Vec<&str> =
            self.findings.symbols.iter().filter(|it| it.path == path).map(|it| it.name.as_str()).collect();
        if line == 0 || !impact_selector::conventions::is_ruby(path) {
            return Ok(Vec::from_iter((changed.is_empty() || changed == [path]).then(|| path.to_owned())));
        }
        let outline = self.sources.outline(path)?;
        let names =
            |facts: &Facts<'_>| View::new(facts, path, &outline).at_line(line).iter().map(|it| it.name()).collect();
        let names: Vec<String> = Facts::consult(self.map, names)?;
        Ok(names.into_iter().filter(|name| changed.contains(&name.as_str())).collect())
    }

    fn links_to(&self, case: &Case) -> impl Iterator<Item = LinkId> {
        let findings = self.findings;
        let recorded =
            findings.evidence.iter().filter(|it| case.number.is_some_and(|number| it.cases.contains(number)));
        let picked = findings.picks.iter().filter(|it| it.path == case.path && it.name.as_ref() == Some(&case.name));
        recorded.map(|it| it.link).chain(picked.map(|it| it.link))
    }
}
