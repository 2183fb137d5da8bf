//! A map's data with like next to like, which is what a compressor needs. Nothing is lost.

use std::collections::HashMap;

use impact_map_format::{Error, FileData, MapData, NodeSet, Result, decode, encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MALFORMED: Error = Error::Damaged("its columns do not fit together");
/// A few bytes can stand for a large set, many times over. These bound the memory that they take.
const LARGEST_SET: u64 = 1 << 26;
const MOST_SET_BYTES: usize = 2 << 30;

fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take_number(bytes: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(MALFORMED)?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(MALFORMED)
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend(bytes);
}

fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = usize::try_from(take_number(bytes)?).map_err(|_| MALFORMED)?;
    bytes.split_off(..length).ok_or(MALFORMED)
}

/// Each run of members as the gap before it, whose lowest bit says that a length follows.
fn runs_of(set: &NodeSet) -> Vec<u8> {
    let (mut out, mut end, mut members) = (Vec::new(), 0, set.iter().map(u64::from).peekable());
    while let Some(first) = members.next() {
        let mut length = 1;
        while members.next_if_eq(&(first + length)).is_some() {
            length += 1;
        }
        put_number(&mut out, (first - end) << 1 | u64::from(length > 1));
        if length > 1 {
            put_number(&mut out, length);
        }
        end = first + length;
    }
    out
}

fn set_of(mut runs: &[u8]) -> Result<NodeSet> {
    let (mut set, mut end, mut size) = (NodeSet::new(), 0u32, 0u64);
    let after = |start: u32, step: u64| u32::try_from(step).ok().and_then(|it| start.checked_add(it)).ok_or(MALFORMED);
    while !runs.is_empty() {
        let gap = take_number(&mut runs)?;
        let length = if gap & 1 == 1 { take_number(&mut runs)? } else { 1 };
        let first = after(end, gap >> 1)?;
        end = after(first, length)?;
        size += length;
        if size > LARGEST_SET {
            return Err(MALFORMED);
        }
        set.insert_range(first..end);
    }
    Ok(set)
}

#[derive(Default)]
struct Writer {
    records: Vec<u8>,
    numbers: Vec<u8>,
    /// For each use of a set: 0 for the next new one, else how many new ones ago it came.
    links: Vec<u8>,
    sets: Vec<u8>,
    seen: HashMap<Vec<u8>, usize>,
}

impl Writer {
    fn record(&mut self, record: &impl Serialize) {
        put_bytes(&mut self.records, &encode(record));
    }

    fn list<I: ExactSizeIterator>(&mut self, items: I, mut write: impl FnMut(&mut Self, I::Item)) {
        put_number(&mut self.numbers, items.len() as u64);
        items.for_each(|item| write(self, item));
    }

    fn set(&mut self, set: &NodeSet) {
        let count = self.seen.len();
        let index = *self.seen.entry(runs_of(set)).or_insert_with_key(|runs| {
            put_bytes(&mut self.sets, runs);
            count
        });
        put_number(&mut self.links, (count - index) as u64);
    }
}

pub fn write(data: &MapData) -> Vec<u8> {
    let MapData { info, files, cases, scopes, classes, keys } = data;
    let mut out = Writer::default();
    out.record(info);
    out.list(files.iter(), |out, FileData { entry, outline, ran, lines }| {
        out.record(&(entry, outline));
        out.list(ran.iter(), Writer::set);
        let mut last = 0;
        out.list(lines.iter(), |out, (line, nodes)| {
            put_number(&mut out.numbers, line.wrapping_sub(std::mem::replace(&mut last, *line)).into());
            out.set(nodes);
        });
    });
    out.list(cases.iter(), |out, case| out.record(case));
    out.list(scopes.iter(), |out, (scope, reaches)| {
        out.record(scope);
        out.set(reaches);
    });
    out.list(classes.iter(), |out, class| out.record(class));
    out.list(keys.iter(), |out, (key, nodes)| {
        out.record(key);
        out.set(nodes);
    });
    info.maker.iter().for_each(|maker| out.record(maker));
    let mut bytes = Vec::new();
    [out.records, out.numbers, out.links, out.sets].iter().for_each(|column| put_bytes(&mut bytes, column));
    bytes
}

struct Reader<'a> {
    records: &'a [u8],
    numbers: &'a [u8],
    links: &'a [u8],
    sets: &'a [u8],
    seen: Vec<NodeSet>,
    set_bytes: usize,
}

impl Reader<'_> {
    fn record<T: DeserializeOwned>(&mut self) -> Result<T> {
        decode(take_bytes(&mut self.records)?)
    }

    fn list<T, List: FromIterator<T>>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<List> {
        (0..take_number(&mut self.numbers)?).map(|_| read(self)).collect()
    }

    fn set(&mut self) -> Result<NodeSet> {
        let ago = usize::try_from(take_number(&mut self.links)?).map_err(|_| MALFORMED)?;
        let index = self.seen.len().checked_sub(ago).ok_or(MALFORMED)?;
        if ago == 0 {
            self.seen.push(set_of(take_bytes(&mut self.sets)?)?);
        }
        self.set_bytes += size_of::<NodeSet>() + self.seen[index].serialized_size();
        if self.set_bytes > MOST_SET_BYTES {
            return Err(Error::TooLarge("its sets take over 2 GB"));
        }
        Ok(self.seen[index].clone())
    }

    fn file(&mut self) -> Result<FileData> {
        let (entry, outline) = self.record()?;
        let ran = self.list(Self::set)?;
        let mut line = 0u32;
        let lines = self.list(|from| {
            line = line.wrapping_add(take_number(&mut from.numbers)? as u32);
            Ok((line, from.set()?.into()))
        })?;
        Ok(FileData { entry, outline, ran, lines })
    }
}

/// The result has yet to be verified as a map.
pub fn read(mut bytes: &[u8]) -> Result<MapData> {
    let mut column = || take_bytes(&mut bytes);
    let (records, numbers, links, sets) = (column()?, column()?, column()?, column()?);
    let mut from = Reader { records, numbers, links, sets, seen: Vec::new(), set_bytes: 0 };
    let mut data = MapData {
        info: from.record()?,
        files: from.list(Reader::file)?,
        cases: from.list(Reader::record)?,
        scopes: from.list(|from| Ok((from.record()?, from.set()?)))?,
        classes: from.list(Reader::record)?,
        keys: from.list(|from| Ok((from.record()?, from.set()?)))?,
    };
    data.info.maker = (!from.records.is_empty()).then(|| from.record()).transpose()?;
    Ok(data)
}
