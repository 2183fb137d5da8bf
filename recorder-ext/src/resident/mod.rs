//! The suite's side of the resident. `ruby/lib/impact_runner/resident.rb` draws the whole of it.
//!
//! `journal` notes all that a warm-up reads, `keeper` is a paused fork, and `proxy` a new process that has a fork do
//! its work. They wait here and not in Ruby, where the application's settings and stubs would reach them.

mod descriptors;
pub mod journal;
mod keeper;
pub mod native;
mod proxy;
pub mod sightings;

use std::os::unix::net::UnixStream;

use impact_checkpoint::environment::{SOCKET, Variables};
use impact_checkpoint::messages::Identity;

fn connect() -> Option<UnixStream> {
    UnixStream::connect(std::env::var_os(SOCKET)?).ok()
}

fn variables() -> Variables {
    std::env::vars_os().collect()
}

/// `state` is what Ruby knows of its start, beside the command line.
fn identity(state: &str) -> Identity {
    let ruby = std::env::current_exe().ok();
    let built = ruby.as_ref().and_then(|path| path.metadata().ok()?.modified().ok());
    let start = (Vec::from_iter(std::env::args_os()), std::env::current_dir().ok(), ruby, built, state);
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, start)
}
