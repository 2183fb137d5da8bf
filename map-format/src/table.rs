//! A table: `n + 1` offsets, then `n` records that each start with their own checksum.
//!
//! An offset has 4 bytes. The checksum is a CRC-32 that is seeded with the record's position, and every read checks it.

use std::ops::Range;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use zerocopy::FromBytes;
use zerocopy::little_endian::U32;

use crate::layout::{CHUNK, Extent};
use crate::{Error, Result, codec};

pub(crate) const OUT_OF_BOUNDS: Error = Error::Damaged("a record lies outside its table");

/// The record's position is part of its checksum, so damaged offsets cannot serve up a neighbour.
fn checksum(index: usize, record: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(!(index as u32));
    hasher.update(record);
    hasher.finalize()
}

pub(crate) fn append(out: &mut Vec<u8>, records: &[Vec<u8>], items: usize) -> Result<Extent> {
    let narrow = |number: usize| u32::try_from(number).map_err(|_| Error::TooLarge("a table is over 4 GB"));
    let extent = Extent {
        offset: (out.len() as u64).into(),
        records: narrow(records.len())?.into(),
        items: narrow(items)?.into(),
    };
    let mut end = 0;
    out.extend(0u32.to_le_bytes());
    for record in records {
        end += size_of::<u32>() + record.len();
        out.extend(narrow(end)?.to_le_bytes());
    }
    for (index, record) in records.iter().enumerate() {
        out.extend(checksum(index, record).to_le_bytes());
        out.extend(record);
    }
    Ok(extent)
}

/// The table's offsets and the bytes that follow them.
pub(crate) fn locate(file: &[u8], extent: Extent) -> Result<(&[U32], &[u8])> {
    let start = usize::try_from(extent.offset.get()).ok().and_then(|offset| file.get(offset..)).ok_or(OUT_OF_BOUNDS)?;
    <[U32]>::ref_from_prefix_with_elems(start, extent.records.get() as usize + 1).map_err(|_| OUT_OF_BOUNDS)
}

pub(crate) fn record(file: &[u8], extent: Extent, index: usize) -> Result<&[u8]> {
    let (offsets, records) = locate(file, extent)?;
    let Some([from, to]) = offsets.get(index..index + 2) else { return Err(OUT_OF_BOUNDS) };
    let stored = records.get(from.get() as usize..to.get() as usize).ok_or(OUT_OF_BOUNDS)?;
    match stored.split_first_chunk() {
        Some((sum, record)) if u32::from_le_bytes(*sum) == checksum(index, record) => Ok(record),
        _ => Err(Error::Damaged("a checksum does not match")),
    }
}

/// Decodes into `cell` on first use.
pub(crate) fn cached<T>(cell: Option<&OnceLock<T>>, decode: impl FnOnce() -> Result<T>) -> Result<&T> {
    let cell = cell.ok_or(OUT_OF_BOUNDS)?;
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = decode()?;
    Ok(cell.get_or_init(|| value))
}

/// The first index below `count` for which `is_before` is false.
pub(crate) fn partition_point(count: usize, is_before: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if is_before(middle)? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

/// Small items that are made [`CHUNK`] at a time, each at most once.
pub(crate) struct Chunks<T> {
    count: usize,
    chunks: Vec<OnceLock<Vec<T>>>,
}

impl<T> Chunks<T> {
    pub fn new(count: usize) -> Self {
        Self { count, chunks: std::iter::repeat_with(OnceLock::new).take(count.div_ceil(CHUNK)).collect() }
    }

    /// `make` is given the indexes of a chunk.
    pub fn get(&self, index: usize, make: impl FnOnce(Range<usize>) -> Result<Vec<T>>) -> Result<&T> {
        let first = index - index % CHUNK;
        let items = cached(self.chunks.get(index / CHUNK), || make(first..self.count.min(first + CHUNK)))?;
        items.get(index % CHUNK).ok_or(OUT_OF_BOUNDS)
    }
}

/// A table of small items, a chunk to a record.
pub(crate) struct Items<T> {
    extent: Extent,
    chunks: Chunks<T>,
}

impl<T: DeserializeOwned> Items<T> {
    pub fn new(extent: Extent) -> Result<Self> {
        let count = extent.items.get() as usize;
        if count.div_ceil(CHUNK) != extent.records.get() as usize {
            return Err(Error::Damaged("a table miscounts its items"));
        }
        Ok(Self { extent, chunks: Chunks::new(count) })
    }

    pub fn get(&self, file: &[u8], index: usize) -> Result<&T> {
        self.chunks.get(index, |_| codec::unpack(record(file, self.extent, index / CHUNK)?))
    }

    /// From the first item for which `is_before` is false.
    pub fn starting_where<'a>(&'a self, file: &'a [u8], is_before: impl Fn(&T) -> bool) -> Result<Following<'a, T>> {
        let first = partition_point(self.chunks.count, |index| self.get(file, index).map(&is_before))?;
        Ok(Following { items: self, file, indexes: first..self.chunks.count })
    }
}

pub(crate) struct Following<'a, T> {
    items: &'a Items<T>,
    file: &'a [u8],
    indexes: Range<usize>,
}

impl<'a, T: DeserializeOwned> Iterator for Following<'a, T> {
    type Item = Result<&'a T>;

    fn next(&mut self) -> Option<Self::Item> {
        self.indexes.next().map(|index| self.items.get(self.file, index))
    }
}
