//! Whether a boot would have gone the same way under another caller's variables.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::surroundings::{is_read_natively, is_shell_bookkeeping};

pub type Variables = BTreeMap<OsString, OsString>;

/// The resident's socket, for a process that may hand its work to a checkpoint.
pub const SOCKET: &str = "IMPACT_RESIDENT";
/// Set in a boot that leaves checkpoints, and runs no test.
pub const WARM_UP: &str = "IMPACT_WARM_UP";
/// The test helpers that the planned files would load first anyway.
pub const HELPERS: &str = "IMPACT_HELPERS";
/// The seconds for which a fork may report nothing before it counts as hung.
pub const PATIENCE: &str = "IMPACT_PATIENCE";
/// A fork is told of these when it resumes.
const OF_ONE_RUN: [&str; 6] = ["IMPACT_RUN", "IMPACT_SHARDS", "IMPACT_EXTENSION", WARM_UP, HELPERS, PATIENCE];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment {
    pub at_start: Variables,
    pub read: BTreeSet<OsString>,
    pub was_listed: bool,
}

impl Environment {
    /// Each variable that differs, with its new value.
    pub fn changes<'a>(&'a self, now: &'a Variables) -> impl Iterator<Item = (&'a OsString, Option<&'a OsString>)> {
        let names: BTreeSet<_> = self.at_start.keys().chain(now.keys()).collect();
        names.into_iter().filter(|name| self.at_start.get(*name) != now.get(*name)).map(|name| (name, now.get(name)))
    }

    pub fn suits(&self, now: &Variables) -> bool {
        !self.changes(now).any(|(name, _)| {
            let text = name.to_string_lossy();
            let is_seen = self.was_listed || self.read.contains(name) || is_read_natively(&text);
            is_seen && !OF_ONE_RUN.contains(&&*text) && !is_shell_bookkeeping(&text)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_variable_that_the_boot_may_have_seen_counts() {
        let with = |name: &str| Variables::from([(name.into(), "1".into())]);
        let mut environment = Environment { read: ["RATE".into()].into(), ..Environment::default() };
        assert!(["OTHER", "IMPACT_RUN", "SHLVL"].iter().all(|name| environment.suits(&with(name))));
        assert!(["RATE", "TZ", "PGHOST", "IMPACT_ROOT"].iter().all(|name| !environment.suits(&with(name))));
        environment.was_listed = true;
        assert!(!environment.suits(&with("OTHER")));
    }
}
