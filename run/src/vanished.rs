//! The tests that a change deletes. One that is gone cannot fail, so a run names it.

use impact_map_format::Map;
use impact_selector::change::Change;
use impact_selector::{Findings, Result};
use rustc_hash::FxHashSet;

use crate::report::TestName;
use crate::roster::{Roster, Standing};

pub fn tests(map: &Map, change: &Change, findings: &Findings, roster: &Roster) -> Result<Vec<TestName>> {
    let mut gone = Vec::new();
    for (id, _) in findings.renamed.iter().filter(|(_, name)| name.is_none()) {
        let case = map.case(*id)?;
        gone.push((&map.file(case.file)?.path, &case.name));
    }
    let (lost, present): (Vec<_>, Vec<_>) = roster.cases.iter().partition(|case| case.standing == Standing::Gone);
    gone.extend(lost.iter().filter(|case| case.number.is_some()).map(|case| (&case.path, &case.name)));
    // One that has only moved is still there.
    let mut seen: FxHashSet<_> = present.iter().map(|case| &case.name).collect();
    gone.retain(|(path, name)| change.file(path).is_some() && seen.insert(name));
    Ok(gone.into_iter().map(|(path, name)| TestName { test: path.clone(), name: Some(name.clone()) }).collect())
}
