//! The static half of the index: for each name, the nodes that ran code which refers to it.

use std::cell::RefCell;

use impact_map_format::{FileData, MapData};
use impact_model::names::{Names, Namespace, Resolved, qualify};
use impact_model::{Node, NodeSet, Part, Symbol, SymbolKind, Topic, absorb, conventions, reference};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::callers;
use super::known::{Below, Keys, Known};
use super::{passers, state};

const FILES_AT_ONCE: usize = 1024;

/// Adds the keys that follow from the rest of a map, so that `select` never searches the tree.
pub fn derive(data: &mut MapData) {
    derive_over(data, None);
}

pub fn derive_over(data: &mut MapData, below: Option<&Below<'_>>) {
    state::credit_fills_with_their_blocks(data);
    let classes = std::mem::take(&mut data.classes);
    let mut known = Known {
        classes: classes.iter().map(|it| (it.name.as_str(), it)).collect(),
        constants: FxHashSet::default(),
        last_names: FxHashSet::default(),
        below,
    };
    classes.iter().filter(|class| !class.foreign).for_each(|class| known.add(&class.name));
    let names: Vec<Names> = data.files.par_iter().map(|file| Names::new(&file.outline, &known)).collect();
    let mut methods = FxHashSet::default();
    for (file, names) in data.files.iter().zip(&names) {
        for (index, symbol) in file.outline.symbols.iter().enumerate() {
            match symbol.kind {
                SymbolKind::Class | SymbolKind::Constant => known.add(names.defined(index).unwrap_or_default()),
                SymbolKind::Method | SymbolKind::SingletonMethod => _ = methods.insert(symbol.name.as_str()),
                _ => {}
            }
        }
    }

    let defined = callers::defined_words(data.files.iter().map(|file| (file.entry.path.as_str(), &file.outline)));

    let of_file = |mut keys: Keys, (file, names): (&FileData, &Names)| {
        FileIndexer {
            data,
            file,
            names,
            known: &known,
            methods: &methods,
            defined: &defined,
            resolved: RefCell::default(),
        }
        .run(&mut keys);
        keys
    };
    // A batch at a time, since each thread's keys repeat those of the others.
    let mut keys = Keys::default();
    for (files, names) in data.files.chunks(FILES_AT_ONCE).zip(names.chunks(FILES_AT_ONCE)) {
        let share = files.len().div_ceil(2 * rayon::current_num_threads()).max(1);
        let parts: Vec<Keys> = files.par_iter().zip(names).with_min_len(share).fold(Keys::default, of_file).collect();
        for (key, nodes) in parts.into_iter().flatten() {
            let all = keys.entry(key).or_default();
            // A union or a copy has none of the spare room that growing leaves.
            *all = if all.is_empty() { nodes.clone() } else { (&*all | nodes).clone() };
        }
    }
    if data.files.iter().any(|file| !file.outline.symbols.is_empty()) && !data.scopes.is_empty() {
        add(&mut keys, Topic::Mention, &callers::key(callers::IS_INDEXED), &impact_model::mark());
    }
    add_lookups(data, &known, &mut keys);
    add_users(data, &known, &mut keys);
    state::link(data, &names, &known, &mut keys);
    drop(names);
    // A tree is built far faster from sorted keys than by inserting each.
    keys.retain(|_, nodes| !nodes.is_empty());
    let mut keys = Vec::from_iter(keys);
    keys.par_sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    let recorded = std::mem::replace(&mut data.keys, keys.into_iter().collect());
    recorded.into_iter().for_each(|(key, nodes)| _ = data.keys.entry(key).or_insert(nodes));
    data.classes = classes;
}

fn add(keys: &mut Keys, topic: Topic, key: &str, nodes: &NodeSet) {
    if !nodes.is_empty() {
        absorb(keys.entry((topic, key.to_owned())).or_default(), nodes);
    }
}

fn add_constant(keys: &mut Keys, written: &str, resolved: &Resolved, nodes: &NodeSet) {
    if let Resolved::Whole(full) | Resolved::Partly(full) = resolved {
        add(keys, Topic::Constant, full, nodes);
    }
    if !matches!(resolved, Resolved::Whole(_)) {
        written
            .split("::")
            .filter(|part| !part.is_empty())
            .for_each(|part| add(keys, Topic::LooseConstant, part, nodes));
    }
}

/// The class that a constant is, or belongs to though the rest of its name is not known.
fn class_named<'a>(known: &Known<'_>, resolved: &'a Resolved) -> Option<&'a str> {
    let (Resolved::Whole(full) | Resolved::Partly(full)) = resolved else { return None };
    (known.class(full).is_some() && known.defines(full)).then_some(full)
}

