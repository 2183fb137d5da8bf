//! Ships maps between machines.
//!
//! [`merge`] joins the maps of several nodes. A [`Remote`] packs a map into a `parcel`, gives it a
//! `name` from its commit, and keeps it in a `store`; `nearest` chooses the one to pull. Nothing
//! here knows how tests are selected, and whatever a remote sends is untrusted.

mod address;
mod completeness;
mod lineage;
pub mod merge;
mod name;
mod nearest;
mod parcel;
mod remote;
mod store;

pub use name::Name;
pub use remote::{Pull, Pulled, Push, Pushed, Remote, Retention};

/// Is told at once of anything that the user should know, also when an error follows.
pub type Warn<'a> = &'a dyn Fn(String);
