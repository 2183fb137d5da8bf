//! The words that all parts of impact share: ids, outlines, the records of a map, and what names and
//! paths mean in Ruby projects. This crate knows no other, and does no I/O.

mod change;
pub mod conventions;
mod ids;
pub mod names;
mod outline;
mod records;
pub mod reference;
pub mod text;
mod topic;

pub use change::{ChangedFile, Edit, Entry, EntryKind, Version};
pub use ids::{
    CaseId, FIRST_SCOPE, FIRST_SYMBOL, FileId, NODE_LIMIT, Node, NodeSet, ScopeId, SymbolId, absorb, cases_of, mark,
    others_of, set_of_sorted, symbols_of,
};
pub use outline::{Argument, Outline, Part, Refs, Symbol, SymbolKind, Visibility};
pub use records::{BlobId, Case, Class, FileEntry, FileRole, Framework, Info, Maker, Outcome, Scope, ScopeKind};
pub use topic::Topic;
