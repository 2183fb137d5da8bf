//! The project at one moment, and which cases can tell two such moments apart.
//!
//! The answer is the selector's own, for the change from one moment to the other, with the learnt edges added.

use std::collections::{BTreeMap, BTreeSet};

use impact_map_format::{BlobId, NodeSet};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use impact_engine::learnt::{Edges, SHARED};
use impact_engine::{Findings, How, Signal};
use impact_selector::change::{Change, ChangedFile, Range, Version, as_text, is_parsed};
use impact_selector::git::{Differences, Entry, EntryKind, Extent, ObjectId};
use impact_selector::local::FIRST_LEARNT;
use impact_selector::{Result, Selector};

use super::ignored::Input;

/// The texts of versions that no commit holds.
pub type Texts = BTreeMap<BlobId, Vec<u8>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// None stands for the files of the recording.
    pub commit: Option<ObjectId>,
    /// What differs from those: None for a deleted file, and an empty id for content that is not known.
    pub edits: BTreeMap<String, Option<Entry>>,
    /// The stamp of each [`Input`] that git ignores.
    pub ignored: BTreeMap<String, u64>,
}

impl Snapshot {
    pub fn of_commit(commit: Option<ObjectId>) -> Self {
        Self { commit, ..Self::default() }
    }

    /// All of the working tree, whichever part of it a selection looked at.
    pub fn take(selector: &Selector, texts: &mut Texts) -> Result<Self> {
        let change = Change::find(&selector.project.repo, &selector.map, &Range::default())?;
        let mut snapshot = Self::of_commit(change.base);
        for file in change.files {
            snapshot.edits.insert(file.path, file.new.as_ref().map(|version| version.entry.clone()));
            texts.extend(file.new.and_then(|version| Some((version.entry.id, version.text?))));
        }
        Ok(snapshot)
    }

    /// The file will differ from every version of it.
    pub fn forget(&mut self, path: &str) {
        self.edits.insert(path.to_owned(), Some(Entry::file(BlobId::default())));
    }
}

/// The cases that may behave differently at two moments.
#[derive(Debug, Default)]
pub struct Affected {
    pub is_identical: bool,
    /// Some file differs that could not be traced to any test.
    pub has_unresolved: bool,
    everything: bool,
    all_learnt: bool,
    cases: NodeSet,
    /// The cases that are selected from their source; None for all of a file.
    picks: BTreeMap<String, BTreeSet<Option<String>>>,
}

impl Affected {
    pub fn everything() -> Self {
        Self { everything: true, has_unresolved: true, ..Self::default() }
    }

    pub fn includes(&self, number: u32, path: &str, name: &str) -> bool {
        let is_picked =
            |names: &BTreeSet<Option<String>>| names.contains(&None) || names.contains(&Some(name.to_owned()));
        self.everything
            || (self.all_learnt && number >= FIRST_LEARNT)
            || self.cases.contains(number)
            || self.picks.get(path).is_some_and(is_picked)
    }

    /// Whether a test file, or with None any, may have gained cases.
    pub fn may_add_cases(&self, path: Option<&str>) -> bool {
        self.everything || self.all_learnt || path.map_or(!self.picks.is_empty(), |path| self.picks.contains_key(path))
    }
}

pub struct Comparer<'a> {
    selector: &'a Selector,
    listings: FxHashMap<Option<ObjectId>, BTreeMap<String, Entry>>,
    tracked: BTreeMap<String, Entry>,
    stamps: FxHashMap<String, u64>,
}

impl<'a> Comparer<'a> {
    /// `tracked` is the working tree as git shows it.
    pub fn new(selector: &'a Selector, tracked: BTreeMap<String, Entry>) -> Self {
        Self { selector, listings: FxHashMap::default(), tracked, stamps: FxHashMap::default() }
    }

    /// Where the two cannot be compared, as when a commit is gone, every case is affected.
    pub fn affected(&mut self, then: &Snapshot, now: &Snapshot, texts: &Texts, edges: &Edges) -> Affected {
        // No path stands for what a listing has gained or lost, nor for a variable.
        if self.changed_inputs(then).iter().any(|input| matches!(input, Input::Listed(_) | Input::Variable(_))) {
            return Affected::everything();
        }
        let mut compare = || {
            let files = self.changed_files(then, now, texts)?;
            let change = Change { files, base: then.commit.clone(), ..Change::default() };
            if change.files.is_empty() {
                return Ok(Affected { is_identical: true, ..Affected::default() });
            }
            let uncommitted = Snapshot { edits: then.edits.clone(), ..Snapshot::of_commit(then.commit.clone()) };
            let edits = self.changed_files(&Snapshot::of_commit(then.commit.clone()), &uncommitted, texts)?;
            Result::Ok(summarize(self.selector.findings_after(&edits, &change, edges)?))
        };
        compare().unwrap_or_else(|_| Affected::everything())
    }

