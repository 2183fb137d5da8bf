//! Starting a project's suite, for every command that does: its command, our Ruby in it, a scratch copy to run it
//! in, and the one supervisor of its processes.

pub mod carried;
mod copy;
mod environment;
mod log;
pub mod recorder;
pub mod runner;
mod signals;
mod supervisor;
mod watchdog;

pub use copy::ProjectCopy;
pub use environment::variable;
pub use log::Log;
pub use recorder::Recorder;
pub use runner::SuiteCommand;
pub use signals::{Signals, forget_inheritance};
pub use supervisor::{Ending, Supervisor, Terms};
pub(crate) use watchdog::Watchdog;
