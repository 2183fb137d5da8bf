use std::collections::BTreeMap;

use impact_model::Topic;
use impact_model::{Case, Class, FileEntry, Info, Outline, Scope};
use impact_model::{Node, NodeSet};

/// A whole map in memory: what is written, merged and exported.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MapData {
    pub info: Info,
    /// Sorted by path.
    pub files: Vec<FileData>,
    /// Sorted by file, then line.
    pub cases: Vec<Case>,
    /// Each scope, with the nodes that feel what happened in it.
    pub scopes: Vec<(Scope, NodeSet)>,
    /// Sorted by name.
    pub classes: Vec<Class>,
    pub keys: BTreeMap<(Topic, String), NodeSet>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileData {
    pub entry: FileEntry,
    pub outline: Outline,
    /// For each symbol, the nodes that ran its body.
    pub ran: Vec<NodeSet>,
    /// For each line that ran, in order, the nodes that ran it.
    pub lines: Vec<(u32, NodeSet)>,
}

impl MapData {
    /// Gives each file its ranges of case and symbol ids, and fills in what `info` says of the
    /// files. Call it once files and cases are in order.
    pub fn assign_ranges(&mut self) {
        let watched = self.files.iter().map(|file| &file.entry).filter(|entry| entry.ignored || entry.blob.is_none());
        self.info.watched = watched.map(|entry| entry.path.clone()).collect();
        let (mut case, mut symbol) = (0, 0);
        for (index, file) in self.files.iter_mut().enumerate() {
            let count = self.cases[case..].iter().take_while(|case| case.file.index() == index).count();
            file.entry.cases = case as u32..(case + count) as u32;
            file.entry.symbols = symbol..symbol + file.outline.symbols.len() as u32;
            file.ran.resize(file.outline.symbols.len(), NodeSet::new());
            (case, symbol) = (case + count, file.entry.symbols.end);
        }
        let count =
            |counts: fn(&FileEntry) -> bool| self.files.iter().filter(|file| counts(&file.entry)).count() as u32;
        self.info.test_files = count(|entry| !entry.cases.is_empty());
        self.info.unrecorded_test_files = count(|entry| entry.is_test && entry.cases.is_empty());
        self.info.source_files = count(|entry| !entry.symbols.is_empty());
    }

    pub fn file_index(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.entry.path.as_str().cmp(path)).ok()
    }

    /// Adds nodes under a key of the index.
    pub fn add(&mut self, topic: Topic, key: &str, nodes: &NodeSet) {
        if !nodes.is_empty() {
            *self.keys.entry((topic, key.to_owned())).or_default() |= nodes;
        }
    }

    pub fn add_node(&mut self, topic: Topic, key: &str, node: Node) {
        self.keys.entry((topic, key.to_owned())).or_default().insert(node.number());
    }

    /// The keys of one topic, in order.
    pub fn keys_of(&self, topic: Topic) -> impl Iterator<Item = (&str, &NodeSet)> {
        let from_first = self.keys.range((topic, String::new())..);
        from_first.take_while(move |((found, _), _)| *found == topic).map(|((_, key), nodes)| (key.as_str(), nodes))
    }
}
