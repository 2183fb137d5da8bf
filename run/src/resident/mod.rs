//! The resident: one process a project, which keeps paused forks of the suite's boot and watches the files.
//!
//! [`Resident`] is a command's handle on it, and [`serve`] the process itself. A run needs little of it: its Ruby
//! asks for a fork by itself (`ruby/lib/impact_runner/resident.rb`), and does its own work if there is none.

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
