//! Which runs to look at, and where their logs and cases go.

use std::path::PathBuf;

pub struct Options {
    pub workflow: Option<String>,
    pub branch: Option<String>,
    /// How many of the newest runs to look at.
    pub limit: usize,
    pub cache: Option<PathBuf>,
    pub out: PathBuf,
}
