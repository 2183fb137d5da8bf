//! Tests in their order, with their reasons in whatever form the caller words them.

use impact_model::{CaseId, Outcome};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct TestFile<Text> {
    pub test: String,
    pub score: f64,
    pub tier: u8,
    pub seconds: f64,
    pub reasons: Vec<Text>,
    pub whole_file: bool,
    pub cases: Vec<TestCase<Text>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TestCase<Text> {
    pub name: String,
    pub score: f64,
    pub tier: u8,
    /// None for a case that the map has not seen.
    pub seconds: Option<f64>,
    pub reasons: Vec<Text>,
    pub last_outcome: Option<Outcome>,
    #[serde(skip)]
    pub id: Option<CaseId>,
}

/// The recorded time of some cases.
pub fn seconds<Text>(cases: &[TestCase<Text>]) -> f64 {
    (cases.iter().filter_map(|case| case.seconds).sum::<f64>() * 1e6).round() / 1e6 + 0.0
}
