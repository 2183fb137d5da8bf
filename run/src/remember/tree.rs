//! The files that the tests ran on, which may not be those that the run began with.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use crate::learnt::ignored::Input;
use crate::learnt::snapshot::Snapshot;
use crate::learnt::sources::Sources;
use impact_map_format::shard::Unit;
use impact_map_format::{Recording, Topic};
use impact_selector::environment::Environment;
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
            let (key, stamp) = Input::Read(path).stamped(project, before);
            snapshot.ignored.insert(key, stamp ^ u64::from(was_saved));
        }
    }
    let is_unseen =
        |path: &&str| !before.contains_key(*path) && !conventions::is_scratch(path) && !path.starts_with("../");
    for path in keys(recordings, &[Topic::Probed]).filter(is_unseen) {
        snapshot.ignored.extend([Input::Probed(path).stamped(project, before)]);
    }
    for pattern in keys(recordings, &[Topic::Listed]).filter(is_unseen) {
        snapshot.ignored.extend([Input::Listed(pattern).stamped(project, before)]);
    }
    let environment = Environment::new(project, []);
    for name in keys(recordings, &[Topic::Variable]).filter(|name| !name.ends_with('=') && environment.counts(name)) {
        snapshot.ignored.extend([Input::Variable(name).stamped(project, before)]);
    }
    unstable.iter().for_each(|path| snapshot.forget(path));
    Ok(unstable)
}

fn keys<'a>(recordings: &'a [Recording], topics: &'static [Topic]) -> impl Iterator<Item = &'a str> {
    recordings.iter().flat_map(|it| &it.units).filter_map(move |unit| match unit {
        Unit::Probe { topic, key } if topics.contains(topic) => Some(key.as_str()),
        _ => None,
    })
}

/// The files that the tests loaded or read, and did not write.
fn inputs(recordings: &[Recording]) -> BTreeSet<&str> {
    let written: BTreeSet<&str> = keys(recordings, &[Topic::Wrote]).collect();
    keys(recordings, &[Topic::Read, Topic::Loaded, Topic::LoadedByChild]).filter(|it| !written.contains(it)).collect()
}
