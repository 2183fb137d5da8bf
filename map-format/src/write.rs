//! [`MapData`] to bytes.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use zerocopy::{FromZeros, IntoBytes};

use crate::layout::{CHUNK, FORMAT_VERSION, Header, LinesRecord, MAGIC};
use crate::patch::Patch;
use crate::set_ref::SetRef;
use crate::{Error, FileData, MapData, Result, codec, runs, table};
use impact_model::{FIRST_SCOPE, FIRST_SYMBOL, NODE_LIMIT, NodeSet};

/// Bounds the memory that sets take between being encoded and being found equal.
const SETS_AT_ONCE: usize = 1 << 13;

/// Stores equal sets once.
#[derive(Default)]
struct Sets(FxHashMap<Vec<u8>, usize>);

impl Sets {
    fn store<'a>(&mut self, sets: impl Iterator<Item = &'a NodeSet>) -> Vec<SetRef> {
        let (mut sets, mut stored) = (sets.peekable(), Vec::new());
        while sets.peek().is_some() {
            let batch = Vec::from_iter(sets.by_ref().take(SETS_AT_ONCE));
            let encoded: Vec<_> = batch.par_iter().map(|set| (set.len() > 1).then(|| runs::encode(set))).collect();
            stored.extend(batch.iter().zip(encoded).map(|(set, bytes)| match bytes {
                None => set.min().map_or(SetRef::EMPTY, SetRef::single),
                Some(bytes) => {
                    let next = self.0.len();
                    SetRef::record(*self.0.entry(bytes).or_insert(next))
                }
            }));
        }
        stored
    }

    fn into_records(self) -> Vec<Vec<u8>> {
        let mut records = vec![Vec::new(); self.0.len()];
        for (bytes, index) in self.0 {
            records[index] = bytes;
        }
        records
    }
}

/// A table's records, and how many items they hold.
type Table = (Vec<Vec<u8>>, usize);

fn chunked<T: Serialize + Sync>(items: impl IntoIterator<Item = T>) -> Table {
    let items: Vec<T> = items.into_iter().collect();
    (items.par_chunks(CHUNK).map(codec::pack).collect(), items.len())
}

fn single(records: Vec<Vec<u8>>) -> Table {
    let count = records.len();
    (records, count)
}

impl MapData {
    /// The file of a map with no segments. Equal data gives equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let symbols = self.files.iter().map(|file| file.outline.symbols.len()).sum();
        self.to_layer(None, symbols, self.cases.iter().fold(0, |sum, case| sum.saturating_add(case.micros)))
    }

    /// The two numbers are those of the whole map.
    pub(crate) fn to_layer(&self, patch: Option<&Patch>, symbols: usize, suite_micros: u64) -> Result<Vec<u8>> {
        let most =
            patch.map_or(self.cases.len().max(self.scopes.len()), |it| it.counts.cases.max(it.counts.scopes) as usize);
        if most >= FIRST_SCOPE as usize {
            return Err(Error::TooLarge("over 16 million cases or groups"));
        }
        if symbols >= (NODE_LIMIT - FIRST_SYMBOL) as usize {
            return Err(Error::TooLarge("over 2 billion symbols"));
        }

        let mut header = Header::new_zeroed();
        let (tables, mut bytes) = (self.tables(patch), vec![0; size_of::<Header>()]);
        // Each record also has an offset and a checksum.
        bytes.reserve(
            tables.iter().flat_map(|(records, _)| records).map(|it| it.len() + 8).sum::<usize>() + 4 * tables.len(),
        );
        for (extent, (records, items)) in header.sections.iter_mut().zip(tables) {
            *extent = table::append(&mut bytes, &records, items)?;
        }
        header.magic = MAGIC;
        // A map of format 1 that has travelled arrives as it was.
        header.version = if self.info.maker.is_some() { FORMAT_VERSION } else { 1 }.into();
        header.length = (bytes.len() as u64).into();
        header.content = crc32fast::hash(&bytes[size_of::<Header>()..]).into();
        header.symbols = (symbols as u32).into();
        header.suite_micros = suite_micros.into();
        header.checksum = header.expected_checksum().into();
        bytes[..size_of::<Header>()].copy_from_slice(header.as_bytes());
        Ok(bytes)
    }

    /// In the order of [`crate::layout::Section`].
    fn tables<'a>(&'a self, patch: Option<&Patch>) -> [Table; crate::layout::SECTIONS] {
        let mut sets = Sets::default();
        let sets_of = |file: &'a FileData| file.ran.iter().chain(file.lines.iter().map(|(_, nodes)| &**nodes));
        let mut stored = sets.store(self.files.iter().flat_map(sets_of)).into_iter();
        let of_file = |file: &FileData| -> (Vec<SetRef>, LinesRecord) {
            let ran = stored.by_ref().take(file.ran.len()).collect();
            (ran, file.lines.iter().map(|(line, _)| *line).zip(stored.by_ref()).collect())
        };
        let of_files: Vec<_> = self.files.iter().map(of_file).collect();
        let pack = |(file, (ran, lines)): (&FileData, _)| (codec::pack(&(&file.outline, ran)), codec::pack(&lines));
        let (outlines, lines) = self.files.par_iter().zip(of_files).map(pack).unzip();
        let of_scopes = sets.store(self.scopes.iter().map(|(_, reaches)| reaches));
        let of_keys = sets.store(self.keys.values());
        [
            single(
                [codec::pack(&self.info)]
                    .into_iter()
                    .chain(self.info.maker.iter().map(codec::pack))
                    .chain(patch.map(codec::pack))
                    .collect(),
            ),
            chunked(self.files.iter().map(|file| &file.entry)),
            chunked(&self.cases),
            chunked(self.scopes.iter().map(|(scope, _)| scope).zip(of_scopes)),
            chunked(&self.classes),
            // As a `KeyRecord` is encoded.
            chunked(self.keys.keys().zip(of_keys)),
            single(outlines),
            single(lines),
            single(sets.into_records()),
        ]
    }
}
