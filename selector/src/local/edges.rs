//! The edges that runs have seen and the map lacks: from a hash of what was used to the cases that used it.

use std::collections::BTreeMap;

use impact_map_format::NodeSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::evidence::Findings;
use crate::selection::{Edit, How, SymbolReport};
use crate::symbols::reference::last_segment;
use crate::{conventions, text};

/// Stands among the cases for code that ran outside any of them: in a load, a cache fill or the boot.
pub const SHARED: u32 = u32::MAX;
/// A key, and where its set ends.
const ROW: usize = 12;

/// What a case can have used.
pub enum Used<'a> {
    /// A method, by its file and bare name.
    Method(&'a str, &'a str),
    /// Anything in a file.
    File(&'a str),
    /// A name in code that it ran.
    Name(&'a str),
    Table(&'a str),
    AnyTable,
    AnyTranslation,
}

impl Used<'_> {
    pub fn key(&self) -> u64 {
        let hash = |text: &str, seed| xxh3_64_with_seed(text.as_bytes(), seed);
        match self {
            Self::Method(path, name) => hash(name, hash(path, 0)),
            Self::File(path) => hash(path, 1),
            Self::Name(name) => hash(last_segment(name), 2),
            Self::Table(name) => hash(name, 3),
            Self::AnyTable => 4,
            Self::AnyTranslation => 5,
        }
    }
}

/// A count, sorted rows, then the sets, so that a look-up decodes only its own set.
#[derive(Debug, Default)]
pub struct Edges(pub(super) Vec<u8>);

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

/// One changed symbol or file, in terms of these edges.
pub struct Touch {
    pub subject: String,
    pub keys: Vec<u64>,
    /// The keys lead to those who ran or read it.
    pub is_direct: bool,
    /// The keys lead to all whom it can affect. A constant or a declaration carries further than they show.
    pub is_contained: bool,
}

/// `Cart#total` as `("Cart", "total")`.
pub fn as_method(symbol: &SymbolReport) -> Option<(&str, &str)> {
    let is_code = symbol.name != symbol.path && !conventions::is_yaml(&symbol.path) && !symbol.name.contains(' ');
    symbol.name.split_once(['#', '.']).filter(|_| is_code)
}

/// None for a change that is all comments and quiet files.
pub fn touches(findings: &Findings) -> Vec<Touch> {
    let mut touches = Vec::new();
    for file in &findings.files {
        let path = file.path.as_str();
        let symbols = findings.symbols.iter().filter(|symbol| symbol.path == path);
        let is_code = conventions::is_ruby(path) && !conventions::is_schema(path) && !conventions::is_migration(path);
        let has_symbols = symbols.clone().next().is_some();
        if is_code {
            touches.extend(symbols.map(of_symbol));
        }
        if !is_code || file.how == How::File || (!has_symbols && file.how != How::Exact) {
            touches.push(of_file(path, file.how));
        }
    }
    touches
}

fn of_symbol(symbol: &SymbolReport) -> Touch {
    let (path, is_test) = (symbol.path.as_str(), conventions::is_test(&symbol.path));
    let (used, is_direct, is_contained) = match as_method(symbol) {
        Some((_, name)) if symbol.change == Edit::Modified || (is_test && name.starts_with("test_")) => {
            (vec![Used::Method(path, name)], true, true)
        }
        // It may take over a call, or leave one to its ancestors.
        Some((owner, name)) => {
            (vec![Used::Method(path, name), Used::File(path), Used::Name(name), Used::Name(owner)], false, true)
        }
        None => {
            let owner = symbol.name.split_once(": ").map(|(owner, _)| owner);
            let used = vec![Used::File(path), Used::Name(owner.unwrap_or(&symbol.name))];
            (used, false, is_test && (owner.is_some() || symbol.change == Edit::Added))
        }
    };
    Touch { subject: symbol.name.clone(), keys: used.iter().map(Used::key).collect(), is_direct, is_contained }
}

fn of_file(path: &str, how: How) -> Touch {
    let mut used = vec![Used::File(path)];
    if conventions::is_schema(path) || conventions::is_migration(path) {
        used.push(Used::AnyTable);
    } else if conventions::is_locale(path) {
        used.push(Used::AnyTranslation);
    } else if !conventions::fixture_sets(path).is_empty() {
        used.push(Used::Table(text::stem(path)));
    }
    let is_only_read = used.len() == 1 && !conventions::is_ruby(path) && !conventions::is_yaml(path);
    Touch {
        subject: path.to_owned(),
        keys: used.iter().map(Used::key).collect(),
        is_direct: is_only_read,
        is_contained: is_only_read || how == How::Quiet,
    }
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
