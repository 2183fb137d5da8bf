//! Which test files have changed together with which other files. `impact record` reads the history
//! and keeps the result in the map, so that `select` never walks it.
//!
//! Each file keeps the 12 test files that changed with it most often. A test's share is the number of commits that
//! changed both, divided by two more than the number that changed the file with any test. Merges and commits of over
//! 30 files are left out, and renames are not followed. When the whole suite has to run, the tests with a share of a
//! tenth or more are listed to run first.

use std::collections::BTreeMap;

use impact_map_format::{Map, MapData, Node, Topic, symbols_of};

use crate::git::{ObjectId, Repo};
use crate::{Result, conventions};

const MOST_COMMITS: usize = 5000;
/// A commit of more files is a sweep, which ties none of them to another.
const LARGEST_COMMIT: usize = 30;
const MOST_PARTNERS: usize = 12;
/// Commits that are imagined to have gone otherwise, so that one of one is not a certainty.
const DOUBT: usize = 2;

/// Test files, each with its share of the commits that changed some file along with tests.
pub type Partners<'a> = Vec<(&'a str, f64)>;

/// For each file, its commonest partners and their shares in percent.
#[derive(Debug, Default)]
pub struct CoChanges(BTreeMap<String, Vec<(String, usize)>>);

impl CoChanges {
    /// From `head` back. History only helps, so one that cannot be read counts as empty.
    pub fn read(repo: &Repo, head: &ObjectId) -> Self {
        // Git would fetch the trees of each commit, one request at a time.
        let filters = repo.git(&["config", "--get-regexp", r"^remote\..*\.partialclonefilter$"]).unwrap_or_default();
        if String::from_utf8_lossy(&filters).contains("tree:") {
            return Self::default();
        }
        let (most, within) = (format!("--max-count={MOST_COMMITS}"), format!("--relative={}", repo.prefix()));
        let listing = ["-z", "--name-only", "--no-renames", "--no-merges", "--no-show-signature", "--format=%x00"];
        let log = repo.git(
            &[&["-c", "log.showRoot=false", "log", &most, &within], &listing[..], &[&head.to_string(), "--"]].concat(),
        );
        Self::count(&String::from_utf8_lossy(&log.unwrap_or_default()))
    }

    /// Each commit is an empty field, then its paths.
    fn count(log: &str) -> Self {
        let fields: Vec<&str> = log.split('\0').map(|field| field.trim_start_matches('\n')).collect();
        let mut counts: BTreeMap<&str, (usize, BTreeMap<&str, usize>)> = BTreeMap::new();
        for paths in fields.split(|field| field.is_empty()).filter(|paths| paths.len() <= LARGEST_COMMIT) {
            let (tests, others): (Vec<&str>, Vec<&str>) = paths.iter().partition(|path| conventions::is_test(path));
            for path in others.into_iter().filter(|_| !tests.is_empty()) {
                let (commits, together) = counts.entry(path).or_default();
                *commits += 1;
                tests.iter().for_each(|test| *together.entry(test).or_default() += 1);
            }
        }
        let commonest = |(path, (commits, together)): (&str, (usize, BTreeMap<&str, usize>))| {
            let percent = |(test, count): (&str, usize)| (test.to_owned(), 100 * count / (commits + DOUBT));
            let mut partners: Vec<_> = together.into_iter().map(percent).filter(|(_, share)| *share > 0).collect();
            partners.sort_by_key(|(_, share)| std::cmp::Reverse(*share));
            partners.truncate(MOST_PARTNERS);
            (path.to_owned(), partners)
        };
        Self(counts.into_iter().map(commonest).collect())
    }

    /// Files that the map does not have are left out. A shallow clone has no history, and leaves what the map had.
    pub fn add_to(&self, data: &mut MapData) {
        data.keys.retain(|(topic, _), _| *topic != Topic::CoChanged || self.0.is_empty());
        for (path, partners) in &self.0 {
            for (test, percent) in partners {
                let entry = data.file_index(path).and(data.file_index(test)).map(|index| &data.files[index].entry);
                if let Some(first) = entry.filter(|entry| !entry.symbols.is_empty()).map(|entry| entry.symbol_id(0)) {
                    data.add_node(Topic::CoChanged, &format!("{path}//{percent:02}"), Node::Symbol(first));
                }
            }
        }
    }
}

/// A file's partners, by the history that is given or else by the map's.
pub fn partners<'a>(map: &'a Map, given: Option<&'a CoChanges>, path: &str) -> Result<Partners<'a>> {
    let Some(history) = given else { return recorded_partners(map, path) };
    Ok(history
        .0
        .get(path)
        .into_iter()
        .flatten()
        .map(|(test, percent)| (test.as_str(), *percent as f64 / 100.0))
        .collect())
}

/// What [`CoChanges::add_to`] stored. Merged maps may give a test several shares, and the largest counts.
fn recorded_partners<'a>(map: &'a Map, path: &str) -> Result<Partners<'a>> {
    let (prefix, mut shares) = (format!("{path}//"), BTreeMap::new());
    for (key, tests) in map.keys_under(Topic::CoChanged, &prefix)? {
        let percent = key[prefix.len()..].parse::<u8>().unwrap_or(0).min(100);
        for id in symbols_of(&map.set(tests)?) {
            shares.insert(map.file(map.locate(id)?.0)?.path.as_str(), f64::from(percent) / 100.0);
        }
    }
    Ok(shares.into_iter().collect())
}
