//! All that a rule may look at. It is filled before the solver starts, and never changes.

use std::cell::OnceCell;

use impact_model::names::Namespace;
use impact_model::{
    ChangedFile, Edit, FileId, NodeSet, SymbolId, SymbolKind, Topic, conventions, reference, symbols_of, text,
};
use impact_syntax::diff::Difference;
use impact_syntax::lines::Hunk;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::drift::{Drift, DriftedSymbol};
use crate::facts::Facts;
use crate::globs;
use crate::learnt::Learnt;
use crate::settings::{Granularity, Settings};
use crate::source::{Cause, Source};
use crate::view::{Code, Place, View};

/// What doubts may add: this share of the suite's time, or else this many seconds.
const ALLOWANCE: (f64, f64) = (0.1, 5.0);

/// What is asked of the engine, beside the map.
#[derive(Default)]
pub struct Question<'a> {
    pub sources: Vec<Source<'a>>,
    pub settings: Settings<'a>,
    pub drift: Option<&'a Drift>,
    pub learnt: Learnt<'a>,
    pub variables: Vec<Variable>,
    pub owing: Owing,
    /// The answer will count as proof that the other tests are unaffected, so no key of a file stands for less than it.
    pub is_wary: bool,
}

/// Which tests are selected for the state of the map, beside those that the change reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Owing {
    #[default]
    Nothing,
    /// Those that a refresh left failing or unrun.
    Due,
    /// Also all others that have not run since something they depend on changed.
    Outdated,
}

/// An environment variable that is not as it was when these nodes read it.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub readers: NodeSet,
    /// In this folder of this machine.
    pub was_recorded_here: bool,
}

/// A source's place among all of them, in the order of their paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(usize);

/// One of a source's differences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EditId(pub SourceId, usize);

/// One symbol that differs.
#[derive(Clone, Copy)]
pub struct Changed<'a> {
    pub id: EditId,
    /// The version that the recording knows best.
    pub code: Code<'a>,
    /// The same symbol as it is now, if it still is.
    pub latest: Code<'a>,
    pub edit: Edit,
    /// What runs as its file loads differs; for a method, its signature.
    pub head: bool,
    /// The edited lines; their old side is in the numbering of `code`.
    pub hunks: &'a [Hunk],
}

pub struct Cx<'a> {
    pub facts: &'a Facts<'a>,
    pub settings: Settings<'a>,
    pub learnt: &'a Learnt<'a>,
    pub drift: &'a Drift,
    pub variables: &'a [Variable],
    pub owing: Owing,
    pub is_wary: bool,
    /// The nodes whose recorded footprint may not be whole: the drift reaches them, or they failed part-way.
    pub outdated: NodeSet,
    /// Some code has come to refer to something since it was recorded.
    pub has_gainers: bool,
    sources: Vec<&'a Source<'a>>,
    /// The recorded files, then the old and the new version of each source.
    views: Vec<OnceCell<Box<View<'a>>>>,
    by_gained_word: OnceCell<FxHashMap<&'a str, Vec<usize>>>,
    loaded_stems: OnceCell<FxHashSet<&'a str>>,
    new_constants: OnceCell<FxHashSet<String>>,
}

impl<'a> Cx<'a> {
    pub fn new(facts: &'a Facts<'a>, question: &'a Question<'a>) -> Self {
        static NO_DRIFT: std::sync::LazyLock<Drift> = std::sync::LazyLock::new(Drift::default);
        let mut sources: Vec<_> = question.sources.iter().collect();
        sources.sort_by_key(|source| (source.path(), source.cause));
        let drift = question.drift.unwrap_or(&NO_DRIFT);
        Self {
            facts,
            settings: question.settings,
            learnt: &question.learnt,
            drift,
            variables: &question.variables,
            owing: question.owing,
            is_wary: question.is_wary || question.settings.granularity != Granularity::Line,
            outdated: facts.lookup(Topic::Outdated, "")
                | &drift.outdated
                | (facts.failed_cases() - &question.learnt.failing),
            has_gainers: !drift.symbols.is_empty() || !facts.lookup(Topic::Outdated, "").is_empty(),
            views: std::iter::repeat_with(OnceCell::new).take(facts.file_count() + 2 * sources.len()).collect(),
            sources,
            by_gained_word: OnceCell::new(),
            loaded_stems: OnceCell::new(),
            new_constants: OnceCell::new(),
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = (SourceId, &'a Source<'a>)> {
        self.sources.iter().enumerate().map(|(index, source)| (SourceId(index), *source))
    }

    pub fn source(&self, id: SourceId) -> &'a Source<'a> {
        self.sources[id.0]
    }

    /// What the change does to a path, if anything.
    pub fn changed(&self, path: &str) -> Option<&'a ChangedFile> {
        let found = self.sources.binary_search_by_key(&(path, Cause::Changed), |it| (it.path(), it.cause));
        found.ok().map(|index| &*self.sources[index].file)
    }

    pub fn is_deleted(&self, path: &str) -> bool {
        self.changed(path).map_or_else(|| self.drift.deleted_tests.iter().any(|it| it == path), |it| it.new.is_none())
    }

    fn view(&self, number: usize) -> &View<'_> {
        self.views[number].get_or_init(|| {
            let mut view = match number.checked_sub(self.facts.file_count()) {
                None => View::recorded(self.facts, FileId(number as u32)),
                Some(offset) => self.version(self.sources[offset / 2], offset % 2 == 1),
            };
            view.number = number;
            Box::new(view)
        })
    }

