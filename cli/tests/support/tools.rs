//! The servers and linters that `bin/setup` installs, and a terminal.

use std::env;
use std::path::PathBuf;

use super::samples::skip;
use super::{Finished, IMPACT, Project};

/// Finds a program, or says that the test is skipped.
pub fn find(name: &str) -> Option<PathBuf> {
    let home = || PathBuf::from(env::var_os("HOME").unwrap_or_default()).join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").filter(|it| !it.is_empty()).map_or_else(home, PathBuf::from);
    let own = ["tools/bin", "nginx/usr/sbin"].map(|folder| cache.join("impact").join(folder));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = own.into_iter().chain(["/usr/sbin".into()]).chain(env::split_paths(&path));
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    if found.is_none() {
        skip(&format!("{name} is missing; bin/setup installs it"));
    }
    found
}

impl Project {
    /// Runs `impact` on a terminal. All that it shows there is the standard output, and its exit status is lost.
    pub fn impact_on_terminal(&self, arguments: &[&str]) -> Finished {
        let script = "screen, = PTY.spawn({ 'TERM' => 'xterm' }, *ARGV)
            begin; screen.each_byte { |byte| putc byte }; rescue Errno::EIO; end";
        self.run("ruby", &[&["-rpty", "-e", script, IMPACT], arguments].concat())
    }
}
