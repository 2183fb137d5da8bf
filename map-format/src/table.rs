//! A table: `n + 1` offsets, then `n` records that each start with their own checksum.

use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use zerocopy::FromBytes;
use zerocopy::little_endian::U32;

use crate::layout::{CHUNK, Extent};
use crate::{Error, Result, codec};

const OUT_OF_BOUNDS: Error = Error::Damaged("a record lies outside its table");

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

/// A table of small items, [`CHUNK`] to a record, each record decoded at most once.
pub(crate) struct Items<T> {
    extent: Extent,
    chunks: Vec<OnceLock<Vec<T>>>,
}

impl<T: DeserializeOwned> Items<T> {
    pub fn new(extent: Extent) -> Result<Self> {
        let records = extent.records.get() as usize;
        if (extent.items.get() as usize).div_ceil(CHUNK) != records {
            return Err(Error::Damaged("a table miscounts its items"));
        }
        Ok(Self { extent, chunks: std::iter::repeat_with(OnceLock::new).take(records).collect() })
    }

    pub fn len(&self) -> usize {
        self.extent.items.get() as usize
    }

    pub fn get(&self, file: &[u8], index: usize) -> Result<&T> {
        let chunk = index / CHUNK;
        let items = cached(self.chunks.get(chunk), || codec::unpack(record(file, self.extent, chunk)?))?;
        items.get(index % CHUNK).ok_or(OUT_OF_BOUNDS)
    }

    /// The index of the first item for which `before` is false.
    pub fn partition_point(&self, file: &[u8], before: impl Fn(&T) -> bool) -> Result<usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if before(self.get(file, middle)?) { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    }

    pub fn starting_at<'a>(&'a self, file: &'a [u8], first: usize) -> impl Iterator<Item = Result<&'a T>> {
        (first..self.len()).map(move |index| self.get(file, index))
    }
}
