//! From a change to the tests that it can break.
//!
//! A *rule* says what follows from a *suspect*: more suspects, tests, or a doubt. The solver applies all rules until
//! nothing is new, `report` reads the [`Findings`] off the result, and [`rank`] orders them. This crate does no
//! I/O and reads no clock, and its reasons are values, which others put into words.

mod calls;
mod case_names;
mod cx;
mod drift;
mod facts;
mod findings;
#[cfg(test)]
mod fixture;
pub mod globs;
pub mod index;
pub mod learnt;
mod merge;
mod outdated;
#[cfg(test)]
mod properties;
pub mod rank;
mod reason;
pub mod refresh;
mod report;
pub mod rule_names;
mod rules;
mod settings;
mod signal;
mod solver;
mod source;
mod step;
mod suspect;
mod view;

use impact_map_format::{Map, Result};
use impact_model::BlobId;

use cx::Cx;
pub use cx::{Owing, Question, Variable};
pub use drift::{Drift, DriftedSymbol};
pub use facts::Facts;
pub use findings::{Confidence, Evidence, Findings, Gap, How, LinkId, Pick, SymbolReport, TracedFile};
pub use merge::merge;
pub use outdated::drift;
pub use reason::{Actor, Reason};
pub use settings::{Granularity, Settings, Tie};
pub use signal::Signal;
pub use source::{Cause, Parsed, Source, Target};
pub use view::{Code, View};

/// Everything that connects a change to a test.
pub fn find(map: &Map, question: &Question<'_>) -> Result<Findings> {
    Facts::consult(map, |facts| {
        let cx = Cx::new(facts, question);
        report::findings(&cx, &solver::solve(&cx, rules::ALL))
    })
}

/// The unchanged files that the change starts to load. Add them as [`Cause::NewlyLoaded`], and ask again.
pub fn newly_loaded(map: &Map, question: &Question<'_>) -> Result<Vec<(String, BlobId)>> {
    Facts::consult(map, |facts| rules::newly_loaded(&Cx::new(facts, question)))
}

/// The same for a drift, whose code may also have come to name a class that an autoloader finds.
pub fn newly_used(map: &Map, question: &Question<'_>) -> Result<Vec<(String, BlobId)>> {
    Facts::consult(map, |facts| rules::newly_used(&Cx::new(facts, question)))
}
