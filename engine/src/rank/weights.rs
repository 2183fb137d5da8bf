//! How much each kind of evidence counts in the ranking. No weight ever drops a test.
//!
//! `[weights]` in `impact.toml` overrides any field of [`Weights`]; `engine/src/signal.rs` describes the signals.
//! A case starts from the weight of its strongest signal. Each bonus then closes its share of what is left to 1:
//!
//! ```text
//! score = 1 - (1 - signal) × (1 - bonus₁)^degree₁ × (1 - bonus₂)^degree₂ × …
//! ```
//!
//! A file scores as its best case. Among equal scores the quicker test comes first.
//!
//! | Bonus | Degree, from 0 to 1 |
//! |---|---|
//! | `co_change_bonus` | The square root of its file's share of a changed file's commits (`selector/src/history.rs`). |
//! | `nearness_bonus` | The share of words that its file's name has in common with a changed file's or view folder's. |
//! | `topic_bonus` | 1 if its file's path has a word of a changed symbol's name that no changed file's name has. |
//! | `breadth_bonus` | How many of its file's cases are selected, on a log scale that ends at 400. |
//! | `specific_bonus` | Its file's largest share of the cases that are selected for one reason. |
//! | `title_bonus` | A third for each word of a changed symbol's name that is in its own name. |
//! | `mention_bonus` | 1 if its own text names a changed method. |
//! | `convention_bonus` | 1 if its file is named after a changed file. |
//! | `quickness_bonus` | How little time its file's selected cases take, on a log scale from 100 s to 0.1 s. |
//! | `failure_bonus` | 1 if it failed or was flaky in the recording. |
//!
//! `quickness_bonus` makes the order one of chance for each second. It and the first seven were fitted to the tuned
//! commits and Redmine's faults of `docs/eval.md`, to put a right file first and bring the first failure soon, and then
//! rounded. The other weights are set by judgement.

use serde::{Deserialize, Serialize};

use crate::signal::Signal;

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Weight(pub f64);

impl Weight {
    /// A bonus that is earned to a degree from 0 to 1. Two halves of it [`together`] make the whole.
    pub fn earned(self, degree: impl Into<f64>) -> f64 {
        1.0 - (1.0 - self.0).powf(degree.into())
    }
}

impl TryFrom<f64> for Weight {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        if (0.0..=1.0).contains(&value) { Ok(Self(value)) } else { Err("a weight is a number from 0 to 1") }
    }
}

/// Each part closes its share of what is left to 1, so no two orders collapse into a tie at the top.
pub fn together<const N: usize>(parts: [f64; N]) -> f64 {
    1.0 - parts.iter().map(|part| 1.0 - part).product::<f64>()
}

/// A case scores its strongest signal's weight [`together`] with each bonus that it earns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weights {
    pub edited: Weight,
    pub line: Weight,
    pub runs: Weight,
    pub reads: Weight,
    pub names: Weight,
    pub indirect: Weight,
    pub uses: Weight,
    pub drift: Weight,
    pub file: Weight,
    #[serde(rename = "static")]
    pub static_reference: Weight,
    pub convention: Weight,
    /// The test's own text names the changed symbol too.
    pub mention_bonus: Weight,
    /// It is in the test file that convention gives to a changed file.
    pub convention_bonus: Weight,
    /// Few other test files reach the change as its file does.
    pub specific_bonus: Weight,
    /// Many cases of its file are selected.
    pub breadth_bonus: Weight,
    /// Its file's name shares words with a changed file's.
    pub nearness_bonus: Weight,
    /// Its file's path has a word from a changed symbol's name.
    pub topic_bonus: Weight,
    /// Its own name has words from a changed symbol's name.
    pub title_bonus: Weight,
    /// Its file has often changed together with a changed file.
    pub co_change_bonus: Weight,
    /// The selected cases of its file take little time, so a failure among them comes soon.
    pub quickness_bonus: Weight,
    /// It failed, or was flaky, in the recording.
    pub failure_bonus: Weight,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            edited: Weight(1.0),
            line: Weight(0.9),
            runs: Weight(0.6),
            reads: Weight(0.6),
            names: Weight(0.5),
            indirect: Weight(0.4),
            uses: Weight(0.35),
            drift: Weight(0.35),
            file: Weight(0.3),
            static_reference: Weight(0.25),
            convention: Weight(0.3),
            mention_bonus: Weight(0.4),
            convention_bonus: Weight(0.1),
            specific_bonus: Weight(0.1),
            breadth_bonus: Weight(0.7),
            nearness_bonus: Weight(0.55),
            topic_bonus: Weight(0.75),
            title_bonus: Weight(0.7),
            co_change_bonus: Weight(0.92),
            quickness_bonus: Weight(0.75),
            failure_bonus: Weight(0.05),
        }
    }
}

impl Weights {
    pub fn of(&self, signal: Signal) -> f64 {
        let weight = match signal {
            Signal::Edited => self.edited,
            Signal::Line => self.line,
            Signal::Runs => self.runs,
            Signal::Reads => self.reads,
            Signal::Names => self.names,
            Signal::Indirect => self.indirect,
            Signal::Uses => self.uses,
            Signal::Drift => self.drift,
            Signal::File => self.file,
            Signal::Static => self.static_reference,
            Signal::Convention => self.convention,
        };
        weight.0
    }
}
