//! Turns a git change and a map into a ranked, explained list of test cases.
//!
//! [`Selector::select`] reads as the stages do: `change` reads git, `sources` outlines what differs, the engine finds
//! and ranks the tests, and `wording` says why. [`record`] reads the shards of a recorded suite, and [`index`] makes
//! the map of them. This crate holds no rules, knows no byte layouts and never links Ruby.

mod assumed;
pub mod change;
pub mod config;
mod drift;
pub mod environment;
mod error;
pub mod explain;
pub mod git;
pub mod history;
pub mod index;
pub mod jev;
pub mod limits;
pub mod local;
pub mod project;
pub mod record;
mod request;
pub mod selection;
mod selector;
mod sources;
pub mod storage;
pub mod text;
mod undefined;
pub mod wording;

pub use error::{Error, ErrorKind, Result};
pub use impact_engine::{Findings, Granularity};
pub use impact_model::conventions;
pub use limits::Limits;
pub use project::{Mapped, Project};
pub use request::Request;
pub use selection::Selection;
pub use selector::Selector;
