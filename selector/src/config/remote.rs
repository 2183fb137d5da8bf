//! The `[remote]` table. It holds no credentials: those come from the environment.

use std::num::{NonZeroU32, NonZeroUsize};

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A git remote, a URL or a folder; none means `origin`.
    pub url: Option<String>,
    /// For how many seconds a server may be silent.
    pub timeout: NonZeroU32,
    /// How often a transfer that failed is tried again.
    pub retries: u8,
    /// The largest packed map, in megabytes.
    pub max_megabytes: NonZeroU32,
    /// After a push, keep only this many maps.
    pub keep: Option<NonZeroUsize>,
    /// After a push, keep only the maps of this many days.
    pub keep_days: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            url: None,
            timeout: const { NonZeroU32::new(15).unwrap() },
            retries: 2,
            max_megabytes: const { NonZeroU32::new(100).unwrap() },
            keep: None,
            keep_days: None,
        }
    }
}
