//! The cases that have failed, or been flaky, in this checkout lately. They outlive a map.

use std::collections::BTreeMap;

use impact_map_format::{CaseId, Map};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::storage::seconds_now;

const REMEMBERED_SECONDS: u64 = 30 * 86_400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trouble {
    Failed,
    /// It both passed and failed on identical code.
    Flaky,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Incident {
    path: String,
    name: String,
    trouble: Trouble,
    at: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Troubles(BTreeMap<u32, Incident>);

impl Incident {
    fn is_recent(&self) -> bool {
        seconds_now().saturating_sub(self.at) < REMEMBERED_SECONDS
    }
}

impl Troubles {
    /// What `impact run` has seen of a case in the last 30 days. The map has its recorded outcome.
    pub fn of(&self, case: CaseId) -> Option<Trouble> {
        self.0.get(&case.0).filter(|it| it.is_recent()).map(|it| it.trouble)
    }

    pub fn note(&mut self, number: u32, path: &str, name: &str, trouble: Trouble) {
        let trouble = self.of(CaseId(number)).map_or(trouble, |earlier| earlier.max(trouble));
        self.0.insert(number, Incident { path: path.to_owned(), name: name.to_owned(), trouble, at: seconds_now() });
    }

    pub fn forget_old(&mut self) {
        self.0.retain(|_, incident| incident.is_recent());
    }

    pub(super) fn carried_to(self, map: &Map) -> Result<Self> {
        let mut carried = Self::default();
        for incident in self.0.into_values() {
            for number in map.find_file(&incident.path)?.map_or(0..0, |(_, entry)| entry.cases.clone()) {
                if map.case(CaseId(number))?.name == incident.name {
                    carried.0.insert(number, incident.clone());
                }
            }
        }
        Ok(carried)
    }
}
