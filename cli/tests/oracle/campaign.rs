//! Plays seed after seed, on several threads: one recording a seed, and many edits on each recording.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Mutex;
use std::{fs, thread};

use crate::checkout::{Checkout, Tool};
use crate::grammar::{self, Construct};
use crate::history::History;
use crate::judge::judge;
use crate::scenario;
use crate::shrink::{Finding, shrink};
use crate::tally::{Report, Tally};

/// With this many, and more than there are good ones, more seeds will not help.
const MOST_BAD_SEEDS: usize = 10;

pub struct Plan {
    pub seeds: Seeds,
    /// Which of each seed's edits.
    pub edits: Range<usize>,
    pub jobs: usize,
    /// Later misses of a kind are written as they were found.
    pub shrinks_of_a_kind: usize,
    pub shrink_attempts: usize,
    pub tool: Tool,
    /// Where the scenarios go.
    pub folder: PathBuf,
}

pub enum Seeds {
    These(&'static [u64]),
    /// The first, and as many more as it takes.
    From {
        first: u64,
        breaking_edits: usize,
    },
}

struct Campaign<'a> {
    plan: &'a Plan,
    grammar: Vec<Construct>,
    tally: Mutex<Tally>,
    misses_by_kind: Mutex<BTreeMap<String, usize>>,
}

pub fn run(plan: &Plan) -> Tally {
    let campaign =
        Campaign { plan, grammar: grammar::constructs(), tally: Mutex::default(), misses_by_kind: Mutex::default() };
    thread::scope(|scope| {
        for _ in 0..plan.jobs {
            scope.spawn(|| campaign.work());
        }
    });
    campaign.tally.into_inner().unwrap()
}

impl Campaign<'_> {
    fn work(&self) {
        while let Some(seed) = self.next_seed() {
            match catch_unwind(AssertUnwindSafe(|| self.play(seed))) {
                Ok(Some(())) => {}
                Ok(None) => self.tally.lock().unwrap().unusable_seeds.push(seed),
                Err(panic) => {
                    let message = panic.downcast_ref::<String>().map_or("a panic", String::as_str);
                    self.tally.lock().unwrap().faults.push(format!("seed {seed}: {message}"));
                }
            }
        }
    }

    fn next_seed(&self) -> Option<u64> {
        let mut tally = self.tally.lock().unwrap();
        let bad = tally.unusable_seeds.len() + tally.faults.len();
        let seed = match self.plan.seeds {
            Seeds::These(seeds) => *seeds.get(tally.seeds)?,
            Seeds::From { breaking_edits, .. } if tally.seeds > 0 && tally.breaking >= breaking_edits => return None,
            Seeds::From { .. } if bad >= MOST_BAD_SEEDS && bad * 2 > tally.seeds => {
                tally.faults.push("gave up, as most seeds could not be played".into());
                return None;
            }
            Seeds::From { first, .. } => first + tally.seeds as u64,
        };
        tally.seeds += 1;
        Some(seed)
    }

    fn play(&self, seed: u64) -> Option<()> {
        let mut scratch = Checkout::new();
        let Some(history) = History::generate(&self.grammar, seed, &mut scratch) else {
            self.write(&format!("unusable-{seed}.log"), &scratch.describe());
            return None;
        };
        let mut checkout = history.play(&self.plan.tool)?;
        for number in self.plan.edits.clone() {
            let edit = history.edit(&self.grammar, seed, number);
            let verdict = judge(&mut checkout, &self.plan.tool, &edit.project);
            self.tally.lock().unwrap().count(verdict.as_ref());
            if let Some(verdict) = verdict.filter(|verdict| verdict.miss.is_some()) {
                self.report(Finding { history: history.clone(), edit, verdict }, seed, number);
            }
        }
        Some(())
    }

    fn report(&self, mut finding: Finding, seed: u64, number: usize) {
        let Plan { tool, shrinks_of_a_kind, shrink_attempts, .. } = self.plan;
        let count = *self.misses_by_kind.lock().unwrap().entry(finding.kind()).and_modify(|it| *it += 1).or_insert(1);
        if count <= *shrinks_of_a_kind {
            finding = shrink(finding, tool, *shrink_attempts);
        }
        let text = scenario::text(&finding, tool, &format!("SEED={seed} EDIT={number}"));
        let path = self.write(&format!("{}-{seed}-{number}.txt", finding.kind()), &text);
        self.tally.lock().unwrap().misses.push(Report {
            edit: number,
            confidence: finding.verdict.confidence,
            scenario: path,
        });
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.plan.folder.join(name);
        fs::create_dir_all(&self.plan.folder).and_then(|()| fs::write(&path, text)).expect("write a report");
        path
    }
}
