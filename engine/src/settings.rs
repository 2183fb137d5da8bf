//! What the user has said of the selection.

use impact_model::conventions;
use serde::Deserialize;

use crate::globs::Globs;

/// How closely a changed line is traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Granularity {
    /// Within a method, only the tests that got to what differs, where that is safe.
    #[default]
    Line,
    /// Every test that entered the method.
    Method,
    /// Every test that ran anything in the file.
    File,
}

/// A change to any of `paths` selects all of `tests`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tie {
    pub paths: Globs,
    pub tests: Globs,
}

/// `docs/settings.md` describes each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings<'a> {
    pub granularity: Granularity,
    pub whole_suite: Option<&'a Globs>,
    pub quiet: Option<&'a Globs>,
    pub always_run: Option<&'a Globs>,
    pub contract_tests: Option<&'a Globs>,
    pub ties: &'a [Tie],
    pub roots: &'a [String],
}

impl Settings<'_> {
    pub fn selects_everything(&self, path: &str) -> bool {
        self.whole_suite.is_some_and(|globs| globs.matches(path))
    }

    pub fn is_quiet(&self, path: &str) -> bool {
        self.quiet.is_some_and(|globs| globs.matches(path))
    }

    pub fn is_contract_test(&self, path: &str) -> bool {
        self.contract_tests.map_or_else(|| conventions::is_contract_test(path), |globs| globs.matches(path))
    }
}
