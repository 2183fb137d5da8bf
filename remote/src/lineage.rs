//! A refreshed map is an earlier one with segments after it, so it is stored as those segments and its parent's digest.

use impact_map_format::Map;
use xxhash_rust::xxh3::Xxh3;

use crate::Name;

/// No map has so many segments, so a longer line of parents is a circle.
const LONGEST: usize = 256;

/// The digest and the length of each map that this one has been, itself first.
pub fn earlier_selves(map: &Map) -> Vec<(u64, usize)> {
    let (mut hasher, mut start) = (Xxh3::new(), 0);
    let digest = |end| {
        hasher.update(&map.bytes()[std::mem::replace(&mut start, end)..end]);
        (hasher.digest(), end)
    };
    Vec::from_iter(map.layer_ends().into_iter().map(digest)).into_iter().rev().collect()
}

/// A map and its parents, up to one that is stored whole or whose parent `is_at_hand`. None if one is missing.
pub fn of<'a>(names: &'a [Name], name: &'a Name, is_at_hand: impl Fn(u64) -> bool) -> Option<Vec<&'a Name>> {
    let mut line = vec![name];
    while let Some(parent) = line[line.len() - 1].parent.filter(|parent| !is_at_hand(*parent)) {
        // A later push of one map is the cure for a damaged copy.
        line.push(names.iter().filter(|it| it.digest == parent && line.len() < LONGEST).max()?);
    }
    Some(line)
}
