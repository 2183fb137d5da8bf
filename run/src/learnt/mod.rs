//! What a run adds to the selector's local layer, and which of its results still hold at a later moment.

pub mod ignored;
pub mod learn;
pub mod snapshot;
pub mod sources;
