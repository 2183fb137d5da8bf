//! Which tests run each line of the present files.
//!
//! A test that nothing has reached since the recording runs the lines that the map has for it. Any other runs those of
//! its latest `impact run`. Either way the lines are followed to where they are now.

pub mod executable;
mod follow;
mod witnesses;

use std::collections::BTreeMap;

use impact_map_format::{BlobId, FileId, FileRole, Node, NodeSet, cases_of, others_of, symbols_of};
use impact_model::{FIRST_SCOPE, conventions};
use impact_selector::change::{as_text, read_file};
use impact_selector::git::{Entry, EntryKind, ObjectId};
use impact_selector::{Result, Selector};

use self::executable::{Layout, Sign};
use self::follow::Follower;
pub use self::witnesses::Witnesses;

/// Stands among the tests of a line that runs outside any test, as it does when its file loads.
pub const OUTSIDE: u32 = FIRST_SCOPE;
/// The same for a line that its own file called as it loaded.
const OWN_LOAD: u32 = OUTSIDE + 1;

/// By line, for those that run.
pub type Runners = BTreeMap<u32, NodeSet>;

pub struct Lines<'a> {
    pub selector: &'a Selector,
    /// In place of the working tree.
    head: Option<ObjectId>,
    pub tree: BTreeMap<String, Entry>,
    pub witnesses: Witnesses,
}

impl<'a> Lines<'a> {
    pub fn new(selector: &'a Selector, head: Option<ObjectId>) -> Result<Self> {
        let tree = selector.project.repo.files(head.as_ref())?;
        Ok(Self { witnesses: Witnesses::find(selector, head.as_ref(), &tree)?, selector, head, tree })
    }

    /// None for a file that is gone, huge or binary.
    pub fn text(&self, path: &str) -> Option<Vec<u8>> {
        let (entry, repo) = (self.tree.get(path).filter(|it| it.kind == EntryKind::File)?, &self.selector.project.repo);
        if self.head.is_some() { repo.blob(&entry.id) } else { read_file(repo, path, entry.kind) }.and_then(as_text)
    }

    /// Whether the recorder follows the lines of such a file, and they count as the project's code.
    pub fn is_measured(&self, path: &str) -> Result<bool> {
        let map = &self.selector.map;
        let sources = &map.info().sources;
        let is_within = |folder: &String| folder == "." || std::path::Path::new(path).starts_with(folder);
        let is_beyond = map.find_file(path)?.is_some_and(|(_, it)| it.is_test || it.role == FileRole::Untraced);
        Ok(conventions::is_ruby(path)
            && !conventions::in_tests(path)
            && !conventions::is_in_installed_gem(path)
            && !is_beyond
            && (sources.is_empty() || sources.iter().any(is_within)))
    }

    pub fn is_loaded(&self, path: &str) -> Result<bool> {
        let was_loaded = self.selector.map.find_file(path)?.is_some_and(|(_, entry)| entry.role != FileRole::NotRun);
        Ok(was_loaded || self.witnesses.loaded.contains(path))
    }

    /// `text` is the file's present text.
    pub fn runners(&self, path: &str, text: &[u8], layout: Option<&Layout>) -> Result<Runners> {
        let is_loaded = self.is_loaded(path)?;
        let (map, repo, mut runners) = (&self.selector.map, &self.selector.project.repo, Runners::new());
        let is_present =
            |blob: &Option<BlobId>| blob.is_some() && blob.as_ref() == self.tree.get(path).map(|it| &it.id);
        let recorded = map.find_file(path)?.filter(|(_, entry)| !entry.symbols.is_empty());
        let is_as_recorded = recorded.is_some_and(|(_, entry)| is_present(&entry.blob));
        let mut from_recording = Follower::Same;
        if let Some((file, entry)) = recorded {
            if !is_as_recorded {
                let then = entry.blob.as_ref().and_then(|blob| repo.recorded_blob(blob)).and_then(as_text);
                from_recording = Follower::new(path, map.symbols(file)?.outline.clone(), then.as_deref(), text);
            }
            self.add_recorded(file, &from_recording, &mut runners)?;
        }
        for (version, lines) in self.witnesses.of_file(path) {
            let own = version.text.as_deref().filter(|_| !is_present(&version.blob));
            let own = own.map(|then| Follower::new(path, impact_syntax::outline(path, Some(then)), Some(then), text));
            let follower =
                if version.text.is_some() { own.as_ref().unwrap_or(&Follower::Same) } else { &from_recording };
            lines.iter().for_each(|(line, tests)| add(&mut runners, follower, *line, tests));
        }
        if let Some(layout) = layout.filter(|_| is_loaded) {
            add_loading(layout, &mut runners);
        }
        Ok(runners)
    }

    fn add_recorded(&self, file: FileId, follower: &Follower, runners: &mut Runners) -> Result<()> {
        let (map, own) = (&self.selector.map, &self.selector.map.file(file)?.symbols);
        for alike in map.lines(file)?.chunk_by(|one, next| one.1 == next.1) {
            let nodes = map.set(alike[0].1)? - &self.witnesses.replaced;
            let mut tests = self.tests_behind(&nodes)?;
            tests.extend(symbols_of(&nodes).any(|symbol| own.contains(&symbol.0)).then_some(OWN_LOAD));
            alike.iter().for_each(|(line, _)| add(runners, follower, *line, &tests));
        }
        Ok(())
    }

    /// A group's set-up and the filling of a cache run for as long as one of their tests does.
    fn tests_behind(&self, nodes: &NodeSet) -> Result<NodeSet> {
        let mut tests = cases_of(nodes);
        for node in others_of(nodes) {
            let cases =
                if let Node::Scope(id) = node { cases_of(&self.selector.map.scope(id)?.1) } else { NodeSet::new() };
            tests.extend(cases.is_empty().then_some(OUTSIDE));
            tests |= cases - &self.witnesses.replaced;
        }
        Ok(tests)
    }

    /// The recorded tests that ran anything in a file, such as a template, whose lines are not followed.
    pub fn users(&self, path: &str) -> Result<NodeSet> {
        let (map, mut users) = (&self.selector.map, NodeSet::new());
        if let Some((file, _)) = map.find_file(path)?.filter(|(_, entry)| !entry.symbols.is_empty()) {
            for set in &map.symbols(file)?.ran {
                users |= cases_of(&map.set(*set)?);
            }
        }
        Ok(users)
    }
}

fn add(runners: &mut Runners, follower: &Follower, line: u32, tests: &NodeSet) {
    follower.places(line).filter(|_| !tests.is_empty()).for_each(|line| *runners.entry(line).or_default() |= tests);
}

fn add_loading(layout: &Layout, runners: &mut Runners) {
    let is_entered = |line: &u32| runners.get(line).is_some_and(|tests| tests.contains(OWN_LOAD));
    let has_run = |(sign, lines): &&(Sign, Vec<u32>)| match sign {
        Sign::FileLoaded => true,
        Sign::AnyRan => lines.iter().any(|line| runners.contains_key(line)),
        Sign::BlockEntered(line) => is_entered(line),
        Sign::AnyEntered => lines.iter().any(is_entered),
    };
    for line in Vec::from_iter(layout.stretches.iter().filter(has_run).flat_map(|(_, lines)| lines)) {
        runners.entry(*line).or_default().insert(OUTSIDE);
    }
}
