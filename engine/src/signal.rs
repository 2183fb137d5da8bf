//! The kinds of evidence.

use serde::Serialize;

/// Why a test is selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    /// The change edits or adds the test.
    Edited,
    /// It ran a changed line.
    Line,
    /// It ran a changed method, block or template.
    Runs,
    /// It read a changed file, translation, table or route.
    Reads,
    /// It ran code that names a changed constant or method.
    Names,
    /// It relies on what the change computes in a load, a cache or a group's set-up.
    Indirect,
    /// It used a class whose declarations changed.
    Uses,
    /// It ran code that has come to refer to the change since the recording.
    Drift,
    /// It ran the changed file, which could not be traced more closely.
    File,
    /// Its text names the change, and no recording says otherwise.
    Static,
    /// A naming convention or a rule in the settings.
    Convention,
}

impl Signal {
    /// Whether the test covers the change itself, and so is in the first tier.
    pub fn is_direct(self) -> bool {
        matches!(self, Self::Edited | Self::Line | Self::Runs | Self::Reads)
    }

    /// What is left of it once it has passed through a load, a cache or a group.
    pub fn weakened(self) -> Self {
        if self.is_direct() || self == Self::Names { Self::Indirect } else { self }
    }
}
