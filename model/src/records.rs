//! The records of a map. Field and variant order is part of the format.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ids::{FileId, SymbolId};

/// What a map says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Info {
    /// Seconds since 1970.
    pub recorded_at: u64,
    pub commit: Option<String>,
    /// The git tree of the project's folder, if the recorded files were exactly that tree.
    pub tree: Option<BlobId>,
    pub ruby: String,
    /// The folders that were traced; none means the whole project.
    pub sources: Vec<String>,
    /// Why some tests may be missing; empty for a recording that ran to its end.
    pub partial: Vec<String>,
    /// The probes that found their library, such as `i18n`.
    pub signals: Vec<String>,
    /// The files whose changes git does not show: those that it ignores, and those without a blob.
    pub watched: Vec<String>,
    /// How many test files have recorded cases, and how many have none.
    pub test_files: u32,
    pub unrecorded_test_files: u32,
    /// How many files have symbols.
    pub source_files: u32,
    /// How many recordings were merged into this map.
    pub parts: u32,
    /// It is stored apart, as format 1 has none.
    #[serde(skip)]
    pub maker: Option<Maker>,
}

/// What made a map, beside its Ruby.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Maker {
    /// The version of the code that outlines files.
    pub extractor: u32,
    /// Each locked gem, as `name version`.
    pub gems: Vec<String>,
}

impl Info {
    /// Format 1 was written by the first.
    pub fn extractor(&self) -> u32 {
        self.maker.as_ref().map_or(1, |maker| maker.extractor)
    }

    /// Fills in what follows from the list of files.
    pub fn describe<'a>(&mut self, files: impl Iterator<Item = &'a FileEntry>) {
        (self.watched, self.test_files, self.unrecorded_test_files, self.source_files) = Default::default();
        for entry in files {
            self.watched.extend((entry.ignored || entry.blob.is_none()).then(|| entry.path.clone()));
            self.test_files += u32::from(!entry.cases.is_empty());
            self.unrecorded_test_files += u32::from(entry.is_test && entry.cases.is_empty());
            self.source_files += u32::from(!entry.symbols.is_empty());
        }
    }

    /// The hooks that a library has loaded without, each with its probe. They stand among the signals.
    pub fn lost_hooks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.signals.iter().filter_map(|signal| signal.split_once(" lacks "))
    }
}

/// A git object id, SHA-1 or SHA-256.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlobId(pub Vec<u8>);

impl fmt::Display for BlobId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

/// What the recording saw of a file as code. A later role wins when maps merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileRole {
    #[default]
    NotRun,
    /// Run by `load` or `eval`: whoever wants its effects runs it again.
    Script,
    /// Run by `require`: its effects last for the process.
    Required,
    /// Loaded out of the recorder's sight.
    Untraced,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    pub path: String,
    /// None if the file changed while it was being recorded.
    pub blob: Option<BlobId>,
    pub role: FileRole,
    /// Run by the tests, though git ignores it.
    pub ignored: bool,
    pub is_test: bool,
    pub cases: Range<u32>,
    pub symbols: Range<u32>,
}

impl FileEntry {
    pub fn symbol_id(&self, index: usize) -> SymbolId {
        SymbolId(self.symbols.start.saturating_add(index as u32))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Framework {
    #[default]
    Minitest,
    Rspec,
    TestUnit,
    Cucumber,
}

impl Framework {
    /// Whether its cases are methods, whose locator is their class.
    pub fn has_classes(self) -> bool {
        matches!(self, Self::Minitest | Self::TestUnit)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Skipped,
    #[default]
    Passed,
    Failed,
    /// It ran more than once in the recording, and both passed and failed.
    Flaky,
}

impl Outcome {
    /// The outcome of a case that ran twice on the same code.
    pub fn and(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Passed, Self::Failed) => Self::Flaky,
            (_, worse) => worse,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// The file to hand to the runner.
    pub file: FileId,
    /// The nearest line in that file: the case's own, or that of the class or group that gets it from elsewhere.
    pub line: u32,
    pub name: String,
    /// RSpec's position in the file, such as `1:2:1`; Minitest's class; a scenario's line.
    pub locator: String,
    pub framework: Framework,
    pub outcome: Outcome,
    pub micros: u64,
    /// A hash of how it failed; 0 if it did not.
    pub failure: u64,
}

impl Case {
    pub fn seconds(&self) -> f64 {
        self.micros as f64 / 1e6
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScopeKind {
    /// Outside every test and load.
    Process,
    /// A test class or example group, outside its cases.
    Group,
    /// The computing of a value that outlives the test.
    Fill,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope {
    pub kind: ScopeKind,
    pub label: String,
}

/// A class or module as the running program had it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    /// Defined by Ruby or a gem, though the project may reopen it.
    pub foreign: bool,
    pub is_module: bool,
    /// Its superclass and what it includes, prepends and extends.
    pub parents: Vec<String>,
    /// The methods of a foreign module, which the project's classes may override.
    pub methods: Vec<String>,
    pub table: Option<String>,
}
