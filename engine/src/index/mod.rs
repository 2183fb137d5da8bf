//! The part of a map that is worked out from its outlines and hits, for the rules to look up.

pub(crate) mod callers;
mod derive;
mod known;
mod passers;
mod state;

pub use derive::derive;
pub(crate) use derive::derive_over;
pub(crate) use known::Below;
