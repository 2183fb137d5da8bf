//! The resident: one process a project, which keeps paused forks of the suite's boot and watches the files.
//!
//! [`Resident`] is a command's handle on it, and [`serve`] the process itself. A run needs little of it: its Ruby
//! asks for a fork by itself (`ruby/lib/impact_runner/resident.rb`), and does its own work if there is none.
//!
//! A warm-up runs the test command under the recorder, up to the point where the test files would load. It leaves up to
//! twelve checkpoints: one before a project file whenever 0.15 s of work has piled up, and one after the test helper.
//! A run forks from the latest that still holds, which is checked before each use:
//!
//! | A checkpoint holds while | How that is checked |
//! |---|---|
//! | the files that it read are the same | By content in the repository, and by size and time elsewhere. |
//! | so are the folders that it listed, and the paths that it looked for | By name, also those of `require`. |
//! | the files that it wrote are as it left them | In the same way. Logs do not count. |
//! | the variables that it read are the same | So must those of Ruby, Bundler and C libraries be. |
//! | the database gives the same answers | The fork asks Active Record's queries again. No connection is held. |
//! | Ruby and the command line are the same | If not, this run boots afresh, and the resident then follows it. |
//!
//! A fork gets all of the caller's variables, and draws new seeds unless one was given. Long YAML files are read each
//! time, and parsed only if their text is new. If a fork crashes, or fails outside any test with anything but a syntax
//! or name error, the run is repeated in a fresh process and no test is blamed.

mod chain;
mod client;
mod helpers;
mod listener;
mod place;
mod scanner;
mod server;
mod status;
mod tree;
mod warm_up;

pub use client::{Resident, differences};
pub(crate) use helpers::loaded_first;
pub use scanner::Scanner;
pub use server::serve;
pub use status::{News, Pause, Status};
