//! The fixed-width start of a layer: a map's base, or one of its segments.
//!
//! Numbers are little-endian.
//!
//! | Offset | Bytes | Field |
//! |---|---|---|
//! | 0 | 8 | `IMPACTMP` |
//! | 8 | 4 | the version |
//! | 12 | 4 | CRC-32 of the rest of the header |
//! | 16 | 8 | the length of this base or segment |
//! | 24 | 4 | CRC-32 of all that follows the header |
//! | 28 | 4 | the number of symbols |
//! | 32 | 8 | the suite's time, in microseconds |
//! | 40 | 9 × 16 | for each table: its offset (8), records (4) and items (4) |
//!
//! Each table is laid out as `table` says. A record is its size in 4 bytes, then bincode under raw deflate, and may
//! decode to 64 MB at most. Only sets differ; `runs` has their form.
//!
//! | Table | One record is | Sorted by |
//! |---|---|---|
//! | info | the time, commit, Ruby, sources, probes and why the map is partial; the extractor and gems; a patch | |
//! | files | 64 files: path, git id, how it was loaded, its cases and symbols | path |
//! | cases | 64 cases: file, line, name, outcome, time, a hash of the failure | file and line |
//! | scopes | 64 groups, cache fills or the process, each with the set that it reaches | |
//! | classes | 64 classes: parents, table, and a foreign class's methods | name |
//! | keys | 64 keys: a topic (`model/src/topic.rs`), a text and a set | topic and text |
//! | outlines | one file's symbols (kind, name, lines, two hashes, references) and who ran each | file |
//! | lines | one file's lines, each with who ran it | file |
//! | sets | one set; equal sets are stored once | |
//!
//! A set holds *nodes*: cases from 0, scopes from 2²⁴ and symbols from 2²⁵. So a map has at most 16,777,216 cases.
//! A reference to a set is 0 for the empty one, `2n + 1` for the set of just node `n`, and `2(r + 1)` for record `r`.

use serde::{Deserialize, Serialize};
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::set_ref::SetRef;
use impact_model::Outline;
use impact_model::Topic;

pub const FORMAT_VERSION: u32 = 2;
pub(crate) const MAGIC: [u8; 8] = *b"IMPACTMP";

/// The tables of a map, in file order.
#[derive(Clone, Copy)]
pub(crate) enum Section {
    /// The info; from format 2 also the maker, and in a segment its patch.
    Info,
    Files,
    Cases,
    Scopes,
    Classes,
    Keys,
    Outlines,
    Lines,
    Sets,
}

pub(crate) const SECTIONS: usize = Section::Sets as usize + 1;
/// How many small items share one compressed record.
pub(crate) const CHUNK: usize = 64;

#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct Extent {
    pub offset: U64,
    pub records: U32,
    pub items: U32,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct Header {
    pub magic: [u8; 8],
    pub version: U32,
    /// CRC-32 of the rest of the header.
    pub checksum: U32,
    pub length: U64,
    /// CRC-32 of everything after the header, which also names the map in caches.
    pub content: U32,
    /// This and the time are those of the map up to this layer.
    pub symbols: U32,
    pub suite_micros: U64,
    pub sections: [Extent; SECTIONS],
}

const _: () = assert!(size_of::<Header>() == 184);

impl Header {
    pub fn expected_checksum(&self) -> u32 {
        crc32fast::hash(&self.as_bytes()[std::mem::offset_of!(Self, length)..])
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct KeyRecord {
    pub topic: Topic,
    pub key: String,
    pub nodes: SetRef,
}

pub(crate) type OutlineRecord = (Outline, Vec<SetRef>);
pub(crate) type LinesRecord = Vec<(u32, SetRef)>;
