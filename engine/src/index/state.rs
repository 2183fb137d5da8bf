//! State that outlives a test: who reads what a loading statement registered, or a cache holds.

use impact_map_format::{FileData, MapData};
use impact_model::names::{Names, Namespace};
use impact_model::{
    FIRST_SCOPE, FIRST_SYMBOL, Node, NodeSet, ScopeId, ScopeKind, SymbolId, SymbolKind, Topic, absorb, conventions,
    others_of, reference, symbols_of,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::known::{Keys, Known};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum State {
    /// A variable of a class or its instances. Class variables and globals have no owner.
    Variable {
        owner: String,
        name: String,
    },
    Constant(String),
}

impl State {
    /// Its key in the index.
    fn key(&self) -> String {
        match self {
            Self::Variable { owner, name } => format!("{owner} {name}"),
            Self::Constant(name) => name.clone(),
        }
    }

    fn of_key(key: &str) -> Self {
        key.split_once(' ').map_or(Self::Constant(key.to_owned()), |(owner, name)| variable(Some(owner), name))
    }
}

fn variable(owner: Option<&str>, name: &str) -> State {
    let is_owned = name.starts_with('@') && !name.starts_with("@@");
    State::Variable { owner: owner.filter(|_| is_owned).unwrap_or_default().to_owned(), name: name.to_owned() }
}

/// By loading statement: what it wrote, each with the class whose users alone can read that, if there is one.
type Fed<'a> = FxHashMap<u32, FxHashSet<(State, Option<&'a str>)>>;

struct Place<'a> {
    file: &'a FileData,
    names: &'a Names,
    index: usize,
}

impl Place<'_> {
    fn owner(&self) -> Option<&str> {
        self.names.owner(&self.file.outline, self.index)
    }

    fn writes(&self, known: &Known<'_>) -> Vec<State> {
        let (symbol, mut written) = (&self.file.outline.symbols[self.index], Vec::new());
        for word in &symbol.writes() {
            if word.starts_with(['@', '$']) {
                written.push(variable(self.owner(), word));
                continue;
            }
            let (constant, attribute) = word.split_once('.').unwrap_or((word, ""));
            if let Some(full) = known.look_up(constant, &self.names.nesting(&self.file.outline, self.index)).whole() {
                let is_class = known.class(&full).is_some();
                let is_certain = || symbol.words(reference::WRITES).any(|it| it == word);
                if is_class {
                    written.push(variable(Some(&full), &format!("@{attribute}")));
                } else if is_certain() {
                    written.push(State::Constant(full));
                }
            }
        }
        written
    }
}

/// Adds the `Feeds` keys, and what each fill scope reaches.
pub fn link(data: &mut MapData, names: &[Names], known: &Known<'_>, keys: &mut Keys) {
    let places: Vec<Place<'_>> = data
        .files
        .iter()
        .zip(names)
        .flat_map(|(file, names)| (0..file.ran.len()).map(move |index| Place { file, names, index }))
        .collect();
    let mut fed = Fed::default();
    for writer in &places {
        note_registrations(writer, &places, known, &mut fed);
    }
    let mut filled = Vec::<(usize, NodeSet, Vec<State>)>::new();
    for (number, label, symbols) in fill_sites(data) {
        // A value that no second test was seen to hold is no cache.
        let Some(askers) = data.keys.get(&(Topic::Cache, label)) else { continue };
        let (mut reaches, mut states) = (askers.clone(), Vec::new());
        for (file, index) in symbols.into_iter().map(|(file, index)| (&data.files[file], index)) {
            reaches |= &file.ran[index];
            if file.outline.symbols[index].kind == SymbolKind::Constant {
                reaches.insert(Node::Symbol(file.entry.symbol_id(index)).number());
            }
            states.extend(places[file.entry.symbol_id(index).index()].writes(known));
        }
        filled.push((number, reaches, states));
    }

    let wanted = fed.values().flatten().map(|(state, _)| state).chain(filled.iter().flat_map(|(_, _, states)| states));
    let below = known.below.and_then(|below| below.map.keys_under(Topic::Fed, "").ok()).unwrap_or_default();
    let wanted = wanted.cloned().chain(below.into_iter().map(|(key, _)| State::of_key(key)));
    let readers = readers(wanted.collect(), &places, keys);
    // A later segment joins its own readers and writers to these.
    let of_statements = fed.iter().flat_map(|(statement, states)| {
        let open = states.iter().filter(|(_, class)| class.is_none());
        open.map(|(state, _)| (state, Node::Symbol(SymbolId(*statement))))
    });
    let of_caches =
        filled.iter().flat_map(|(at, _, states)| states.iter().map(|it| (it, Node::Scope(ScopeId(*at as u32)))));
    of_statements
        .chain(of_caches)
        .for_each(|(state, node)| _ = keys.entry((Topic::Fed, state.key())).or_default().insert(node.number()));
    for (state, nodes) in &readers {
        if known.below.is_some() || keys.contains_key(&(Topic::Fed, state.key())) {
            keys.insert((Topic::Reader, state.key()), nodes.clone());
        }
    }
    for (statement, states) in &fed {
        let readers_of = |(state, class): &(State, Option<&str>)| match class {
            // The class's cases and its own statements are reached anyway, as its users and its declarations.
            Some(class) => {
                let users =
                    keys.get(&(Topic::User, (*class).to_owned())).map_or_else(NodeSet::new, |it| it & &readers[state]);
                let is_elsewhere =
                    |node: &Node| node.symbol().is_none_or(|it| places[it.index()].owner() != Some(class));
                others_of(&users).filter(is_elsewhere).map(Node::number).collect()
            }
            None => readers[state].clone(),
        };
        let nodes = states.iter().map(readers_of).fold(NodeSet::new(), |all, nodes| all | nodes);
        keys.insert((Topic::Feeds, statement.to_string()), nodes);
    }
    places.iter().for_each(|place| feed_askers(place, keys));
    for (number, reaches, states) in filled {
        data.scopes[number].1 = states.iter().fold(reaches, |all, state| all | &readers[state]);
    }
}

