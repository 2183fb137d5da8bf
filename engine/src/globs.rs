//! Globs, as the settings and the map hold them.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::Deserialize;

/// In bytes; no path is longer.
const LONGEST: usize = 4096;

/// `*` stays within a folder, as in a shell. A glob that names a folder covers what is in it.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs(GlobSet);

fn parse(pattern: &str) -> Result<Glob, String> {
    if pattern.len() > LONGEST {
        return Err(format!("a glob may be {LONGEST} bytes long at most"));
    }
    GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build().map_err(|error| error.to_string())
}

/// A set, unlike a single matcher, gives an error rather than a panic if its expression is too large.
fn compile<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<GlobSet, String> {
    let globs = patterns.into_iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    GlobSet::new(globs).map_err(|_| "these globs are too many or too complex".to_owned())
}

/// One pattern, which matches only whole paths.
pub fn glob(pattern: &str) -> Result<GlobSet, String> {
    compile([pattern])
}

/// Whether Ruby's listing of a glob may have a path. A glob that only Ruby can read counts as matching.
pub fn may_list(pattern: &str, path: &str) -> bool {
    let fixed = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
    let ending = &pattern[pattern.rfind(['*', '?', ']', '}', '\\']).map_or(0, |at| at + 1)..];
    // Compiling a glob costs far more than ruling it out by its ends.
    path.starts_with(fixed.trim_end_matches('/'))
        && path.ends_with(ending.trim_matches('/'))
        && glob(pattern.trim_end_matches('/')).ok().is_none_or(|glob| glob.is_match(path))
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        compile(patterns.iter().map(|pattern| pattern.trim_start_matches("./").trim_matches('/'))).map(Self)
    }
}

impl Globs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        !self.is_empty()
            && Path::new(path).ancestors().any(|path| !path.as_os_str().is_empty() && self.0.is_match(path))
    }
}
