//! The answer of `why`.

use std::collections::BTreeMap;

use impact_selector::text::{count, number};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};

use super::{Few, line};

const MOST_NAMES: usize = 3;
const MOST_CHAINS: usize = 2;

/// As the command prints them.
#[derive(Deserialize)]
pub struct Explanations {
    tests: Vec<Explanation>,
}

#[derive(Deserialize)]
struct Explanation {
    test: String,
    name: Option<String>,
    selected: bool,
    chains: Vec<Vec<String>>,
    note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(transform = crate::schema::without_formats)]
pub struct Explained {
    summary: String,
    /// Tests with the same explanation stand together, the selected first.
    groups: Few<Group>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Group {
    tests: Few<String>,
    selected: bool,
    /// Each leads step by step from the change to the test.
    chains: Vec<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl Explained {
    pub fn of(Explanations { tests }: &Explanations, limit: usize) -> Self {
        let mut alike: BTreeMap<_, Vec<&String>> = BTreeMap::new();
        for test in tests {
            let chains = &test.chains[..test.chains.len().min(MOST_CHAINS)];
            alike
                .entry((!test.selected, chains, &test.note))
                .or_default()
                .push(test.name.as_ref().unwrap_or(&test.test));
        }
        let selected = tests.iter().filter(|test| test.selected).count();
        Self {
            summary: format!("{} of {} selected.", number(selected), count(tests.len(), "test")),
            groups: Few::of(alike, limit, |((is_left_out, chains, note), names)| Group {
                tests: Few::of(names, MOST_NAMES, |name| line(name)),
                selected: !is_left_out,
                chains: chains.iter().map(|chain| chain.iter().map(|step| line(step)).collect()).collect(),
                note: note.clone(),
            }),
        }
    }
}
