//! The map as the rules read it.

use std::cell::{OnceCell, RefCell};
use std::sync::LazyLock;

use impact_map_format::{Error, FileSymbols, Map, Result, SetRef};
use impact_model::names::Namespace;
use impact_model::{
    Case, CaseId, Class, FileEntry, FileId, Info, Node, NodeSet, Outcome, Outline, Scope, ScopeId, SymbolId, Topic,
    conventions, symbols_of, text,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::index::callers;

/// A damaged record reads as empty, so that no rule handles errors. [`Facts::consult`] then fails as a whole.
pub struct Facts<'a> {
    map: &'a Map,
    first_error: RefCell<Option<Error>>,
    /// For a map that has no index of callers.
    callers: OnceCell<FxHashMap<String, NodeSet>>,
    heirs: OnceCell<FxHashMap<String, Vec<String>>>,
    /// Rules ask for the same union over many keys again for each suspect.
    unions: RefCell<FxHashMap<(Topic, String), NodeSet>>,
}

impl<'a> Facts<'a> {
    /// The answer to a question about a map, unless it rests on a damaged record.
    pub fn consult<T>(map: &'a Map, question: impl FnOnce(&Self) -> T) -> Result<T> {
        let facts = Self {
            map,
            first_error: RefCell::default(),
            callers: OnceCell::new(),
            heirs: OnceCell::new(),
            unions: RefCell::default(),
        };
        let answer = question(&facts);
        facts.first_error.into_inner().map_or(Ok(answer), Err)
    }

    fn checked<T>(&self, read: Result<T>) -> Option<T> {
        read.map_err(|error| _ = self.first_error.borrow_mut().get_or_insert(error)).ok()
    }

