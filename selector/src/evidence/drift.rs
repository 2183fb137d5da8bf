//! What has changed between the recording and the base of the change, and so is not in the map.
//! Parsing it takes a while on an old map, so the result is kept in `tmp/impact/drift.bin`.

use std::sync::{Arc, Mutex, PoisonError};

use impact_map_format::{BlobId, Map, Node, SetRef, SymbolId, SymbolKind, Topic, symbols_of};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::View;
use crate::change::{Version, as_text, since_recording};
use crate::git::{Entry, EntryKind, ObjectId};
use crate::storage::write_atomically;
use crate::symbols::{cases, reference};
use crate::{Project, Result, conventions, text};

/// A name with more definitions than this is not followed to them.
pub const MOST_DEFINITIONS: u64 = 6;
const CACHE_FILE: &str = "drift.bin";

#[derive(Debug, Serialize, Deserialize)]
pub struct DriftedSymbol {
    pub display: String,
    /// The name by which other code refers to it.
    pub name: String,
    pub owner: Option<String>,
    pub recorded: Option<SymbolId>,
    /// Its head differs, and it runs as its file loads.
    pub loads_differently: bool,
    /// For a test case: its name, where the source tells it.
    pub case: Option<Option<String>>,
    /// The names that it has gained.
    pub names: Vec<String>,
    /// The recorded methods that those may mean, each with who ran it.
    pub calls: Vec<(SymbolId, SetRef)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DriftedFile {
    pub path: String,
    blob: BlobId,
    pub is_test: bool,
    /// Recorded cases may go by other names now.
    pub renames_cases: bool,
    pub symbols: Vec<DriftedSymbol>,
}

#[derive(Clone, Debug, Default)]
pub struct Drift {
    pub files: Vec<Arc<DriftedFile>>,
    /// Recorded test files that are gone.
    pub deleted_tests: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored<File> {
    release: String,
    map: u64,
    tree: Option<ObjectId>,
    files: Vec<File>,
    deleted_tests: Vec<String>,
}

/// The files that have been worked out, for the next base that has the same versions of them.
#[derive(Default)]
pub struct DriftCache(Mutex<FxHashMap<(String, BlobId), Arc<DriftedFile>>>);

impl DriftCache {
    pub fn at(&self, project: &Project, map: &Map, base: &ObjectId) -> Result<Drift> {
        let tree = project.repo.project_tree(base);
        if tree.is_some() && tree == map.info().tree {
            return Ok(Drift::default());
        }
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let remember = |files: &[Arc<DriftedFile>]| {
            known().extend(files.iter().map(|file| ((file.path.clone(), file.blob.clone()), Arc::clone(file))))
        };
        let is_first = known().is_empty();
        if let Some(stored) = load(project, map).filter(|_| is_first) {
            let drift =
                Drift { files: stored.files.into_iter().map(Arc::new).collect(), deleted_tests: stored.deleted_tests };
            if tree.is_some() && tree == stored.tree {
                return Ok(drift);
            }
            remember(&drift.files);
        }

        let (mut drift, mut wanted) = (Drift::default(), Vec::new());
        for (path, (_, now)) in since_recording(&project.repo, map, Some(base))? {
            match now {
                Some(Entry { id, kind: EntryKind::File, .. }) if is_followed(&path) => wanted.push((path, id)),
                None if map.find_file(&path)?.is_some_and(|(_, entry)| entry.is_test)
                    && !project.root.join(&path).exists() =>
                {
                    drift.deleted_tests.push(path)
                }
                _ => {}
            }
        }
        let work_out = |key: (String, BlobId)| {
            let cached = known().get(&key).cloned();
            let text = || project.repo.blob(&key.1).and_then(as_text);
            cached.map_or_else(|| describe(project, map, &key.0, &key.1, text().as_deref()).map(Arc::new), Ok)
        };
        drift.files = wanted.into_par_iter().map(work_out).collect::<Result<_>>()?;
        remember(&drift.files);
        if is_first {
            store(project, map, tree, &drift);
        }
        Ok(drift)
    }
}

impl DriftCache {
    /// Puts a version that no commit has in the place of the base's.
    pub fn overlay(
        &self,
        project: &Project,
        map: &Map,
        drift: &mut Drift,
        path: &str,
        version: &Version,
    ) -> Result<()> {
        drift.files.retain(|file| file.path != path);
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if is_followed(path) {
            let key = (path.to_owned(), version.entry.id.clone());
            let cached = known().get(&key).cloned();
            let file = cached
                .map_or_else(|| describe(project, map, path, &key.1, version.text.as_deref()).map(Arc::new), Ok)?;
            known().insert(key, Arc::clone(&file));
            drift.files.push(file);
        }
        Ok(())
    }
}

fn is_followed(path: &str) -> bool {
    (conventions::is_ruby(path) || conventions::is_template(path))
        && !conventions::is_migration(path)
        && !conventions::is_schema(path)
}

fn load(project: &Project, map: &Map) -> Option<Stored<DriftedFile>> {
    let bytes = std::fs::read(project.state_file(CACHE_FILE)).ok()?;
    let (checksum, body) = bytes.split_first_chunk()?;
    let stored: Stored<DriftedFile> = (u64::from_le_bytes(*checksum) == xxhash_rust::xxh3::xxh3_64(body))
        .then(|| impact_map_format::decode(body).ok())??;
    (stored.map == map.fingerprint() && stored.release == env!("CARGO_PKG_VERSION")).then_some(stored)
}

/// A cache that cannot be written only costs time.
fn store(project: &Project, map: &Map, tree: Option<ObjectId>, drift: &Drift) {
    let files = drift.files.iter().map(Arc::as_ref).collect();
    let stored = Stored {
        release: env!("CARGO_PKG_VERSION").into(),
        map: map.fingerprint(),
        tree,
        files,
        deleted_tests: drift.deleted_tests.clone(),
    };
    let body = impact_map_format::encode(&stored);
    let bytes = [xxhash_rust::xxh3::xxh3_64(&body).to_le_bytes().as_slice(), &body].concat();
    let _ = project.state_folder().and_then(|folder| write_atomically(&folder.join(CACHE_FILE), &bytes));
}

/// The recorded definitions of a method name, unless it has too many to tell.
pub fn definitions(map: &Map, name: &str) -> Result<Vec<(SymbolId, SetRef)>> {
    let found = map.lookup(Topic::Definition, name)?;
    let ids = symbols_of(&found).filter(|_| found.len() <= MOST_DEFINITIONS);
    let with_runners = |id| {
        let (file, index) = map.locate(id)?;
        Ok((id, map.symbols(file)?.ran[index]))
    };
    ids.map(with_runners).collect()
}

fn describe(project: &Project, map: &Map, path: &str, blob: &BlobId, text: Option<&[u8]>) -> Result<DriftedFile> {
    let outline = super::ruby::outline_near_recorded(project, map, path, text)?;
    let view = View::new(map, path, &outline)?;
    let (mut drifted, mut matched) = (Vec::new(), 0);
    for (index, symbol) in outline.symbols.iter().enumerate() {
        let before = view.counterpart(index).map(|(recorded, at)| &recorded.symbols.outline.symbols[at]);
        matched += usize::from(before.is_some());
        let is_template = conventions::is_template(path);
        if before.is_some_and(|it| it.head.hash == symbol.head.hash && it.body.hash == symbol.body.hash)
            || (index == 0 && !is_template)
        {
            continue;
        }
        let known: rustc_hash::FxHashSet<_> = before.into_iter().flat_map(impact_model::Symbol::references).collect();
        let gained = symbol
            .references()
            .filter(|word| !known.contains(word) && !matches!(word.0, reference::VARIABLE | reference::WRITES));
        let names: Vec<String> = gained
            .map(|(kind, word)| if kind == reference::NAME { word } else { reference::last_segment(word) }.to_owned())
            .collect();
        let mut calls = Vec::new();
        for name in names.iter().filter(|name| !reference::is_constant(name)) {
            calls.extend(definitions(map, name)?);
        }
        let is_method = symbol.kind.is_method();
        let name = match symbol.kind {
            SymbolKind::File => text::stem(path).trim_start_matches('_'),
            SymbolKind::Method if symbol.name == "initialize" => {
                reference::last_segment(view.owner(index).unwrap_or_default())
            }
            SymbolKind::Statement | SymbolKind::Block => {
                symbol.arguments.first().and_then(|it| it.literal()).unwrap_or_default()
            }
            _ => reference::last_segment(&symbol.name),
        };
        drifted.push(DriftedSymbol {
            display: view.display(index),
            name: name.to_owned(),
            owner: view.owner(index).map(str::to_owned),
            recorded: view.node(index).and_then(Node::symbol),
            loads_differently: !is_method && index > 0 && before.is_none_or(|it| it.head.hash != symbol.head.hash),
            case: (view.is_test() && cases::is_case(symbol))
                .then(|| super::test_code::case_name(map, &view, index))
                .transpose()?,
            names,
            calls,
        });
    }
    let has_lost_symbols =
        view.recorded.as_ref().is_some_and(|recorded| recorded.symbols.outline.symbols.len() > matched);
    let is_numbered = outline.symbols.iter().any(cases::is_group) && !path.ends_with("_spec.rb");
    let renames_cases = view.is_test() && is_numbered && (has_lost_symbols || matched < outline.symbols.len());
    Ok(DriftedFile {
        is_test: view.is_test(),
        renames_cases: renames_cases || outline.doubtful,
        symbols: drifted,
        blob: blob.clone(),
        path: path.to_owned(),
    })
}
