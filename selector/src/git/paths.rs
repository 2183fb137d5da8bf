//! Paths as git gives them, and what is kept under them.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use impact_model::{BlobId, Entry};

/// Any git object's id.
pub type ObjectId = BlobId;

/// Each path that differs, with what it was and what it is.
pub type Differences = BTreeMap<String, (Option<Entry>, Option<Entry>)>;

/// Whether `path` is one of `paths` or lies in one of them.
pub fn is_within(path: &[u8], paths: &[String]) -> bool {
    paths.iter().any(|own| {
        own.is_empty()
            || path.strip_prefix(own.as_bytes()).is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
    })
}

/// Whether anything in the folder can be within `paths`.
pub fn may_hold(folder: &[u8], paths: &[String]) -> bool {
    let is_below = |own: &String| own.as_bytes().strip_prefix(folder).is_some_and(|rest| rest.starts_with(b"/"));
    folder.is_empty() || is_within(folder, paths) || paths.iter().any(is_below)
}

pub fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}

pub fn lossy(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

/// Resolves `.` and `..` without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}
