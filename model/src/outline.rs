//! A file as a tree of symbols. Field and variant order is part of the map's format.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::reference;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SymbolKind {
    /// The file itself; always the first symbol.
    #[default]
    File,
    Class,
    SingletonClass,
    Method,
    SingletonMethod,
    Constant,
    /// Any other statement outside a method.
    Statement,
    /// A statement whose `do` block holds further symbols.
    Block,
    /// An `if`, `case` or `begin` that holds further symbols.
    Branch,
}

impl SymbolKind {
    pub fn is_method(self) -> bool {
        matches!(self, Self::Method | Self::SingletonMethod)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    #[default]
    Public,
    Protected,
    Private,
    ModuleFunction,
}

/// The names in some code: a sorted list of words, each starting with a letter for its kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Refs(String);

impl Refs {
    pub fn new(mut words: Vec<String>) -> Self {
        words.sort_unstable();
        words.dedup();
        Self(words.join("\n"))
    }

    /// Each word's kind and text.
    pub fn iter(&self) -> impl Iterator<Item = (char, &str)> {
        self.with_places().filter(|(kind, _)| *kind != reference::PLACE)
    }

    fn with_places(&self) -> impl Iterator<Item = (char, &str)> {
        self.0.split('\n').filter_map(|word| {
            let mut letters = word.chars();
            Some((letters.next()?, letters.as_str()))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Argument {
    Text(String),
    Symbol(String),
    Constant(String),
    Computed,
}

impl Argument {
    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Symbol(text) => Some(text),
            Self::Constant(_) | Self::Computed => None,
        }
    }
}

/// One half of a symbol's own text, children left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub hash: u64,
    pub refs: Refs,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Symbol {
    pub kind: SymbolKind,
    /// The index of the enclosing symbol, which comes earlier. The file is its own parent.
    pub parent: u32,
    /// The name that it defines, or the method that it calls.
    pub name: String,
    /// A statement's first few arguments; a class's superclass.
    pub arguments: Vec<Argument>,
    /// The constant or variable that a statement calls a method on, or assigns to.
    pub receiver: Option<String>,
    pub visibility: Visibility,
    pub first_line: u32,
    pub last_line: u32,
    /// No other code shares its first or last line.
    pub whole_lines: bool,
    /// What runs when the file loads; for a method, its signature.
    pub head: Part,
    /// What runs when a method or block is called.
    pub body: Part,
}

impl Symbol {
    /// The first symbol of every outline.
    pub fn file() -> Self {
        Self { first_line: 1, last_line: u32::MAX, ..Self::default() }
    }

    /// The words of both halves, each with its kind.
    pub fn references(&self) -> impl Iterator<Item = (char, &str)> {
        self.head.refs.iter().chain(self.body.refs.iter())
    }

    /// The words of one kind, such as [`reference::NAME`].
    pub fn words(&self, wanted: char) -> impl Iterator<Item = &str> {
        self.references().filter(move |(kind, _)| *kind == wanted).map(|(_, word)| word)
    }

    /// The lines of each statement in which a method names a constant. There are none if any call may get to it.
    pub fn lines_naming(&self, constant: &str) -> impl Iterator<Item = RangeInclusive<u32>> {
        let line = |offset: &str| self.first_line.checked_add(offset.parse().ok()?);
        self.body.refs.with_places().filter(|(kind, _)| *kind == reference::PLACE).filter_map(move |(_, place)| {
            let (first, last) = place.strip_prefix(constant)?.strip_prefix(' ')?.split_once(' ')?;
            Some(line(first)?..=line(last)?)
        })
    }

    /// What it writes to. A receiver that is worked out, as in `(paid ? Done : Open).all << it`, may be any
    /// constant that it names.
    pub fn writes(&self) -> Vec<String> {
        let (attributes, whole): (Vec<_>, Vec<_>) = self.words(reference::WRITES).partition(|it| it.starts_with('.'));
        let of = |attribute| self.words(reference::CONSTANT).map(move |constant| format!("{constant}{attribute}"));
        attributes.into_iter().flat_map(of).chain(whole.into_iter().map(str::to_owned)).collect()
    }

    /// Its first argument, if that is a plain string or symbol.
    pub fn literal(&self) -> Option<&str> {
        self.arguments.first()?.literal()
    }

    pub fn calls_one_of(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }
}

/// A file's symbols, parents before children and otherwise in source order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub symbols: Vec<Symbol>,
    /// The parser did not understand all of the file, so the symbols may be wrong.
    pub doubtful: bool,
}

impl Outline {
    /// The outline of a file that is not looked into.
    pub fn opaque() -> Self {
        Self { symbols: vec![Symbol::file()], doubtful: true }
    }

    /// The enclosing symbols, innermost first, ending with the file.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(index), |index| (*index > 0).then(|| self.symbols[*index].parent as usize)).skip(1)
    }

    /// The symbol and all within it.
    pub fn subtree(&self, index: usize) -> Range<usize> {
        index..index + 1 + self.symbols[index + 1..].iter().take_while(|later| later.parent as usize >= index).count()
    }

    /// The innermost symbols that hold a line: one, unless several share it.
    pub fn at_line(&self, line: u32) -> Vec<usize> {
        // Symbols start in order, so a holder starts on the line, is the last to start before it, or is around that.
        let starting_by = |line: u32| self.symbols.partition_point(|symbol| symbol.first_line <= line).max(1);
        let (earlier, started) = (starting_by(line.saturating_sub(1)) - 1, starting_by(line));
        let holds = |index: &usize| self.symbols[*index].last_line >= line;
        let innermost = std::iter::once(started - 1).chain(self.ancestors(started - 1)).find(holds).unwrap_or(0);
        if self.symbols[innermost].whole_lines {
            return vec![innermost];
        }
        let around: Vec<usize> = self.ancestors(innermost).collect();
        let neighbours = (earlier..innermost).rev().chain(self.ancestors(earlier));
        let shares = |index: &usize| *index < innermost && holds(index) && !around.contains(index);
        std::iter::once(innermost).chain(neighbours.filter(shares)).collect()
    }

    pub fn is_well_formed(&self) -> bool {
        self.symbols.iter().enumerate().all(|(index, symbol)| (symbol.parent as usize) < index.max(1))
    }
}
