//! A file that selection starts from, with the outlines of both its versions.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use impact_model::{BlobId, ChangedFile, Entry, FileEntry, Outline, Version};
use impact_syntax::diff::{self, Difference};
use impact_syntax::lines::{self, Hunk};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Changed,
    /// The file is as it was, but the change makes the tests load it for the first time.
    NewlyLoaded,
    /// Any of its content may change.
    Assumed,
    /// The recorded symbol with this index may change.
    AssumedSymbol(usize),
}

/// The outline of one version.
#[derive(Clone)]
pub enum Parsed<'a> {
    /// The version does not exist, or is no code.
    Nothing,
    Recorded(&'a Outline),
    Fresh(Arc<Outline>),
}

impl std::ops::Deref for Parsed<'_> {
    type Target = Outline;

    fn deref(&self) -> &Outline {
        static NOTHING: LazyLock<Outline> = LazyLock::new(Outline::default);
        match self {
            Self::Nothing => &NOTHING,
            Self::Recorded(outline) => outline,
            Self::Fresh(outline) => outline,
        }
    }
}

/// Where a symbolic link led before the change.
#[derive(Clone, Debug)]
pub enum Target {
    Unknown,
    OutsideRepository,
    Path(String),
}

#[derive(Clone)]
pub struct Source<'a> {
    pub cause: Cause,
    pub file: Cow<'a, ChangedFile>,
    pub old: Parsed<'a>,
    pub new: Parsed<'a>,
    /// For each old symbol, the new one that is the same.
    pub matched: Vec<Option<usize>>,
    pub differences: Vec<Difference>,
    pub hunks: Vec<Hunk>,
    /// The text of the recorded version, where that is neither of the two and may be needed.
    pub recorded_text: Option<Vec<u8>>,
    pub old_target: Option<Target>,
    /// The test files that have changed along with it, each with its share of the commits.
    pub partners: Vec<(&'a str, f64)>,
}

impl<'a> Source<'a> {
    pub fn new(cause: Cause, file: Cow<'a, ChangedFile>, old: Parsed<'a>, new: Parsed<'a>) -> Self {
        let matched = diff::matches(&old, &new);
        let differences = diff::differences(&old, &new, &matched);
        let texts = file.texts().filter(|_| !differences.is_empty() && !file.is_added_or_deleted());
        let hunks = texts.map_or(Vec::new(), |(old, new)| lines::hunks(old, new));
        Self {
            cause,
            file,
            old,
            new,
            matched,
            differences,
            hunks,
            recorded_text: None,
            old_target: None,
            partners: Vec::new(),
        }
    }

    /// A planned change to a file, whose content is not known. `exists` says whether the map has the file.
    pub fn assumed(path: &str, exists: bool) -> Self {
        let unknown = Version { entry: Entry::file(Default::default()), text: None };
        let file = ChangedFile { path: path.to_owned(), old: exists.then(|| unknown.clone()), new: Some(unknown) };
        let opaque = Parsed::Fresh(Arc::new(Outline::opaque()));
        Self::new(Cause::Assumed, Cow::Owned(file), if exists { opaque.clone() } else { Parsed::Nothing }, opaque)
    }

    /// A planned change to one recorded symbol, or to one of its lines.
    pub fn assumed_symbol(entry: &FileEntry, outline: &'a Outline, index: usize, line: Option<u32>) -> Self {
        let head = !outline.symbols[index].kind.is_method();
        let lines = line.map(|line| line..line.saturating_add(1));
        Self {
            cause: Cause::AssumedSymbol(index),
            old: Parsed::Recorded(outline),
            new: Parsed::Recorded(outline),
            differences: vec![Difference::Modified { old: index, new: index, head, body: true }],
            hunks: lines.map(|lines| Hunk { old: lines.clone(), new: lines }).into_iter().collect(),
            ..Self::assumed(&entry.path, true)
        }
    }

    pub fn path(&self) -> &str {
        &self.file.path
    }

    /// The text of the recorded version, given its git id.
    pub fn text_of(&self, recorded: &BlobId) -> Option<&[u8]> {
        let same = self.file.old.iter().chain(&self.file.new).find(|version| version.entry.id == *recorded);
        same.map_or(self.recorded_text.as_deref(), |version| version.text.as_deref())
    }

    pub fn is_doubtful(&self) -> bool {
        self.old.doubtful || self.new.doubtful
    }

    /// Whether both versions parse alike, so that only comments or layout differ.
    pub fn reads_the_same(&self) -> bool {
        !self.is_doubtful() && self.differences.is_empty() && !self.file.changes_mode()
    }
}
