//! Full names: of the symbols in an outline, and of the constants that they refer to.

use impact_map_format::{Argument, Outline, SymbolKind};

use super::reference;
use crate::Result;
use crate::conventions::REOPENERS;

/// No real hierarchy is wider; a damaged map's may be.
const MOST_ANCESTORS: usize = 2000;

/// The constants and classes that the recording knows.
pub trait Namespace {
    fn defines(&self, constant: &str) -> Result<bool>;
    /// What a class inherits and mixes in directly.
    fn parents(&self, class: &str) -> Result<&[String]>;

    /// The class itself, then all that it inherits and mixes in, nearest first.
    fn lineage(&self, class: &str) -> Result<Vec<String>> {
        let mut found = vec![class.to_owned()];
        let mut seen = rustc_hash::FxHashSet::default();
        let mut next = 0;
        while next < found.len().min(MOST_ANCESTORS) {
            let parents = self.parents(&found[next])?;
            found.extend(parents.iter().filter(|parent| seen.insert(parent.as_str())).cloned());
            next += 1;
        }
        Ok(found)
    }

    /// The constant `name` of a class, its own or inherited.
    fn member(&self, class: &str, name: &str) -> Result<Option<String>> {
        let own = qualify(class, name);
        if self.defines(&own)? {
            return Ok(Some(own));
        }
        for ancestor in self.lineage(class)?.iter().skip(1) {
            if self.defines(&qualify(ancestor, name))? {
                return Ok(Some(qualify(ancestor, name)));
            }
        }
        Ok(None)
    }

    /// Looks a constant up as Ruby would from within `nesting`, innermost first.
    fn resolve(&self, written: &str, nesting: &[&str]) -> Result<Resolved> {
        let nesting = if written.starts_with("::") { &[] } else { nesting };
        let mut segments = written.trim_start_matches("::").split("::");
        let first = segments.next().unwrap_or_default();
        let mut found = None;
        for outer in nesting {
            if found.is_none() && self.defines(&qualify(outer, first))? {
                found = Some(qualify(outer, first));
            }
        }
        if let (None, Some(innermost)) = (&found, nesting.first()) {
            found = self.member(innermost, first)?;
        }
        let Some(mut known) = found.or(self.defines(first)?.then(|| first.to_owned())) else {
            let whole = written.trim_start_matches("::");
            return Ok(if self.defines(whole)? { Resolved::Whole(whole.to_owned()) } else { Resolved::Unknown });
        };
        for segment in segments {
            match self.member(&known, segment)? {
                Some(deeper) => known = deeper,
                None => return Ok(Resolved::Partly(known)),
            }
        }
        Ok(Resolved::Whole(known))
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
    pub fn new(outline: &Outline, namespace: &impl Namespace) -> Result<Self> {
        let mut names = Self { full: Vec::with_capacity(outline.symbols.len()) };
        for (index, symbol) in outline.symbols.iter().enumerate() {
            let resolve = |written: &str| -> Result<String> {
                let found = namespace.resolve(written, &names.nesting(outline, index))?.whole();
                Ok(found.unwrap_or_else(|| written.trim_start_matches("::").to_owned()))
            };
            let receiver = symbol.receiver.as_deref().filter(|receiver| reference::is_constant(receiver));
            let full = match (symbol.kind, symbol.name.rsplit_once("::")) {
                (SymbolKind::Class | SymbolKind::Constant, Some(("", name))) => Some(name.to_owned()),
                (SymbolKind::Class | SymbolKind::Constant, Some((outer, name))) => {
                    Some(qualify(&resolve(outer)?, name))
                }
                (SymbolKind::Class | SymbolKind::Constant, None) => {
                    Some(qualify(names.nesting(outline, index).first().unwrap_or(&""), &symbol.name))
                }
                (SymbolKind::SingletonClass | SymbolKind::SingletonMethod, _) => receiver.map(resolve).transpose()?,
                (SymbolKind::Block, _) if REOPENERS.contains(&symbol.name.as_str()) => {
                    receiver.map(resolve).transpose()?
                }
                _ => None,
            };
            names.full.push(full);
        }
        Ok(names)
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
