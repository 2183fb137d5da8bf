//! The bytes of shards and maps: write, merge, read, verify.
//!
//! This crate knows nothing of Ruby or git. A *shard* is the append-only log of one recorded
//! process. [`Recording`] joins shards. [`MapData`] is a whole map in memory, and [`Map`] reads a
//! stored one lazily. A [`Draft`] makes the segment that a refresh appends to it. `docs/map-format.md` describes both files.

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
