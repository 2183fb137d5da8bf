//! A map of the present tree, from the stored one and a run of some tests. A test that no difference reaches does what it
//! did, so its footprint holds. One that ran has a new one. The rest are due.

mod cases;
mod standing;

use std::collections::BTreeSet;

use impact_map_format::{Draft, Map, MapData, Overlay, Result, join_class};
use impact_model::{Class, FileEntry, FileRole, Node, NodeSet, SymbolKind, Topic, mark, others_of};

pub use self::cases::Fate;
pub use self::standing::{due_cases, longest_unseen, next_number};
use crate::drift::Drift;
use crate::facts::Facts;
use crate::index::{Below, derive_over};
use crate::view::{Code, View};

/// What came of a run, beside its recording.
#[derive(Default)]
pub struct Run {
    /// Counts the refreshes of a map.
    pub number: u64,
    /// The test files that were loaded and have no cases but those that ran.
    pub whole_files: BTreeSet<String>,
    /// The recorded cases that their file no longer has.
    pub gone: NodeSet,
    /// The recorded cases, and the test files, that are due unless they ran.
    pub owed: NodeSet,
    pub owed_files: BTreeSet<String>,
    /// Every test that the differences reach ran to its end, so a file that the run did not load has not come to be.
    pub has_run_all_owed: bool,
    /// No load broke off, so what a statement did this time is all that it does.
    pub has_whole_loads: bool,
    /// The key of [`Topic::Part`].
    pub part: Option<String>,
}

pub struct Segment {
    pub bytes: Vec<u8>,
    /// Whether the index now lacks something that only a compaction adds.
    pub needs_compaction: bool,
}

fn symbols_of(entry: &FileEntry) -> std::ops::Range<u32> {
    Node::Symbol(entry.symbol_id(0)).number()..Node::Symbol(entry.symbol_id(entry.symbols.len())).number()
}

/// `data` is the run's recording, against all present files and with no derived keys. It has the outline of each file
/// that ran or has changed. `fates` has one for each of its cases, and `drift` is from the map to those files.
pub fn segment(map: &Map, mut data: MapData, fates: Vec<Fate>, run: &Run, drift: &Drift) -> Result<Segment> {
    let (stale, mut cleared) = join_entries(map, &mut data, run, drift)?;
    let pairs = cases::pair(map, &mut data, fates, run)?;
    cleared.extend(pairs.iter().filter(|it| it.fate == Some(Fate::Passed)).filter_map(|it| Some(it.earlier?.0)));
    let below = Below { map, stale };
    let gone_classes = join_classes(&below, &mut data)?;
    derive_over(&mut data, Some(&below));

    let standing = standing::Standing::of(&mut data, &pairs, run, drift);
    let of_topic = |topic| Vec::from_iter(data.keys_of(topic).map(|(key, nodes)| (key.to_owned(), nodes.clone())));
    let (fed, read) = (of_topic(Topic::Fed), of_topic(Topic::Reader));
    let executables = data.keys_of(Topic::Executable).map(|(path, _)| (path.to_owned(), mark())).collect();
    let overlay = Overlay { data, earlier: pairs.iter().map(|it| it.earlier).collect(), cleared };
    let mut draft = Draft::new(map, overlay, &impact_syntax::diff::matches)?;
    gone_classes.into_iter().for_each(|name| draft.drop_class(name));
    draft.replace(Topic::Executable, executables)?;
    standing.add_to(map, &mut draft)?;

    let mut needs_compaction = false;
    for (state, writers) in fed {
        // The readers that did not run again were not indexed while nothing wrote to it.
        let owner = state.split(' ').next().unwrap_or_default();
        let is_old = owner.is_empty() || !map.lookup(Topic::Definition, owner)?.is_empty();
        needs_compaction |= is_old && map.keys_under(Topic::Fed, &state)?.iter().all(|(key, _)| *key != state);
        let (writers, readers) = (draft.placed(&writers), draft.lookup(Topic::Reader, &state)?);
        feed(&mut draft, &writers, &readers)?;
    }
    for (state, readers) in read {
        let (writers, readers) = (draft.lookup(Topic::Fed, &state)?, draft.placed(&readers));
        feed(&mut draft, &writers, &readers)?;
    }
    Ok(Segment { bytes: draft.into_segment()?, needs_compaction })
}

/// A state's writer and its reader need not have been in one run.
fn feed(draft: &mut Draft<'_>, writers: &NodeSet, readers: &NodeSet) -> Result<()> {
    others_of(writers).try_for_each(|writer| match writer {
        Node::Scope(id) => draft.add_reach(id, readers),
        Node::Symbol(id) => draft.add(Topic::Feeds, &id.0.to_string(), readers),
        Node::Case(_) => Ok(()),
    })
}

