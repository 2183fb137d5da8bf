//! Inverts a recording, from "this scope hit these lines" to "these nodes ran this symbol".

use std::sync::Arc;

use impact_map_format::shard::Unit;
use impact_map_format::{
    Case, CaseId, FileData, FileId, Footprint, MapData, Node, NodeSet, Origin, RecordedCase, Recording, Scope, ScopeId,
    ScopeKind, SymbolKind, Topic, cases_of, set_of_sorted,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::failure::{failure_fingerprint, failure_key, failure_likeness};

/// What each node hit, as indexes into the recording's units.
type Footprints = Vec<(u32, Footprint)>;

/// How many parts of the units each thread inverts. More of them take less memory and more time.
const PARTS_PER_THREAD: usize = 4;

pub fn attribute(mut recording: Recording, data: &mut MapData) {
    let mut footprints = Footprints::default();
    let files: FxHashMap<String, usize> = data.files.iter().map(|file| file.entry.path.clone()).zip(0..).collect();
    let groups = add_cases(std::mem::take(&mut recording.cases), data, &mut footprints);
    data.assign_ranges();
    data.classes = std::mem::take(&mut recording.classes).into_values().collect();
    let process = add_scope(data, ScopeKind::Process, String::new(), NodeSet::new());

    // A block that ran no other code has filled something too.
    for unit in &recording.units {
        if let Unit::Probe { topic: Topic::Once, key } = unit {
            recording.scopes.entry(Origin::Fill(key.clone())).or_default();
        }
    }
    for (origin, hits) in std::mem::take(&mut recording.scopes) {
        let nodes = match origin {
            Origin::Process => vec![process],
            Origin::Group(label) => {
                let cases = groups.get(&label).cloned().unwrap_or_default();
                vec![add_scope(data, ScopeKind::Group, label, cases)]
            }
            Origin::Fill(label) => vec![add_scope(data, ScopeKind::Fill, label, NodeSet::new())],
            Origin::Load { path, line, inner } => {
                files.get(&path).map_or(Vec::new(), |file| statements(&data.files[*file], line, inner))
            }
        };
        footprints.extend(nodes.iter().map(|node| (node.number(), Footprint::of(&hits))));
    }
    for (path, _) in recording.features.iter().filter(|(path, _)| path.starts_with("../")) {
        data.add_node(Topic::Loaded, path, process);
    }

    let mut lines: Vec<Vec<(u32, bool, Arc<NodeSet>)>> = vec![Vec::new(); data.files.len()];
    let users = invert(footprints, recording.units.len());
    for (unit, nodes) in recording.units.into_iter().zip(users) {
        let is_entry = matches!(unit, Unit::Entry { .. });
        match unit {
            Unit::Probe { topic, key } => data.add(topic, &key, &nodes),
            Unit::Line { path, line } | Unit::Entry { path, line } => {
                if let Some(file) = files.get(&*path) {
                    lines[*file].push((line, is_entry, nodes));
                }
            }
        }
    }
    drop(files);
    data.files.par_iter_mut().zip(lines).for_each(|(file, hits)| add_hits(file, hits));
    add_whole_file_runs(data);
    link_through_files(data);
    drop_scratch_paths(data);
}

/// Fills `data.cases` and their footprints, and gives each group's cases.
fn add_cases(
    recorded: Vec<RecordedCase>,
    data: &mut MapData,
    footprints: &mut Footprints,
) -> FxHashMap<String, NodeSet> {
    let mut placed: Vec<(usize, RecordedCase)> =
        recorded.into_iter().filter_map(|case| Some((data.file_index(&case.result.path)?, case))).collect();
    placed.sort_by(|(a_file, a), (b_file, b)| {
        (a_file, a.result.line, &a.result.name, &a.result.locator).cmp(&(
            b_file,
            b.result.line,
            &b.result.name,
            &b.result.locator,
        ))
    });
    let mut groups: FxHashMap<String, NodeSet> = FxHashMap::default();
    for (file, RecordedCase { result, groups: around, hits }) in placed {
        let failure = failure_fingerprint(&result.failure);
        let how = (failure != 0).then(|| failure_key(failure, failure_likeness(&result.failure)));
        let case = Case {
            file: FileId(file as u32),
            line: result.line,
            failure,
            name: result.name,
            locator: result.locator,
            framework: result.framework,
            outcome: result.outcome,
            micros: result.micros,
        };
        let is_rerun = |last: &&mut Case| {
            (last.file, last.line, &last.name, &last.locator) == (case.file, case.line, &case.name, &case.locator)
        };
        // On a worker or a thread, a Minitest case runs outside its class's group, whose label is its locator.
        let labels: Vec<String> = around.into_iter().chain([case.locator.clone()]).collect();
        match data.cases.last_mut().filter(is_rerun) {
            Some(last) => {
                (last.outcome, last.failure) = (last.outcome.and(case.outcome), last.failure.max(case.failure))
            }
            None => data.cases.push(case),
        }
        let number = data.cases.len() as u32 - 1;
        how.into_iter().for_each(|how| data.add_node(Topic::Failure, &how, Node::Case(CaseId(number))));
        labels.into_iter().for_each(|label| _ = groups.entry(label).or_default().insert(number));
        footprints.push((number, hits));
    }
    groups
}

fn add_scope(data: &mut MapData, kind: ScopeKind, label: String, reaches: NodeSet) -> Node {
    data.scopes.push((Scope { kind, label }, reaches));
    Node::Scope(ScopeId(data.scopes.len() as u32 - 1))
}

/// The statement that was loading: the one in a block, if that block is its own.
fn statements(file: &FileData, line: u32, inner: u32) -> Vec<Node> {
    if file.outline.symbols.is_empty() {
        return Vec::new();
    }
    let outer = file.outline.at_line(line);
    let within: Vec<usize> = file
        .outline
        .at_line(inner)
        .into_iter()
        .filter(|index| file.outline.ancestors(*index).any(|it| outer.contains(&it)))
        .collect();
    (if within.is_empty() { outer } else { within })
        .into_iter()
        .map(|index| Node::Symbol(file.entry.symbol_id(index)))
        .collect()
}

/// The nodes that hit each unit. Most lines of a method are hit by the same, so a first pass finds the units that have
/// equal sets, by a hash that is wide enough never to collide, and only one of them is followed.
fn invert(mut footprints: Footprints, units: usize) -> Vec<Arc<NodeSet>> {
    footprints.sort_by_key(|(node, _)| *node);
    // The hash of a unit is the sum of its footprints' hashes, which is kept as the step from the unit before.
    let mut steps = vec![0u128; units + 1];
    for (place, (_, hits)) in footprints.iter().enumerate() {
        let hash = xxh3_128(&place.to_le_bytes());
        hits.each_run(|run| {
            steps[run.start as usize] = steps[run.start as usize].wrapping_add(hash);
            steps[run.end as usize] = steps[run.end as usize].wrapping_sub(hash);
        });
    }
    let (mut sum, mut kinds, mut followed) = (0u128, FxHashMap::default(), Vec::new());
    let kind_of = |(step, unit): (u128, u32)| {
        sum = sum.wrapping_add(step);
        *kinds.entry(sum).or_insert_with(|| {
            followed.push(unit);
            followed.len() as u32 - 1
        })
    };
    let of_units: Vec<u32> = steps.into_iter().zip(0..units as u32).map(kind_of).collect();
    drop(kinds);

    let mut sets = vec![NodeSet::new(); followed.len()];
    let share = followed.len().div_ceil(PARTS_PER_THREAD * rayon::current_num_threads()).max(1);
    sets.par_chunks_mut(share).zip(followed.par_chunks(share)).for_each(|(sets, followed)| {
        // Plain lists first: adding to many bitmaps in turn misses the cache several times for each node.
        let mut lists = vec![Vec::new(); sets.len()];
        for (node, hits) in &footprints {
            hits.each_run(|run| {
                if run.end > followed[0] && run.start <= followed[followed.len() - 1] {
                    let first = followed.partition_point(|unit| *unit < run.start);
                    let within = followed[first..].iter().take_while(|unit| **unit < run.end).count();
                    lists[first..first + within].iter_mut().for_each(|list| list.push(*node));
                }
            });
        }
        for (set, mut list) in sets.iter_mut().zip(lists) {
            list.dedup();
            *set = set_of_sorted(&list);
        }
    });
    let sets = Vec::from_iter(sets.into_iter().map(Arc::new));
    of_units.into_iter().map(|kind| Arc::clone(&sets[kind as usize])).collect()
}

fn add_hits(file: &mut FileData, hits: Vec<(u32, bool, Arc<NodeSet>)>) {
    let (outline, mut lines) = (&file.outline, Vec::new());
    // Entries in a template mean that its compiled code has other lines.
    let has_lines = !crate::conventions::is_template(&file.entry.path) || hits.iter().all(|(_, is_entry, _)| !is_entry);
    let mut last = None;
    for (line, is_entry, nodes) in hits.into_iter().filter(|_| !outline.symbols.is_empty()) {
        for index in outline.at_line(line) {
            let symbol = &outline.symbols[index];
            // A line event on a symbol's first line is its parent's doing: the symbol is being defined.
            let is_definition = !is_entry && symbol.first_line == line;
            let credited = if is_definition { symbol.parent as usize } else { index };
            if last.replace((credited, Arc::as_ptr(&nodes))) != Some((credited, Arc::as_ptr(&nodes))) {
                file.ran[credited] |= &*nodes;
            }
            // Blocks that open on one line cannot be told apart.
            for outer in
                outline.ancestors(credited).take_while(|outer| is_entry && outline.symbols[*outer].first_line == line)
            {
                if outline.symbols[outer].kind == SymbolKind::Block {
                    file.ran[outer] |= &*nodes;
                }
            }
        }
        lines.push((line, nodes));
    }
    // A copy has none of the spare room that growing leaves.
    file.ran = file.ran.clone();
    // Nobody looks for the lines of a test among other tests.
    if has_lines && !file.entry.is_test {
        // Most methods report no entry: their lines show it.
        for (symbol, ran) in
            outline.symbols.iter().zip(&file.ran).filter(|(it, ran)| it.kind.is_method() && !ran.is_empty())
        {
            let within = lines
                .iter()
                .find(|(line, nodes)| (symbol.first_line..=symbol.last_line).contains(line) && **nodes == *ran);
            lines.push((
                symbol.first_line,
                within.map_or_else(|| Arc::new(ran.clone()), |(_, nodes)| Arc::clone(nodes)),
            ));
        }
        file.add_lines(lines);
    }
    if file.outline.doubtful {
        let anyone = file.ran.iter().fold(NodeSet::new(), |all, nodes| all | nodes);
        file.ran.fill(anyone);
    }
}

/// A template that leaves no method behind has no events: reading or compiling it is running it.
fn add_whole_file_runs(data: &mut MapData) {
    for file in
        data.files.iter_mut().filter(|file| crate::conventions::is_template(&file.entry.path) && !file.ran.is_empty())
    {
        for topic in [Topic::Loaded, Topic::Read] {
            if let Some(nodes) = data.keys.get(&(topic, file.entry.path.clone())) {
                file.ran[0] |= nodes;
            }
        }
    }
}

/// A test that reads what another wrote, such as a cache of SQL, depends on all that the writer did.
fn link_through_files(data: &mut MapData) {
    let heirs = |(path, writers): (&str, &NodeSet)| {
        let readers = cases_of(data.keys.get(&(Topic::Read, path.to_owned()))?) - writers;
        (!readers.is_empty() && data.file_index(path).is_none()).then(|| (path.to_owned(), cases_of(writers), readers))
    };
    let links: Vec<_> = data.keys_of(Topic::Wrote).filter_map(heirs).collect();
    for (path, writers, readers) in links {
        let scope = add_scope(data, ScopeKind::Fill, path, readers).number();
        let of_files = data.files.iter_mut().flat_map(|file| &mut file.ran);
        for nodes in of_files.chain(data.keys.values_mut()).filter(|nodes| !nodes.is_disjoint(&writers)) {
            nodes.insert(scope);
        }
    }
}

fn drop_scratch_paths(data: &mut MapData) {
    let mut keys = std::mem::take(&mut data.keys);
    keys.retain(|(topic, key), _| match topic {
        Topic::Wrote => false,
        Topic::Read | Topic::Probed | Topic::Listed | Topic::Loaded => {
            !key.starts_with("tmp/") || data.file_index(key).is_some()
        }
        _ => true,
    });
    data.keys = keys;
}
