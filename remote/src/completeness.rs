//! Whether a map covers enough of its suite for others to rely on it.

use impact_map_format::Map;
use impact_selector::{Error, Result, conventions, text};

/// Refuses the map of a run that was cut short.
pub fn check_finished(map: &Map) -> Result<()> {
    let reasons = &map.info().partial;
    if reasons.is_empty() {
        return Ok(());
    }
    Err(Error::unable(
        format!("the map is partial, and is not pushed: {}", reasons.join("; ")),
        "record again, and let the suite run to its end on every node",
    ))
}

/// Refuses what looks like one node's share. Many projects never record their system tests, so those do not count.
pub fn check_whole(map: &Map) -> Result<()> {
    let (mut total, mut missing) = (0, Vec::new());
    for file in map.files() {
        let (_, entry) = file?;
        if entry.is_test && !(entry.cases.is_empty() && conventions::is_system_test(&entry.path)) {
            total += 1;
            missing.extend(entry.cases.is_empty().then_some(&entry.path));
        }
    }
    if missing.len() * 10 <= total {
        return Ok(());
    }
    let (lacking, all) = (text::number(missing.len()), text::count(total, "test file"));
    Err(Error::unable(
        format!("the map is partial, and is not pushed: it lacks {lacking} of {all}, such as {}", missing[0]),
        "join the maps of all nodes with `impact map merge`; if no job runs those files, push with `--force`",
    ))
}
