//! The `[run]` table.

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How many times a failure is run again; by default once, and more if it is known to be flaky.
    pub retries: Option<u8>,
    /// Test files that cannot run here, such as system tests without a browser.
    pub leave_out: impact_engine::globs::Globs,
    pub on_low_confidence: OnLowConfidence,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnLowConfidence {
    #[default]
    Warn,
    RunEverything,
}
