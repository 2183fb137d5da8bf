//! All that is said over the resident's socket. Both ends are of one build, so none of it is a stored format.

use std::ffi::OsString;

use impact_model::BlobId;
use serde::{Deserialize, Serialize};

use crate::environment::{Environment, Variables};
use crate::inputs::Inputs;

/// A hash of how a Ruby process was started. Only a fork of its like can stand in for it.
pub type Identity = u64;

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub pid: u32,
    pub identity: Identity,
    /// The work that it saves.
    pub seconds: f64,
    /// Where it waits, in words.
    pub place: String,
    /// The test helper that it has begun to load ahead of the test files.
    pub helper: Option<String>,
    pub inputs: Inputs,
    pub environment: Environment,
}

/// How a suite is started.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub words: Vec<String>,
    pub folder: OsString,
    pub variables: Variables,
    /// One that keeps to no case.
    pub plan: String,
}

/// The first message of a connection to the resident.
#[derive(Serialize, Deserialize)]
pub enum Call {
    /// From a checkpoint, which then takes [`Order`]s.
    Paused(Box<Checkpoint>),
    /// From a warm-up that can go no further, and waits to be killed.
    Halted {
        identity: Identity,
        has_reached_tests: bool,
        obstacle: Option<String>,
    },
    /// From a Ruby that has just started, with its three streams. It is answered by [`Progress`].
    Attach {
        identity: Identity,
        variables: Variables,
        failed: Option<u32>,
    },
    /// From a run, for as long as it lasts: nothing else may boot meanwhile. It is answered by any news.
    Lease(Recipe),
    /// The same answer, once the checkpoints are made.
    Prepare(Recipe),
    /// This checkpoint's fork crashed where a fresh process did not.
    Distrust(u32),
    /// The resident does not go idle while this connection is open.
    Hold {
        then_stop: bool,
    },
    /// How the working tree differs from a commit.
    Differences(BlobId),
    Status,
    Stop,
}

/// Comes with the connection on which to report, and for a run with the caller's three streams.
#[derive(Serialize, Deserialize)]
pub enum Order {
    Run(Variables),
    WarmUp,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Progress {
    /// The pid of the checkpoint that has the order.
    Chosen(u32),
    /// The fork leads this process group. One that ends without saying so found its database changed.
    Started(i32),
    /// Its exit status, or the number of a signal below zero.
    Ended(i32),
}
