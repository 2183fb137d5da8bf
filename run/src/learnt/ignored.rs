//! What tests used and git does not show: the ignored files that they read, looked for or listed, and variables.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use impact_engine::globs::may_list;
use impact_selector::environment::Environment;
use impact_selector::git::Entry;
use impact_selector::{Project, conventions};
use xxhash_rust::xxh3::xxh3_64;

/// A larger file stands as its size and time.
const LARGEST_HASHED: u64 = 1 << 20;
/// No path has a NUL, so these keys stand apart from those of files that were read.
const PROBED: &str = "\0probed ";
const LISTED: &str = "\0listed ";
const VARIABLE: &str = "\0variable ";

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Read(&'a str),
    Probed(&'a str),
    /// A glob.
    Listed(&'a str),
    Variable(&'a str),
}

impl<'a> Input<'a> {
    pub fn of_key(key: &'a str) -> Self {
        let marked = key.strip_prefix(PROBED).map(Self::Probed).or(key.strip_prefix(LISTED).map(Self::Listed));
        marked.or(key.strip_prefix(VARIABLE).map(Self::Variable)).unwrap_or(Self::Read(key))
    }

    /// Its key, and a number that stands for all that a test can learn of it. `tracked` is what git shows.
    pub fn stamped(self, project: &Project, tracked: &BTreeMap<String, Entry>) -> (String, u64) {
        match self {
            Self::Read(path) => (path.to_owned(), content(project, path)),
            Self::Probed(path) => (format!("{PROBED}{path}"), u64::from(project.repo.absolute(path).exists())),
            Self::Variable(name) => {
                let value = Environment::new(project, []).hash(project.root.as_os_str().as_encoded_bytes(), name);
                (format!("{VARIABLE}{name}"), value.into())
            }
            Self::Listed(pattern) => {
                let names = listed(project, pattern, tracked);
                (format!("{LISTED}{pattern}"), xxh3_64(names.join("\0").as_bytes()))
            }
        }
    }
}

fn content(project: &Project, path: &str) -> u64 {
    let path = project.repo.absolute(path);
    let bytes = match path.metadata() {
        Ok(found) if found.is_file() && found.len() < LARGEST_HASHED => std::fs::read(path).ok(),
        Ok(found) if found.is_file() => {
            Some(impact_map_format::encode(&(found.len(), found.mtime(), found.mtime_nsec())))
        }
        _ => None,
    };
    bytes.map_or(0, |bytes| xxh3_64(&bytes))
}

/// The ignored files that a glob finds.
fn listed(project: &Project, pattern: &str, tracked: &BTreeMap<String, Entry>) -> Vec<String> {
    let fixed = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
    let top = &fixed[..fixed.rfind('/').map_or(0, |at| at + 1)];
    let (mut waiting, mut found) = (vec![top.to_owned()], Vec::new());
    while let Some(folder) = waiting.pop() {
        for entry in project.repo.absolute(&folder).read_dir().into_iter().flatten().flatten() {
            let path = format!("{folder}{}", entry.file_name().to_string_lossy());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let goes_deeper = pattern.contains("**") || path.matches('/').count() < pattern.matches('/').count();
                let is_wanted = !conventions::is_scratch(&format!("{path}/")) && !conventions::is_tools_folder(&path);
                waiting.extend((goes_deeper && is_wanted).then(|| path + "/"));
            } else if !tracked.contains_key(&path) && may_list(pattern, &path) {
                found.push(path);
            }
        }
    }
    found.sort_unstable();
    found
}
