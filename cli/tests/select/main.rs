//! `impact select`, as scripts and people use it.

#[path = "../support/mod.rs"]
mod support;

mod environment;
mod likely;
mod output;
mod postgres;
mod ranges;
mod ranking;
