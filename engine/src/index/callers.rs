//! For each name that the project defines, the symbols whose text has it.

use impact_model::reference::{self, last_segment};
use impact_model::{Outline, Symbol, SymbolKind, conventions};
use rustc_hash::FxHashSet;

/// The word under which a map shows that it has this index. The first release's maps lack it.
pub const IS_INDEXED: &str = "";

/// No name in code has a space, so these keys stand apart from those of test cases.
pub fn key(word: &str) -> String {
    format!("code {word}")
}

/// The words by which other code refers to a symbol. A statement may define whatever it is given a name for.
pub fn own_words<'a>(path: &'a str, symbol: &'a Symbol) -> Vec<&'a str> {
    match symbol.kind {
        SymbolKind::File if conventions::is_template(path) => vec![conventions::template_word(path)],
        SymbolKind::File | SymbolKind::Branch | SymbolKind::SingletonClass => Vec::new(),
        SymbolKind::Statement | SymbolKind::Block if conventions::is_case(symbol) => Vec::new(),
        SymbolKind::Statement | SymbolKind::Block => symbol.arguments.iter().filter_map(|it| it.literal()).collect(),
        _ => vec![last_segment(&symbol.name)],
    }
}

pub fn defined_words<'a>(files: impl Iterator<Item = (&'a str, &'a Outline)>) -> FxHashSet<&'a str> {
    files.flat_map(|(path, outline)| outline.symbols.iter().flat_map(move |it| own_words(path, it))).collect()
}

/// The names in a symbol's text, with each part of a constant's path by itself.
pub fn named(symbol: &Symbol) -> impl Iterator<Item = &str> {
    let names = symbol.references().filter(|(kind, _)| !matches!(*kind, reference::VARIABLE | reference::WRITES));
    // A class's own name stands in its head, and is no use of it.
    let is_own = |word: &str| symbol.kind == SymbolKind::Class && word == symbol.name;
    names.filter(move |(_, word)| !is_own(word)).flat_map(|(_, word)| word.split("::")).filter(|word| !word.is_empty())
}

pub fn words<'a>(symbol: &'a Symbol, defined: &'a FxHashSet<&str>) -> impl Iterator<Item = &'a str> {
    named(symbol).filter(|word| defined.contains(word))
}
