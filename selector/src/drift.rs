//! Asks the engine what has changed between the recording and the base of a change. That takes a while on an old map,
//! so the answer is kept in `tmp/impact/drift.bin`.

use std::sync::{Arc, Mutex, PoisonError};

use impact_engine::{Drift, Question};
use impact_model::{BlobId, ChangedFile, Outline};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::change::Change;
use crate::git::ObjectId;
use crate::project::Mapped;
use crate::storage::write_atomically;
use crate::{Result, sources};

const FILE: &str = "drift.bin";
/// Raise it when the rules change what a drift holds.
const EDITION: u32 = 6;

/// The outlines that have been parsed, for the next base that has the same versions of files.
#[derive(Default)]
pub struct DriftCache(Mutex<FxHashMap<(String, BlobId), Arc<Outline>>>);

impl DriftCache {
    pub fn at(&self, mapped: Mapped<'_>, base: &ObjectId) -> Result<Drift> {
        let Mapped { project, map } = mapped;
        let tree = project.repo.project_tree(base);
        if tree.is_some() && tree == map.info().tree {
            return Ok(Drift::default());
        }
        // The checksum is seeded with all that the answer depends on, so a stale file reads as a damaged one.
        let key = impact_map_format::encode(&(EDITION, env!("CARGO_PKG_VERSION"), tree.as_ref().unwrap_or(base)));
        let checksum = |body: &[u8]| xxh3_64_with_seed(body, xxh3_64_with_seed(&key, map.fingerprint())).to_le_bytes();
        let stored = std::fs::read(project.state_file(FILE)).unwrap_or_default();
        let sound = stored.split_first_chunk().filter(|(sum, body)| **sum == checksum(body));
        let mut drift: Drift = match sound.and_then(|(_, body)| impact_map_format::decode(body).ok()) {
            Some(drift) => drift,
            None => {
                let is_first = self.known().is_empty();
                let drift = self.of(mapped, &Change::from_recording(&project.repo, map, base)?.files)?;
                if is_first {
                    let body = impact_map_format::encode(&drift);
                    let write = |folder: std::path::PathBuf| {
                        write_atomically(&folder.join(FILE), &[&checksum(&body), &body[..]].concat())
                    };
                    // A cache that cannot be written only costs time.
                    let _ = project.state_folder().and_then(write);
                }
                drift
            }
        };
        drift.deleted_tests.retain(|path| !project.root.join(path).exists());
        Ok(drift)
    }

    /// The drift that some changed files amount to.
    pub fn of(&self, mapped: Mapped<'_>, files: &[ChangedFile]) -> Result<Drift> {
        self.knowing(mapped, files, &|_| true)
    }

    /// The same, where it is known which of the files that nothing used to load may be loaded now.
    pub fn knowing(
        &self,
        mapped: Mapped<'_>,
        files: &[ChangedFile],
        may_be_loaded: &dyn Fn(&str) -> bool,
    ) -> Result<Drift> {
        let memory = |path: &str, id: &BlobId, parse: &dyn Fn() -> Outline| {
            let key = (path.to_owned(), id.clone());
            let known = self.known().get(&key).cloned();
            known.unwrap_or_else(|| {
                let outline = Arc::new(parse());
                self.known().insert(key, Arc::clone(&outline));
                outline
            })
        };
        let mut question = Question { sources: sources::remembering(mapped, files, &memory)?, ..Question::default() };
        sources::add_newly_loaded(mapped, &mut question, |map, question| {
            Ok(Vec::from_iter(
                impact_engine::newly_used(map, question)?.into_iter().filter(|(path, _)| may_be_loaded(path)),
            ))
        })?;
        Ok(impact_engine::drift(mapped.map, &question)?)
    }

    fn known(&self) -> impl std::ops::DerefMut<Target = FxHashMap<(String, BlobId), Arc<Outline>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
