//! The local layer's one file, which is changed under a lock and replaced by rename.
//!
//! After a magic word come the notes, the edges, the history and the failures, each with its length and checksum,
//! so that `select` reads only as far as it needs. The first release's files end after the history.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};

use impact_engine::learnt::Edges;
use impact_map_format::Map;
use xxhash_rust::xxh3::xxh3_64;

use super::notes::Notes;
use crate::{Error, Project, Result};

const FILE: &str = "local.bin";
/// Always the same name, so that the next run replaces what a kill left.
const DRAFT: &str = "local.new";
const MAGIC: &[u8; 8] = b"IMPACTL2";

#[derive(Debug, Default)]
pub struct Layer {
    pub notes: Notes,
    pub edges: Edges,
    /// What only `impact run` reads, in its own encoding.
    pub history: Vec<u8>,
    pub failures: Vec<u8>,
}

/// The last part to read.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Parts {
    Notes,
    Edges,
    History,
}

/// The layer as it applies to this map; an empty one if nothing has run yet.
pub fn read(project: &Project, map: &Map, last: Parts) -> Result<Layer> {
    let path = project.state_file(FILE);
    let layer = match File::open(&path) {
        Ok(file) => decode(file, last).ok_or_else(|| {
            Error::unable(
                format!("{} is damaged, or of another release", path.display()),
                "the next `impact run` replaces it",
            )
        })?,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Layer::default(),
        Err(error) => return Err(Error::io("read", &path)(error)),
    };
    if layer.notes.map == map.fingerprint() {
        return Ok(layer);
    }
    Ok(Layer { notes: layer.notes.carried_to(map)?, edges: Edges::default(), ..layer })
}

fn decode(mut file: File, last: Parts) -> Option<Layer> {
    let mut word = [0; 8];
    file.read_exact(&mut word).ok().filter(|()| word == *MAGIC)?;
    let size = file.metadata().ok()?.len();
    let mut part = |which: Parts| {
        if which > last {
            return Some(Vec::new());
        }
        let mut number = || file.read_exact(&mut word).ok().map(|()| u64::from_le_bytes(word));
        let (length, checksum) = (number().filter(|length| *length <= size)?, number()?);
        let mut bytes = vec![0; length as usize];
        file.read_exact(&mut bytes).ok()?;
        (xxh3_64(&bytes) == checksum).then_some(bytes)
    };
    let notes = impact_map_format::decode(&part(Parts::Notes)?).ok()?;
    let (edges, history) = (Edges(part(Parts::Edges)?), part(Parts::History)?);
    Some(Layer { notes, edges, history, failures: part(Parts::History).unwrap_or_default() })
}

/// Changes the layer as it is now, which another run may have changed since it was read. A damaged one is set aside.
pub fn update(project: &Project, map: &Map, change: impl FnOnce(&mut Layer)) -> Result<()> {
    let folder = project.state_folder()?;
    let (path, draft) = (folder.join(FILE), folder.join(DRAFT));
    let _lock = crate::storage::lock_beside(&path)?;
    let mut layer = read(project, map, Parts::History).or_else(|_| {
        std::fs::rename(&path, path.with_extension("damaged")).map_err(Error::io("set aside", &path))?;
        read(project, map, Parts::History)
    })?;
    change(&mut layer);

    let mut bytes = MAGIC.to_vec();
    for part in [&impact_map_format::encode(&layer.notes), &layer.edges.0, &layer.history, &layer.failures] {
        bytes.extend((part.len() as u64).to_le_bytes().into_iter().chain(xxh3_64(part).to_le_bytes()));
        bytes.extend(part);
    }
    let write = || {
        let mut file = File::create(&draft)?;
        file.write_all(&bytes)?;
        file.sync_data()?;
        std::fs::rename(&draft, &path)
    };
    write().map_err(Error::io("write", &path))
}
