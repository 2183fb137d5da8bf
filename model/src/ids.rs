//! Typed ids, and the one number space in which a bitmap can hold any of them.

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A test case. Cases are sorted by file, then by line.
    CaseId,
    /// A file. Files are sorted by path.
    FileId,
    /// A group, a cache fill or the process.
    ScopeId,
    /// A symbol, counted through all files in order.
    SymbolId
}

pub const FIRST_SCOPE: u32 = 1 << 24;
pub const FIRST_SYMBOL: u32 = 1 << 25;
pub const NODE_LIMIT: u32 = 1 << 31;

/// Whatever can depend on something: a case, a wider scope, or a statement that ran during a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Case(CaseId),
    Scope(ScopeId),
    Symbol(SymbolId),
}

/// A set of [`Node`]s. A case's number is its id, so a set of cases is a `NodeSet` too.
pub type NodeSet = RoaringBitmap;

impl Node {
    pub fn number(self) -> u32 {
        match self {
            Self::Case(id) => id.0,
            Self::Scope(id) => FIRST_SCOPE + id.0,
            Self::Symbol(id) => FIRST_SYMBOL.saturating_add(id.0),
        }
    }

    pub fn symbol(self) -> Option<SymbolId> {
        if let Self::Symbol(id) = self { Some(id) } else { None }
    }

    pub fn from_number(number: u32) -> Self {
        match number {
            FIRST_SYMBOL.. => Self::Symbol(SymbolId(number - FIRST_SYMBOL)),
            FIRST_SCOPE.. => Self::Scope(ScopeId(number - FIRST_SCOPE)),
            _ => Self::Case(CaseId(number)),
        }
    }
}

/// The test cases in a set.
pub fn cases_of(set: &NodeSet) -> NodeSet {
    let mut cases = set.clone();
    cases.remove_range(FIRST_SCOPE..);
    cases
}

/// The scopes and symbols in a set.
pub fn others_of(set: &NodeSet) -> impl Iterator<Item = Node> + '_ {
    set.range(FIRST_SCOPE..).map(Node::from_number)
}

/// The symbols in a set.
pub fn symbols_of(set: &NodeSet) -> impl Iterator<Item = SymbolId> + '_ {
    set.range(FIRST_SYMBOL..).map(|number| SymbolId(number - FIRST_SYMBOL))
}

/// As `|=`, which copies the larger set however few nodes it gains.
pub fn absorb(set: &mut NodeSet, more: &NodeSet) {
    if more.len().saturating_mul(16) < set.len() { set.extend(more) } else { *set |= more }
}

/// The set of these numbers, which ascend strictly. The copy has none of the spare room that growing leaves.
pub fn set_of_sorted(numbers: &[u32]) -> RoaringBitmap {
    RoaringBitmap::from_sorted_iter(numbers.iter().copied()).expect("the numbers ascend").clone()
}

/// The set under a key that only has to be there. The first scope is the process, which every map has.
pub fn mark() -> NodeSet {
    NodeSet::from([FIRST_SCOPE])
}
