//! Coverage as other tools read it.

use std::path::Path;

use impact_selector::storage::seconds_now;
use impact_selector::text::printable;
use serde_json::{Map, json};

use super::{Coverage, FileCoverage};

/// An LCOV tracefile, with paths relative to the project.
pub fn lcov(coverage: &Coverage) -> String {
    let record = |file: &FileCoverage| {
        let lines: String = file.hits.iter().map(|(line, hits)| format!("DA:{line},{hits}\n")).collect();
        format!("SF:{}\n{lines}LF:{}\nLH:{}\nend_of_record\n", printable(&file.path), file.hits.len(), file.covered())
    };
    coverage.files.iter().filter(|file| !file.hits.is_empty()).map(record).collect()
}

/// What SimpleCov keeps in `.resultset.json`, and `SimpleCov.collate` takes.
pub fn simplecov(coverage: &Coverage, root: &Path) -> String {
    let entry = |file: &FileCoverage| {
        let lines: Vec<_> = (1..=file.length as u32).map(|line| file.hits.get(&line)).collect();
        (root.join(&file.path).to_string_lossy().into_owned(), json!({"lines": lines, "branches": {}}))
    };
    let files: Map<_, _> = coverage.files.iter().map(entry).collect();
    format!("{}\n", json!({"impact": {"coverage": files, "timestamp": seconds_now()}}))
}
