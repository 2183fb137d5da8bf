//! A recorded project from one string, for tests that need no Ruby.
//!
//! Each `--- PATH` line starts a file. The lines under `--- recorded` say who hit what: `ACTOR -> HIT | HIT`.
//!
//! | An actor | A hit |
//! |---|---|
//! | `total`: the case `test_total`, made up if no file has it | `Cart#total`: a symbol, by its name |
//! | `Cart::LIMIT`: a statement as its file loads, by its name | `read config/tax.yml`: a topic and a key |
//! | `process`, `group LABEL`, `cache LABEL`: a scope | `for total`: a case that feels the scope |

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use impact_map_format::{FileData, Map, MapData};
use impact_model::names::{Names, Namespace};
use impact_model::{
    Argument, BlobId, Case, CaseId, ChangedFile, Class, Entry, FileEntry, FileId, FileRole, Node, NodeSet, Scope,
    ScopeId, ScopeKind, SymbolKind, Topic, Version, conventions,
};

use crate::cx::Question;
use crate::findings::Findings;
use crate::source::{Cause, Parsed, Source};

type Texts = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Project {
    /// Before its index is derived, so that a test may add to it.
    pub recording: MapData,
    recorded: Texts,
    committed: Texts,
    edited: Texts,
}

impl Project {
    pub fn new(text: &str) -> Self {
        let (mut files, mut path) = (Texts::new(), String::new());
        for line in text.lines().map(str::trim_start).filter(|line| !line.is_empty()) {
            match line.strip_prefix("--- ") {
                Some(next) => path = next.to_owned(),
                None => files.entry(path.clone()).or_default().push_str(&format!("{line}\n")),
            }
        }
        let hits = files.remove("recorded").unwrap_or_default();
        let hits: Vec<(&str, &str)> = hits.lines().map(|line| line.split_once(" ->").expect("an arrow")).collect();
        let is_case =
            |actor: &&str| actor.chars().all(|it| it.is_lowercase() || it.is_numeric()) && *actor != "process";
        let is_written = |case: &&str| files.values().any(|text| text.contains(&format!("def test_{case}")));
        let made_up: BTreeSet<_> = hits.iter().map(|it| it.0).filter(is_case).filter(|it| !is_written(it)).collect();
        let cases: String = made_up.into_iter().map(|case| format!("def test_{case}\nend\n")).collect();
        files.insert("test/all_test.rb".to_owned(), format!("class AllTest\n{cases}end\n"));
        let mut recording = outlined(&files);
        hits.into_iter().for_each(|(actor, hits)| record(&mut recording, actor, hits));
        Self { recording, recorded: files.clone(), committed: files.clone(), edited: files }
    }

    /// Replaces text in a file, which may be new.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Self {
        let mut project = self.clone();
        let text = project.edited.entry(path.to_owned()).or_default();
        assert!(text.contains(old), "{path} lacks {old}");
        *text = text.replacen(old, new, 1);
        project
    }

    pub fn delete(&self, path: &str) -> Self {
        let mut project = self.clone();
        project.edited.remove(path).expect("a file");
        project
    }

    /// The edits so far become drift.
    pub fn commit(self) -> Self {
        Self { committed: self.edited.clone(), ..self }
    }

    pub fn map_data(&self) -> MapData {
        let mut data = self.recording.clone();
        crate::index::derive(&mut data);
        data
    }

    pub fn map(&self) -> Map {
        Map::from_bytes(self.map_data().to_bytes().unwrap()).unwrap()
    }

    /// Gives the map, and the question about the edits, to a test that asks in its own way.
    pub fn ask<T>(&self, answer: impl FnOnce(&Map, Question<'_>) -> T) -> T {
        let map = self.map();
        let since = Question { sources: sources(&self.recorded, &self.committed), ..Question::default() };
        let drift = (!since.sources.is_empty()).then(|| crate::outdated::drift(&map, &since).unwrap());
        let sources = sources(&self.committed, &self.edited);
        answer(&map, Question { sources, drift: drift.as_ref(), ..Question::default() })
    }

    pub fn findings(&self) -> Findings {
        self.ask(|map, question| crate::find(map, &question).unwrap())
    }

    pub fn selected(&self) -> String {
        self.ask(|map, question| selected(map, &question))
    }
}

/// The names of the cases, the paths of whole files, or `everything`.
pub fn selected(map: &Map, question: &Question<'_>) -> String {
    let findings = crate::find(map, question).unwrap();
    let cases = findings.evidence.iter().flat_map(|it| &it.cases).map(|it| &map.case(CaseId(it)).unwrap().name);
    let names = cases.chain(findings.picks.iter().map(|pick| pick.name.as_ref().unwrap_or(&pick.path)));
    let names: BTreeSet<&str> = names.map(|name| name.split_once("#test_").map_or(&**name, |it| it.1)).collect();
    if findings.whole_suite.is_empty() { Vec::from_iter(names).join(" ") } else { "everything".to_owned() }
}

fn blob(text: &str) -> BlobId {
    BlobId(xxhash_rust::xxh3::xxh3_64(text.as_bytes()).to_le_bytes().to_vec())
}

fn is_code(path: &str) -> bool {
    conventions::is_ruby(path) || conventions::is_template(path)
}

