//! Bundler's lock file, by gem.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Lock<'a> {
    /// What it says of each gem that comes from a gem server.
    pub released: BTreeMap<&'a str, Vec<&'a str>>,
    /// The gems that come from a repository or a folder.
    pub unreleased: BTreeSet<&'a str>,
    /// Each gem with one that it depends on.
    pub dependencies: Vec<(&'a str, &'a str)>,
    /// All other lines: sources, platforms, the Gemfile's own list, and the versions of Ruby and Bundler.
    pub rest: Vec<&'a str>,
}

/// Lines that are not understood go to [`Lock::rest`].
pub fn read(text: &str) -> Lock<'_> {
    let (mut lock, mut section, mut remote, mut owner) = (Lock::default(), "", "", None);
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        let (depth, name) = (line.len() - line.trim_start().len(), line.split_whitespace().next().unwrap_or_default());
        match depth {
            0 => (section, owner) = (line, None),
            2 if name == "remote:" => remote = line,
            4 => owner = Some(name),
            6 => lock.dependencies.extend(owner.map(|owner| (owner, name))),
            _ => {}
        }
        match (section, depth, owner) {
            ("GEM", 4 | 6, Some(gem)) => lock.released.entry(gem).or_default().extend([remote, line]),
            ("CHECKSUMS", 2, _) if lock.released.contains_key(name) => {
                lock.released.entry(name).or_default().push(line)
            }
            _ => {
                lock.unreleased.extend(owner);
                lock.rest.push(line);
            }
        }
    }
    lock
}
