//! Random maps and shards. Names come from a small alphabet, so that they often meet.

use impact_map_format::shard::{CaseResult, Credit, Hits, Record, Unit};
use impact_map_format::*;
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};

fn name() -> impl Strategy<Value = String> {
    vec(select(&['a', 'b', 'ñ', ' ', '#'][..]), 1..4).prop_map(String::from_iter)
}

fn outline() -> impl Strategy<Value = Outline> {
    let kinds = select(&[SymbolKind::Class, SymbolKind::Method, SymbolKind::Constant, SymbolKind::Block][..]);
    vec((kinds, any::<Index>(), name(), any::<u64>(), vec(name(), 0..3)), 0..4).prop_map(|drafts| {
        let symbols = drafts.into_iter().enumerate().map(|(index, (kind, parent, name, hash, words))| Symbol {
            kind,
            parent: parent.index(index.max(1)) as u32,
            arguments: vec![Argument::Text(name.clone())],
            name,
            first_line: index as u32 + 1,
            last_line: u32::MAX,
            body: Part { hash, refs: Refs::new(words) },
            ..Symbol::default()
        });
        Outline { symbols: symbols.collect(), doubtful: false }
    })
}

/// Files without anything recorded about them.
fn tree(size: usize) -> impl Strategy<Value = Vec<FileData>> {
    btree_map(name(), (vec(any::<u8>(), 20), outline()), 1..size).prop_map(|files| {
        let file = |(path, (id, outline))| FileData {
            entry: FileEntry { path, blob: Some(BlobId(id)), ..FileEntry::default() },
            outline,
            ..FileData::default()
        };
        files.into_iter().map(file).collect()
    })
}

fn outcome() -> impl Strategy<Value = Outcome> {
    select(&[Outcome::Passed, Outcome::Failed, Outcome::Skipped, Outcome::Flaky][..])
}

fn class() -> impl Strategy<Value = Class> {
    (name(), any::<bool>(), vec(name(), 0..3), proptest::option::of(name()))
        .prop_map(|(name, foreign, parents, table)| Class { name, foreign, parents, table, ..Class::default() })
}

fn recorded(files: Vec<FileData>, size: usize) -> impl Strategy<Value = MapData> {
    let cases = btree_map((0..files.len() as u32, 1..4u32, name()), (outcome(), any::<u32>()), 1..size);
    let keys = btree_set((select(Topic::ALL), name()), 0..size);
    let sets = vec(vec(any::<Index>(), 0..6), 1..size);
    let info = (0..3u64, vec(name(), 0..2));
    (cases, btree_set(name(), 0..4), vec(class(), 0..size), keys, sets, info).prop_map(
        move |(cases, groups, mut classes, keys, sets, (recorded_at, partial))| {
            let case = |((file, line, name), (outcome, micros)): ((u32, u32, String), (Outcome, u32))| Case {
                file: FileId(file),
                line,
                name,
                outcome,
                micros: micros.into(),
                ..Case::default()
            };
            classes.sort_by(|a, b| a.name.cmp(&b.name));
            classes.dedup_by(|a, b| a.name == b.name);
            let mut data = MapData {
                info: Info { recorded_at, partial, parts: 1, ..Info::default() },
                files: files.clone(),
                cases: cases.into_iter().map(case).collect(),
                scopes: groups
                    .into_iter()
                    .map(|label| (Scope { kind: ScopeKind::Group, label }, NodeSet::new()))
                    .collect(),
                classes,
                keys: keys.into_iter().map(|key| (key, NodeSet::new())).collect(),
            };
            data.assign_ranges();
            fill_sets(&mut data, &sets);
            data
        },
    )
}

fn fill_sets(data: &mut MapData, choices: &[Vec<Index>]) {
    let symbols = data.files.last().map_or(0, |file| file.entry.symbols.end);
    let nodes: Vec<Node> = ((0..data.cases.len() as u32).map(|id| Node::Case(CaseId(id))))
        .chain((0..data.scopes.len() as u32).map(|id| Node::Scope(ScopeId(id))))
        .chain((0..symbols).map(|id| Node::Symbol(SymbolId(id))))
        .collect();
    let mut sets = choices.iter().cycle().map(|picks| picks.iter().map(|pick| pick.get(&nodes).number()).collect());
    for file in &mut data.files {
        file.lines = (1..=file.ran.len() as u32).zip(sets.by_ref().map(Into::into)).collect();
    }
    let of_files = data.files.iter_mut().flat_map(|file| &mut file.ran);
    let slots = of_files.chain(data.scopes.iter_mut().map(|(_, reaches)| reaches)).chain(data.keys.values_mut());
    slots.zip(sets).for_each(|(slot, set)| *slot = set);
}

/// With fewer than `size` of each kind of item.
pub fn map(size: usize) -> impl Strategy<Value = MapData> {
    tree(size.min(100)).prop_flat_map(move |files| recorded(files, size))
}

pub fn maps_of_one_tree(count: usize, size: usize) -> impl Strategy<Value = Vec<MapData>> {
    tree(4).prop_flat_map(move |files| vec(recorded(files, size), count))
}

pub fn records() -> impl Strategy<Value = Vec<Record>> {
    let (small, at) = (|| 0..3u32, || 0..9u64);
    let hits = move || btree_set(small(), 0..3).prop_map(|units| Hits::new(&units.into_iter().collect()));
    let record = prop_oneof![
        (small(), small(), at(), any::<bool>()).prop_map(|(pid, parent, at, within_test)| Record::Start {
            pid,
            parent,
            at,
            ruby: "3.4".into(),
            within_test
        }),
        (small(), name(), any::<u32>())
            .prop_map(|(number, path, line)| Record::Unit(number, Unit::Line { path: path.into(), line })),
        (small(), select(Topic::ALL), name())
            .prop_map(|(number, topic, key)| Record::Unit(number, Unit::Probe { topic, key })),
        (small(), at(), name()).prop_map(|(serial, at, label)| Record::GroupBegan { serial, at, label }),
        (small(), at()).prop_map(|(serial, at)| Record::GroupEnded { serial, at }),
        (small(), at()).prop_map(|(serial, at)| Record::CaseBegan { serial, at }),
        (small(), at(), name(), vec(small(), 0..2), hits()).prop_map(|(serial, at, name, groups, hits)| {
            Record::CaseEnded { serial, at, result: CaseResult { name, ..CaseResult::default() }, groups, hits }
        }),
        (small(), hits()).prop_map(|(serial, hits)| Record::Credited(Credit::Group(serial), hits)),
        class().prop_map(Record::Class),
        at().prop_map(|at| Record::End { at }),
    ];
    vec(record, 0..16)
}
