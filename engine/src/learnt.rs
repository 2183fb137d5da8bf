//! What `impact run` has seen and the map lacks. An edge leads from a hash of what was used to the cases that used it.

use std::collections::BTreeMap;

use impact_model::NodeSet;
use impact_model::reference::last_segment;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Stands among the cases for code that ran outside any of them, in a load or the boot.
pub const SHARED: u32 = u32::MAX;
/// A key, and where its set ends.
const ROW: usize = 12;

#[derive(Debug, Default)]
pub struct Learnt<'a> {
    pub edges: Option<&'a Edges>,
    /// The file and name of each case that the edges number beyond the map's.
    pub cases: BTreeMap<u32, (&'a str, &'a str)>,
    pub owed: Vec<Owed<'a>>,
    /// The recorded cases that failed when they last ran here.
    pub failing: NodeSet,
    /// Symbols that the map may lack, whose runners are asked for by name.
    pub asked: Vec<String>,
}

/// A test that stays selected until it passes.
#[derive(Debug)]
pub struct Owed<'a> {
    pub path: &'a str,
    /// None stands for the whole file.
    pub name: Option<&'a str>,
    /// Its id, if the map has it.
    pub number: Option<u32>,
    pub has_failed: bool,
}

/// What a case can have used.
#[derive(Clone, Copy)]
pub enum Used<'a> {
    /// A method or block, by its file and the name that people give it.
    Symbol(&'a str, &'a str),
    /// The same, in whichever file.
    Named(&'a str),
    /// Anything in a file.
    File(&'a str),
    /// What a file sets up as it loads.
    Load(&'a str),
    /// The list of what a folder holds.
    Folder(&'a str),
    /// A name in code that it ran.
    Name(&'a str),
    Table(&'a str),
    AnyTable,
    AnyTranslation,
    AnyRoute,
}

impl<'a> Used<'a> {
    /// What a run has to have used for a gap to be none.
    pub fn closing(path: &'a str, symbol: Option<&'a str>) -> Self {
        symbol.map_or(Self::File(path), |symbol| Self::Symbol(path, symbol))
    }

    pub fn key(self) -> u64 {
        let hash = |text: &str, seed| xxh3_64_with_seed(text.as_bytes(), seed);
        match self {
            Self::Symbol(path, name) => hash(name, hash(path, 0)),
            Self::File(path) => hash(path, 1),
            Self::Load(path) => hash(path, 2),
            Self::Folder(path) => hash(path, 3),
            Self::Name(name) => hash(last_segment(name), 4),
            Self::Table(name) => hash(name, 5),
            Self::AnyTable => 6,
            Self::AnyTranslation => 7,
            Self::AnyRoute => 8,
            Self::Named(name) => hash(name, 9),
        }
    }
}

/// A count, sorted rows, then the sets, so that a look-up decodes only its own set.
#[derive(Debug, Default)]
pub struct Edges(pub Vec<u8>);

impl Edges {
    fn parts(&self) -> (&[[u8; ROW]], &[u8]) {
        let split = || {
            let (count, rest) = self.0.split_first_chunk()?;
            rest.split_at_checked(u32::from_le_bytes(*count) as usize * ROW)
        };
        split().map_or((&[], &[]), |(rows, sets)| (rows.as_chunks().0, sets))
    }

    fn set_at(&self, index: usize) -> &[u8] {
        let (rows, sets) = self.parts();
        let end = |index: usize| rows[index].last_chunk().map_or(0, |end| u32::from_le_bytes(*end) as usize);
        sets.get(index.checked_sub(1).map_or(0, end)..end(index)).unwrap_or_default()
    }

    pub fn lookup(&self, key: u64) -> NodeSet {
        let found = self.parts().0.binary_search_by_key(&key, key_of).ok();
        found.and_then(|index| NodeSet::deserialize_from(self.set_at(index)).ok()).unwrap_or_default()
    }

    /// Edges are never taken away: a reverted edit or a test that died early must not shrink what is known.
    pub fn add(&mut self, more: impl IntoIterator<Item = (u64, NodeSet)>) {
        let keys = self.parts().0.iter().map(key_of).enumerate();
        let mut all: BTreeMap<u64, Vec<u8>> = keys.map(|(index, key)| (key, self.set_at(index).to_vec())).collect();
        for (key, cases) in more {
            let (mut cases, mut bytes) = (cases | self.lookup(key), Vec::new());
            cases.optimize();
            cases.serialize_into(&mut bytes).expect("a vector takes any bytes");
            all.insert(key, bytes);
        }
        let (mut bytes, mut end) = ((all.len() as u32).to_le_bytes().to_vec(), 0);
        for (key, set) in &all {
            end += set.len() as u32;
            bytes.extend(key.to_le_bytes().into_iter().chain(end.to_le_bytes()));
        }
        all.values().for_each(|set| bytes.extend(set));
        self.0 = bytes;
    }
}

fn key_of(row: &[u8; ROW]) -> u64 {
    row.first_chunk().map_or(0, |key| u64::from_le_bytes(*key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_are_only_added() {
        let mut edges = Edges::default();
        assert!(edges.lookup(7).is_empty());
        edges.add([(7, NodeSet::from([1])), (u64::MAX, NodeSet::from([SHARED]))]);
        edges.add([(7, NodeSet::from([2])), (3, NodeSet::from([9]))]);
        let found = [3, 7, 8, u64::MAX].map(|key| Vec::from_iter(edges.lookup(key)));
        assert_eq!(found, [vec![9], vec![1, 2], vec![], vec![SHARED]]);
    }
}
