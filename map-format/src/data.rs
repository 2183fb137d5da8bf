use std::collections::BTreeMap;
use std::sync::Arc;

use impact_model::Topic;
use impact_model::{Case, Class, FileEntry, Info, Outline, Scope};
use impact_model::{CaseId, FIRST_SCOPE, NODE_LIMIT, Node, NodeSet};
use rayon::prelude::*;

use crate::moves::{Move, Moves};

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
    /// For each line that ran, in order, the nodes that ran it. Most lines of a method share one set.
    pub lines: Vec<(u32, Arc<NodeSet>)>,
}

impl FileData {
    /// Adds to the nodes that ran some lines.
    pub fn add_lines(&mut self, more: impl IntoIterator<Item = (u32, Arc<NodeSet>)>) {
        self.lines.extend(more);
        self.lines.sort_by_key(|(line, _)| *line);
        self.lines.dedup_by(|(line, nodes), (kept_line, kept)| {
            if line == kept_line && !nodes.is_subset(kept) {
                *kept = if kept.is_subset(nodes) { Arc::clone(nodes) } else { Arc::new(&**kept | &**nodes) };
            }
            line == kept_line
        });
        self.lines.shrink_to_fit();
    }
}

impl MapData {
    /// Gives each file its ranges of case and symbol ids, and fills in what `info` says of the
    /// files. Call it once files and cases are in order.
    pub fn assign_ranges(&mut self) {
        let (mut case, mut symbol) = (0, 0);
        for (index, file) in self.files.iter_mut().enumerate() {
            let count = self.cases[case..].iter().take_while(|case| case.file.index() == index).count();
            file.entry.cases = case as u32..(case + count) as u32;
            file.entry.symbols = symbol..symbol + file.outline.symbols.len() as u32;
            file.ran.resize(file.outline.symbols.len(), NodeSet::new());
            (case, symbol) = (case + count, file.entry.symbols.end);
        }
        self.info.describe(self.files.iter().map(|file| &file.entry));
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

    pub(crate) fn renumber(&mut self, moves: &Moves) {
        self.files.par_iter_mut().for_each(|file| {
            file.ran.iter_mut().for_each(|set| *set = moves.apply(set));
            file.lines = moves.apply_to_lines(&file.lines);
        });
        self.scopes
            .iter_mut()
            .map(|it| &mut it.1)
            .chain(self.keys.values_mut())
            .for_each(|set| *set = moves.apply(set));
    }

    /// Adds cases that have no footprint, and gives the new id of each case: the old ones first, then these.
    pub fn insert_cases(&mut self, more: Vec<Case>) -> Vec<CaseId> {
        let had = self.cases.len();
        let mut all: Vec<(usize, Case)> = std::mem::take(&mut self.cases).into_iter().chain(more).enumerate().collect();
        all.sort_by(|(_, a), (_, b)| (a.file, a.line, &a.name, &a.locator).cmp(&(b.file, b.line, &b.name, &b.locator)));
        let mut ids = vec![CaseId(0); all.len()];
        all.iter().zip(0..).for_each(|((earlier, _), id)| ids[*earlier] = CaseId(id));
        let others = [Move { from: FIRST_SCOPE, to: FIRST_SCOPE, count: NODE_LIMIT - FIRST_SCOPE }];
        let moves: Moves =
            ids[..had].iter().zip(0..).map(|(id, from)| Move { from, to: id.0, count: 1 }).chain(others).collect();
        self.renumber(&moves);
        self.cases = all.into_iter().map(|(_, case)| case).collect();
        self.assign_ranges();
        ids
    }

    /// The keys of one topic, in order.
    pub fn keys_of(&self, topic: Topic) -> impl Iterator<Item = (&str, &NodeSet)> {
        let from_first = self.keys.range((topic, String::new())..);
        from_first.take_while(move |((found, _), _)| *found == topic).map(|((_, key), nodes)| (key.as_str(), nodes))
    }
}