struct FileIndexer<'a> {
    data: &'a MapData,
    file: &'a FileData,
    names: &'a Names,
    known: &'a Known<'a>,
    methods: &'a FxHashSet<&'a str>,
    defined: &'a FxHashSet<&'a str>,
    resolved: RefCell<FxHashMap<(Option<&'a str>, &'a str), Resolved>>,
}

impl<'a> FileIndexer<'a> {
    fn run(&self, keys: &mut Keys) {
        let (outline, entry) = (&self.file.outline, &self.file.entry);
        if outline.symbols.is_empty() {
            return;
        }
        // Other tests may have run the methods of a file that is as it was.
        let earlier = self.known.below.and_then(|below| below.map.find_file(&entry.path).ok()?);
        let is_new = earlier.is_none_or(|(_, old)| old.blob != entry.blob || old.symbols.is_empty());
        if entry.is_test {
            let file = NodeSet::from([Node::Symbol(entry.symbol_id(0)).number()]);
            add(keys, Topic::Subject, conventions::subject_of_test(&entry.path), &file);
            if self.is_dormant() {
                conventions::topic_words(&entry.path).iter().for_each(|it| add(keys, Topic::Dormant, it, &file));
            }
        }
        for (index, symbol) in outline.symbols.iter().enumerate() {
            let own = NodeSet::from([Node::Symbol(entry.symbol_id(index)).number()]);
            let (ran, within) = (&self.file.ran[index], self.cases_within(symbol));
            let is_case = entry.is_test && conventions::is_case(symbol);
            // A test that never ran stands for itself.
            let is_unrecorded =
                entry.is_test && (entry.cases.is_empty() || (is_case && within.is_empty() && ran.is_empty()));
            let is_method = symbol.kind.is_method();
            self.add_references(keys, index, &symbol.body, if is_unrecorded { &own } else { ran });
            self.add_references(keys, index, &symbol.head, &(&own | &within));

            match self.names.defined(index) {
                _ if is_method && !is_case => add(keys, Topic::Definition, &symbol.name, &own),
                Some(full) if matches!(symbol.kind, SymbolKind::Class | SymbolKind::Constant) => {
                    add(keys, Topic::Definition, full, &own)
                }
                _ => {}
            }
            if symbol.words(reference::NAME).any(conventions::lists_classes) {
                let own_class = self.names.owner(outline, index).filter(|_| symbol.kind == SymbolKind::SingletonMethod);
                for listed in symbol.words(reference::CONSTANT).chain(own_class).map(reference::last_segment) {
                    add(keys, Topic::Reflects, listed, &if is_method { ran.clone() } else { ran | &within | &own });
                }
            }
            let mut written = symbol.words(reference::WRITES);
            if symbol.kind == SymbolKind::SingletonMethod && written.any(|it| conventions::is_shared(it, symbol.kind)) {
                add(keys, Topic::Writer, symbol.name.as_str(), &own);
            }
            if let Some(owner) = self.names.owner(outline, index) {
                add(keys, Topic::User, owner, ran);
            }
            if !is_case {
                let is_below = |word: &str| {
                    self.known.is_below(Topic::Definition, word)
                        || self.known.is_below(Topic::Mention, &callers::key(word))
                };
                let words = callers::named(symbol)
                    .filter(|word| self.defined.contains(word) || (self.known.below.is_some() && is_below(word)));
                words.for_each(|word| add(keys, Topic::Mention, &callers::key(word), &own));
            }
            let mentioned = symbol
                .words(reference::NAME)
                .filter(|name| self.methods.contains(name) || self.known.is_below(Topic::Definition, name));
            if is_case || is_unrecorded {
                mentioned.for_each(|name| add(keys, Topic::Mention, name, if is_unrecorded { &own } else { &within }));
            } else if is_method && ran.is_empty() && !entry.is_test && is_new {
                mentioned.for_each(|name| add(keys, Topic::Untested, name, &own));
            }
        }
    }

    /// Whether most of its cases wait for something that the recording lacked, such as a server or a program.
    fn is_dormant(&self) -> bool {
        let outline = &self.file.outline;
        let is_waiting = |(index, symbol): &(usize, &Symbol)| {
            conventions::is_case(symbol)
                && outline.ancestors(*index).any(|outer| outline.symbols[outer].kind == SymbolKind::Branch)
                && self.cases_within(symbol).is_empty()
        };
        outline.symbols.iter().enumerate().filter(is_waiting).count() > self.file.entry.cases.len()
    }

    fn cases_within(&self, symbol: &Symbol) -> NodeSet {
        let range = &self.file.entry.cases;
        let cases = &self.data.cases[range.start as usize..range.end as usize];
        let before = |line: u32| range.start + cases.partition_point(|case| case.line < line) as u32;
        let mut within = NodeSet::new();
        if conventions::is_case(symbol) || conventions::is_group(symbol) {
            within.insert_range(before(symbol.first_line)..before(symbol.last_line.saturating_add(1)));
        }
        within
    }

