//! [`MapData`] to bytes.

use rustc_hash::FxHashMap;
use serde::Serialize;
use zerocopy::{FromZeros, IntoBytes};

use crate::ids::{FIRST_SCOPE, FIRST_SYMBOL, NODE_LIMIT, NodeSet, SetRef};
use crate::layout::{CHUNK, FORMAT_VERSION, Header, KeyRecord, LinesRecord, MAGIC};
use crate::{Error, MapData, Result, codec, runs, table};

/// Stores equal sets once.
#[derive(Default)]
struct Sets(FxHashMap<Vec<u8>, usize>);

impl Sets {
    fn store(&mut self, set: &NodeSet) -> SetRef {
        match (set.min(), set.len()) {
            (None, _) => SetRef::EMPTY,
            (Some(only), 1) => SetRef::single(only),
            _ => {
                let next = self.0.len();
                SetRef::record(*self.0.entry(runs::encode(set)).or_insert(next))
            }
        }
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

fn chunked<T: Serialize>(items: impl IntoIterator<Item = T>) -> Table {
    let items: Vec<T> = items.into_iter().collect();
    (items.chunks(CHUNK).map(codec::pack).collect(), items.len())
}

fn single(records: Vec<Vec<u8>>) -> Table {
    let count = records.len();
    (records, count)
}

impl MapData {
    /// The map's file. Equal data gives equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let symbols: usize = self.files.iter().map(|file| file.outline.symbols.len()).sum();
        if self.cases.len().max(self.scopes.len()) >= FIRST_SCOPE as usize {
            return Err(Error::TooLarge("over 16 million cases or groups"));
        }
        if symbols >= (NODE_LIMIT - FIRST_SYMBOL) as usize {
            return Err(Error::TooLarge("over 2 billion symbols"));
        }

        let mut header = Header::new_zeroed();
        let mut bytes = vec![0; size_of::<Header>()];
        for (extent, (records, items)) in header.sections.iter_mut().zip(self.tables()) {
            *extent = table::append(&mut bytes, &records, items)?;
        }
        header.magic = MAGIC;
        header.version = FORMAT_VERSION.into();
        header.length = (bytes.len() as u64).into();
        header.content = crc32fast::hash(&bytes[size_of::<Header>()..]).into();
        header.symbols = (symbols as u32).into();
        header.suite_micros = self.cases.iter().fold(0u64, |sum, case| sum.saturating_add(case.micros)).into();
        header.checksum = header.expected_checksum().into();
        bytes[..size_of::<Header>()].copy_from_slice(header.as_bytes());
        Ok(bytes)
    }

    /// In the order of [`crate::layout::Section`].
    fn tables(&self) -> [Table; crate::layout::SECTIONS] {
        let mut sets = Sets::default();
        let (mut outlines, mut lines) = (Vec::new(), Vec::new());
        for file in &self.files {
            let ran: Vec<SetRef> = file.ran.iter().map(|nodes| sets.store(nodes)).collect();
            outlines.push(codec::pack(&(&file.outline, ran)));
            let by_line: LinesRecord = file.lines.iter().map(|(line, nodes)| (*line, sets.store(nodes))).collect();
            lines.push(codec::pack(&by_line));
        }
        [
            single(vec![codec::pack(&self.info)]),
            chunked(self.files.iter().map(|file| &file.entry)),
            chunked(&self.cases),
            chunked(self.scopes.iter().map(|(scope, reaches)| (scope, sets.store(reaches)))),
            chunked(&self.classes),
            chunked(self.keys.iter().map(|((topic, key), nodes)| KeyRecord {
                topic: *topic,
                key: key.clone(),
                nodes: sets.store(nodes),
            })),
            single(outlines),
            single(lines),
            single(sets.into_records()),
        ]
    }
}
