//! Runs a project's suite: [`record`] all of it, or [`Run`] the selected tests and judge their failures.
//!
//! [`Run::prepare`] selects, and leaves out what has passed already. [`Run::execute`] boots the project's own
//! runner with a plan that `ruby/lib/impact_runner` carries out, retries the failures, gives the verdicts and
//! adds to the local layer. It tells of all that as [`Event`]s. [`suite`] starts processes, for other crates too,
//! and [`resident`] keeps booted ones ready.
//! This crate knows no more than the selector's public API, and prints nothing.

mod base;
mod boot;
mod choice;
mod command;
mod company;
mod course;
mod enlist;
mod equipment;
mod events;
mod hearings;
mod history;
mod implicate;
pub mod init;
mod inquiry;
mod learnt;
mod listener;
mod messages;
mod options;
mod past;
mod plan;
mod queue;
pub mod record;
pub mod refresh;
mod remember;
mod report;
pub mod resident;
mod results;
mod roster;
mod rounds;
mod run;
pub mod suite;
pub mod trace;
mod vanished;
mod verdict;
pub mod warm;
pub mod watch;

pub use events::{Event, Round};
pub use options::{Options, Refresh};
pub use report::{CaseReport, Conclusion, Refreshed, Report, Shadow, TestName};
pub use run::Run;
pub use verdict::{Earlier, Verdict};