    fn add_references(&self, keys: &mut Keys, index: usize, part: &'a Part, nodes: &NodeSet) {
        if nodes.is_empty() {
            return;
        }
        let symbol = &self.file.outline.symbols[index];
        let nesting = self.names.nesting(&self.file.outline, index);
        for (kind, word) in part.refs.iter() {
            match kind {
                reference::NAME => add(keys, Topic::Name, word, nodes),
                reference::VARIABLE if word.starts_with('$') => add(keys, Topic::Name, word, nodes),
                reference::PATTERN => add(keys, Topic::Pattern, word, nodes),
                reference::OWN_CONSTANT => add(keys, Topic::OwnConstant, word, nodes),
                reference::CONSTANT if symbol.kind == SymbolKind::Class && word == symbol.name => {}
                reference::CONSTANT | reference::LOOSE_CONSTANT => {
                    let mut cache = self.resolved.borrow_mut();
                    let resolved = match cache.entry((nesting.first().copied(), word)) {
                        std::collections::hash_map::Entry::Occupied(slot) => slot.into_mut(),
                        std::collections::hash_map::Entry::Vacant(slot) => {
                            slot.insert(self.known.look_up(word, &nesting))
                        }
                    };
                    add_constant(keys, word, resolved, nodes);
                    if let Some(class) = class_named(self.known, resolved) {
                        let is_in_body = kind == reference::CONSTANT && std::ptr::eq(part, &symbol.body);
                        match is_in_body.then(|| passers::passing_by(self.file, symbol, word)).flatten() {
                            Some(passing) => add(keys, Topic::User, class, &(nodes - passing)),
                            None => add(keys, Topic::User, class, nodes),
                        }
                    }
                    if kind == reference::LOOSE_CONSTANT {
                        add(keys, Topic::LooseConstant, reference::last_segment(word), nodes);
                    } else if matches!(resolved, Resolved::Whole(_)) {
                        // A nearer constant of this name would shadow it.
                        add(keys, Topic::Name, word.split("::").next().unwrap_or(word), nodes);
                    }
                }
                _ => {}
            }
        }
    }
}

/// What `const_get` and `const_defined?` were asked for.
fn add_lookups(data: &MapData, known: &Known<'_>, keys: &mut Keys) {
    for (key, nodes) in data.keys_of(Topic::ConstantLookup) {
        let (owner, written) = key.split_once(' ').unwrap_or(("", key));
        let resolved = known.look_up(written, &[owner]);
        add_constant(keys, written, &resolved, nodes);
        class_named(known, &resolved).into_iter().for_each(|class| add(keys, Topic::User, class, nodes));
        if owner.is_empty() {
            add(keys, Topic::LooseConstant, reference::last_segment(written), nodes);
        } else if resolved != Resolved::Whole(qualify(owner, written)) {
            add(keys, Topic::Name, written, nodes);
        }
    }
}

/// A class is used by whoever ran its code, got to its name, made an instance or touched its table, and so
/// are all its ancestors.
fn add_users(data: &MapData, known: &Known<'_>, keys: &mut Keys) {
    let mut own: FxHashMap<String, NodeSet> = FxHashMap::default();
    for ((_, name), nodes) in keys.iter().filter(|((topic, _), _)| *topic == Topic::User) {
        own.insert(name.clone(), nodes.clone());
    }
    for (name, nodes) in data.keys_of(Topic::Instance) {
        *own.entry(name.to_owned()).or_default() |= nodes;
        let outside_cases = nodes - impact_model::cases_of(nodes);
        known
            .lineage(name)
            .iter()
            .filter(|it| known.defines(it))
            .for_each(|it| add(keys, Topic::Kept, it, &outside_cases));
    }
    for (number, case) in data.cases.iter().enumerate().filter(|(_, case)| case.framework.has_classes()) {
        own.entry(case.locator.clone()).or_default().insert(number as u32);
    }
    for class in known.classes.values() {
        let table = class.table.as_deref().map(conventions::bare_table);
        if let Some(nodes) = table.and_then(|table| data.keys.get(&(Topic::Table, table))) {
            *own.entry(class.name.clone()).or_default() |= nodes;
        }
    }
    for (name, nodes) in own {
        let is_foreign = known.class(&name).is_some_and(|class| class.foreign);
        // Naming `String` is no use of every module that was mixed into it.
        let lineage = if is_foreign { vec![name.as_str()] } else { known.lineage(&name) };
        lineage.iter().filter(|it| known.defines(it)).for_each(|it| add(keys, Topic::User, it, &nodes));
    }
}
