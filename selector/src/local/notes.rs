//! What is known of single cases. A case's number is its id in the map, or counts on from [`FIRST_LEARNT`].

use std::collections::BTreeMap;

use impact_map_format::{BlobId, CaseId, Framework, Map, Outcome};
use serde::{Deserialize, Serialize};

use super::troubles::Troubles;
use crate::Result;

pub const FIRST_LEARNT: u32 = 1 << 24;

/// A case that has run here and is not in the map.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LearntCase {
    pub path: String,
    pub name: String,
    pub locator: String,
    pub framework: Framework,
    pub line: u32,
    /// The version of its file that the line is in.
    pub blob: BlobId,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Latest {
    pub number: u32,
    pub outcome: Outcome,
    /// None if only failures were timed, which end early.
    pub micros: Option<u64>,
}

/// A case that stays selected until it passes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    pub number: Option<u32>,
    /// None stands for the whole file.
    pub name: Option<String>,
    pub has_failed: bool,
    /// Where the change began that it was selected for.
    pub base: Option<BlobId>,
    /// Microseconds since 1970.
    pub since: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    /// The fingerprint of the map that the numbers belong to.
    pub map: u64,
    /// None where a case no longer exists, so that no number is used twice.
    pub learnt: Vec<Option<LearntCase>>,
    /// Sorted by number.
    pub latest: Vec<Latest>,
    /// By test file.
    pub pending: BTreeMap<String, Vec<Pending>>,
    pub troubles: Troubles,
}

impl Notes {
    pub fn learnt_case(&self, number: u32) -> Option<&LearntCase> {
        self.learnt.get(number.checked_sub(FIRST_LEARNT)? as usize)?.as_ref()
    }

    pub fn learnt_cases(&self) -> impl Iterator<Item = (u32, &LearntCase)> {
        (FIRST_LEARNT..).zip(&self.learnt).filter_map(|(number, case)| Some((number, case.as_ref()?)))
    }

    pub fn latest_of(&self, number: u32) -> Option<&Latest> {
        self.latest.binary_search_by_key(&number, |latest| latest.number).ok().map(|at| &self.latest[at])
    }

    /// What is still true under another map: the troubles, and the pending cases.
    pub(super) fn carried_to(self, map: &Map) -> Result<Self> {
        let mut carried = Self { map: map.fingerprint(), troubles: self.troubles.carried_to(map)?, ..Self::default() };
        for (path, pending) in self.pending {
            let numbers = map.find_file(&path)?.map_or(0..0, |(_, entry)| entry.cases.clone());
            let cases = numbers.map(|number| Ok((number, map.case(CaseId(number))?))).collect::<Result<Vec<_>>>()?;
            let mut kept: Vec<Pending> = Vec::new();
            for one in pending {
                // A map that was made elsewhere has not seen this checkout's edits, so a failure has to pass here.
                let is_superseded =
                    !one.has_failed && map.info().recorded_at >= one.since / 1_000_000 && map.info().partial.is_empty();
                let namesakes: Vec<_> =
                    cases.iter().filter(|(_, case)| one.name.as_ref() == Some(&case.name)).collect();
                if namesakes.is_empty() && (!is_superseded || cases.is_empty()) {
                    kept.push(Pending { number: None, ..one.clone() });
                }
                for (number, _) in namesakes {
                    if !is_superseded && kept.iter().all(|other| other.number != Some(*number)) {
                        kept.push(Pending { number: Some(*number), ..one.clone() });
                    }
                }
            }
            if !kept.is_empty() {
                carried.pending.insert(path, kept);
            }
        }
        Ok(carried)
    }
}
