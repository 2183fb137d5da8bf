//! Whether a map covers enough of its suite for others to rely on it.

use impact_map_format::{FileRole, Map, Topic};
use impact_selector::git::Repo;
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
        if entry.is_test && !(entry.cases.is_empty() && conventions::may_drive_a_browser(&entry.path)) {
            total += 1;
            let is_known = !entry.cases.is_empty() || !map.lookup(Topic::Due, &entry.path)?.is_empty();
            missing.extend((!is_known).then_some(&entry.path));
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

/// Refuses a map of other code than its commit has. It would take the place of the commit's own, for everyone.
pub fn check_committed(repo: &Repo, map: &Map, commit: &str) -> Result<()> {
    // Where the commit is not at hand, as in a job that only publishes, there is nothing to compare with.
    let Ok(commit) = repo.commit(commit) else { return Ok(()) };
    let mut committed = repo.files(Some(&commit))?;
    let mut edited = None;
    for file in map.files() {
        let (_, entry) = file?;
        let is_used =
            || Result::Ok(entry.role != FileRole::NotRun || !map.lookup(Topic::Read, &entry.path)?.is_empty());
        if committed.remove(&entry.path).map(|it| it.id) != entry.blob
            && !entry.ignored
            && entry.blob.is_some()
            && is_used()?
        {
            edited.get_or_insert(entry.path.clone());
        }
    }
    let Some(path) = edited.or(committed.into_keys().find(|path| crate::merge::is_source(path))) else { return Ok(()) };
    Err(Error::unable(
        format!("the map was recorded with uncommitted changes to {path}, and is not pushed"),
        "commit them and run `impact run --refresh`, or push with `--force`",
    ))
}
