//! A run's recording to the edges that the map lacks. It parses only the files that differ from the map,
//! so it costs a small part of what indexing does.

use std::collections::{BTreeMap, BTreeSet};

use impact_map_format::shard::Unit;
use impact_map_format::{Map, Node, NodeSet, Origin, RecordedCase, Recording, Topic, cases_of, others_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sources::Sources;
use impact_engine::learnt::{SHARED, Used};
use impact_engine::{Code, Facts, View};
use impact_selector::change::Change;
use impact_selector::{Result, conventions};

/// Edges, by key. A case stands as the number that the caller gave it.
pub type Learnt = FxHashMap<u64, NodeSet>;

pub struct Lesson<'a, 's> {
    pub map: &'a Map,
    pub sources: &'a Sources<'s>,
    /// The files that were saved during the run, whose lines mean nothing.
    pub unstable: &'a BTreeSet<String>,
    /// If given, nothing is learnt of the files that it leaves alone.
    pub only: Option<&'a Change>,
}

/// A file's lines that ran, each with whether it was an entry, and who ran it.
type Hits<'u> = Vec<(u32, bool, &'u NodeSet)>;

impl Lesson<'_, '_> {
    /// `numbers` has one for each of the recording's cases: its id in the map, or any number beyond those.
    pub fn learn(&self, recording: &Recording, numbers: &[Option<u32>], learnt: &mut Learnt) -> Result<()> {
        let users = users_of_units(recording, numbers);
        let mut by_file: BTreeMap<&str, Hits<'_>> = BTreeMap::new();
        let is_wanted = |unit: &Unit| match unit {
            Unit::Line { path, .. } | Unit::Entry { path, .. } => self.only.is_none_or(|it| it.file(path).is_some()),
            Unit::Probe { key, .. } => self.only.is_none_or(|it| it.file(key).is_some()),
        };
        for (unit, users) in recording.units.iter().zip(&users).filter(|(it, users)| !users.is_empty() && is_wanted(it))
        {
            match unit {
                Unit::Line { path, line } => by_file.entry(path).or_default().push((*line, false, users)),
                Unit::Entry { path, line } => by_file.entry(path).or_default().push((*line, true, users)),
                Unit::Probe { topic, key } => self.probe(*topic, key, users, learnt)?,
            }
        }
        by_file.into_iter().try_for_each(|(path, hits)| self.file(path, &hits, learnt))
    }

    /// The cases that the map leads to from these nodes; `SHARED` stands for its other nodes.
    fn known(&self, nodes: &NodeSet) -> Result<NodeSet> {
        let mut known = cases_of(nodes);
        for node in others_of(nodes) {
            known.insert(SHARED);
            if let Node::Scope(id) = node {
                known |= cases_of(&self.map.scope(id)?.1);
            }
        }
        Ok(known)
    }

    fn probe(&self, topic: Topic, key: &str, users: &NodeSet, learnt: &mut Learnt) -> Result<()> {
        let fixed = &key[..key.find(['*', '?', '[', '{']).unwrap_or(key.len())];
        let used = match topic {
            Topic::Read | Topic::Probed | Topic::Listed | Topic::Loaded if self.is_scratch(key) => return Ok(()),
            Topic::Read | Topic::Probed | Topic::LoadedByChild => vec![Used::File(key)],
            Topic::Loaded if conventions::is_ruby(key) => vec![Used::Load(key)],
            Topic::Loaded => vec![Used::File(key)],
            Topic::Listed => vec![Used::Folder(fixed.rsplit_once('/').map_or("", |(folder, _)| folder))],
            Topic::Instance | Topic::Factory => vec![Used::Name(key)],
            Topic::ConstantLookup => vec![Used::Name(key.rsplit(' ').next().unwrap_or(key))],
            Topic::Table => vec![Used::Table(key), Used::AnyTable],
            Topic::Translation => vec![Used::AnyTranslation],
            Topic::Endpoint | Topic::PathSegment => vec![Used::AnyRoute],
            _ => return Ok(()),
        };
        let recorded = self.map.lookup(topic, key)?;
        // Which test happens to load a file says nothing.
        if topic == Topic::Loaded && !recorded.is_empty() && conventions::is_ruby(key) {
            return Ok(());
        }
        let mut lacking = users - self.known(&recorded)?;
        if !matches!(topic, Topic::Read | Topic::Loaded) {
            lacking.remove(SHARED);
        }
        add(learnt, used, &lacking);
        Ok(())
    }

    fn is_scratch(&self, path: &str) -> bool {
        conventions::is_scratch(path) && self.sources.blob(path).is_none()
    }

