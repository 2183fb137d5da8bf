//! The index.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use impact_model::{FIRST_SYMBOL, NodeSet, Topic};

use super::{Map, Union};
use crate::{Result, SetRef};

/// A key of [`Topic::Feeds`] is the id of a symbol, and so moves with it.
pub(crate) fn moved_key(key: &str, step: impl FnOnce(u32) -> Option<u32>) -> Option<String> {
    Some(step(FIRST_SYMBOL.checked_add(key.parse().ok()?)?)?.checked_sub(FIRST_SYMBOL)?.to_string())
}

impl Map {
    /// The nodes under a key; none if the map does not have it.
    pub fn lookup(&self, topic: Topic, key: &str) -> Result<NodeSet> {
        let mut union = Union { outlives_footprints: topic.outlives_footprints(), ..Union::default() };
        let mut key = Cow::Borrowed(key);
        for (at, layer) in self.layers.iter().enumerate().rev() {
            let found = layer.keys_from(topic, &key)?.next().transpose()?;
            union.parts.extend(found.filter(|it| it.topic == topic && it.key == key).map(|it| (at, it.nodes)));
            let Some(patch) = &layer.patch else { break };
            if topic == Topic::Feeds {
                let Some(below) = moved_key(&key, |node| patch.moves.back(node)) else { break };
                key = Cow::Owned(below);
            } else if !patch.dropped_keys.is_empty() && patch.dropped_keys.contains(&(topic, key.to_string())) {
                break;
            }
        }
        self.nodes(&union)
    }

    /// The keys of a topic that start with `prefix`, in order. A set may be empty, if a segment has replaced all in it.
    pub fn keys_under(&self, topic: Topic, prefix: &str) -> Result<Vec<(&str, SetRef)>> {
        let mut keys: BTreeMap<&str, Union> = BTreeMap::new();
        for (at, layer) in self.layers.iter().enumerate() {
            let own = self.own_keys(at, topic, prefix)?;
            if self.lifts.is_empty() {
                return Ok(own);
            }
            let dropped = layer.patch.iter().flat_map(|patch| patch.dropped_keys.range((topic, prefix.to_owned())..));
            dropped.take_while(|(its, _)| *its == topic).for_each(|(_, key)| drop(keys.remove(key.as_str())));
            own.into_iter().for_each(|(key, set)| keys.entry(key).or_default().parts.push((at, set)));
        }
        let outlives_footprints = topic.outlives_footprints();
        Ok(keys.into_iter().map(|(key, union)| (key, self.refer_to(Union { outlives_footprints, ..union }))).collect())
    }

    fn own_keys(&self, layer: usize, topic: Topic, prefix: &str) -> Result<Vec<(&str, SetRef)>> {
        let mut keys = Vec::new();
        for found in self.layers[layer].keys_from(topic, prefix)? {
            let found = found?;
            if found.topic != topic || !found.key.starts_with(prefix) {
                break;
            }
            keys.push((found.key.as_str(), found.nodes));
        }
        Ok(keys)
    }

    /// The keys of [`Topic::Feeds`] in a map that has segments, which [`Self::keys_under`] cannot give.
    pub(crate) fn feeding_statements(&self) -> Result<BTreeSet<String>> {
        let mut keys = BTreeSet::new();
        for at in 0..self.layers.len() {
            let lifted = |node| self.lifts.get(at).map_or(Some(node), |lift| lift.moves.forward(node));
            keys.extend(self.own_keys(at, Topic::Feeds, "")?.into_iter().filter_map(|(key, _)| moved_key(key, lifted)));
        }
        Ok(keys)
    }
}
