//! What a process has learnt from the file system, each with a stamp that changes when the answer would.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use impact_map_format::encode;
use impact_model::conventions::is_in_installed_gem;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::listing::Listing;

/// A larger file stands as its size and times.
const LARGEST_HASHED: u64 = 4 << 20;

/// All paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    Content(OsString),
    /// Whether it exists, and as what.
    Kind(OsString),
    /// When a file was saved.
    Time(OsString),
    Names(Listing),
}

impl Input {
    pub fn path(&self) -> &Path {
        match self {
            Self::Content(path) | Self::Kind(path) | Self::Time(path) => Path::new(path),
            Self::Names(listing) => Path::new(&listing.folder),
        }
    }

    /// The repository's own files go by their content, since an edit may leave their size and time as they were.
    pub fn stamp(&self, repository: &Path) -> u64 {
        let path = self.path();
        let Ok(found) = path.metadata() else { return 0 };
        let is_own = || path.starts_with(repository) && !is_in_installed_gem(&path.to_string_lossy());
        let saved = (found.mtime(), found.mtime_nsec());
        xxh3_64(&match self {
            Self::Names(listing) if is_own() => {
                encode(&Vec::from_iter(listing.names().iter().map(|it| it.as_os_str())))
            }
            Self::Names(_) | Self::Time(_) => encode(&saved),
            Self::Content(_) if found.is_file() && found.len() <= LARGEST_HASHED && is_own() => {
                encode(&(found.mode(), std::fs::read(path).ok().map(|bytes| xxh3_64(&bytes))))
            }
            Self::Content(_) if found.is_file() => {
                encode(&(found.len(), found.ino(), saved, found.ctime(), found.ctime_nsec()))
            }
            Self::Content(_) | Self::Kind(_) => encode(&found.mode()),
        })
    }
}

/// Takes each stamp once, however many checkpoints ask.
pub struct Disk<'a> {
    repository: &'a Path,
    stamps: FxHashMap<Input, u64>,
}

impl<'a> Disk<'a> {
    pub fn new(repository: &'a Path) -> Self {
        Self { repository, stamps: FxHashMap::default() }
    }

    fn stamp(&mut self, input: &Input) -> u64 {
        if let Some(known) = self.stamps.get(input) {
            return *known;
        }
        *self.stamps.entry(input.clone()).or_insert(input.stamp(self.repository))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs {
    pub stamped: Vec<(Input, u64)>,
    pub load_path: LoadPath,
}

impl Inputs {
    /// A path that is no longer as the process saw it.
    pub fn first_change(&self, disk: &mut Disk<'_>) -> Option<PathBuf> {
        let changed = self.stamped.iter().find(|(input, stamp)| disk.stamp(input) != *stamp);
        changed.map(|(input, _)| input.path().to_owned()).or_else(|| {
            let now = self.load_path.providers_now();
            now.symmetric_difference(&self.load_path.providers).next().map(PathBuf::from)
        })
    }
}

/// `require` searches in C, unseen. A new file may hide one that it found, or be one that it missed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LoadPath {
    folders: Vec<OsString>,
    /// Without their endings.
    required: BTreeSet<String>,
    providers: BTreeSet<OsString>,
}

impl LoadPath {
    pub fn new(folders: Vec<OsString>, required: BTreeSet<String>) -> Self {
        let own = Self { folders, required, providers: BTreeSet::new() };
        Self { providers: own.providers_now(), ..own }
    }

    fn providers_now(&self) -> BTreeSet<OsString> {
        let mut waiting = Vec::from_iter(self.folders.iter().map(|folder| (PathBuf::from(folder), String::new())));
        let mut found = BTreeSet::new();
        while let Some((folder, prefix)) = waiting.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
                let below = format!("{name}/");
                if without_ending(&name).is_some_and(|stem| self.required.contains(stem)) {
                    found.insert(entry.path().into());
                } else if self.required.range(below.clone()..).next().is_some_and(|it| it.starts_with(&below)) {
                    waiting.push((entry.path(), below));
                }
            }
        }
        found
    }
}

/// None if `require` would not load such a file.
pub fn without_ending(name: &str) -> Option<&str> {
    [".rb", ".so", ".bundle"].iter().find_map(|ending| name.strip_suffix(ending))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::listing::alternatives;

    #[test]
    fn an_input_changes_only_with_what_it_can_see() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        let write = |path: &str, text: &str| {
            std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            std::fs::write(root.join(path), text).unwrap();
        };
        ["lib/a.rb", "app/x/b.rb"].iter().for_each(|path| write(path, "1"));
        let globs = alternatives(b"{app,more}/**/*.rb").into_iter().flat_map(|it| Listing::of_glob(root, &it));
        let seen = globs.map(Input::Names).chain([Input::Content(root.join("lib/a.rb").into())]);
        let inputs = Inputs {
            stamped: seen.map(|input| (input.clone(), input.stamp(root))).collect(),
            load_path: LoadPath::new(vec![root.join("lib").into()], ["net/http".to_owned()].into()),
        };
        let change = || inputs.first_change(&mut Disk::new(root));

        ["lib/a.rb", "lib/net/other.rb", "app/x/notes.md", "app/x/.#b.rb"].iter().for_each(|path| write(path, "1"));
        write("app/x/b.rb", "2");
        assert_eq!(change(), None);
        for (path, input) in [("lib/net/http.rb", "lib/net/http.rb"), ("app/x/y/c.rb", "app"), ("lib/a.rb", "lib/a.rb")]
        {
            write(path, "2");
            assert_eq!(change(), Some(root.join(input)));
            std::fs::remove_file(root.join(path)).unwrap();
        }
    }
}
