//! A file that differs between two moments.

use serde::{Deserialize, Serialize};

use crate::records::BlobId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryKind {
    File,
    Link,
    Submodule,
}

/// What a tree has at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: BlobId,
    pub kind: EntryKind,
    pub is_executable: bool,
}

impl Entry {
    pub fn file(id: BlobId) -> Self {
        Self { id, kind: EntryKind::File, is_executable: false }
    }

    /// `mode` is as git and `stat` give it. None for a folder.
    pub fn from_mode(mode: u32, id: &[u8]) -> Option<Self> {
        let kind = match mode & 0o170_000 {
            0o100_000 => EntryKind::File,
            0o120_000 => EntryKind::Link,
            0o160_000 => EntryKind::Submodule,
            _ => return None,
        };
        Some(Self { id: BlobId(id.to_vec()), kind, is_executable: kind == EntryKind::File && mode & 0o100 != 0 })
    }
}

#[derive(Clone, Debug)]
pub struct Version {
    pub entry: Entry,
    /// With LF line ends and no byte-order mark; a link's target. None if it is too large, binary, of no
    /// kind that is parsed, or not in the repository.
    pub text: Option<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    pub path: String,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl ChangedFile {
    pub fn is_added_or_deleted(&self) -> bool {
        self.old.is_none() || self.new.is_none()
    }

    pub fn edit(&self) -> Edit {
        match (&self.old, &self.new) {
            (None, _) => Edit::Added,
            (_, None) => Edit::Removed,
            _ => Edit::Modified,
        }
    }

    pub fn changes_mode(&self) -> bool {
        self.old
            .as_ref()
            .zip(self.new.as_ref())
            .is_some_and(|(old, new)| old.entry.is_executable != new.entry.is_executable)
    }

    /// Both texts, a missing version being empty; None if either cannot be looked into.
    pub fn texts(&self) -> Option<(&[u8], &[u8])> {
        fn text(version: &Option<Version>) -> Option<&[u8]> {
            version.as_ref().map_or(Some(&[][..]), |version| version.text.as_deref())
        }
        Some((text(&self.old)?, text(&self.new)?))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Added,
    Removed,
    Modified,
}

impl Edit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Modified => "modified",
        }
    }
}
