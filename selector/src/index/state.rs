//! State that outlives a test: who reads what a loading statement registered, or a cache holds.

use impact_map_format::{FileData, MapData, Node, NodeSet, ScopeKind, SymbolKind, Topic, absorb, symbols_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::derive::{Keys, Known};
use crate::Result;
use crate::symbols::names::{Names, Namespace};
use crate::symbols::reference;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum State {
    /// A variable of a class or its instances. Class variables and globals have no owner.
    Variable {
        owner: String,
        name: String,
    },
    Constant(String),
}

fn variable(owner: Option<&str>, name: &str) -> State {
    let is_owned = name.starts_with('@') && !name.starts_with("@@");
    State::Variable { owner: owner.filter(|_| is_owned).unwrap_or_default().to_owned(), name: name.to_owned() }
}

struct Place<'a> {
    file: &'a FileData,
    names: &'a Names,
    index: usize,
}

impl Place<'_> {
    fn owner(&self) -> Option<&str> {
        self.names.owner(&self.file.outline, self.index)
    }

    fn writes(&self, known: &Known<'_>) -> Result<Vec<State>> {
        let mut written = Vec::new();
        for word in self.file.outline.symbols[self.index].words(reference::WRITES) {
            if word.starts_with(['@', '$']) {
                written.push(variable(self.owner(), word));
                continue;
            }
            let (constant, attribute) = word.split_once('.').unwrap_or((word, ""));
            if let Some(full) = known.look_up(constant, &self.names.nesting(&self.file.outline, self.index))?.whole() {
                let is_class = known.class(&full).is_some();
                written.push(if is_class {
                    variable(Some(&full), &format!("@{attribute}"))
                } else {
                    State::Constant(full)
                });
            }
        }
        Ok(written)
    }
}

/// Adds the `Feeds` keys, and what each fill scope reaches.
pub fn link(data: &mut MapData, names: &[Names], known: &Known<'_>, keys: &mut Keys) -> Result<()> {
    let places: Vec<Place<'_>> = data
        .files
        .iter()
        .zip(names)
        .flat_map(|(file, names)| (0..file.ran.len()).map(move |index| Place { file, names, index }))
        .collect();
    let mut fed: FxHashMap<u32, FxHashSet<State>> = FxHashMap::default();
    for writer in &places {
        note_registrations(writer, &places, known, &mut fed)?;
    }
    let mut filled: Vec<(usize, NodeSet, Vec<State>)> = Vec::new();
    for (number, (scope, _)) in data.scopes.iter().enumerate().filter(|(_, (scope, _))| scope.kind == ScopeKind::Fill) {
        // A value that no second test was seen to hold is no cache.
        let Some(askers) = data.keys.get(&(Topic::Cache, scope.label.clone())) else { continue };
        let site = scope
            .label
            .rsplit_once(':')
            .and_then(|(path, line)| Some((&data.files[data.file_index(path)?], line.parse().ok()?)));
        let (mut reaches, mut states) = (askers.clone(), Vec::new());
        for (file, index) in site
            .filter(|(file, _)| !file.ran.is_empty())
            .iter()
            .flat_map(|(file, line)| file.outline.at_line(*line).into_iter().map(move |index| (file, index)))
        {
            reaches |= &file.ran[index];
            if file.outline.symbols[index].kind == SymbolKind::Constant {
                reaches.insert(Node::Symbol(file.entry.symbol_id(index)).number());
            }
            states.extend(places[file.entry.symbol_id(index).index()].writes(known)?);
        }
        filled.push((number, reaches, states));
    }

    let wanted = fed.values().flatten().chain(filled.iter().flat_map(|(_, _, states)| states));
    let readers = readers(wanted.cloned().collect(), &places, keys);
    let of_all =
        |states: &mut dyn Iterator<Item = &State>| states.fold(NodeSet::new(), |all, state| all | &readers[state]);
    for (statement, states) in &fed {
        keys.insert((Topic::Feeds, statement.to_string()), of_all(&mut states.iter()));
    }
    for (number, reaches, states) in filled {
        data.scopes[number].1 |= reaches | of_all(&mut states.iter());
    }
    Ok(())
}

/// Notes what `writer` writes against each loading statement that ran it.
fn note_registrations(
    writer: &Place<'_>,
    places: &[Place<'_>],
    known: &Known<'_>,
    fed: &mut FxHashMap<u32, FxHashSet<State>>,
) -> Result<()> {
    let symbol = &writer.file.outline.symbols[writer.index];
    let mut statements = symbols_of(&writer.file.ran[writer.index]).peekable();
    // A new object's own variables are nobody else's yet.
    if statements.peek().is_none() || symbol.name == "initialize" {
        return Ok(());
    }
    let written = writer.writes(known)?;
    let is_mixin = symbol.kind == SymbolKind::Method
        && writer.owner().and_then(|owner| known.class(owner)).is_some_and(|class| class.is_module);
    for statement in statements.filter(|_| !written.is_empty()) {
        // A macro from an extended module keeps its variables in the class that calls it, whose users are reached anyway.
        let is_macro = match places[statement.index()].owner() {
            Some(class) if is_mixin => {
                known.lineage(class)?.iter().any(|ancestor| Some(ancestor.as_str()) == writer.owner())
            }
            _ => false,
        };
        let is_shared = |state: &&State| {
            !is_macro || !matches!(state, State::Variable { owner, .. } if Some(owner.as_str()) == writer.owner())
        };
        fed.entry(statement.0).or_default().extend(written.iter().filter(is_shared).cloned());
    }
    Ok(())
}

fn readers(wanted: FxHashSet<State>, places: &[Place<'_>], keys: &Keys) -> FxHashMap<State, NodeSet> {
    let under = |topic, key: &str| keys.get(&(topic, key.to_owned())).cloned().unwrap_or_default();
    let mut accessors: FxHashSet<(&str, &str)> = FxHashSet::default();
    let mut readers: FxHashMap<State, NodeSet> = wanted.into_iter().map(|state| (state, NodeSet::new())).collect();
    // They name an attribute, and read no subclass's value of it.
    let mut declarations = NodeSet::new();
    for place in places {
        let symbol = &place.file.outline.symbols[place.index];
        if symbol.name == "class_attribute" {
            declarations.insert(Node::Symbol(place.file.entry.symbol_id(place.index)).number());
        }
        if symbol.kind == SymbolKind::Statement && symbol.name.contains("attr") {
            accessors.extend(symbol.words(reference::NAME).map(|name| (place.owner().unwrap_or_default(), name)));
        }
        for name in symbol.words(reference::VARIABLE).filter(|_| symbol.name != "initialize") {
            if let Some(nodes) = readers.get_mut(&variable(place.owner(), name)) {
                absorb(nodes, &place.file.ran[place.index]);
            }
        }
    }
    for (state, nodes) in &mut readers {
        match state {
            State::Constant(name) => *nodes |= under(Topic::Constant, name),
            // An accessor runs no line, so its callers are found by its name.
            State::Variable { owner, name } => {
                let bare = name.trim_start_matches('@');
                if accessors.contains(&(owner, bare)) {
                    let naming = under(Topic::Name, bare) | under(Topic::Name, &format!("{bare}?"));
                    *nodes |= (naming & under(Topic::User, owner)) - &declarations;
                } else if name.starts_with("@@") && accessors.iter().any(|(_, accessor)| *accessor == bare) {
                    *nodes |= under(Topic::Name, bare);
                }
            }
        }
    }
    readers
}
