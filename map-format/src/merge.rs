//! Joining the maps of one tree.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::moves::{Move, Moves};
use crate::{FileData, MapData};
use impact_model::{Case, Class, Info, Outline, Scope};
use impact_model::{CaseId, FIRST_SCOPE, FIRST_SYMBOL, FileId, NodeSet, ScopeKind};

/// For each symbol of an older outline, the symbol of a newer one that carries on its history.
pub type SymbolMatcher<'a> = &'a dyn Fn(&Outline, &Outline) -> Vec<Option<usize>>;

pub fn join_class(classes: &mut BTreeMap<String, Class>, class: Class) {
    let known = match classes.entry(class.name.clone()) {
        Entry::Vacant(slot) => slot.insert(Class { parents: Vec::new(), methods: Vec::new(), ..class.clone() }),
        Entry::Occupied(slot) => slot.into_mut(),
    };
    known.foreign &= class.foreign;
    known.table = known.table.take().max(class.table);
    for (names, more) in [(&mut known.parents, class.parents), (&mut known.methods, class.methods)] {
        names.extend(more);
        names.sort_unstable();
        names.dedup();
    }
}

/// Joins maps into one that has the files of the last. `counts` says whether the cases of a file, in the map with some
/// index, count. Where all maps describe the same files, their order does not matter. Derived keys are left out.
pub fn merge(maps: Vec<MapData>, counts: impl Fn(usize, &str) -> bool) -> MapData {
    let mut merged = MapData { info: join_info(&maps), files: join_files(&maps), ..MapData::default() };
    let case_numbers = join_cases(&maps, &mut merged, counts);
    let is_felt = |(scope, reaches): &&(Scope, NodeSet)| scope.kind != ScopeKind::Group || !reaches.is_empty();
    let scopes = maps.iter().flat_map(|map| &map.scopes).filter(is_felt).map(|(scope, _)| scope);
    merged.scopes = BTreeSet::from_iter(scopes).into_iter().map(|scope| (scope.clone(), NodeSet::new())).collect();
    merged.assign_ranges();

    let mut classes = BTreeMap::new();
    for (map, cases) in maps.into_iter().zip(case_numbers) {
        Renumbering::new(&map, &merged, cases).copy_edges(&map, &mut merged);
        map.classes.into_iter().for_each(|class| join_class(&mut classes, class));
    }
    merged.classes = classes.into_values().collect();
    merged
}

fn join_info(maps: &[MapData]) -> Info {
    let infos = || maps.iter().map(|map| &map.info);
    let union = |list: fn(&Info) -> &Vec<String>| -> Vec<String> {
        infos().flat_map(list).cloned().collect::<BTreeSet<_>>().into_iter().collect()
    };
    let newest = infos()
        .max_by_key(|info| (!info.ruby.is_empty(), info.recorded_at, &info.commit, &info.ruby))
        .cloned()
        .unwrap_or_default();
    Info {
        recorded_at: infos().map(|info| info.recorded_at).min().unwrap_or_default(),
        tree: maps.last().and_then(|map| map.info.tree.clone()),
        sources: if infos().any(|info| info.sources.is_empty()) { Vec::new() } else { union(|info| &info.sources) },
        partial: union(|info| &info.partial),
        watched: Vec::new(),
        signals: union(|info| &info.signals),
        parts: infos().fold(0, |sum, info| sum.saturating_add(info.parts)),
        maker: infos().filter_map(|info| info.maker.clone()).max_by_key(|it| it.gems.clone()),
        ..newest
    }
}

/// The files of the last map, with the ignored ones of all.
fn join_files(maps: &[MapData]) -> Vec<FileData> {
    let mut files = BTreeMap::<&str, FileData>::new();
    for (age, map) in maps.iter().rev().enumerate() {
        for file in &map.files {
            let (path, entry) = (file.entry.path.as_str(), &file.entry);
            let bare = || FileData { entry: entry.clone(), outline: file.outline.clone(), ..FileData::default() };
            match files.entry(path) {
                Entry::Vacant(slot) if age == 0 || entry.ignored => drop(slot.insert(bare())),
                Entry::Vacant(_) => {}
                Entry::Occupied(slot) => {
                    let known = slot.into_mut();
                    known.entry.role = known.entry.role.max(entry.role);
                    known.entry.is_test |= entry.is_test;
                    if known.outline.symbols.is_empty() && known.entry.blob == entry.blob {
                        known.outline = file.outline.clone();
                    }
                }
            }
        }
    }
    files.into_values().collect()
}