    pub fn info(&self) -> &'a Info {
        self.map.info()
    }

    /// Whether a probe found its library, and all that it hooks there.
    pub fn has_probe(&self, probe: &str) -> bool {
        self.info().signals.iter().any(|name| name == probe) && self.info().lost_hooks().all(|(own, _)| own != probe)
    }

    pub fn was_refreshed(&self) -> bool {
        !self.keys_under(Topic::Seen, "").is_empty()
    }

    pub fn set(&self, reference: SetRef) -> NodeSet {
        self.checked(self.map.set(reference)).unwrap_or_default()
    }

    pub fn lookup(&self, topic: Topic, key: &str) -> NodeSet {
        self.checked(self.map.lookup(topic, key)).unwrap_or_default()
    }

    /// The nodes under any of some keys.
    pub fn lookup_any<Key: AsRef<str>>(&self, topic: Topic, keys: impl IntoIterator<Item = Key>) -> NodeSet {
        keys.into_iter().fold(NodeSet::new(), |all, key| all | self.lookup(topic, key.as_ref()))
    }

    pub fn keys_under(&self, topic: Topic, prefix: &str) -> Vec<(&'a str, SetRef)> {
        self.checked(self.map.keys_under(topic, prefix)).unwrap_or_default()
    }

    /// The nodes under all the keys that start with `prefix`.
    pub fn under(&self, topic: Topic, prefix: &str) -> NodeSet {
        let unite =
            || self.keys_under(topic, prefix).into_iter().fold(NodeSet::new(), |all, (_, it)| all | self.set(it));
        self.unions.borrow_mut().entry((topic, prefix.to_owned())).or_insert_with(unite).clone()
    }

    /// The scenarios for which Cucumber loads a file, or will.
    pub fn scenarios_loading(&self, path: &str) -> NodeSet {
        let places = impact_model::text::folders(path).chain([path]);
        self.lookup_any(Topic::Glue, places.filter(|_| impact_model::text::extension(path) == "rb"))
    }

    pub fn case_count(&self) -> usize {
        self.map.case_count()
    }

    pub fn suite_seconds(&self) -> f64 {
        self.map.suite_seconds()
    }

    /// What is left of some seconds once the cases have run, if they fit.
    pub fn seconds_left(&self, seconds: f64, cases: &NodeSet) -> Option<f64> {
        cases.iter().try_fold(seconds, |left, it| Some(left - self.case(CaseId(it)).seconds()).filter(|it| *it >= 0.0))
    }

    pub fn all_cases(&self) -> NodeSet {
        let mut all = NodeSet::new();
        all.insert_range(0..self.case_count() as u32);
        all
    }

    /// The cases whose footprints come from a map of format 1, which knew nothing of gems and associations.
    pub fn cases_of_first_format(&self) -> NodeSet {
        self.all_cases() - self.lookup(Topic::Gem, "")
    }

    pub fn failed_cases(&self) -> NodeSet {
        let failed = self.under(Topic::Failure, "").into_iter();
        failed.filter(|number| self.case(CaseId(*number)).outcome == Outcome::Failed).collect()
    }

    /// Whether a file that the map lacks is a test: by the usual names, or by those of the project's recorded tests.
    pub fn looks_like_a_test(&self, path: &str) -> bool {
        let top = || text::folders(path).last().map_or(Vec::new(), |top| self.files_under(&format!("{top}/")));
        let is_alike =
            |(_, it): &(FileId, &FileEntry)| !it.cases.is_empty() && conventions::is_named_like(path, &it.path);
        conventions::is_test(path) || (conventions::is_ruby(path) && top().iter().any(is_alike))
    }

    pub fn case(&self, id: CaseId) -> &'a Case {
        static NONE: LazyLock<Case> = LazyLock::new(Case::default);
        self.checked(self.map.case(id)).unwrap_or(&NONE)
    }

    pub fn file_count(&self) -> usize {
        self.map.file_count()
    }

    pub fn entry(&self, id: FileId) -> &'a FileEntry {
        static NONE: LazyLock<FileEntry> = LazyLock::new(FileEntry::default);
        self.checked(self.map.file(id)).unwrap_or(&NONE)
    }

    pub fn file(&self, path: &str) -> Option<(FileId, &'a FileEntry)> {
        self.checked(self.map.find_file(path))?
    }

    /// A file that has symbols: one that ran, or a test.
    pub fn outlined_file(&self, path: &str) -> Option<(FileId, &'a FileEntry)> {
        self.file(path).filter(|(_, entry)| !entry.symbols.is_empty())
    }

    pub fn files_under(&self, prefix: &str) -> Vec<(FileId, &'a FileEntry)> {
        self.checked(self.map.files_under(prefix)).unwrap_or_default()
    }

    pub fn test_files(&self) -> impl Iterator<Item = &'a FileEntry> + use<'a> {
        self.files_under("").into_iter().map(|(_, entry)| entry).filter(|entry| entry.is_test)
    }

    pub fn symbols(&self, file: FileId) -> &'a FileSymbols {
        static NONE: LazyLock<FileSymbols> =
            LazyLock::new(|| FileSymbols { outline: Outline::default(), ran: Vec::new() });
        self.checked(self.map.symbols(file)).unwrap_or(&NONE)
    }

    /// The file that holds a symbol, and the symbol's index in its outline.
    pub fn locate(&self, symbol: SymbolId) -> Option<(FileId, usize)> {
        self.checked(self.map.locate(symbol))
    }

    /// The file of each symbol among some nodes.
    pub fn files_of(&self, nodes: &NodeSet) -> impl Iterator<Item = (SymbolId, &'a FileEntry)> {
        symbols_of(nodes).filter_map(|id| Some((id, self.entry(self.locate(id)?.0))))
    }

    /// The symbols among some nodes that lie in test files which the recording left out.
    pub fn in_unrecorded_tests(&self, nodes: &NodeSet) -> NodeSet {
        let unrecorded = self.files_of(nodes).filter(|(_, file)| file.is_test && file.cases.is_empty());
        unrecorded.map(|(id, _)| Node::Symbol(id).number()).collect()
    }

    pub fn lines(&self, file: FileId) -> Vec<(u32, SetRef)> {
        self.checked(self.map.lines(file)).unwrap_or_default()
    }

    /// A scope, and the nodes that feel what happened in it.
    pub fn scope(&self, id: ScopeId) -> Option<(&'a Scope, NodeSet)> {
        self.checked(self.map.scope(id))
    }

    pub fn class(&self, name: &str) -> Option<&'a Class> {
        self.checked(self.map.class(name))?
    }

    pub fn classes(&self) -> impl Iterator<Item = &'a Class> {
        self.checked(self.map.classes()).into_iter().flatten()
    }

    /// The named classes and modules that inherit from one, or mix it in, directly.
    pub fn heirs(&self, class: &str) -> &[String] {
        let index = self.heirs.get_or_init(|| {
            let mut index: FxHashMap<String, Vec<String>> = FxHashMap::default();
            for class in self.classes().filter(|class| !class.name.starts_with('#')) {
                class.parents.iter().for_each(|it| index.entry(it.clone()).or_default().push(class.name.clone()));
            }
            index
        });
        index.get(class).map_or(&[], Vec::as_slice)
    }

    /// The class itself, then all its descendants.
    pub fn family<'s>(&'s self, class: &'s str) -> Vec<&'s str> {
        let (mut found, mut next) = (vec![class], 0);
        let mut seen = FxHashSet::from_iter([class]);
        while let Some(heirs) = found.get(next).map(|class| self.heirs(class)) {
            found.extend(heirs.iter().map(String::as_str).filter(|heir| seen.insert(*heir)));
            next += 1;
        }
        found
    }

    /// Whether a class or one of its ancestors has a method that Ruby or a gem defines.
    pub fn inherits_foreign_method(&self, class: &str, method: &str) -> bool {
        let mut ancestors = self.lineage(class).into_iter().filter_map(|ancestor| self.class(ancestor));
        ancestors.any(|ancestor| ancestor.methods.iter().any(|name| name == method))
    }

    /// The symbols, test cases aside, whose text has a name that the project defines.
    pub fn callers(&self, word: &str) -> NodeSet {
        let indexed = |word| self.lookup(Topic::Mention, &callers::key(word));
        if indexed(callers::IS_INDEXED).is_empty() {
            return self.callers.get_or_init(|| self.find_callers()).get(word).cloned().unwrap_or_default();
        }
        indexed(word)
    }

    fn find_callers(&self) -> FxHashMap<String, NodeSet> {
        let files: Vec<_> = self.files_under("").into_iter().map(|(id, it)| (it, &self.symbols(id).outline)).collect();
        let defined = callers::defined_words(files.iter().map(|(entry, outline)| (entry.path.as_str(), *outline)));
        let mut found: FxHashMap<String, NodeSet> = FxHashMap::default();
        for (entry, outline) in files {
            for (index, symbol) in outline.symbols.iter().enumerate() {
                let is_case = entry.is_test && conventions::is_case(symbol);
                for word in callers::words(symbol, &defined).filter(|_| !is_case) {
                    found.entry(word.to_owned()).or_default().insert(Node::Symbol(entry.symbol_id(index)).number());
                }
            }
        }
        found
    }
}

impl Namespace for Facts<'_> {
    fn defines(&self, constant: &str) -> bool {
        !self.lookup(Topic::Definition, constant).is_empty()
    }

    fn parents(&self, class: &str) -> &[String] {
        self.class(class).map_or(&[], |class| &class.parents)
    }
}
