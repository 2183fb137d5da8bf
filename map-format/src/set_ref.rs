use serde::{Deserialize, Serialize};

/// A stored set of nodes. Sets of one node, the most common kind, are held in the reference itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SetRef(u32);

pub(crate) enum StoredSet {
    Empty,
    Single(u32),
    Record(usize),
}

impl SetRef {
    pub const EMPTY: Self = Self(0);

    pub(crate) fn single(number: u32) -> Self {
        Self(number << 1 | 1)
    }

    pub(crate) fn record(index: usize) -> Self {
        Self((index as u32 + 1) << 1)
    }

    pub(crate) fn stored(self) -> StoredSet {
        match self.0 {
            0 => StoredSet::Empty,
            odd if odd & 1 == 1 => StoredSet::Single(odd >> 1),
            even => StoredSet::Record((even >> 1) as usize - 1),
        }
    }
}
