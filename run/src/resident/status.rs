//! What the resident tells of itself.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub command: Vec<String>,
    pub is_booting: bool,
    /// The earliest first.
    pub checkpoints: Vec<Pause>,
    /// How many times a fork has stood in for a fresh process.
    pub forks: u64,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Pause {
    pub pid: u32,
    pub before: String,
    /// How much of the boot is behind it.
    pub seconds: f64,
}

/// Why runs or selections are slower than they could be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    /// What the boot does that no checkpoint can follow.
    Obstacle(String),
    /// With the end of its output.
    BootFailed(String),
    ForkCrashed,
    OutOfWatches,
}

impl std::fmt::Display for News {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Obstacle(why) => write!(out, "each run repeats a part of the suite's boot, since {why}"),
            Self::BootFailed(output) => {
                write!(out, "the suite does not boot; the resident tries again after the next save\n{output}")
            }
            Self::ForkCrashed => {
                out.write_str("a fork of the booted suite crashed, so runs start from an earlier point")
            }
            Self::OutOfWatches => out.write_str(
                "the system's limit on watched folders is reached, so the files are scanned instead\n\
                 raise it with `sudo sysctl fs.inotify.max_user_watches=524288 fs.inotify.max_user_instances=1024`",
            ),
        }
    }
}
