//! One version of a file's symbols, tied to what the recording knows of them.

use std::rc::Rc;

use impact_map_format::{CaseId, FileEntry, FileId, FileSymbols, Map, Node, NodeSet, Outline, Symbol, Topic};

use crate::symbols::diff;
use crate::symbols::names::{Names, Namespace};
use crate::{Result, conventions};

impl Namespace for Map {
    fn defines(&self, constant: &str) -> Result<bool> {
        Ok(!self.lookup(Topic::Definition, constant)?.is_empty())
    }

    fn parents(&self, class: &str) -> Result<&[String]> {
        Ok(self.class(class)?.map_or(&[], |class| &class.parents))
    }
}

#[derive(Clone)]
pub struct Recorded<'a> {
    pub id: FileId,
    pub entry: &'a FileEntry,
    pub symbols: &'a FileSymbols,
    /// Each symbol's recorded counterpart; None if the view is of the recorded version itself.
    counterparts: Option<Rc<[Option<usize>]>>,
}

#[derive(Clone)]
pub struct View<'a> {
    map: &'a Map,
    pub path: &'a str,
    pub outline: &'a Outline,
    pub names: Rc<Names>,
    pub recorded: Option<Recorded<'a>>,
    /// The tests load the file, or will.
    pub is_loaded: bool,
}

impl<'a> View<'a> {
    /// A file as it was recorded.
    pub fn recorded(map: &'a Map, id: FileId) -> Result<Self> {
        Self::new(map, &map.file(id)?.path, &map.symbols(id)?.outline)
    }

    pub fn new(map: &'a Map, path: &'a str, outline: &'a Outline) -> Result<Self> {
        let mut recorded = None;
        if let Some((id, entry)) = map.find_file(path)?.filter(|(_, entry)| !entry.symbols.is_empty()) {
            let symbols = map.symbols(id)?;
            let matched = || diff::inverse(&diff::matches(&symbols.outline, outline), outline.symbols.len()).into();
            recorded = Some(Recorded {
                id,
                entry,
                symbols,
                counterparts: (!std::ptr::eq(outline, &symbols.outline)).then(matched),
            });
        }
        let is_loaded = recorded.as_ref().is_some_and(|it| it.entry.role != impact_map_format::FileRole::NotRun);
        Ok(Self { map, path, outline, names: Rc::new(Names::new(outline, map)?), recorded, is_loaded })
    }

    pub fn symbol(&self, index: usize) -> &'a Symbol {
        &self.outline.symbols[index]
    }

    pub fn parent(&self, index: usize) -> usize {
        self.symbol(index).parent as usize
    }

    pub fn is_test(&self) -> bool {
        self.recorded.as_ref().map_or_else(|| conventions::is_test(self.path), |it| it.entry.is_test)
    }

    pub fn display(&self, index: usize) -> String {
        self.names.display(self.path, self.outline, index)
    }

    pub fn owner(&self, index: usize) -> Option<&str> {
        self.names.owner(self.outline, index)
    }

    /// The full name of a constant as it is written in a symbol, if the recording knows it.
    pub fn resolve(&self, index: usize, written: &str) -> Result<Option<String>> {
        Ok(self.map.resolve(written, &self.names.nesting(self.outline, index))?.whole())
    }

    /// The recorded version, and the symbol's index in it.
    pub fn counterpart(&self, index: usize) -> Option<(&Recorded<'a>, usize)> {
        let recorded = self.recorded.as_ref()?;
        Some((recorded, recorded.counterparts.as_ref().map_or(Some(index), |all| all[index])?))
    }

    pub fn node(&self, index: usize) -> Option<Node> {
        self.counterpart(index).map(|(recorded, index)| Node::Symbol(recorded.entry.symbol_id(index)))
    }

    /// The nodes that ran a symbol's body.
    pub fn ran(&self, index: usize) -> Result<NodeSet> {
        Ok(self
            .counterpart(index)
            .map(|(recorded, index)| self.map.set(recorded.symbols.ran[index]))
            .transpose()?
            .unwrap_or_default())
    }

    /// The nodes that ran anything in the file.
    pub fn ran_anything(&self) -> Result<NodeSet> {
        let mut sets: Vec<_> = self.recorded.iter().flat_map(|recorded| &recorded.symbols.ran).collect();
        sets.dedup();
        sets.into_iter().try_fold(NodeSet::new(), |all, set| Ok(all | self.map.set(*set)?))
    }

    /// The recorded cases that lie within a symbol.
    pub fn cases_within(&self, index: usize) -> Result<NodeSet> {
        let Some((recorded, index)) = self.counterpart(index) else { return Ok(NodeSet::new()) };
        let (symbol, all) = (&recorded.symbols.outline.symbols[index], &recorded.entry.cases);
        let first_from = |line: u32| -> Result<u32> {
            let (mut low, mut high) = (all.start, all.end);
            while low < high {
                let middle = low.midpoint(high);
                if self.map.case(CaseId(middle))?.line < line { low = middle + 1 } else { high = middle }
            }
            Ok(low)
        };
        let mut cases = NodeSet::new();
        cases.insert_range(if index == 0 {
            all.clone()
        } else {
            first_from(symbol.first_line)?..first_from(symbol.last_line.saturating_add(1))?
        });
        Ok(cases)
    }
}
