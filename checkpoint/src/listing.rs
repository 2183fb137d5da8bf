//! The names that a listing or a glob may have found. It errs on the side of more.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::surroundings::is_editors_file;

/// A pattern with more alternatives is taken for one that finds everything below its fixed folder.
const MOST_ALTERNATIVES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Listing {
    pub folder: OsString,
    /// None for any depth.
    depth: Option<usize>,
    ending: Vec<u8>,
}

impl Listing {
    pub fn of_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), depth: Some(1), ending: Vec::new() }
    }

    /// `pattern` has no alternatives left. Without a wildcard it only asks for one path, which is the error.
    pub fn of_glob(base: &Path, pattern: &[u8]) -> Result<Self, PathBuf> {
        let within = |part| base.join(OsStr::from_bytes(part));
        let first = pattern.iter().position(|byte| b"*?[{\\".contains(byte)).ok_or_else(|| within(pattern))?;
        let (fixed, rest) =
            pattern.split_at(pattern[..first].iter().rposition(|it| *it == b'/').map_or(0, |at| at + 1));
        let is_deep = rest.windows(2).any(|pair| pair == b"**") || rest.contains(&b'{');
        let ending = rest.rsplit(|byte| b"*?]}\\/".contains(byte)).next().unwrap_or_default().to_vec();
        let depth = (!is_deep).then(|| rest.split(|byte| *byte == b'/').count());
        Ok(Self { folder: within(fixed).into(), depth, ending })
    }

    pub fn names(&self) -> Vec<PathBuf> {
        let (mut waiting, mut found) = (vec![(PathBuf::from(&self.folder), 1)], Vec::new());
        while let Some((folder, depth)) = waiting.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let (name, path) = (entry.file_name(), entry.path());
                if is_editors_file(&name.to_string_lossy()) || name == ".git" || path.ends_with("tmp/impact") {
                    continue;
                }
                // As in Ruby, `**` follows no link.
                let is_folder = || entry.file_type().is_ok_and(|kind| kind.is_dir());
                if self.depth.map_or_else(is_folder, |most| depth < most) {
                    waiting.push((path.clone(), depth + 1));
                }
                found.extend(name.as_bytes().ends_with(&self.ending).then_some(path));
            }
        }
        found.sort_unstable();
        found
    }
}

/// The patterns that a glob's `{a,b}` stand for.
pub fn alternatives(pattern: &[u8]) -> Vec<Vec<u8>> {
    let (mut waiting, mut plain) = (vec![pattern.to_vec()], Vec::new());
    while let Some(one) = waiting.pop() {
        if waiting.len() + plain.len() > MOST_ALTERNATIVES {
            return vec![pattern.to_vec()];
        }
        let close = one.iter().position(|byte| *byte == b'}');
        match close.and_then(|close| Some((one[..close].iter().rposition(|byte| *byte == b'{')?, close))) {
            Some((open, close)) => {
                let choices = one[open + 1..close].split(|byte| *byte == b',');
                waiting.extend(choices.map(|choice| [&one[..open], choice, &one[close + 1..]].concat()));
            }
            None => plain.push(one),
        }
    }
    plain
}