    fn version(&self, source: &'a Source<'a>, is_new: bool) -> View<'a> {
        let mut view = View::new(self.facts, source.path(), if is_new { &source.new } else { &source.old });
        view.is_loaded = if is_new {
            view.is_loaded || (source.file.new.is_some() && self.will_be_loaded(source))
        } else {
            view.is_loaded && source.file.old.is_some()
        };
        view
    }

    pub fn recorded(&self, file: FileId) -> &View<'_> {
        self.view(file.index())
    }

    /// The file at a path as it was recorded, if it has symbols.
    pub fn recorded_at(&self, path: &str) -> Option<&View<'_>> {
        self.facts.outlined_file(path).map(|(id, _)| self.recorded(id))
    }

    pub fn was(&self, source: SourceId) -> &View<'_> {
        self.view(self.facts.file_count() + 2 * source.0)
    }

    pub fn now(&self, source: SourceId) -> &View<'_> {
        self.view(self.facts.file_count() + 2 * source.0 + 1)
    }

    pub fn code(&self, place: Place) -> Code<'_> {
        self.view(place.view).at(place.index)
    }

    pub fn symbol(&self, id: SymbolId) -> Option<Code<'_>> {
        let (file, index) = self.facts.locate(id)?;
        let view = self.recorded(file);
        (index < view.outline.symbols.len()).then(|| view.at(index))
    }

    /// The symbols among some nodes.
    pub fn symbols_in(&self, nodes: &NodeSet) -> Vec<Code<'_>> {
        symbols_of(nodes).filter_map(|id| self.symbol(id)).collect()
    }

    /// The recorded methods of a name, or the definitions of a constant's full name.
    pub fn definitions(&self, name: &str) -> Vec<Code<'_>> {
        self.symbols_in(&self.facts.lookup(Topic::Definition, name))
    }

    pub fn edit(&self, id: EditId) -> Changed<'_> {
        let (source, was, now) = (self.source(id.0), self.was(id.0), self.now(id.0));
        let whole = |code, edit| Changed { id, code, latest: code, edit, head: true, hunks: &[] };
        match source.differences[id.1] {
            Difference::Added(index) => whole(now.at(index), Edit::Added),
            Difference::Removed(index) => whole(was.at(index), Edit::Removed),
            Difference::Modified { old, new, head, .. } if was.at(old).counterpart().is_none() => {
                // Nobody was seen to run a statement's block that is newer than the map: all who depend on it may.
                let head = head || (now.at(new).kind() == SymbolKind::Statement && !now.is_test());
                Changed { head, ..whole(now.at(new), Edit::Modified) }
            }
            Difference::Modified { old, new, head, .. } => {
                Changed { head, hunks: &source.hunks, latest: now.at(new), ..whole(was.at(old), Edit::Modified) }
            }
        }
    }

    /// The symbols of a source that differ. The coming or going of the file itself is none, nor is that of a
    /// `module Shop` which other files still define.
    pub fn edits(&self, source: SourceId) -> impl Iterator<Item = Changed<'_>> {
        let is_wrapper = |code: Code<'_>| code.kind() == SymbolKind::File || self.is_mere_namespace(code);
        let all = (0..self.source(source).differences.len()).map(move |nth| self.edit(EditId(source, nth)));
        all.filter(move |changed| changed.edit == Edit::Modified || !is_wrapper(changed.code))
    }

    /// Whether the change itself adds a symbol. One that is only newer than the map was there before.
    pub fn is_added(&self, code: Code<'_>) -> bool {
        let offset = code.view.number.checked_sub(self.facts.file_count()).filter(|offset| offset % 2 == 1);
        offset.is_some_and(|offset| !self.sources[offset / 2].matched.contains(&Some(code.index)))
    }

    /// Whether it only opens a class or module that is also defined elsewhere.
    pub fn is_mere_namespace(&self, code: Code<'_>) -> bool {
        let others = |name| self.facts.lookup(Topic::Definition, name).len() > u64::from(code.id().is_some());
        code.kind() == SymbolKind::Class && code.symbol().arguments.is_empty() && code.defined().is_some_and(others)
    }

    /// Whether a class or constant is the project's, and newer than the recording.
    pub fn is_new_constant(&self, name: &str) -> bool {
        let find = || {
            let in_change = self.sources().flat_map(|(id, _)| self.now(id).all()).filter(|code| code.is_definition());
            let in_drift = self.drift.symbols.iter().filter(|it| it.recorded.is_none() && it.loads_differently);
            let names = in_change.filter_map(Code::defined).chain(in_drift.map(|it| it.name.as_str()));
            let is_new = |name: &&str| !self.facts.defines(name) && !self.is_foreign(name);
            names.filter(is_new).map(|name| reference::last_segment(name).to_owned()).collect()
        };
        !self.is_foreign(name) && self.new_constants.get_or_init(find).contains(reference::last_segment(name))
    }

    /// Whether a class is Ruby's or a gem's, also if the recording had no cause to describe it.
    pub fn is_foreign(&self, class: &str) -> bool {
        let class = class.trim_start_matches("::");
        let is_core = || conventions::CORE_CLASSES.contains(&class) && !self.facts.defines(class);
        self.facts.class(class).map_or_else(is_core, |known| known.foreign)
    }

    /// Whether a file that the recording did not load is loaded now.
    fn will_be_loaded(&self, source: &Source<'_>) -> bool {
        let find = || {
            let symbols = self.sources.iter().flat_map(|source| &source.new.symbols);
            let loading = symbols.filter(|it| it.words(reference::NAME).any(conventions::loads_code));
            let drifted = self.drift.symbols.iter().filter(|it| it.gained.iter().any(|it| conventions::loads_code(it)));
            let words = loading.flat_map(|it| it.words(reference::NAME));
            words.chain(drifted.flat_map(|it| &it.gained).map(String::as_str)).map(text::stem).collect()
        };
        let path = source.path();
        let is_found = || {
            conventions::is_initializer(path) || !(self.listing(path) | self.facts.scenarios_loading(path)).is_empty()
        };
        source.cause == Cause::NewlyLoaded
            || ((source.file.old.is_none() || self.facts.file(path).is_none()) && is_found())
            || self.loaded_stems.get_or_init(find).contains(text::stem(path))
    }

    /// The nodes that listed a glob which the path matches.
    pub fn listing(&self, path: &str) -> NodeSet {
        let patterns = self.facts.keys_under(Topic::Listed, "").into_iter();
        let matching = patterns.filter(|(pattern, _)| globs::may_list(pattern, path));
        matching.fold(NodeSet::new(), |all, (_, listers)| all | self.facts.set(listers))
    }

    /// The drifted symbols that have come to refer to a word, each with its place among all.
    pub fn gainers(&self, word: &str) -> impl Iterator<Item = (usize, &'a DriftedSymbol)> {
        let index = self.by_gained_word.get_or_init(|| {
            let mut index: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
            for (at, symbol) in self.drift.symbols.iter().enumerate() {
                symbol.gained.iter().for_each(|word| index.entry(word).or_default().push(at));
            }
            index
        });
        index.get(word).into_iter().flatten().map(|at| (*at, &self.drift.symbols[*at]))
    }

    /// The seconds of tests that a doubt which rests on thin evidence may add.
    pub fn allowance(&self) -> f64 {
        (ALLOWANCE.0 * self.facts.suite_seconds()).max(ALLOWANCE.1)
    }

    /// Whether the map is behind the base of the change, or lacks part of a footprint.
    pub fn has_drifted(&self) -> bool {
        !self.drift.symbols.is_empty() || !self.outdated.is_empty()
    }
}
