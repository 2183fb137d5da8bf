//! Turns a git change and a map into a ranked, explained list of test cases.
//!
//! [`Selector::select`] reads as the stages do: `change`, `symbols`, `evidence`, `rank`. [`record`]
//! reads the shards of a recorded suite, and [`index`] makes the map of them. This crate knows no byte
//! layouts and never links Ruby.

pub mod change;
pub mod config;
mod error;
pub mod evidence;
pub mod explain;
pub mod git;
pub mod history;
pub mod index;
pub mod jev;
pub mod limits;
pub mod local;
pub mod project;
mod rank;
pub mod record;
pub mod selection;
mod selector;
pub mod storage;
pub mod symbols;
pub mod text;
pub mod weights;

pub use error::{Error, ErrorKind, Result};
pub use impact_model::conventions;
pub use limits::Limits;
pub use project::Project;
pub use selection::Selection;
pub use selector::{Granularity, Request, Selector};