    fn file(&self, path: &str, hits: &Hits<'_>, learnt: &mut Learnt) -> Result<()> {
        let anyone = || hits.iter().fold(NodeSet::new(), |all, (.., users)| all | *users);
        if self.is_scratch(path) {
            return Ok(());
        }
        if self.unstable.contains(path) {
            add(learnt, [Used::File(path)], &cases_of_run(anyone()));
            return Ok(());
        }
        let outline = self.sources.outline(path)?;
        Facts::consult(self.map, |facts| {
            let view = View::new(facts, path, &outline);
            if outline.doubtful || outline.symbols.is_empty() || conventions::is_template(path) {
                add(learnt, [Used::File(path)], &(anyone() - self.known(&view.ran_anything())?));
                return Ok(());
            }
            let mut ran: BTreeMap<usize, NodeSet> = BTreeMap::new();
            for (line, is_entry, users) in hits {
                for code in view.at_line(*line) {
                    // A line event on a symbol's first line is its parent's doing: the symbol is being defined.
                    let is_definition = !is_entry && code.symbol().first_line == *line;
                    *ran.entry(if is_definition { code.parent().index } else { code.index }).or_default() |= *users;
                }
            }
            ran.into_iter().try_for_each(|(index, users)| self.symbol(view.at(index), &users, learnt))
        })?
    }

    fn symbol(&self, code: Code<'_>, users: &NodeSet, learnt: &mut Learnt) -> Result<()> {
        let symbol = code.symbol();
        let mut lacking = users - self.known(&code.ran())?;
        if !lacking.is_empty() {
            add(learnt, [Used::Symbol(code.path(), &code.name()), Used::Named(&code.name())], &lacking);
            lacking.remove(SHARED);
            add(learnt, [Used::File(code.path())], &lacking);
            add(learnt, symbol.references().map(|(_, name)| Used::Name(name)), &lacking);
        }
        if let Some(before) = code.counterpart().filter(|it| it.body.hash != symbol.body.hash) {
            let had: FxHashSet<_> = before.references().collect();
            let gained = symbol.references().filter(|word| !had.contains(word));
            add(learnt, gained.map(|(_, name)| Used::Name(name)), &cases_of_run(users.clone()));
        }
        Ok(())
    }
}

fn cases_of_run(mut users: NodeSet) -> NodeSet {
    users.remove(SHARED);
    users
}

fn add<'u>(learnt: &mut Learnt, used: impl IntoIterator<Item = Used<'u>>, users: &NodeSet) {
    if !users.is_empty() {
        used.into_iter().for_each(|used| *learnt.entry(used.key()).or_default() |= users);
    }
}

/// All that a case relied on: its own hits, its groups', and what filled the caches that it consulted.
pub fn footprint(recording: &Recording, caches: &[(u32, &NodeSet)], case: &RecordedCase) -> NodeSet {
    let labels = case.groups.iter().chain([&case.result.locator]);
    let groups = labels.filter_map(|label| recording.scopes.get(&Origin::Group(label.clone())));
    let mut hits = groups.fold(case.hits.units(), |all, hits| all | hits);
    let mut waiting: Vec<_> = caches.iter().collect();
    while let Some(at) = waiting.iter().position(|(unit, _)| hits.contains(*unit)) {
        hits |= waiting.swap_remove(at).1;
    }
    hits
}

/// The unit that stands for consulting each cache, with what filled it.
pub fn caches(recording: &Recording) -> Vec<(u32, &NodeSet)> {
    let fill = |(number, unit): (u32, &Unit)| match unit {
        Unit::Probe { topic: Topic::Cache, key } => Some((number, recording.scopes.get(&Origin::Fill(key.clone()))?)),
        _ => None,
    };
    (0..).zip(&recording.units).filter_map(fill).collect()
}

fn users_of_units(recording: &Recording, numbers: &[Option<u32>]) -> Vec<NodeSet> {
    let caches = caches(recording);
    let mut cases: Vec<_> =
        numbers.iter().zip(&recording.cases).filter_map(|(it, case)| Some(((*it)?, case))).collect();
    cases.sort_by_key(|(number, _)| *number);
    let mut users = vec![NodeSet::new(); recording.units.len()];
    for (number, case) in cases {
        // A case that ran twice is refused the second time, which is right.
        footprint(recording, &caches, case).iter().for_each(|unit| _ = users[unit as usize].try_push(number));
    }
    let is_shared = |(origin, _): &(&Origin, &NodeSet)| matches!(origin, Origin::Process | Origin::Load { .. });
    let shared = recording.scopes.iter().filter(is_shared).fold(NodeSet::new(), |all, (_, hits)| all | hits);
    // The lines of a load are its statements, which the rules follow; only what they call is news.
    for unit in shared.iter().filter(|unit| !matches!(recording.units[*unit as usize], Unit::Line { .. })) {
        users[unit as usize].insert(SHARED);
    }
    users
}