/// Gives each file what the map knew of it. Returns the map's symbols of the files that differ, and those whose
/// footprints this run replaces.
fn join_entries(map: &Map, data: &mut MapData, run: &Run, drift: &Drift) -> Result<(NodeSet, NodeSet)> {
    let (mut stale, mut cleared, mut files) = (NodeSet::new(), NodeSet::new(), data.files.iter_mut().peekable());
    let outdated = map.lookup(Topic::Outdated, "")? | &drift.outdated;
    for old in map.files() {
        let (_, old) = old?;
        while files.next_if(|file| file.entry.path < old.path).is_some() {}
        let entry = files.next_if(|file| file.entry.path == old.path).map(|file| &mut file.entry);
        let has_changed = old.blob.is_none() || entry.as_ref().is_none_or(|it| it.blob != old.blob);
        if has_changed {
            stale.insert_range(symbols_of(old));
        }
        let Some(entry) = entry else { continue };
        // A script may do something else each time that it is loaded.
        if run.has_whole_loads
            && (entry.role == FileRole::Required || (entry.role == FileRole::Script && entry.is_test))
        {
            if has_changed || (old.is_test && old.cases.is_empty()) {
                cleared.insert_range(symbols_of(old));
            } else {
                cleared.extend(outdated.range(symbols_of(old)));
            }
        }
        entry.is_test =
            if entry.role == FileRole::NotRun { old.is_test } else { entry.is_test || !old.cases.is_empty() };
        entry.role = entry.role.max(old.role);
    }
    Ok((stale, cleared))
}

/// Adds the map's classes to those that the run saw. Gives those that are gone.
fn join_classes(below: &Below<'_>, data: &mut MapData) -> Result<Vec<String>> {
    let redefined: BTreeSet<String> = Facts::consult(below.map, |facts| {
        let files: BTreeSet<_> =
            impact_model::symbols_of(&below.stale).filter_map(|id| Some(facts.locate(id)?.0)).collect();
        let names = |view: View<'_>| {
            Vec::from_iter(view.all().filter(|it| it.is_definition()).filter_map(Code::defined).map(str::to_owned))
        };
        files.into_iter().flat_map(|file| names(View::recorded(facts, file))).collect()
    })?;
    let symbols = data.files.iter().flat_map(|file| &file.outline.symbols);
    let definitions = symbols.filter(|it| matches!(it.kind, SymbolKind::Class | SymbolKind::Constant));
    let written: BTreeSet<&str> = definitions.map(|it| impact_model::reference::last_segment(&it.name)).collect();
    let mut classes = std::mem::take(&mut data.classes)
        .into_iter()
        .map(|it| (it.name.clone(), it))
        .collect::<std::collections::BTreeMap<_, Class>>();
    let mut gone = Vec::new();
    for class in below.map.classes()? {
        let is_defined = || {
            class.foreign
                || below.has(Topic::Definition, &class.name)
                || written.contains(impact_model::reference::last_segment(&class.name))
        };
        match (redefined.contains(&class.name), classes.contains_key(&class.name)) {
            // It may have lost a parent.
            (true, true) => {}
            (true, false) if !is_defined() => gone.push(class.name.clone()),
            _ => join_class(&mut classes, class.clone()),
        }
    }
    data.classes = classes.into_values().collect();
    Ok(gone)
}

/// The segment that turns one node's map into the joined map of all nodes, which has the same files.
pub fn joining(map: &Map, joined: MapData) -> Result<Vec<u8>> {
    let mut earlier = Vec::new();
    for file in &joined.files {
        let range = file.entry.cases.start as usize..file.entry.cases.end as usize;
        earlier.extend(cases::namesakes(map, &file.entry.path, &joined.cases[range])?);
    }
    let of_topic = |topic| (topic, joined.keys_of(topic).map(|(key, nodes)| (key.to_owned(), nodes.clone())).collect());
    let states: [(_, Vec<_>); 4] = [Topic::Due, Topic::Outdated, Topic::Gained, Topic::Part].map(of_topic);
    let newest = joined.keys_of(Topic::Seen).last().map(|(_, nodes)| impact_model::cases_of(nodes)).unwrap_or_default();
    let cleared = newest.iter().filter_map(|case| Some(earlier[case as usize]?.0)).collect();
    let mut draft = Draft::new(map, Overlay { data: joined, earlier, cleared }, &impact_syntax::diff::matches)?;
    for (topic, keys) in states {
        let keys = keys.into_iter().map(|(key, nodes)| (key, draft.placed(&nodes))).collect();
        draft.replace(topic, keys)?;
    }
    draft.into_segment()
}
