//! A checkpoint is a paused fork of a suite's boot. This crate has what the extension inside it and the resident
//! both need: the inputs that it has seen, the test of whether they still hold, and their messages.
//! It knows nothing of Ruby's C API, git or selection.

pub mod environment;
pub mod inputs;
pub mod listing;
pub mod messages;
pub mod surroundings;
pub mod wire;
