//! The environment of a process that is yet to start.

use std::process::Command;

/// The value that `process` will have.
pub fn variable(process: &Command, name: &str) -> String {
    let own = process.get_envs().find(|(own, _)| *own == name).map(|(_, value)| value.unwrap_or_default().to_owned());
    own.or_else(|| std::env::var_os(name)).unwrap_or_default().to_string_lossy().into_owned()
}
