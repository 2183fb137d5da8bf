//! `impact select`, as scripts and people use it.

#[path = "../support/mod.rs"]
mod support;

mod likely;
mod output;
mod ranges;
mod ranking;
