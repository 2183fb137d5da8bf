//! The methods and branch arms in the sources, each with the tests that ran it.

use std::collections::BTreeSet;
use std::path::Path;

use impact_map_format::{
    FileEntry, FileId, FileSymbols, Map, Node, NodeSet, Scope, ScopeKind, SetRef, Symbol, SymbolKind, Topic,
};
use impact_map_format::{cases_of, others_of};
use impact_selector::{Project, Result, conventions, text};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::checkout::{self, Checkout};
use impact_syntax::ruby;

pub struct Unit {
    pub name: String,
    pub tests: NodeSet,
}

#[derive(Default)]
pub struct SourceFile {
    pub path: String,
    units: Vec<Unit>,
    /// Groups and caches in which some of the file ran.
    scopes: NodeSet,
    /// The tests that ran code with branches whose arms no recorded line tells apart.
    pub in_doubt: NodeSet,
    pub hidden_branches: usize,
    /// The tests that ran any of it.
    runners: NodeSet,
}

pub struct Sources {
    pub files: Vec<SourceFile>,
    pub units: Vec<Unit>,
    /// The tests behind each thing that runs source code outside any footprint: an autoload, or a group's
    /// hooks. One test of each set has to stay.
    pub triggers: Vec<NodeSet>,
    /// The tests whose groups run source code between tests.
    pub hooked: NodeSet,
}

pub fn read(project: &Project, map: &Map, checkout: &Checkout, folders: &[String]) -> Result<Sources> {
    let is_source = |entry: &FileEntry| {
        !entry.symbols.is_empty()
            && !entry.is_test
            && entry.cases.is_empty()
            && folders.iter().any(|folder| Path::new(&entry.path).starts_with(folder))
    };
    let entries = map.files().collect::<std::result::Result<Vec<_>, _>>()?;
    let read = |(id, entry): (FileId, &FileEntry)| read_file(project, map, id, &entry.path, checkout.is_edited(id));
    let mut files: Vec<_> = entries.into_par_iter().filter(|it| is_source(it.1)).map(read).collect::<Result<_>>()?;

    let (mut triggers, mut hooked) = (Vec::new(), NodeSet::new());
    for file in &files {
        // Only the first test to need a file is seen to load it. Any that runs it would have.
        let loaders = cases_of(&map.lookup(Topic::Loaded, &file.path)?);
        triggers.extend((!loaders.is_empty()).then(|| loaders | &file.runners));
    }
    for node in others_of(&files.iter().fold(NodeSet::new(), |all, file| all | &file.scopes)) {
        if let Node::Scope(id) = node
            && let (Scope { kind: ScopeKind::Group, .. }, reaches) = map.scope(id)?
        {
            hooked |= &reaches;
            triggers.push(cases_of(&reaches));
        }
    }
    triggers.retain(|tests| !tests.is_empty());
    let units = files.iter_mut().flat_map(|file| std::mem::take(&mut file.units)).collect();
    Ok(Sources { files, units, triggers, hooked })
}

fn read_file(project: &Project, map: &Map, id: FileId, path: &str, is_edited: bool) -> Result<SourceFile> {
    let (symbols, lines) = (map.symbols(id)?, map.lines(id)?);
    let mut file = SourceFile { path: path.to_owned(), ..SourceFile::default() };
    file.add_units(map, symbols, &lines)?;
    if file.runners.is_empty() {
        return Ok(file);
    }
    let source = checkout::read(project, path).filter(|_| !is_edited);
    let hidden = match source.as_deref().map(text::normalize) {
        Some(source) if conventions::is_template(path) => (!ruby::branches::may_branch(&source)).then(Vec::new),
        Some(source) if !symbols.outline.doubtful => {
            ruby::branches::hidden(&source, |line| lines.binary_search_by_key(&line, |(line, _)| *line).is_ok())
        }
        _ => None,
    };
    (file.in_doubt, file.hidden_branches) = match hidden {
        Some(hidden) => (runners_around(map, symbols, &hidden)?, hidden.len()),
        None => (file.runners.clone(), symbols.ran.len()),
    };
    Ok(file)
}

impl SourceFile {
    /// The lines of a symbol that the same tests ran are one unit: the method itself, or one of its arms.
    fn add_units(&mut self, map: &Map, symbols: &FileSymbols, lines: &[(u32, SetRef)]) -> Result<()> {
        // A class is credited with the lines of its one-line members, which are units already.
        let is_class = |kind| matches!(kind, SymbolKind::Class | SymbolKind::SingletonClass);
        let whole =
            |(symbol, ran): (&Symbol, &SetRef)| Vec::from_iter((!is_class(symbol.kind)).then_some((None, *ran)));
        let mut parts: Vec<_> = symbols.outline.symbols.iter().zip(&symbols.ran).map(whole).collect();
        for (line, ran) in lines {
            parts[symbols.outline.at_line(*line)[0]].push((Some(*line), *ran));
        }
        for (index, parts) in parts.into_iter().enumerate() {
            let (first, mut seen) = (self.units.len(), FxHashSet::default());
            for (line, ran) in parts.into_iter().filter(|(_, ran)| seen.insert(*ran)) {
                let nodes = map.set(ran)?;
                let tests = cases_of(&nodes);
                self.scopes.extend(others_of(&nodes).filter(|node| matches!(node, Node::Scope(_))).map(Node::number));
                if !tests.is_empty() && self.units[first..].iter().all(|unit| unit.tests != tests) {
                    self.runners |= &tests;
                    let name = name(&self.path, symbols, index);
                    let name = line.map_or(name.clone(), |line| format!("{name} (the arm at line {line})"));
                    self.units.push(Unit { name, tests });
                }
            }
        }
        Ok(())
    }
}

/// The tests that ran the symbols which hold these lines.
fn runners_around(map: &Map, symbols: &FileSymbols, lines: &[u32]) -> Result<NodeSet> {
    let mut holders = BTreeSet::new();
    for index in lines.iter().flat_map(|line| symbols.outline.at_line(*line)) {
        let symbol = &symbols.outline.symbols[index];
        // A statement's first line is credited to what encloses it.
        let is_method = symbol.kind.is_method();
        holders.extend([index, if is_method { index } else { symbol.parent as usize }]);
    }
    holders.into_iter().try_fold(NodeSet::new(), |all, index| Ok(all | cases_of(&map.set(symbols.ran[index])?)))
}

fn name(path: &str, symbols: &FileSymbols, index: usize) -> String {
    let all = &symbols.outline.symbols;
    let around: Vec<_> = symbols.outline.ancestors(index).map(|outer| &all[outer]).collect();
    let classes = around.iter().rev().filter(|outer| outer.kind == SymbolKind::Class);
    let owner = classes.map(|class| class.name.as_str()).collect::<Vec<_>>().join("::");
    let is_singleton = around.first().is_some_and(|outer| outer.kind == SymbolKind::SingletonClass);
    let symbol = &all[index];
    match symbol.kind {
        SymbolKind::File => path.to_owned(),
        SymbolKind::Method if !is_singleton => format!("{owner}#{}", symbol.name),
        SymbolKind::Method | SymbolKind::SingletonMethod => format!("{owner}.{}", symbol.name),
        _ => format!("{} at {path}:{}", symbol.name, symbol.first_line).trim_start().to_owned(),
    }
}
