//! The servers and linters that `bin/setup` installs, what a test does without one, and a terminal.

use std::env;
use std::path::PathBuf;

use super::samples::skip;
use super::{Finished, IMPACT, Project};

/// What every test does when it lacks a tool. It fails if `CI` is set, or if `IMPACT_TEST_TOOLS` names the tool, as
/// `bin/test` does for all that `bin/setup` can install. Otherwise it says that it is skipped.
#[track_caller]
pub fn missing(tool: &str) {
    let variable = |name| env::var(name).unwrap_or_default();
    let is_required =
        !variable("CI").is_empty() || variable("IMPACT_TEST_TOOLS").split_whitespace().any(|it| it == tool);
    assert!(!is_required, "{tool} is missing, and this test may not be skipped here; bin/setup installs it");
    skip(&format!("{tool} is missing; bin/setup installs it"));
}

/// The `bin` folder of Ruby 4.0.
pub fn newest_ruby() -> Option<String> {
    let folder = env::var("IMPACT_NEWEST_RUBY").ok().filter(|folder| !folder.is_empty());
    if folder.is_none() {
        missing("newest-ruby");
    }
    folder
}

/// Finds a program.
pub fn find(name: &str) -> Option<PathBuf> {
    let home = || PathBuf::from(env::var_os("HOME").unwrap_or_default()).join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").filter(|it| !it.is_empty()).map_or_else(home, PathBuf::from);
    let own = ["tools/bin", "nginx/usr/sbin"].map(|folder| cache.join("impact").join(folder));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = own.into_iter().chain(["/usr/sbin".into()]).chain(env::split_paths(&path));
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    if found.is_none() {
        missing(name);
    }
    found
}

impl Project {
    /// Whether the Ruby under test has a gem.
    pub fn has_gem(&self, name: &str) -> bool {
        let has =
            self.run("ruby", &["-e", "exit Gem::Specification.find_all_by_name(ARGV[0]).any?", name]).status.success();
        if !has {
            missing(name);
        }
        has
    }

    /// Runs `impact` on a terminal. All that it shows there is the standard output, and its exit status is lost.
    pub fn impact_on_terminal(&self, arguments: &[&str]) -> Finished {
        let script = "screen, = PTY.spawn({ 'TERM' => 'xterm' }, *ARGV)
            begin; screen.each_byte { |byte| putc byte }; rescue Errno::EIO; end";
        self.run("ruby", &[&["-rpty", "-e", script, IMPACT], arguments].concat())
    }
}
