//! How the boots of a run went.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use impact_map_format::shard::Unit;
use impact_map_format::{Recording, Topic};

use crate::messages::Attempt;
use crate::report::SuiteError;

pub struct Course {
    pub has_booted: bool,
    pub recordings: Vec<Recording>,
    pub errors: Vec<SuiteError>,
    pub was_interrupted: bool,
    /// The runner went through all that it was given.
    pub is_complete: bool,
    /// A focus, a filter or a dry run kept cases from running.
    pub was_filtered: bool,
    /// What was kept from running stays selected, since another run would not leave it out.
    pub keeps_owing: bool,
    /// The command failed, and perhaps not only for its failing tests.
    pub has_doubtful_status: bool,
    /// How many cases a queue gave to other workers.
    pub elsewhere: Option<usize>,
    pub first_failure: Option<SystemTime>,
    /// By case: how it did at the base, or None if it is not there.
    pub at_base: BTreeMap<usize, Option<Attempt>>,
    /// The cases that have run again in the company of an earlier failure.
    pub replayed: BTreeSet<usize>,
    /// By case: whether it passes after the tests around it.
    pub with_neighbours: BTreeMap<usize, bool>,
    /// Where the tests' own output was kept.
    pub log: Option<String>,
}

impl Course {
    pub fn written(&self) -> Vec<String> {
        let path = |unit: &Unit| match unit {
            Unit::Probe { topic: Topic::Wrote, key } => Some(key.clone()),
            _ => None,
        };
        self.recordings.iter().flat_map(|recording| &recording.units).filter_map(path).collect()
    }
}

impl Default for Course {
    /// That of a run with nothing to do.
    fn default() -> Self {
        Self {
            has_booted: false,
            recordings: Vec::new(),
            errors: Vec::new(),
            was_interrupted: false,
            is_complete: true,
            was_filtered: false,
            keeps_owing: false,
            has_doubtful_status: false,
            elsewhere: None,
            first_failure: None,
            replayed: BTreeSet::new(),
            with_neighbours: BTreeMap::new(),
            at_base: BTreeMap::new(),
            log: None,
        }
    }
}
