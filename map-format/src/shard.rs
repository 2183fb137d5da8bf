//! A shard: the log of one process. Records are only appended, so a killed process leaves a
//! shard that is good up to its last whole record.
//!
//! It is `IMPACTSH`, a version of 4 bytes, then records that are each a length, a CRC-32 and bincode. The file is
//! closed between tests. A line or key is described once and given a number; a case's record has a roaring bitmap of
//! those numbers. Shards do not outlive a release: they are merged by the version that wrote them.

use std::io::Read;
use std::sync::Arc;

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::codec::{self, RECORD_LIMIT};
use crate::{Error, Result, Topic};
use impact_model::{Class, Framework, Outcome};

pub const EXTENSION: &str = "shard";
/// The extension of an empty file, which says that the shard of the same name lacks records.
pub const UNWRITTEN: &str = "unwritten";
const MAGIC: &[u8; 8] = b"IMPACTSH";
const VERSION: u32 = 1;

/// Something that a scope can depend on. Paths are relative to the project.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unit {
    Line {
        path: Arc<str>,
        line: u32,
    },
    /// The method or block that starts on this line was entered.
    Entry {
        path: Arc<str>,
        line: u32,
    },
    Probe {
        topic: Topic,
        key: String,
    },
}

impl Unit {
    /// The file and line, unless it is a probe's.
    pub fn place(&self) -> Option<(&str, u32)> {
        match self {
            Self::Line { path, line } | Self::Entry { path, line } => Some((path, *line)),
            Self::Probe { .. } => None,
        }
    }
}

/// Where hits are credited when no case is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Credit {
    Process,
    /// The group that began with this serial number.
    Group(u32),
    /// The statement on `line` of a loading file; `inner` is the line that its blocks had got to.
    Load {
        path: String,
        line: u32,
        inner: u32,
    },
    /// The filling of the cache with this label.
    Fill(String),
}

/// A set of unit numbers, as roaring serializes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hits(#[serde(with = "serde_bytes")] Vec<u8>);

impl Hits {
    pub fn new(units: &RoaringBitmap) -> Self {
        let mut bytes = Vec::with_capacity(units.serialized_size());
        units.serialize_into(&mut bytes).expect("a vector takes any bytes");
        Self(bytes)
    }

    pub fn units(&self) -> Result<RoaringBitmap> {
        RoaringBitmap::deserialize_from(&*self.0).map_err(|_| Error::Damaged("a bitmap does not decode"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    pub framework: Framework,
    pub path: String,
    pub line: u32,
    pub name: String,
    pub locator: String,
    pub outcome: Outcome,
    pub micros: u64,
    /// The error's class and message; empty unless it failed.
    pub failure: String,
}

/// Times are microseconds since 1970. Cases and groups share one series of serial numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// `within_test` says that a test started this process, so it has no cases of its own.
    Start {
        pid: u32,
        parent: u32,
        at: u64,
        ruby: String,
        within_test: bool,
    },
    /// Gives a unit its number, before any hits use it.
    Unit(u32, Unit),
    GroupBegan {
        serial: u32,
        at: u64,
        label: String,
    },
    GroupEnded {
        serial: u32,
        at: u64,
    },
    CaseBegan {
        serial: u32,
        at: u64,
    },
    /// `groups` are those that were open around it.
    CaseEnded {
        serial: u32,
        at: u64,
        result: CaseResult,
        groups: Vec<u32>,
        hits: Hits,
    },
    Credited(Credit, Hits),
    Class(Class),
    /// A project file that was required, and whether the recorder saw it run.
    Feature {
        path: String,
        traced: bool,
    },
    /// A probe found its library.
    Signal(String),
    /// Some tests did not run, for this reason.
    Incomplete(String),
    End {
        at: u64,
    },
}

/// What a shard starts with.
pub fn preamble() -> Vec<u8> {
    [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat()
}

pub fn append(out: &mut Vec<u8>, record: &Record) {
    let body = codec::encode(record);
    out.extend((body.len() as u32).to_le_bytes());
    out.extend(crc32fast::hash(&body).to_le_bytes());
    out.extend(body);
}

/// Whether these bytes end with a whole `End` record. If so, nothing in them was torn by a kill.
fn was_finished(bytes: &[u8]) -> bool {
    // A tag, and a number of up to nine bytes.
    (2..=10).filter_map(|length| bytes.get(bytes.len().checked_sub(length)?..)).any(|body| {
        let Ok(end @ Record::End { .. }) = codec::decode(body) else { return false };
        let mut framed = Vec::new();
        append(&mut framed, &end);
        bytes.ends_with(&framed)
    })
}

/// The records of a shard. A torn last record ends it quietly; any other damage is an error.
pub fn records(shard: impl Read) -> Result<impl Iterator<Item = Result<Record>>> {
    Ok(bodies(shard)?.map(|body| codec::decode(&body?)))
}

/// Fewer bytes only if the shard ends before.
fn next_bytes(shard: &mut impl Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count);
    shard.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn next_body(shard: &mut impl Read) -> Result<Option<Vec<u8>>> {
    let frame = next_bytes(shard, 8)?;
    let (&[length, checksum], _) = frame.as_chunks() else { return Ok(None) };
    let length = u32::from_le_bytes(length) as usize;
    if length > RECORD_LIMIT {
        return Err(Error::Damaged("a record claims an impossible size"));
    }
    let body = next_bytes(shard, length)?;
    if body.len() < length {
        return if was_finished(&body) { Err(Error::Damaged("a record runs past the end")) } else { Ok(None) };
    }
    let is_sound = crc32fast::hash(&body) == u32::from_le_bytes(checksum);
    if is_sound { Ok(Some(body)) } else { Err(Error::Damaged("a checksum does not match")) }
}

/// The bytes of each record, checked but not decoded. A shard can be far larger than the map, so it is read in pieces.
pub(crate) fn bodies(mut shard: impl Read) -> Result<impl Iterator<Item = Result<Vec<u8>>>> {
    let start = next_bytes(&mut shard, preamble().len())?;
    if !preamble().starts_with(&start) {
        let version = start.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk).ok_or(Error::Foreign)?;
        return Err(Error::Version { found: u32::from_le_bytes(*version), supported: VERSION });
    }
    let mut rest = Some(shard);
    Ok(std::iter::from_fn(move || {
        let body = next_body(rest.as_mut()?).transpose();
        rest.take_if(|_| !matches!(body, Some(Ok(_))));
        body
    }))
}

/// The units that a shard describes before any damage, each with its number.
pub(crate) fn units(shard: impl Read) -> Result<impl Iterator<Item = (u32, Unit)>> {
    let tag = codec::encode(&Record::Unit(0, Unit::Line { path: "".into(), line: 0 }))[0];
    let unit = |body: Vec<u8>| match codec::decode(&body) {
        Ok(Record::Unit(number, unit)) => Some((number, unit)),
        _ => None,
    };
    Ok(bodies(shard)?.map_while(Result::ok).filter(move |body| body.first() == Some(&tag)).filter_map(unit))
}
