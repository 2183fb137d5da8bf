//! All that a run tells the outside, in the order in which it happens. Renderers turn it into text, JSON and JUnit.

use impact_selector::Error;

use crate::report::Report;

pub type Tell<'a> = &'a dyn Fn(Event<'_>);

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    RoundBegan(Round),
    /// How far one boot of the runner is.
    Progress {
        done: usize,
        total: usize,
    },
    /// A test that was expected to pass has failed. Its verdict comes with the report.
    Failed {
        name: &'a str,
        path: &'a str,
        message: &'a str,
        location: Option<&'a str>,
        /// As far as is known before the boot has ended.
        implicated: &'a [String],
    },
    BootEnded,
    /// What the selector says of a recording that it cannot fully use.
    RecordingFlawed(&'a str),
    /// Why the resident saves less time than it could.
    ResidentSays(&'a str),
    BaseUnchecked(&'a Error),
    /// This file was saved while the tests ran.
    SavedMeanwhile(&'a str),
    NotRemembered(&'a Error),
    /// The last event.
    Finished(&'a Report),
}

/// What the next boots are for. Each number counts tests.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "snake_case", tag = "round", content = "tests")]
pub enum Round {
    WholeSuite,
    /// Files of which no test is known.
    UnrecordedFiles,
    Selected(usize),
    Retry(usize),
    /// Failures, each after the tests that ran before it.
    Replay(usize),
    AtBase(usize),
    WithNeighbours(usize),
    /// Shows whether the command fails for any other cause than its failing tests.
    WithoutFailures,
    /// The same as before, since the resident's fork may be why it went wrong.
    InFreshProcess,
}
