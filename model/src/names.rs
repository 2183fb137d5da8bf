//! Full names: of the symbols in an outline, and of the constants that they refer to.

use crate::conventions::REOPENERS;
use crate::outline::{Argument, Outline, SymbolKind};
use crate::reference;

/// The constants and classes that the recording knows.
pub trait Namespace {
    fn defines(&self, constant: &str) -> bool;
    /// What a class inherits and mixes in directly.
    fn parents(&self, class: &str) -> &[String];

    /// The class itself, then all that it inherits and mixes in, nearest first.
    fn lineage<'a>(&'a self, class: &'a str) -> Vec<&'a str> {
        let (mut found, mut next) = (vec![class], 0);
        let mut seen = rustc_hash::FxHashSet::from_iter([class]);
        while let Some(parents) = found.get(next).map(|class| self.parents(class)) {
            found.extend(parents.iter().map(String::as_str).filter(|parent| seen.insert(*parent)));
            next += 1;
        }
        found
    }

    /// The constant `name` of a class, its own or inherited.
    fn member(&self, class: &str, name: &str) -> Option<String> {
        let of = |owner: &str| Some(qualify(owner, name)).filter(|full| self.defines(full));
        of(class).or_else(|| self.lineage(class).into_iter().skip(1).find_map(of))
    }

    /// Looks a constant up as Ruby would from within `nesting`, innermost first.
    fn resolve(&self, written: &str, nesting: &[&str]) -> Resolved {
        let nesting = if written.starts_with("::") { &[] } else { nesting };
        let whole = written.trim_start_matches("::");
        let mut segments = whole.split("::");
        let first = segments.next().unwrap_or_default();
        let found = (nesting.iter().map(|outer| qualify(outer, first)).find(|full| self.defines(full)))
            .or_else(|| self.member(nesting.first()?, first))
            .or_else(|| self.defines(first).then(|| first.to_owned()));
        let Some(mut known) = found else {
            return if self.defines(whole) { Resolved::Whole(whole.to_owned()) } else { Resolved::Unknown };
        };
        for segment in segments {
            match self.member(&known, segment) {
                Some(deeper) => known = deeper,
                None => return Resolved::Partly(known),
            }
        }
        Resolved::Whole(known)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Resolved {
    Whole(String),
    /// Only this much of a path is known.
    Partly(String),
    Unknown,
}

impl Resolved {
    pub fn whole(self) -> Option<String> {
        match self {
            Self::Whole(name) => Some(name),
            Self::Partly(_) | Self::Unknown => None,
        }
    }
}

pub fn qualify(owner: &str, name: &str) -> String {
    if owner.is_empty() || owner == "Object" { name.to_owned() } else { format!("{owner}::{name}") }
}

/// The full names in one outline.
#[derive(Debug, Default)]
pub struct Names {
    /// For each symbol: the class or constant that it defines, or the class that it reopens or adds to.
    full: Vec<Option<String>>,
}

impl Names {
    pub fn new(outline: &Outline, namespace: &impl Namespace) -> Self {
        let mut names = Self { full: Vec::with_capacity(outline.symbols.len()) };
        for (index, symbol) in outline.symbols.iter().enumerate() {
            let resolve = |written: &str| {
                let found = namespace.resolve(written, &names.nesting(outline, index)).whole();
                found.unwrap_or_else(|| written.trim_start_matches("::").to_owned())
            };
            let receiver = symbol.receiver.as_deref().filter(|receiver| reference::is_constant(receiver));
            let full = match (symbol.kind, symbol.name.rsplit_once("::")) {
                (SymbolKind::Class | SymbolKind::Constant, Some(("", name))) => Some(name.to_owned()),
                (SymbolKind::Class | SymbolKind::Constant, Some((outer, name))) => Some(qualify(&resolve(outer), name)),
                (SymbolKind::Class | SymbolKind::Constant, None) => {
                    Some(qualify(names.nesting(outline, index).first().unwrap_or(&""), &symbol.name))
                }
                (SymbolKind::SingletonClass | SymbolKind::SingletonMethod, _) => receiver.map(resolve),
                (SymbolKind::Block, _) if REOPENERS.contains(&symbol.name.as_str()) => receiver.map(resolve),
                _ => None,
            };
            names.full.push(full);
        }
        names
    }

    /// The class or constant that a symbol defines.
    pub fn defined(&self, index: usize) -> Option<&str> {
        self.full[index].as_deref()
    }

    /// The classes around a symbol, innermost first.
    pub fn nesting(&self, outline: &Outline, index: usize) -> Vec<&str> {
        let classes = outline.ancestors(index).filter(|outer| outline.symbols[*outer].kind == SymbolKind::Class);
        classes.filter_map(|outer| self.defined(outer)).collect()
    }

    /// The class that a symbol belongs to; a class belongs to itself.
    pub fn owner(&self, outline: &Outline, index: usize) -> Option<&str> {
        let own = (outline.symbols[index].kind != SymbolKind::Constant).then_some(index);
        own.into_iter().chain(outline.ancestors(index)).find_map(|outer| self.defined(outer))
    }

    /// How people name the symbol: `Cart#total`, `Cart::LIMIT`, `Cart: validates :name`.
    pub fn display(&self, path: &str, outline: &Outline, index: usize) -> String {
        let symbol = &outline.symbols[index];
        let owner = self.owner(outline, index);
        match symbol.kind {
            SymbolKind::File => path.to_owned(),
            SymbolKind::Class | SymbolKind::Constant => self.defined(index).unwrap_or(&symbol.name).to_owned(),
            SymbolKind::SingletonClass => format!("class << {}", owner.unwrap_or("self")),
            SymbolKind::Method => format!("{}#{}", owner.unwrap_or("Object"), symbol.name),
            SymbolKind::SingletonMethod => format!("{}.{}", owner.unwrap_or("main"), symbol.name),
            SymbolKind::Statement | SymbolKind::Block | SymbolKind::Branch => {
                let argument = match symbol.arguments.first() {
                    Some(Argument::Text(text)) => format!(" \"{text}\""),
                    Some(Argument::Symbol(name)) => format!(" :{name}"),
                    Some(Argument::Constant(name)) => format!(" {name}"),
                    Some(Argument::Computed) | None => String::new(),
                };
                let joint = if symbol.name.starts_with(char::is_alphabetic) { "." } else { " " };
                let receiver = symbol.receiver.as_ref().map_or(String::new(), |receiver| format!("{receiver}{joint}"));
                format!("{}: {receiver}{}{argument}", owner.unwrap_or(crate::text::file_name(path)), symbol.name)
            }
        }
    }
}
