//! How the boots of a run went.

use std::collections::BTreeMap;
use std::time::SystemTime;

use impact_map_format::Recording;

use crate::messages::Attempt;
use crate::report::SuiteError;

pub struct Course {
    pub has_booted: bool,
    pub recordings: Vec<Recording>,
    pub errors: Vec<SuiteError>,
    pub was_interrupted: bool,
    /// The runner went through all that it was given.
    pub is_complete: bool,
    pub first_failure: Option<SystemTime>,
    /// By case: how it did at the base, or None if it is not there.
    pub at_base: BTreeMap<usize, Option<Attempt>>,
    /// Where the tests' own output was kept.
    pub log: Option<String>,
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
            first_failure: None,
            at_base: BTreeMap::new(),
            log: None,
        }
    }
}