    fn changed_inputs<'s>(&mut self, then: &'s Snapshot) -> Vec<Input<'s>> {
        let (project, tracked) = (&self.selector.project, &self.tracked);
        let mut now = |key: &String| {
            *self.stamps.entry(key.clone()).or_insert_with(|| Input::of_key(key).stamped(project, tracked).1)
        };
        then.ignored.iter().filter(|(key, earlier)| now(key) != **earlier).map(|(key, _)| Input::of_key(key)).collect()
    }

    fn changed_files(&mut self, then: &Snapshot, now: &Snapshot, texts: &Texts) -> Result<Vec<ChangedFile>> {
        let files = self.differences(then, now)?.into_iter().map(|(path, (old, new))| {
            let version = |entry| self.version(&path, entry, texts);
            ChangedFile { old: old.map(version), new: new.map(version), path: path.clone() }
        });
        Ok(files.collect())
    }

    fn list(&mut self, commit: &Option<ObjectId>) -> Result<()> {
        if self.listings.contains_key(commit) {
            return Ok(());
        }
        let mut listing = BTreeMap::new();
        if commit.is_some() {
            listing = self.selector.project.repo.files(commit.as_ref())?;
        } else {
            for file in self.selector.map.files() {
                let (_, entry) = file?;
                let known = Entry::file(entry.blob.clone().unwrap_or_default());
                listing.extend((!entry.ignored).then(|| (entry.path.clone(), known)));
            }
        }
        self.listings.insert(commit.clone(), listing);
        Ok(())
    }

    fn differences(&mut self, then: &Snapshot, now: &Snapshot) -> Result<Differences> {
        let inputs = self.changed_inputs(then);
        self.list(&then.commit)?;
        self.list(&now.commit)?;
        let (project, old, new) = (&self.selector.project, &self.listings[&then.commit], &self.listings[&now.commit]);
        let both = |path: &String| (old.get(path).cloned(), new.get(path).cloned());
        let mut found: Differences = match (&then.commit, &now.commit) {
            (one, other) if one == other => Differences::new(),
            (Some(one), Some(other)) => project.repo.between(Some(one), other, Extent::Repository)?,
            _ => old.keys().chain(new.keys()).map(|path| (path.clone(), both(path))).collect(),
        };
        for (path, entry) in &then.edits {
            found.entry(path.clone()).or_insert_with(|| both(path)).0.clone_from(entry);
        }
        for (path, entry) in &now.edits {
            found.entry(path.clone()).or_insert_with(|| both(path)).1.clone_from(entry);
        }
        // A map has no modes.
        let has_modes = then.commit.is_some() && now.commit.is_some();
        found.retain(|_, entries| match entries {
            (Some(old), Some(new)) => old.id != new.id || old.id.0.is_empty() || (has_modes && old != new),
            (old, new) => old != new,
        });
        let unknown = Some(Entry::file(BlobId::default()));
        for input in inputs {
            match input {
                Input::Read(path) => _ = found.entry(path.to_owned()).or_insert((unknown.clone(), unknown.clone())),
                Input::Probed(path) => _ = found.insert(path.to_owned(), (None, unknown.clone())),
                Input::Listed(_) | Input::Variable(_) => {}
            }
        }
        Ok(found)
    }

    fn version(&self, path: &str, entry: Entry, texts: &Texts) -> Version {
        let Selector { project, map, .. } = self.selector;
        let was_run = || map.find_file(path).is_ok_and(|found| found.is_some_and(|(_, it)| !it.symbols.is_empty()));
        let is_wanted = !entry.id.0.is_empty() && (entry.kind == EntryKind::Link || is_parsed(path) || was_run());
        let text = || texts.get(&entry.id).cloned().or_else(|| project.repo.blob(&entry.id).and_then(as_text));
        Version { text: is_wanted.then(text).flatten(), entry }
    }
}

fn summarize(findings: Findings) -> Affected {
    let mut affected = Affected {
        has_unresolved: findings.files.iter().any(|file| file.how == How::Unresolved),
        everything: !findings.whole_suite.is_empty() || findings.learnt.contains(SHARED),
        // The map cannot lead to a case that it does not have.
        all_learnt: findings.may_reach_any_learnt || findings.evidence.iter().any(|it| it.signal == Signal::Indirect),
        cases: findings.learnt,
        ..Affected::default()
    };
    findings.evidence.iter().for_each(|it| affected.cases |= &it.cases);
    for pick in findings.picks {
        affected.picks.entry(pick.path).or_default().insert(pick.name);
    }
    affected
}
