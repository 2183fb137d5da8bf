//! The bytes of shards and maps: write, merge, read, verify.
//!
//! This crate knows nothing of Ruby or git. A *shard* is the append-only log of one recorded
//! process. [`Recording`] joins shards. [`MapData`] is a whole map in memory, and [`Map`] reads a
//! stored one lazily. `docs/map-format.md` describes both files.

mod codec;
mod data;
mod error;
mod ids;
mod installed;
mod layout;
mod merge;
mod model;
mod numbering;
mod read;
mod recording;
mod runs;
pub mod shard;
mod table;
mod topic;
mod verify;
mod write;

pub use codec::{compress, decode, decompress, encode};
pub use data::{FileData, MapData};
pub use error::{Error, Result};
pub use ids::{
    CaseId, FileId, Node, NodeSet, ScopeId, SetRef, SymbolId, absorb, cases_of, others_of, set_of_sorted, symbols_of,
};
pub use installed::is_in_installed_gem;
pub use layout::FORMAT_VERSION;
pub use merge::{SymbolMatcher, merge};
pub use model::{
    Argument, BlobId, Case, Class, FileEntry, FileRole, Framework, Info, Outcome, Outline, Part, Refs, Scope,
    ScopeKind, Symbol, SymbolKind, Visibility,
};
pub use read::{FileSymbols, Map};
pub use recording::{ANY_FILE, MEMOIZED_METHOD, Origin, RecordedCase, Recording};
pub use topic::Topic;
