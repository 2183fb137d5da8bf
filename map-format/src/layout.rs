//! The fixed-width start of a layer: a map's base, or one of its segments.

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
