//! Finds redundant tests.
//!
//! `suite` reads the map and the checkout into plain sets, with `checkout` and `units`. `search`
//! finds the candidates in those sets, and knows nothing else. `confirm` runs tests for the branch arms
//! that the map lacks. `report`, `text` and `patch` present the result. Nothing here writes to a source file.

mod checkout;
mod confirm;
pub mod patch;
mod report;
mod search;
mod suite;
pub mod text;
mod units;

pub use confirm::{confirmed_report, recalled_report};
pub use report::{Candidate, Report};
pub use suite::Suite;

pub struct Options {
    /// Folders, relative to the project. The empty path is all of it.
    pub sources: Vec<String>,
    /// Units that at least this share of the tests run are not distinctive; 0 keeps them all.
    pub baseline: f64,
    pub allow_different_values: bool,
}

fn hash(value: impl std::hash::Hash) -> u64 {
    use std::hash::Hasher;
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
