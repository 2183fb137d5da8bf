//! A segment in the making: a map of the present files, with few footprints, laid over a stored one.
//! It keeps only what the stored one lacks, so its size follows the change.

mod files;
mod labels;
mod versions;

use std::collections::BTreeMap;

use impact_model::{CaseId, FIRST_SCOPE, NodeSet, Scope, ScopeId, ScopeKind, Topic};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::versions::Versions;
use crate::moves::{Move, Moves};
use crate::patch::Patch;
use crate::read::moved_key;
use crate::{Map, MapData, Result, SymbolMatcher};

/// What is laid over a map.
pub struct Overlay {
    /// It has every file. One that has an outline, or other content than below, has all its cases too.
    pub data: MapData,
    /// For each of its cases, the one below that it carries on.
    pub earlier: Vec<Option<CaseId>>,
    /// The nodes below whose footprints it replaces.
    pub cleared: NodeSet,
}

/// All its sets are in the numbering of the map that it will be part of.
pub struct Draft<'a> {
    below: &'a Map,
    patch: Patch,
    /// How the nodes of the overlay are numbered.
    placing: Moves,
    /// The nodes that keep their footprints. No set below has any other.
    kept: NodeSet,
    own: MapData,
    scopes: BTreeMap<u32, (Scope, NodeSet)>,
    /// By path, for the files whose content has changed.
    versions: FxHashMap<String, Versions>,
    symbols: u32,
    suite_micros: u64,
}

impl<'a> Draft<'a> {
    pub fn new(below: &'a Map, overlay: Overlay, matcher: SymbolMatcher<'_>) -> Result<Self> {
        let Overlay { mut data, earlier, cleared } = overlay;
        let own = MapData { info: data.info.clone(), ..MapData::default() };
        let (patch, placing, kept, scopes, versions) = Default::default();
        let mut draft = Self { below, patch, placing, kept, own, scopes, versions, symbols: 0, suite_micros: 0 };
        let (mut moves, mut placing) = (Vec::new(), Vec::new());
        let placed = draft.place_files(&data, &earlier, matcher, (&mut moves, &mut placing))?;
        draft.own.info.describe(placed.iter().map(|file| &file.entry));
        moves.push(Move { from: FIRST_SCOPE, to: FIRST_SCOPE, count: below.scope_count() as u32 });
        let scope_ids = draft.place_scopes(&data)?;
        placing.extend(scope_ids.iter().zip(FIRST_SCOPE..).map(|(id, from)| Move {
            from,
            to: FIRST_SCOPE + id.0,
            count: 1,
        }));
        (draft.patch.moves, draft.placing) = (moves.into_iter().collect(), placing.into_iter().collect());
        draft.patch.footprints = draft.patch.moves.without(&cleared);
        draft.kept = draft.patch.footprints.targets();

        data.renumber(&draft.placing);
        draft.move_labels()?;
        for (id, (scope, reaches)) in scope_ids.into_iter().zip(std::mem::take(&mut data.scopes)) {
            if id.index() >= below.scope_count() {
                draft.scopes.insert(id.0, (scope, NodeSet::new()));
            }
            draft.add_reach(id, &reaches)?;
        }
        let lacking = std::mem::take(&mut data.keys).into_par_iter().map(|((topic, key), nodes)| {
            let placed = || moved_key(&key, |node| draft.placing.forward(node)).unwrap_or_default();
            let key = if topic == Topic::Feeds { placed() } else { key };
            Ok((topic, draft.lacking(topic, &key, &nodes)?, key))
        });
        lacking.collect::<Result<Vec<_>>>()?.iter().for_each(|(topic, nodes, key)| draft.own.add(*topic, key, nodes));
        for class in std::mem::take(&mut data.classes) {
            draft.own.classes.extend((below.class(&class.name)? != Some(&class)).then_some(class));
        }
        draft.add_files(data, placed)?;
        Ok(draft)
    }

    fn moves_for(&self, topic: Topic) -> &Moves {
        if topic.outlives_footprints() { &self.patch.moves } else { &self.patch.footprints }
    }

    /// Nodes of the map below, in the new numbering.
    pub fn moved(&self, below: &NodeSet) -> NodeSet {
        self.patch.moves.apply(below)
    }

    /// Nodes of the overlay, in the new numbering.
    pub fn placed(&self, overlay: &NodeSet) -> NodeSet {
        self.placing.apply(overlay)
    }

    pub fn lookup(&self, topic: Topic, key: &str) -> Result<NodeSet> {
        let whole = (topic, key.to_owned());
        let below =
            if topic == Topic::Feeds { moved_key(key, |it| self.patch.moves.back(it)) } else { Some(key.to_owned()) };
        let below = below.filter(|_| !self.patch.dropped_keys.contains(&whole));
        let kept = below.map(|key| self.below.lookup(topic, &key)).transpose()?.unwrap_or_default();
        Ok(self.moves_for(topic).apply(&kept) | self.own.keys.get(&whole).unwrap_or(&NodeSet::new()))
    }

    /// Those of some nodes that a key may not have yet. The sets below may be large, so few are read.
    fn lacking(&self, topic: Topic, key: &str, nodes: &NodeSet) -> Result<NodeSet> {
        let is_new = nodes.is_disjoint(&self.kept) && !topic.outlives_footprints();
        Ok(if is_new { nodes.clone() } else { nodes - self.lookup(topic, key)? })
    }

    pub fn add(&mut self, topic: Topic, key: &str, nodes: &NodeSet) -> Result<()> {
        let lacking = self.lacking(topic, key, nodes)?;
        self.own.add(topic, key, &lacking);
        Ok(())
    }

    /// Makes these the only keys of a topic.
    pub fn replace(&mut self, topic: Topic, keys: BTreeMap<String, NodeSet>) -> Result<()> {
        self.own.keys.retain(|(its, _), _| *its != topic);
        for (key, set) in self.below.keys_under(topic, "")? {
            if keys.get(key) != Some(&self.moves_for(topic).apply(&self.below.set(set)?)) {
                self.patch.dropped_keys.insert((topic, key.to_owned()));
            }
        }
        keys.iter().try_for_each(|(key, nodes)| self.add(topic, key, nodes))
    }

    /// Adds to the nodes that feel what happened in a scope.
    pub fn add_reach(&mut self, id: ScopeId, nodes: &NodeSet) -> Result<()> {
        let mut lacking = nodes.clone();
        if id.index() < self.below.scope_count() && !nodes.is_empty() {
            let (scope, reaches) = self.below.scope(id)?;
            lacking -=
                if scope.kind == ScopeKind::Fill { &self.patch.moves } else { &self.patch.footprints }.apply(&reaches);
            if !lacking.is_empty() {
                self.scopes.entry(id.0).or_insert_with(|| (scope.clone(), NodeSet::new()));
            }
        }
        self.scopes.entry(id.0).and_modify(|(_, reaches)| *reaches |= lacking);
        Ok(())
    }

    pub fn drop_class(&mut self, name: String) {
        self.patch.dropped_classes.insert(name);
    }

    /// The bytes that follow those of the map below.
    pub fn into_segment(mut self) -> Result<Vec<u8>> {
        (self.patch.scopes, self.own.scopes) = self.scopes.into_iter().unzip();
        self.own.to_layer(Some(&self.patch), self.symbols as usize, self.suite_micros)
    }
}