/// Fills `merged.cases`, and gives each map's cases their new ids.
fn join_cases(
    maps: &[MapData],
    merged: &mut MapData,
    counts: impl Fn(usize, &str) -> bool,
) -> Vec<Vec<Option<CaseId>>> {
    type Identity<'a> = (FileId, u32, &'a str, &'a str);
    let mut identities: Vec<Vec<Option<Identity<'_>>>> = Vec::new();
    let mut cases: BTreeMap<Identity<'_>, Case> = BTreeMap::new();
    for (at, map) in maps.iter().enumerate().rev() {
        let of_map = map.cases.iter().map(|case| {
            let path = &map.files[case.file.index()].entry.path;
            let file = FileId(merged.file_index(path).filter(|_| counts(at, path))? as u32);
            let identity = (file, case.line, case.name.as_str(), case.locator.as_str());
            let known = cases.entry(identity).or_insert_with(|| Case { file, ..case.clone() });
            known.micros = known.micros.max(case.micros);
            known.failure = known.failure.max(case.failure);
            known.outcome = known.outcome.and(case.outcome);
            Some(identity)
        });
        identities.insert(0, of_map.collect());
    }
    let order: Vec<Identity<'_>> = cases.keys().copied().collect();
    merged.cases = cases.into_values().collect();
    let id = |identity: Option<Identity<'_>>| Some(CaseId(order.binary_search(&identity?).ok()? as u32));
    identities.into_iter().map(|of_map| of_map.into_iter().map(id).collect()).collect()
}

/// How the nodes of one map are numbered in the merged one.
struct Renumbering {
    moves: Moves,
    /// For each of the merged files, this map's index of it, if it has the same outline.
    files: Vec<Option<usize>>,
    scopes: Vec<Option<usize>>,
}

impl Renumbering {
    fn new(map: &MapData, merged: &MapData, cases: Vec<Option<CaseId>>) -> Self {
        let position = |scope: &Scope| merged.scopes.binary_search_by(|(other, _)| other.cmp(scope)).ok();
        let scopes: Vec<_> = map.scopes.iter().map(|(scope, _)| position(scope)).collect();
        let single = |(to, from): (Option<u32>, u32)| Some(Move { from, to: to?, count: 1 });
        let of_scopes = scopes.iter().map(|it| it.map(|index| FIRST_SCOPE + index as u32)).zip(FIRST_SCOPE..);
        let mut moves: Vec<_> =
            cases.into_iter().map(|it| it.map(|id| id.0)).zip(0..).chain(of_scopes).filter_map(single).collect();
        let mut files = vec![None; merged.files.len()];
        for (source, FileData { entry, outline, .. }) in map.files.iter().enumerate() {
            if let Some(target) = merged.file_index(&entry.path).filter(|at| merged.files[*at].outline == *outline) {
                let (from, to) =
                    (FIRST_SYMBOL + entry.symbols.start, FIRST_SYMBOL + merged.files[target].entry.symbols.start);
                moves.push(Move { from, to, count: outline.symbols.len() as u32 });
                files[target] = Some(source);
            }
        }
        Self { moves: moves.into_iter().collect(), files, scopes }
    }

    fn copy_edges(&self, map: &MapData, merged: &mut MapData) {
        merged.files.par_iter_mut().zip(&self.files).for_each(|(target, source)| {
            let Some(file) = source.map(|index| &map.files[index]) else { return };
            target.ran.iter_mut().zip(&file.ran).for_each(|(all, ran)| *all |= self.moves.apply(ran));
            target.add_lines(self.moves.apply_to_lines(&file.lines));
        });
        for ((_, reaches), index) in map.scopes.iter().zip(&self.scopes) {
            index.iter().for_each(|index| merged.scopes[*index].1 |= self.moves.apply(reaches));
        }
        for ((topic, key), nodes) in map.keys.iter().filter(|((topic, _), _)| !topic.is_derived()) {
            merged.add(*topic, key, &self.moves.apply(nodes));
        }
    }
}
