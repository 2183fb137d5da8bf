//! Tells what the suite writes from what the user saves, so that no run starts the next.

use std::collections::{BTreeMap, BTreeSet};

use impact_selector::change::is_parsed;

use super::saves::Saves;

/// A file that changes during this many runs in a row no longer cancels one. It may be the suite's after all.
const RUNS_TO_DOUBT: u32 = 2;
/// After this many that ran to their end, it is taken for the suite's until it changes between runs.
const RUNS_TO_IGNORE: u32 = 2;

#[derive(Default)]
pub struct Outputs {
    /// The suite has been seen to write these.
    known: BTreeSet<String>,
    runs_in_a_row: BTreeMap<String, u32>,
    in_this_run: BTreeSet<String>,
    /// Those of them that have not cancelled it.
    held: BTreeSet<String>,
}

impl Outputs {
    /// Of what changed during a run, the files that surely outdate it.
    pub fn sift(&mut self, mut changed: BTreeSet<String>, saves: &Saves) -> BTreeSet<String> {
        // What a C library or another program writes is not seen, but is seldom a source or in a commit.
        changed.retain(|path| !self.known.contains(path) && (is_code(path) || saves.is_committed(path)));
        self.in_this_run.extend(changed.iter().cloned());
        let is_in_doubt = |path: &String| self.runs_in_a_row.get(path).is_some_and(|runs| *runs >= RUNS_TO_DOUBT);
        self.held.extend(changed.extract_if(.., is_in_doubt));
        changed
    }

    pub fn note_saves(&mut self, saved: &BTreeSet<String>) {
        self.runs_in_a_row.retain(|path, _| !saved.contains(path));
    }

    /// Gives the files that turn out to need another run.
    pub fn end_run(&mut self, written: Vec<String>) -> BTreeSet<String> {
        self.known = written.into_iter().chain(self.known.iter().filter(|it| !is_code(it)).cloned()).collect();
        let runs = |path: String| (path.clone(), self.runs_in_a_row.get(&path).map_or(1, |runs| runs + 1));
        self.runs_in_a_row = std::mem::take(&mut self.in_this_run).into_iter().map(runs).collect();
        let mut held = std::mem::take(&mut self.held);
        let is_persistent =
            |path: &String| self.runs_in_a_row[path] >= RUNS_TO_DOUBT + RUNS_TO_IGNORE && !is_code(path);
        held.retain(|path| !self.known.contains(path) && !is_persistent(path));
        held
    }
}

fn is_code(path: &str) -> bool {
    is_parsed(path) && !impact_selector::conventions::is_asset(path) && !path.ends_with(".html")
}
