//! A folder, such as one that a CI system caches.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use impact_selector::Error;
use impact_selector::storage::write_atomically;

use super::interface::Store;
use super::transfers::{Attempt, Transfers};
use crate::Name;

pub struct Folder<'a> {
    pub path: PathBuf,
    pub transfers: Transfers<'a>,
}

fn if_present<T>(outcome: io::Result<T>, action: &str, path: &Path) -> Attempt<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => Ok(Some(other.map_err(Error::io(action, path))?)),
    }
}

impl Store for Folder<'_> {
    fn list(&self, _: &[String]) -> Attempt<Vec<Name>> {
        let entries = if_present(self.path.read_dir(), "read", &self.path)?.into_iter().flatten().flatten();
        Ok(entries.filter_map(|entry| Name::parse(entry.file_name().to_str()?)).collect())
    }

    fn get(&self, name: &Name) -> Attempt<Option<Vec<u8>>> {
        let path = self.path.join(name.to_string());
        let Some(found) = if_present(path.metadata(), "read", &path)?.filter(|it| it.is_file()) else {
            return Ok(None);
        };
        self.transfers.check_size(found.len())?;
        if_present(std::fs::read(&path), "read", &path)
    }

    fn put(&self, name: &Name, packed: &[u8]) -> Attempt<()> {
        Ok(write_atomically(&self.path.join(name.to_string()), packed)?)
    }

    fn remove(&self, names: &[Name]) -> Attempt<()> {
        let mut paths = names.iter().map(|name| self.path.join(name.to_string()));
        paths.try_for_each(|path| if_present(std::fs::remove_file(&path), "remove", &path).map(drop))
    }
}
