//! The bytes of shards and maps: write, merge, read, verify.
//!
//! This crate knows nothing of Ruby or git. A *shard* is the append-only log of one recorded
//! process. [`Recording`] joins shards. [`MapData`] is a whole map in memory, and [`Map`] reads a
//! stored one lazily. A [`Draft`] makes the segment that a refresh appends to it.
//! `layout` describes a map's bytes, `patch` a segment's, and `shard` a shard's.
//!
//! A map is one immutable file, replaced by rename: a base, and after it the segments of any refreshes. It stands
//! alone: it has each file's git id and symbols, relative paths, and no source text but names and short strings.
//! Opening it reads only the headers; the rest is memory-mapped and decoded as it is asked for.
//!
//! # Versions
//!
//! The format's version is 2. Version 1 has no segments and names no maker. It is read as it is, and its first refresh
//! rewrites it. A map of a newer version is refused with both numbers. A map that a release stored opens in every later
//! one: `cli/tests/stored/` keeps a map, a pushed map and a history of runs for each version, and tests read them.
//! So the order of fields and variants in `model/src/records.rs`, `outline.rs` and `topic.rs` is fixed, and so is the
//! hash of a symbol.
//!
//! A map names its Ruby, its locked gems and its *extractor*, the version of the code that outlines files. Under
//! another extractor a change to code selects the whole suite, and a refresh records it all anew.

mod codec;
mod data;
mod draft;
mod error;
mod layer;
mod layout;
mod lines;
mod merge;
mod moves;
mod numbering;
mod patch;
mod read;
mod recording;
mod runs;
mod set_ref;
pub mod shard;
mod table;
mod verify;
mod write;

pub use codec::{compress, decode, decompress, encode};
pub use data::{FileData, MapData};
pub use draft::{Draft, Overlay};
pub use error::{Error, Result};
pub use impact_model::Topic;
pub use impact_model::conventions::is_in_installed_gem;
pub use impact_model::{
    Argument, BlobId, Case, Class, FileEntry, FileRole, Framework, Info, Maker, Outcome, Outline, Part, Refs, Scope,
    ScopeKind, Symbol, SymbolKind, Visibility,
};
pub use impact_model::{
    CaseId, FileId, Node, NodeSet, ScopeId, SymbolId, absorb, cases_of, mark, others_of, set_of_sorted, symbols_of,
};
pub use layout::FORMAT_VERSION;
pub use merge::{SymbolMatcher, join_class, merge};
pub use read::{FileSymbols, Map};
pub use recording::{ANY_FILE, FILTERED, Footprint, INTERRUPTED, MEMOIZED_METHOD, Origin, RecordedCase, Recording};
pub use set_ref::SetRef;
