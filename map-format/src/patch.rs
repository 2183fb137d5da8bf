//! What a segment does to the map below it, beside adding its own records.
//!
//! A segment has the header and tables of a base, but only what is new: the files that differ, the cases that ran, and
//! the nodes that each set has gained. With its patch, a reader sees the map that a compaction would give, and the
//! bytes up to the end of any segment are an earlier map.
//!
//! A footprint holds for the present version of each symbol, unless its node is under the key `outdated`. Then `gained`
//! has the symbols that have come to name something since. When a file changes, its sets follow their symbols, and
//! lines count from the start of the symbol.
//!
//! The segments are compacted into a new base when there are over 16, or they take over a quarter of the base's room
//! and 256 KB. That also works out the derived keys anew, of which a segment has only those of the files that ran or
//! changed. It happens at once if a load or a cache has begun to write to state that older tests may read.

use std::collections::BTreeSet;

use impact_model::Topic;
use serde::{Deserialize, Serialize};

use crate::moves::Moves;

/// How many of each the map has, up to some layer.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub files: u32,
    pub cases: u32,
    pub scopes: u32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Patch {
    pub counts: Counts,
    /// The list of files: each piece with the id of its first.
    pub pieces: Vec<(u32, Piece)>,
    /// Where the nodes below have gone.
    pub moves: Moves,
    /// The same, without those whose footprints the segment replaces.
    pub footprints: Moves,
    /// The id of each of its own scopes, in order.
    pub scopes: Vec<u32>,
    /// These no longer count below.
    pub dropped_keys: BTreeSet<(Topic, String)>,
    pub dropped_classes: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Piece {
    /// Files as they are below, from that id on. The ids of their cases and symbols have grown by so much, which wraps.
    Kept { below: u32, cases: u32, symbols: u32 },
    /// A file in the segment's tables, with all its cases. One that `extends` a file below has the outline of that, and
    /// adds to its sets.
    Own { index: u32, first_case: u32, extends: Option<u32> },
}
