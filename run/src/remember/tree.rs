//! The files that the tests ran on, which may not be those that the run began with.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use crate::learnt::snapshot::{Snapshot, stamp};
use crate::learnt::sources::Sources;
use impact_map_format::shard::Unit;
use impact_map_format::{Recording, Topic};
use impact_selector::{Project, Result, conventions};

use crate::events::{Event, Tell};

/// Makes `snapshot` what the tests ran on. Gives the files of which that is not known, as they were saved meanwhile.
pub fn as_run(
    project: &Project,
    sources: &Sources<'_>,
    started_micros: u64,
    recordings: &[Recording],
    snapshot: &mut Snapshot,
    tell: Tell<'_>,
) -> Result<BTreeSet<String>> {
    let (before, after) = (&sources.files, project.repo.files(None)?);
    let differs = |path: &&String| before.get(*path) != after.get(*path);
    let mut unstable: BTreeSet<String> = before.keys().chain(after.keys()).filter(differs).cloned().collect();
    for path in inputs(recordings) {
        // The content may be back to what it was, while Ruby saw something else in between. Bundler touches its lock.
        let saved =
            project.repo.absolute(path).metadata().map_or(0, |it| it.ctime() * 1_000_000 + it.ctime_nsec() / 1000);
        let was_saved = saved as u64 > started_micros && !path.ends_with(".lock") && !path.ends_with(".locked");
        if before.contains_key(path) && (was_saved || unstable.contains(path)) {
            tell(Event::SavedMeanwhile(path));
            unstable.insert(path.to_owned());
        } else if !before.contains_key(path) && !conventions::is_scratch(path) {
            snapshot.ignored.insert(path.to_owned(), stamp(project, path) ^ u64::from(was_saved));
        }
    }
    unstable.iter().for_each(|path| snapshot.forget(path));
    Ok(unstable)
}

/// The files that the tests loaded or read, and did not write.
fn inputs(recordings: &[Recording]) -> BTreeSet<&str> {
    let keys = |topics: &'static [Topic]| {
        recordings.iter().flat_map(|it| &it.units).filter_map(move |unit| match unit {
            Unit::Probe { topic, key } if topics.contains(topic) => Some(key.as_str()),
            _ => None,
        })
    };
    let written: BTreeSet<&str> = keys(&[Topic::Wrote]).collect();
    keys(&[Topic::Read, Topic::Loaded, Topic::LoadedByChild]).filter(|path| !written.contains(path)).collect()
}
