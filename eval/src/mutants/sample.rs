//! Chooses mutants: the kinds take turns, and the seed decides the files and places.
//!
//! Any file that the suite loads or reads may be chosen, whichever of its lines ran, except tests, boot code and the
//! files that select the whole suite.

use std::collections::BTreeSet;

use impact_map_format::{FileEntry, FileRole, Topic};
use impact_selector::git::EntryKind;
use impact_selector::text::LARGEST_TEXT;
use impact_selector::{Result, Selector, conventions, text};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::kinds::{self, KINDS};
use crate::faults::Fault;
use crate::trial::belongs_to_tests;

/// `within` are the files and folders to mutate; none means all.
pub fn mutants(selector: &Selector, within: &[String], count: usize, seed: u64) -> Result<Vec<Fault>> {
    let paths = files(selector, within)?;
    let lot = |name: String| xxh3_64_with_seed(name.as_bytes(), seed);
    let mut kinds = Vec::from(KINDS);
    kinds.sort_by_key(|kind| lot((*kind).to_owned()));

    let (mut mutants, mut ids) = (Vec::new(), BTreeSet::new());
    while mutants.len() < count && !kinds.is_empty() {
        let (kind, turn) = (kinds.remove(0), mutants.len());
        let mut fitting: Vec<&str> = paths.iter().copied().filter(|path| kinds::fits(kind, path)).collect();
        fitting.sort_by_cached_key(|path| lot(format!("{turn} {path}")));
        let in_file = |path: &str| {
            let bytes = std::fs::read(selector.project.root.join(path)).ok().filter(|it| it.len() <= LARGEST_TEXT)?;
            let source = String::from_utf8(text::normalize(&bytes).into_owned()).ok()?;
            let mut sites: Vec<_> =
                kinds::sites(path, &source).into_iter().filter(|it| it.kind == kind).enumerate().collect();
            sites.sort_by_cached_key(|(index, _)| lot(format!("{turn} {index}")));
            let is_sound = |fault: &Fault| {
                fault
                    .apply(source.as_bytes())
                    .is_some_and(|new| !conventions::is_ruby(path) || impact_syntax::ruby::parses(&new))
            };
            let mut faults = sites.iter().map(|(_, site)| kinds::fault(site, path, &source));
            faults.find(|fault| !ids.contains(&fault.id) && is_sound(fault))
        };
        if let Some(mutant) = fitting.into_iter().find_map(in_file) {
            ids.insert(mutant.id.clone());
            mutants.push(mutant);
            kinds.push(kind);
        }
    }
    Ok(mutants)
}

/// The files that the suite loads or reads. Which of their lines it runs plays no part, since that
/// is the knowledge on trial.
fn files<'a>(selector: &'a Selector, within: &[String]) -> Result<Vec<&'a str>> {
    let map = &selector.map;
    let present = selector.project.repo.files(None)?;
    let is_used = |entry: &FileEntry| -> Result<bool> {
        let is_read = |topic| map.lookup(topic, &entry.path).map(|nodes| !nodes.is_empty());
        Ok(entry.role != FileRole::NotRun || is_read(Topic::Read)? || is_read(Topic::LocaleFile)?)
    };
    let mut paths = Vec::new();
    for file in map.files() {
        let (_, entry) = file?;
        let path = entry.path.as_str();
        let is_wanted = present.get(path).is_some_and(|it| it.kind == EntryKind::File)
            && (within.is_empty() || within.iter().any(|folder| std::path::Path::new(path).starts_with(folder)))
            && !belongs_to_tests(map, path)
            && !conventions::is_whole_suite(path)
            && !conventions::is_schema(path)
            // Which database the suite wipes is not to be played with.
            && text::stem(path) != "database"
            && (!conventions::is_boot(path) || conventions::is_routes(path));
        if is_wanted && is_used(entry)? {
            paths.push(path);
        }
    }
    Ok(paths)
}
