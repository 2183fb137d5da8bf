//! Whether the map is sound, and still describes the project.

use std::collections::BTreeMap;

use impact_map_format::{FileEntry, Info, MapData};
use impact_selector::git::Entry;
use impact_selector::storage::seconds_now;
use impact_selector::text::{count, number};
use impact_selector::{Error, Project, Result, conventions};

use super::check::Check;
use crate::commands::MapOption;

/// Both come well before `select` lowers its confidence.
const OLD_AFTER_DAYS: u64 = 30;
const DRIFTED_PERCENT: usize = 10;
const RENEW: &str = "run `impact map pull` for a newer map, or `impact record`";

type Files = BTreeMap<String, Entry>;

pub fn checks(project: &Project, option: &MapOption) -> Result<Vec<Check>> {
    let path = project.existing_map_path(option.map.as_deref());
    if !path.exists() {
        let cure = "run `impact record`, or `impact map pull` if your CI publishes maps";
        return Err(Error::unable(format!("there is no map at {}", path.display()), cure));
    }
    let data = project.open_map(option.map.as_deref())?.to_data()?;
    let files = project.repo.files(None)?;
    Ok(vec![soundness(&data), age(&data.info), drift(&data, &files), coverage(&data, &files)])
}

fn soundness(data: &MapData) -> Check {
    if data.info.partial.is_empty() {
        return Check::ok("map", format!("sound, with {}", count(data.cases.len(), "test")));
    }
    let cure = "run `impact record`, and let the suite run to its end";
    Check::warning("map", format!("partial: {}", data.info.partial.join("; ")), cure)
}

fn age(info: &Info) -> Check {
    let days = seconds_now().saturating_sub(info.recorded_at) / 86_400;
    let finding = format!("the map is {} old", count(days as usize, "day"));
    if days > OLD_AFTER_DAYS { Check::warning("age", finding, RENEW) } else { Check::ok("age", finding) }
}

fn drift(data: &MapData, files: &Files) -> Check {
    let is_source = |entry: &&FileEntry| !entry.ignored && !entry.symbols.is_empty();
    let sources: Vec<&FileEntry> = data.files.iter().map(|file| &file.entry).filter(is_source).collect();
    let edited = sources.iter().filter(|entry| entry.blob.as_ref() != files.get(&entry.path).map(|it| &it.id)).count();
    let added = files.keys().filter(|path| conventions::is_ruby(path) && data.file_index(path).is_none()).count();
    let finding = format!(
        "{} of {} changed since the recording, and {} added",
        number(edited),
        count(sources.len(), "source file"),
        number(added)
    );
    if (edited + added) * 100 > sources.len() * DRIFTED_PERCENT {
        Check::warning("drift", finding, RENEW)
    } else {
        Check::ok("drift", finding)
    }
}

fn coverage(data: &MapData, files: &Files) -> Check {
    let recorded = |path: &str| data.file_index(path).map(|index| &data.files[index].entry);
    let is_test = |path: &&String| recorded(path).map_or_else(|| conventions::is_test(path), |entry| entry.is_test);
    let (covered, missing): (Vec<&String>, Vec<&String>) =
        files.keys().filter(is_test).partition(|path| recorded(path).is_some_and(|entry| !entry.cases.is_empty()));
    let finding =
        format!("{} of {} recorded", number(covered.len()), count(covered.len() + missing.len(), "test file"));
    match missing.first() {
        None => Check::ok("coverage", finding),
        Some(example) => Check::warning(
            "coverage",
            format!("{finding}; among those left out is {example}"),
            "add them with `impact record --update -- COMMAND`, where COMMAND runs them",
        ),
    }
}