fn sources(old: &Texts, new: &Texts) -> Vec<Source<'static>> {
    let source = |path: &String| {
        let texts = [old.get(path), new.get(path)];
        let version = |text: &String| Version { entry: Entry::file(blob(text)), text: Some(text.clone().into_bytes()) };
        let parse = |text: &String| Parsed::Fresh(Arc::new(impact_syntax::outline(path, Some(text.as_bytes()))));
        let [old, new] = texts.map(|text| text.map(version));
        let file = Cow::Owned(ChangedFile { path: path.clone(), old, new });
        let [old, new] = texts.map(|text| text.filter(|_| is_code(path)).map_or(Parsed::Nothing, parse));
        Source::new(Cause::Changed, file, old, new)
    };
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    paths.into_iter().filter(|path| old.get(*path) != new.get(*path)).map(source).collect()
}

struct Unknown;

impl Namespace for Unknown {
    fn defines(&self, _: &str) -> bool {
        false
    }

    fn parents(&self, _: &str) -> &[String] {
        &[]
    }
}

/// The files, cases and classes. All code counts as loaded, but for source with `unused` in its path.
fn outlined(files: &Texts) -> MapData {
    let (mut data, mut classes) = (MapData::default(), BTreeMap::<String, Class>::new());
    data.info.signals = ["associations", "factories", "i18n", "routes", "sql", "templates"].map(str::to_owned).to_vec();
    for (number, (path, text)) in files.iter().enumerate() {
        let is_loaded = is_code(path) && (!path.contains("unused") || conventions::is_test(path));
        let outline = if is_loaded { impact_syntax::outline(path, Some(text.as_bytes())) } else { Default::default() };
        let names = Names::new(&outline, &Unknown);
        for (index, symbol) in outline.symbols.iter().enumerate() {
            let Some(owner) = names.owner(&outline, index).map(str::to_owned) else { continue };
            if conventions::is_case(symbol) {
                let (file, name) = (FileId(number as u32), format!("{owner}#{}", symbol.name));
                let locator = owner.clone();
                data.cases.push(Case { file, line: symbol.first_line, name, locator, ..Case::default() });
            }
            let is_module = text.contains(&format!("module {owner}\n"));
            let class = classes.entry(owner.clone()).or_insert(Class { name: owner, is_module, ..Class::default() });
            if let Some(Argument::Constant(parent)) = symbol.arguments.first()
                && (symbol.kind == SymbolKind::Class || conventions::hook_of_mixin(&symbol.name).is_some())
            {
                class.parents.push(parent.clone());
            }
        }
        let role = if is_loaded { FileRole::Required } else { FileRole::NotRun };
        let (path, is_test) = (path.clone(), conventions::is_test(path));
        let entry = FileEntry { path, blob: Some(blob(text)), role, is_test, ..FileEntry::default() };
        data.files.push(FileData { entry, outline, ..FileData::default() });
    }
    data.classes = classes.into_values().collect();
    data.assign_ranges();
    data
}

/// The file and index of the first symbol of a name.
fn symbol_named(data: &MapData, name: &str) -> Option<(usize, usize)> {
    data.files.iter().enumerate().find_map(|(number, FileData { entry, outline, .. })| {
        let names = Names::new(outline, &Unknown);
        (0..outline.symbols.len()).find(|at| names.display(&entry.path, outline, *at) == name).map(|at| (number, at))
    })
}

fn case_named(data: &MapData, name: &str) -> Option<u32> {
    data.cases.iter().position(|case| case.name.ends_with(&format!("#test_{name}"))).map(|number| number as u32)
}

fn record(data: &mut MapData, actor: &str, hits: &str) {
    let (kind, label) = actor.split_once(' ').unwrap_or((actor, ""));
    let kinds = [("process", ScopeKind::Process), ("group", ScopeKind::Group), ("cache", ScopeKind::Fill)];
    let node = if let Some((_, kind)) = kinds.into_iter().find(|(word, _)| *word == kind) {
        data.scopes.push((Scope { kind, label: label.to_owned() }, NodeSet::new()));
        Node::Scope(ScopeId(data.scopes.len() as u32 - 1))
    } else if let Some(number) = case_named(data, actor) {
        let (file, index) = symbol_named(data, &data.cases[number as usize].name).expect("the case's method");
        data.files[file].ran[index].insert(number);
        Node::Case(CaseId(number))
    } else {
        let (file, index) = symbol_named(data, actor).unwrap_or_else(|| panic!("no actor {actor}"));
        Node::Symbol(data.files[file].entry.symbol_id(index))
    };
    for hit in hits.split('|').map(str::trim).filter(|hit| !hit.is_empty()) {
        let (word, key) = hit.split_once(' ').unwrap_or((hit, ""));
        if let Some(topic) = Topic::named(word) {
            data.add_node(topic, key, node);
        } else if word == "for" {
            let case = case_named(data, key).expect("a case");
            data.scopes.last_mut().expect("a scope").1.insert(case);
        } else {
            let (file, index) = symbol_named(data, hit).unwrap_or_else(|| panic!("no symbol {hit}"));
            data.files[file].ran[index].insert(node.number());
        }
    }
}