/// A symbol, by the number of its file and its index there.
type Position = (usize, usize);

/// Each fill's number and label, with the symbols at its line.
fn fill_sites(data: &MapData) -> Vec<(usize, String, Vec<Position>)> {
    let symbols_at = |label: &str| {
        let (path, line) = label.rsplit_once(':')?;
        let file = data.file_index(path).filter(|file| !data.files[*file].ran.is_empty())?;
        Some(data.files[file].outline.at_line(line.parse().ok()?).into_iter().map(|it| (file, it)).collect())
    };
    let fills = data.scopes.iter().enumerate().filter(|(_, (scope, _))| scope.kind == ScopeKind::Fill);
    fills
        .map(|(number, (scope, _))| (number, scope.label.clone(), symbols_at(&scope.label).unwrap_or_default()))
        .collect()
}

/// A block that is the site itself, as that of `Hash.new` is, is entered before its fill begins. The fill ran it too.
pub fn credit_fills_with_their_blocks(data: &mut MapData) {
    for (number, label, symbols) in fill_sites(data) {
        let is_seen =
            [Topic::Cache, Topic::Once].into_iter().any(|topic| data.keys.contains_key(&(topic, label.clone())));
        for (file, index) in symbols.into_iter().filter(|_| is_seen) {
            let file = &mut data.files[file];
            if !file.outline.symbols[index].kind.is_method() {
                file.ran[index].insert(Node::Scope(ScopeId(number as u32)).number());
            }
        }
    }
}

/// A block with a name, that only another file's load ran, may be kept by a library for all who ask for that name.
fn feed_askers(block: &Place<'_>, keys: &mut Keys) {
    let (symbol, ran) = (&block.file.outline.symbols[block.index], &block.file.ran[block.index]);
    let is_declaration = matches!(symbol.kind, SymbolKind::Statement | SymbolKind::Block) && symbol.receiver.is_none();
    let is_kept = is_declaration && !block.file.entry.is_test && ran.min().is_some_and(|first| first >= FIRST_SCOPE);
    let Some((name, owner)) = symbol.literal().zip(block.owner()).filter(|_| is_kept) else { return };
    let under = |topic, key: &str| keys.get(&(topic, key.to_owned())).cloned().unwrap_or_default();
    let mut askers = under(Topic::User, owner) & under(Topic::Name, name);
    askers.remove_range(FIRST_SYMBOL + block.file.entry.symbols.start..FIRST_SYMBOL + block.file.entry.symbols.end);
    for statement in symbols_of(ran).filter(|id| !block.file.entry.symbols.contains(&id.0)) {
        *keys.entry((Topic::Feeds, statement.0.to_string())).or_default() |= &askers;
    }
}

/// Notes what `writer` writes against each loading statement that ran it, or that it is.
fn note_registrations<'a>(writer: &Place<'_>, places: &'a [Place<'_>], known: &Known<'_>, fed: &mut Fed<'a>) {
    let (symbol, entry) = (&writer.file.outline.symbols[writer.index], &writer.file.entry);
    let own = (symbol.kind == SymbolKind::Statement && symbol.body.hash == 0 && writer.owner().is_some())
        .then(|| entry.symbol_id(writer.index));
    let mut statements = symbols_of(&writer.file.ran[writer.index]).chain(own).peekable();
    // A new object's own variables are nobody else's yet.
    if statements.peek().is_none() || symbol.name == conventions::CONSTRUCTOR {
        return;
    }
    let written = writer.writes(known);
    let is_mixin = symbol.kind == SymbolKind::Method
        && writer.owner().and_then(|owner| known.class(owner)).is_some_and(|class| class.is_module);
    for statement in statements.filter(|_| !written.is_empty()) {
        // A macro from an extended module keeps its variables in the class that calls it.
        let is_extended = |class: &&str| known.lineage(class).iter().any(|ancestor| Some(*ancestor) == writer.owner());
        let caller = places[statement.index()].owner().filter(|_| is_mixin).filter(is_extended);
        let is_own = |state: &State| matches!(state, State::Variable { owner, .. } if Some(&**owner) == writer.owner());
        let kept = written.iter().map(|state| (state.clone(), caller.filter(|_| is_own(state))));
        fed.entry(statement.0).or_default().extend(kept);
    }
}

fn readers(wanted: FxHashSet<State>, places: &[Place<'_>], keys: &Keys) -> FxHashMap<State, NodeSet> {
    let under = |topic, key: &str| keys.get(&(topic, key.to_owned())).cloned().unwrap_or_default();
    let mut accessors: FxHashSet<(&str, &str)> = FxHashSet::default();
    let mut readers: FxHashMap<State, NodeSet> = wanted.into_iter().map(|state| (state, NodeSet::new())).collect();
    // They name an attribute, and read no subclass's value of it.
    let mut declarations = NodeSet::new();
    for place in places {
        let symbol = &place.file.outline.symbols[place.index];
        if symbol.name == conventions::CLASS_ATTRIBUTE {
            declarations.insert(Node::Symbol(place.file.entry.symbol_id(place.index)).number());
        }
        if symbol.kind == SymbolKind::Statement && conventions::declares_accessors(&symbol.name) {
            accessors.extend(symbol.words(reference::NAME).map(|name| (place.owner().unwrap_or_default(), name)));
        }
        for name in symbol.words(reference::VARIABLE).filter(|_| symbol.name != conventions::CONSTRUCTOR) {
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
