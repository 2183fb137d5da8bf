//! What the watcher tells of itself. Its runs speak for themselves.

use std::collections::BTreeSet;

use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event<'a> {
    Booting,
    Warning {
        message: &'a str,
    },
    Started(&'a Cause),
    Cancelled,
    Waiting {
        #[serde(skip)]
        has_keys: bool,
    },
}

/// Why a run starts.
#[derive(Serialize)]
#[serde(tag = "cause", content = "files", rename_all = "snake_case")]
pub enum Cause {
    Start,
    Saved(BTreeSet<String>),
    Again,
    Everything,
}
