//! What `impact run` has learnt in this checkout: the tests and edges that the map lacks, the latest
//! times and outcomes, and the tests that stay selected until they pass. It only ever adds to a selection.

mod notes;
pub mod store;
mod troubles;

use impact_engine::learnt::{Learnt, Owed};
use impact_model::Outcome;

pub use self::notes::{FIRST_LEARNT, Latest, LearntCase, Notes, Pending};
use self::store::{Layer, Parts};
pub use self::troubles::{Trouble, Troubles};
use crate::project::Mapped;
use crate::selection::{Selection, seconds};
use crate::text;

/// As much of the layer as a selection needs: with no change, no edges.
pub(crate) fn read(mapped: Mapped<'_>, is_unchanged: bool, warnings: &mut Vec<String>) -> Option<Layer> {
    let layer = store::read(mapped.project, mapped.map, if is_unchanged { Parts::Notes } else { Parts::Edges });
    layer.map_err(|error| warnings.push(format!("{error}; what earlier runs learnt is left out"))).ok()
}

/// The layer as the engine takes it, without the tests whose files are gone.
pub(crate) fn learnt<'a>(mapped: Mapped<'_>, Layer { notes, edges, .. }: &'a Layer) -> Learnt<'a> {
    let mut known = rustc_hash::FxHashMap::default();
    let mut exists = |path: &'a str| *known.entry(path).or_insert_with(|| mapped.project.root.join(path).is_file());
    let mut owed = Vec::new();
    for (path, pending) in notes.pending.iter().filter(|(path, _)| exists(path)) {
        owed.extend(pending.iter().map(|it| Owed {
            path,
            name: it.name.as_deref(),
            number: it.number,
            has_failed: it.has_failed,
        }));
    }
    let cases = notes.learnt_cases().filter(|(_, case)| exists(&case.path));
    let cases = cases.map(|(number, case)| (number, (case.path.as_str(), case.name.as_str()))).collect();
    let failing = notes.latest.iter().filter(|it| it.outcome == Outcome::Failed).map(|it| it.number).collect();
    Learnt { failing, edges: (!edges.0.is_empty()).then_some(edges), cases, owed, asked: Vec::new() }
}

/// Says why there are tests to run though nothing has changed.
pub(crate) fn still_selected(learnt: &Learnt<'_>) -> Option<String> {
    // A whole file counts only where none of its cases is named.
    let by_file = learnt.owed.chunk_by(|a, b| a.path == b.path);
    let count: usize = by_file.map(|owed| owed.iter().filter(|it| it.name.is_some()).count().max(1)).sum();
    let tests = (count > 0).then(|| text::count(count, "test"))?;
    Some(format!("still selected: {tests} that an earlier `impact run` left failing or unfinished"))
}

/// Gives the selected cases their latest times and outcomes.
pub(crate) fn annotate(mapped: Mapped<'_>, selection: &mut Selection) {
    if selection.tests.is_empty() {
        return;
    }
    // `read` has warned of a layer that cannot be read.
    let Ok(Layer { notes, .. }) = store::read(mapped.project, mapped.map, Parts::Notes) else {
        return;
    };
    let learnt: rustc_hash::FxHashMap<(&str, &str), u32> =
        notes.learnt_cases().map(|(number, case)| ((case.path.as_str(), case.name.as_str()), number)).collect();
    for file in &mut selection.tests {
        for case in &mut file.cases {
            let number =
                case.id.map(|id| id.0).or_else(|| learnt.get(&(file.test.as_str(), case.name.as_str())).copied());
            if let Some(latest) = number.and_then(|number| notes.latest_of(number)) {
                case.last_outcome = Some(latest.outcome);
                case.seconds = latest.micros.map(|micros| micros as f64 / 1e6).or(case.seconds);
            }
        }
        file.seconds = seconds(&file.cases);
    }
}
