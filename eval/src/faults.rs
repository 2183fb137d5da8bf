//! Trials from one-line faults whose failures are known. A fault is applied in memory only.
//!
//! On the fault's line the first `find` becomes `replace`; an empty `find` puts `replace` at the start. A fault whose
//! line no longer holds `find` is skipped.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::Path;

use impact_selector::change::{Change, ChangedFile, Version};
use impact_selector::git::{Entry, EntryKind};
use impact_selector::text::LARGEST_TEXT;
use impact_selector::{Result, Selector, text};
use serde::Serialize;

use crate::entries::{self, Complaint, Fields};
use crate::trial::{Trial, Trials, skip};

const SHAPE: &str = r#"{"id", "kind", "path", "line", "find", "replace", "fails": {test file: [case names]}}"#;

/// The names of test cases, by their files.
pub type Failures = BTreeMap<String, BTreeSet<String>>;

#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    pub id: String,
    pub kind: String,
    pub path: String,
    pub line: usize,
    pub find: String,
    pub replace: String,
    pub fails: Failures,
}

impl Fault {
    /// None if the line is not there, or does not hold `find`.
    pub fn apply(&self, source: &[u8]) -> Option<Vec<u8>> {
        let mut lines = source.split_inclusive(|byte| *byte == b'\n');
        let start: usize = lines.by_ref().take(self.line.checked_sub(1)?).map(<[u8]>::len).sum();
        let (line, find) = (lines.next()?, self.find.as_bytes());
        let at = start + (0..line.len()).find(|at| line[*at..].starts_with(find))?;
        Some([&source[..at], self.replace.as_bytes(), &source[at + find.len()..]].concat())
    }
}

fn parse(fields: &mut Fields) -> std::result::Result<Fault, Complaint> {
    let tidy = |(path, names): (String, _)| Ok((entries::project_path(&path)?, names));
    Ok(Fault {
        id: fields.id()?,
        kind: fields.optional("kind")?.unwrap_or_default(),
        path: entries::project_path(&fields.required::<String>("path")?)?,
        line: fields.required::<NonZeroUsize>("line")?.get(),
        find: fields.required("find")?,
        replace: fields.required("replace")?,
        fails: fields
            .required::<Failures>("fails")?
            .into_iter()
            .map(tidy)
            .collect::<std::result::Result<_, Complaint>>()?,
    })
}

pub fn read(path: &Path) -> Result<Vec<Fault>> {
    entries::read(path, SHAPE, parse)
}

pub fn trials(selector: &Selector, faults: Vec<Fault>) -> Result<Trials> {
    let repo = &selector.project.repo;
    let (files, base) = (repo.files(None)?, repo.head()?);
    let trial = |fault: Fault| {
        if fault.fails.is_empty() {
            return Err(skip(&fault.id, "no test fails with it"));
        }
        let entry = files.get(&fault.path).filter(|entry| entry.kind == EntryKind::File);
        let (entry, source) = entry
            .and_then(|entry| Some((entry.clone(), std::fs::read(repo.absolute(&fault.path)).ok()?)))
            .ok_or_else(|| skip(&fault.id, "its file is not in the project"))?;
        let old = text::normalize(&source).into_owned();
        let new = fault.apply(&old).ok_or_else(|| skip(&fault.id, "it does not apply: its line has changed"))?;
        let version =
            |entry, text: Vec<u8>| Some(Version { entry, text: (text.len() <= LARGEST_TEXT).then_some(text) });
        let faulty = Entry { id: repo.untracked_id(&new), ..entry.clone() };
        let file = ChangedFile { path: fault.path, old: version(entry, old), new: version(faulty, new) };
        let change = Change { files: vec![file], base: base.clone(), ..Change::default() };
        Ok(Trial::new(fault.id, change, fault.fails))
    };
    Ok(faults.into_iter().map(trial).collect())
}
