//! Trials from a file of labelled changes.
//!
//! `intent`, `hide_tests` (which keeps the change's own tests from the selector) and `source` (any JSON, copied to the
//! report) are optional. A change whose commits the clone lacks is skipped.

use std::collections::BTreeSet;
use std::path::Path;

use impact_selector::change::Change;
use impact_selector::{Result, Selector};
use rayon::prelude::*;
use serde::Serialize;

use crate::entries::{self, Complaint, Fields};
use crate::trial::{Attempt, Trial, Trials, skip};

const SHAPE: &str = r#"{"id", "base", "head", "expected": [test files]}"#;

#[derive(Debug, Serialize)]
pub struct Labelled {
    pub id: String,
    pub base: String,
    pub head: String,
    pub expected: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<String>,
    pub hide_tests: bool,
    pub source: Option<serde_json::Value>,
}

fn parse(fields: &mut Fields) -> std::result::Result<Labelled, Complaint> {
    let (id, base, head) = (fields.id()?, fields.required("base")?, fields.required("head")?);
    let expected: Vec<String> = fields.required("expected")?;
    Ok(Labelled {
        id,
        base,
        head,
        expected: expected.iter().map(|path| entries::project_path(path)).collect::<std::result::Result<_, _>>()?,
        intent: fields.optional("intent")?,
        hide_tests: fields.optional("hide_tests")?.unwrap_or(false),
        source: fields.optional("source")?,
    })
}

pub fn read(path: &Path) -> Result<Vec<Labelled>> {
    entries::read(path, SHAPE, parse)
}

pub fn trials(selector: &Selector, cases: Vec<Labelled>) -> Result<Trials> {
    // An unreadable repository is an error, not a reason to skip each case.
    selector.project.repo.head()?;
    let attempts = cases.into_par_iter().map(|case| trial(selector, case)).collect::<Result<Vec<_>>>()?;
    Ok(attempts.into_iter().collect())
}

fn trial(selector: &Selector, case: Labelled) -> Result<Attempt> {
    let (repo, map) = (&selector.project.repo, &selector.map);
    let (Ok(base), Ok(head)) = (repo.commit(&case.base), repo.commit(&case.head)) else {
        return Ok(Err(skip(&case.id, "this clone does not have its base or its head")));
    };
    if case.expected.is_empty() {
        return Ok(Err(skip(&case.id, "it expects no test")));
    }
    let change = Change::between(repo, map, &base, &head)?;
    let expected = case.expected.into_iter().map(|path| (path, BTreeSet::new())).collect();
    let mut trial = Trial {
        intent: case.intent,
        source: case.source,
        names_cases: false,
        tests_at: Some(head),
        ..Trial::new(case.id, change, expected)
    };
    if case.hide_tests {
        trial.hide_tests(map);
    }
    if trial.change.files.is_empty() {
        return Ok(Err(skip(&trial.id, if case.hide_tests { "it changes no code" } else { "it changes nothing" })));
    }
    trial.withhold_added_files(map);
    Ok(Ok(trial))
}
