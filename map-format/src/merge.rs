//! Joining maps. Edges are only ever added.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::{FileData, MapData};
use impact_model::{Case, Class, Info, Outline, Scope};
use impact_model::{CaseId, FileId, Node, NodeSet, ScopeId, set_of_sorted};

/// For each symbol of an older outline, the symbol of a newer one that carries on its history.
pub type SymbolMatcher<'a> = &'a dyn Fn(&Outline, &Outline) -> Vec<Option<usize>>;

pub(crate) fn join_class(classes: &mut BTreeMap<String, Class>, class: Class) {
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

/// Joins maps into one that has `files`, as [`join_files`] gives them. What a map saw of another version of a file
/// is carried over by `matcher`. Where all maps describe the same files, their order does not matter. Derived keys
/// are left out.
pub fn merge(maps: &[MapData], files: Vec<FileData>, matcher: SymbolMatcher<'_>) -> MapData {
    let mut merged = MapData { info: join_info(maps), files, ..MapData::default() };
    let case_numbers = join_cases(maps, &mut merged);
    let scopes: BTreeSet<&Scope> = maps.iter().flat_map(|map| &map.scopes).map(|(scope, _)| scope).collect();
    merged.scopes = scopes.into_iter().map(|scope| (scope.clone(), NodeSet::new())).collect();
    merged.assign_ranges();

    let mut classes = BTreeMap::new();
    for (map, cases) in maps.iter().zip(case_numbers) {
        let renumbering = Renumbering::new(map, &merged, cases, matcher);
        renumbering.copy_edges(map, &mut merged);
        map.classes.iter().for_each(|class| join_class(&mut classes, class.clone()));
    }
    merged.classes = classes.into_values().collect();
    merged
}

fn join_info(maps: &[MapData]) -> Info {
    let infos = || maps.iter().map(|map| &map.info);
    let union = |list: fn(&Info) -> &Vec<String>| -> Vec<String> {
        infos().flat_map(list).cloned().collect::<BTreeSet<_>>().into_iter().collect()
    };
    let newest = infos().max_by_key(|info| (info.recorded_at, &info.commit, &info.ruby)).cloned().unwrap_or_default();
    Info {
        recorded_at: infos().map(|info| info.recorded_at).min().unwrap_or_default(),
        tree: maps.last().and_then(|map| map.info.tree.clone()),
        sources: if infos().any(|info| info.sources.is_empty()) { Vec::new() } else { union(|info| &info.sources) },
        partial: union(|info| &info.partial),
        watched: Vec::new(),
        signals: union(|info| &info.signals),
        parts: infos().fold(0, |sum, info| sum.saturating_add(info.parts)),
        ..newest
    }
}

/// The files of the last map, with the ignored ones of all. One that `is_unseen` by the last stays as the others
/// have it, be that another version or none.
pub fn join_files(maps: &[MapData], is_unseen: impl Fn(&FileData) -> bool) -> Vec<FileData> {
    let (mut files, mut unseen) = (BTreeMap::<&str, FileData>::new(), BTreeSet::new());
    for (age, map) in maps.iter().rev().enumerate() {
        for file in &map.files {
            let (path, entry) = (file.entry.path.as_str(), &file.entry);
            let bare = || FileData { entry: entry.clone(), outline: file.outline.clone(), ..FileData::default() };
            match files.entry(path) {
                Entry::Vacant(_) if age == 0 && is_unseen(file) => _ = unseen.insert(path),
                Entry::Vacant(slot) if age == 0 || entry.ignored || unseen.contains(path) => drop(slot.insert(bare())),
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
fn join_cases(maps: &[MapData], merged: &mut MapData) -> Vec<Vec<Option<CaseId>>> {
    type Identity<'a> = (FileId, u32, &'a str, &'a str);
    let mut identities: Vec<Vec<Option<Identity<'_>>>> = Vec::new();
    let mut cases: BTreeMap<Identity<'_>, Case> = BTreeMap::new();
    // Lines move between versions of a file, so there a case is known by its name alone.
    let mut by_name: BTreeMap<(FileId, &str), Identity<'_>> = BTreeMap::new();
    for map in maps.iter().rev() {
        let of_map = map.cases.iter().map(|case| {
            let entry = &map.files[case.file.index()].entry;
            let index = merged.file_index(&entry.path)?;
            let (file, current) = (FileId(index as u32), &merged.files[index]);
            let identity = (file, case.line, case.name.as_str(), case.locator.as_str());
            if current.entry.blob != entry.blob {
                // A case of an older version that did not run again has no known line: it counts as unrecorded.
                return by_name.get(&(file, case.name.as_str())).copied();
            }
            by_name.entry((file, &case.name)).or_insert(identity);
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
    cases: Vec<Option<CaseId>>,
    scopes: Vec<usize>,
    /// For each of the merged files, this map's version of it, and where each of that version's symbols went.
    files: Vec<Option<(usize, Vec<Option<usize>>)>>,
    symbol_nodes: Vec<Option<Node>>,
}

impl Renumbering {
    fn new(map: &MapData, merged: &MapData, cases: Vec<Option<CaseId>>, matcher: SymbolMatcher<'_>) -> Self {
        let position = |scope: &Scope| merged.scopes.partition_point(|(other, _)| other < scope);
        let (mut files, mut symbol_nodes) = (vec![None; merged.files.len()], Vec::new());
        for (source, file) in map.files.iter().enumerate() {
            let count = file.outline.symbols.len();
            let Some(target) = merged.file_index(&file.entry.path) else {
                symbol_nodes.resize(symbol_nodes.len() + count, None);
                continue;
            };
            let FileData { entry, outline, .. } = &merged.files[target];
            let matches = match outline {
                _ if *outline == file.outline => (0..count).map(Some).collect(),
                _ if outline.symbols.is_empty() => vec![None; count],
                _ => matcher(&file.outline, outline),
            };
            symbol_nodes.extend(matches.iter().map(|index| index.map(|index| Node::Symbol(entry.symbol_id(index)))));
            files[target] = Some((source, matches));
        }
        Self { cases, scopes: map.scopes.iter().map(|(scope, _)| position(scope)).collect(), files, symbol_nodes }
    }

    fn apply(&self, set: &NodeSet) -> NodeSet {
        let node = |number| match Node::from_number(number) {
            Node::Case(id) => self.cases[id.index()].map(Node::Case),
            Node::Scope(id) => Some(Node::Scope(ScopeId(self.scopes[id.index()] as u32))),
            Node::Symbol(id) => self.symbol_nodes[id.index()],
        };
        let mut numbers = Vec::with_capacity(set.len() as usize);
        set.iter().filter_map(node).for_each(|node| numbers.push(node.number()));
        numbers.sort_unstable();
        numbers.dedup();
        set_of_sorted(&numbers)
    }

    fn copy_edges(&self, map: &MapData, merged: &mut MapData) {
        merged.files.par_iter_mut().zip(&self.files).for_each(|(target, version)| {
            if let Some((source, matches)) = version {
                self.copy_file_edges(&map.files[*source], matches, target);
            }
        });
        for ((_, reaches), index) in map.scopes.iter().zip(&self.scopes) {
            merged.scopes[*index].1 |= self.apply(reaches);
        }
        for ((topic, key), nodes) in map.keys.iter().filter(|((topic, _), _)| !topic.is_derived()) {
            merged.add(*topic, key, &self.apply(nodes));
        }
    }

    fn copy_file_edges(&self, file: &FileData, matches: &[Option<usize>], target: &mut FileData) {
        for (index, ran) in matches.iter().zip(&file.ran) {
            if let Some(index) = index {
                target.ran[*index] |= self.apply(ran);
            }
        }
        if target.entry.blob == file.entry.blob {
            let mut lines: BTreeMap<u32, NodeSet> = std::mem::take(&mut target.lines).into_iter().collect();
            file.lines.iter().for_each(|(line, nodes)| *lines.entry(*line).or_default() |= self.apply(nodes));
            target.lines = lines.into_iter().collect();
        }
    }
}
