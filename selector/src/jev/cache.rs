//! Answers on disk, by request. Jev's answers vary a little, and a repeated `select` must not.

use std::path::PathBuf;

use crate::Project;
use crate::storage::write_atomically;

const FOLDER: &str = "jev";
const MOST_ENTRIES: usize = 2000;

pub struct Cache<'a> {
    project: &'a Project,
    path: PathBuf,
}

impl<'a> Cache<'a> {
    pub fn new(project: &'a Project, endpoint: &str, body: &str) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_128(format!("{endpoint}\n{body}").as_bytes());
        Self { project, path: project.state_file(FOLDER).join(format!("{hash:032x}.json")) }
    }

    pub fn read(&self) -> Option<String> {
        std::fs::read_to_string(&self.path).ok()
    }

    /// A checkout that cannot be written to only loses the cache.
    pub fn write(&self, reply: &str) {
        if self.project.state_folder().and_then(|_| write_atomically(&self.path, reply.as_bytes())).is_err() {
            return;
        }
        let mut entries: Vec<_> = self.project.state_file(FOLDER).read_dir().into_iter().flatten().flatten().collect();
        if entries.len() > MOST_ENTRIES {
            entries.sort_by_cached_key(|entry| entry.metadata().and_then(|metadata| metadata.modified()).ok());
            entries[..MOST_ENTRIES / 2].iter().for_each(|oldest| _ = std::fs::remove_file(oldest.path()));
        }
    }
}
