//! One version of a file's symbols, tied to what the recording knows of them.

use impact_map_format::FileSymbols;
use impact_model::names::{Names, Namespace};
use impact_model::{
    CaseId, FileEntry, FileId, FileRole, Node, NodeSet, Outline, Symbol, SymbolId, SymbolKind, conventions,
};
use impact_syntax::diff;

use crate::facts::Facts;

/// Names a symbol in one of a context's views, without borrowing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub(crate) view: usize,
    pub(crate) index: usize,
}

pub struct Recorded<'a> {
    pub id: FileId,
    pub entry: &'a FileEntry,
    pub symbols: &'a FileSymbols,
    /// Each symbol's recorded counterpart; None if the view is of the recorded version itself.
    counterparts: Option<Vec<Option<usize>>>,
}

pub struct View<'a> {
    pub facts: &'a Facts<'a>,
    pub path: &'a str,
    pub outline: &'a Outline,
    pub recorded: Option<Recorded<'a>>,
    /// The tests load the file, or will.
    pub is_loaded: bool,
    is_test: bool,
    names: Names,
    pub(crate) number: usize,
}

impl<'a> View<'a> {
    /// A file as it was recorded.
    pub fn recorded(facts: &'a Facts<'a>, id: FileId) -> Self {
        Self::new(facts, &facts.entry(id).path, &facts.symbols(id).outline)
    }

    pub fn new(facts: &'a Facts<'a>, path: &'a str, outline: &'a Outline) -> Self {
        let recorded = facts.outlined_file(path).map(|(id, entry)| {
            let symbols = facts.symbols(id);
            let matched = || diff::inverse(&diff::matches(&symbols.outline, outline), outline.symbols.len());
            Recorded { id, entry, symbols, counterparts: (!std::ptr::eq(outline, &symbols.outline)).then(matched) }
        });
        let is_loaded = recorded.as_ref().is_some_and(|it| it.entry.role != FileRole::NotRun);
        let has_cases = || outline.symbols.iter().any(conventions::is_case);
        let is_new_test = || conventions::is_test(path) || (has_cases() && facts.looks_like_a_test(path));
        let is_test = recorded.as_ref().map_or_else(is_new_test, |it| it.entry.is_test);
        Self { facts, path, outline, names: Names::new(outline, facts), recorded, is_loaded, is_test, number: 0 }
    }

    pub fn at(&self, index: usize) -> Code<'_> {
        Code { view: self, index }
    }

    pub fn all(&self) -> impl Iterator<Item = Code<'_>> {
        (0..self.outline.symbols.len()).map(|index| self.at(index))
    }

    /// The innermost symbols that hold a line.
    pub fn at_line(&self, line: u32) -> Vec<Code<'_>> {
        let holders = (!self.outline.symbols.is_empty()).then(|| self.outline.at_line(line));
        holders.into_iter().flatten().map(|index| self.at(index)).collect()
    }

    pub fn is_test(&self) -> bool {
        self.is_test
    }

    /// The file's recorded cases.
    pub fn cases(&self) -> NodeSet {
        let mut cases = NodeSet::new();
        cases.insert_range(self.recorded.as_ref().map_or(0..0, |it| it.entry.cases.clone()));
        cases
    }

    /// The nodes that ran anything in the file.
    pub fn ran_anything(&self) -> NodeSet {
        let mut sets: Vec<_> = self.recorded.iter().flat_map(|recorded| &recorded.symbols.ran).collect();
        sets.dedup();
        sets.into_iter().fold(NodeSet::new(), |all, set| all | self.facts.set(*set))
    }
}

/// One symbol of a view.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub view: &'a View<'a>,
    pub index: usize,
}

impl<'a> Code<'a> {
    pub fn symbol(self) -> &'a Symbol {
        &self.view.outline.symbols[self.index]
    }

    pub fn kind(self) -> SymbolKind {
        self.symbol().kind
    }

    pub fn path(self) -> &'a str {
        self.view.path
    }

    pub(crate) fn place(self) -> Place {
        Place { view: self.view.number, index: self.index }
    }

    /// `Cart#total`, `Cart::LIMIT`, `Cart: validates :name`
    pub fn name(self) -> String {
        self.view.names.display(self.path(), self.view.outline, self.index)
    }

    /// The class that it belongs to; a class belongs to itself.
    pub fn owner(self) -> Option<&'a str> {
        self.view.names.owner(self.view.outline, self.index)
    }

    /// The class or constant that it defines.
    pub fn defined(self) -> Option<&'a str> {
        self.view.names.defined(self.index)
    }

    pub fn is_definition(self) -> bool {
        matches!(self.kind(), SymbolKind::Class | SymbolKind::Constant)
    }

    /// The classes around it, innermost first.
    pub fn nesting(self) -> Vec<&'a str> {
        self.view.names.nesting(self.view.outline, self.index)
    }

    /// The full name of a constant as it is written here, if the recording knows it.
    pub fn resolve(self, written: &str) -> Option<String> {
        self.view.facts.resolve(written, &self.nesting()).whole()
    }

    pub fn parent(self) -> Self {
        self.view.at(self.symbol().parent as usize)
    }

    /// Innermost first, ending with the file.
    pub fn ancestors(self) -> impl Iterator<Item = Self> + Clone {
        self.view.outline.ancestors(self.index).map(move |index| self.view.at(index))
    }

    /// Itself, then its ancestors.
    pub fn outwards(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::once(self).chain(self.ancestors())
    }

    /// Itself, then all within it.
    pub fn inwards(self) -> impl Iterator<Item = Self> {
        self.view.outline.subtree(self.index).map(move |index| self.view.at(index))
    }

    fn in_recording(self) -> Option<(&'a Recorded<'a>, usize)> {
        let recorded = self.view.recorded.as_ref()?;
        let index = recorded.counterparts.as_ref().map_or(Some(self.index), |all| all[self.index])?;
        Some((recorded, index))
    }

    /// The same symbol as it was recorded.
    pub fn counterpart(self) -> Option<&'a Symbol> {
        self.in_recording().map(|(recorded, index)| &recorded.symbols.outline.symbols[index])
    }

    pub fn id(self) -> Option<SymbolId> {
        self.in_recording().map(|(recorded, index)| recorded.entry.symbol_id(index))
    }

    /// The number under which sets hold what it did as its file loaded.
    pub fn node(self) -> Option<u32> {
        self.id().map(|id| Node::Symbol(id).number())
    }

    /// The nodes that ran its body.
    pub fn ran(self) -> NodeSet {
        let set = self.in_recording().map(|(recorded, index)| self.view.facts.set(recorded.symbols.ran[index]));
        set.unwrap_or_default()
    }

    /// The recorded cases that lie within it.
    pub fn cases(self) -> NodeSet {
        let Some(symbol) = self.counterpart() else { return NodeSet::new() };
        let all = self.view.recorded.as_ref().map_or(0..0, |it| it.entry.cases.clone());
        let first_from = |line: u32| {
            let (mut low, mut high) = (all.start, all.end);
            while low < high {
                let middle = low.midpoint(high);
                if self.view.facts.case(CaseId(middle)).line < line { low = middle + 1 } else { high = middle }
            }
            low
        };
        let within = || first_from(symbol.first_line)..first_from(symbol.last_line.saturating_add(1));
        let mut cases = NodeSet::new();
        cases.insert_range(if self.index == 0 { all.clone() } else { within() });
        cases
    }
}
