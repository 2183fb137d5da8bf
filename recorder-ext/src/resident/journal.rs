//! All that a warm-up has learnt from outside, whoever asked and wherever it lies. A map keeps much less.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use impact_checkpoint::environment::{Environment, WARM_UP};
use impact_checkpoint::inputs::{Input, Inputs, LoadPath, without_ending};
use impact_checkpoint::listing::Listing;
use impact_checkpoint::messages::Identity;
use rustc_hash::{FxHashMap, FxHashSet};

use super::descriptors;

/// They have no content that lasts.
const VIRTUAL: [&str; 3] = ["/dev", "/proc", "/sys"];

static JOURNAL: Mutex<Option<Journal>> = Mutex::new(None);
static IS_KEPT: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Journal {
    repository: PathBuf,
    pub identity: Identity,
    pub environment: Environment,
    pub rubys_descriptors: Vec<RawFd>,
    /// What the boot has done that no later fork could stand by.
    pub obstacle: Option<&'static str>,
    stamps: FxHashMap<Input, u64>,
    /// What the boot made, changed or removed. A fresh boot would do so again, so it has to stay as it was left.
    effects: BTreeSet<PathBuf>,
    missed_features: BTreeSet<String>,
}

pub fn start(repository: &Path) {
    if std::env::var_os(WARM_UP).is_some() {
        let rubys_descriptors = descriptors::open().into_iter().map(|(number, _)| number).collect();
        let journal = Journal { repository: repository.to_owned(), rubys_descriptors, ..Journal::default() };
        *JOURNAL.lock().unwrap_or_else(PoisonError::into_inner) = Some(journal);
        IS_KEPT.store(true, Relaxed);
    }
}

pub fn stop() {
    IS_KEPT.store(false, Relaxed);
}

#[inline]
pub fn is_kept() -> bool {
    IS_KEPT.load(Relaxed)
}

/// `action` must not call Ruby.
pub fn with<T>(action: impl FnOnce(&mut Journal) -> T) -> Option<T> {
    is_kept().then(|| JOURNAL.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(action)).flatten()
}

pub fn absolute(path: &[u8]) -> PathBuf {
    let path = Path::new(OsStr::from_bytes(path));
    std::path::absolute(path).or_else(|_| std::env::current_dir()).unwrap_or_default()
}

impl Journal {
    /// Called before the process looks, so that a save in between cannot pass for what it saw.
    pub fn note(&mut self, input: Input) {
        if !self.stamps.contains_key(&input) && !VIRTUAL.iter().any(|folder| input.path().starts_with(folder)) {
            let stamp = input.stamp(&self.repository);
            self.stamps.insert(input, stamp);
        }
    }

    pub fn note_effect(&mut self, path: PathBuf) {
        self.effects.insert(path);
    }

    pub fn note_missed_feature(&mut self, name: &str) {
        let stem = without_ending(name).unwrap_or(name);
        if stem.starts_with(['/', '.']) {
            self.note(Input::Kind(absolute(format!("{stem}.rb").as_bytes()).into()));
        } else {
            self.missed_features.insert(stem.to_owned());
        }
    }

    pub fn inputs(&mut self, features: &[String], load_path: &[String]) -> Inputs {
        let effects = self.effects.clone();
        let is_outdated = |input: &Input| match input {
            Input::Names(_) => {
                effects.iter().any(|it| it.starts_with(input.path()) && it.starts_with(&self.repository))
            }
            _ => effects.contains(input.path()),
        };
        let outdated = Vec::from_iter(self.stamps.extract_if(|input, _| is_outdated(input)).map(|(input, _)| input));
        outdated.into_iter().for_each(|input| self.note(input));
        for path in std::mem::take(&mut self.effects) {
            self.note(if path.is_dir() {
                Input::Names(Listing::of_folder(&path))
            } else {
                Input::Content(path.into())
            });
        }

        let folders: FxHashSet<PathBuf> = load_path.iter().map(|folder| absolute(folder.as_bytes())).collect();
        let mut required = self.missed_features.clone();
        for feature in features.iter().filter(|feature| feature.starts_with('/')) {
            let stem = Path::new(without_ending(feature).unwrap_or(feature));
            let homes = stem.ancestors().skip(1).filter(|folder| folders.contains(*folder));
            required.extend(homes.filter_map(|home| Some(stem.strip_prefix(home).ok()?.to_str()?.to_owned())));
        }
        let is_own = |folder: &PathBuf| {
            folder.starts_with(&self.repository) && !impact_map_format::is_in_installed_gem(&folder.to_string_lossy())
        };
        let own = folders.into_iter().filter(is_own).map(OsString::from).collect();
        let mut stamped = Vec::from_iter(self.stamps.iter().map(|(input, stamp)| (input.clone(), *stamp)));
        // A check ends at the first change, which is likeliest among the project's files.
        stamped.sort_by_key(|(input, _)| !input.path().starts_with(&self.repository));
        Inputs { stamped, load_path: LoadPath::new(own, required) }
    }
}
