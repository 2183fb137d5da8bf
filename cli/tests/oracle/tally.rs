//! Counts what was played and what came of it.

use std::fmt;
use std::path::PathBuf;

use crate::judge::Verdict;

#[derive(Default)]
pub struct Tally {
    pub seeds: usize,
    /// Those whose tests did not pass before any edit: a flaw in a construct.
    pub unusable_seeds: Vec<u64>,
    /// Commands that crashed or hung.
    pub faults: Vec<String>,
    pub edits: usize,
    /// The edits that broke a test. The counts below are of these.
    pub breaking: usize,
    pub high: usize,
    pub misses: Vec<Report>,
    unloadable: usize,
    order_dependent: usize,
    whole_suite: usize,
    sum_of_shares: f64,
}

pub struct Report {
    /// Which of its seed's edits.
    pub edit: usize,
    pub confidence: String,
    pub scenario: PathBuf,
}

impl Tally {
    pub fn count(&mut self, verdict: Option<&Verdict>) {
        self.edits += 1;
        let Some(verdict) = verdict else { return };
        self.breaking += 1;
        self.high += usize::from(verdict.confidence == "high");
        self.unloadable += usize::from(verdict.failed.is_empty());
        self.order_dependent += usize::from(verdict.depends_on_order);
        self.whole_suite += usize::from(verdict.is_whole_suite);
        self.sum_of_shares += verdict.share;
    }

    pub fn mean_share(&self) -> f64 {
        self.sum_of_shares / self.breaking.max(1) as f64
    }

    fn high_misses(&self) -> usize {
        self.misses.iter().filter(|miss| miss.confidence == "high").count()
    }

    pub fn passes(&self) -> bool {
        self.high_misses() == 0 && self.faults.is_empty()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for fault in &self.faults {
            writeln!(f, "fault: {fault}")?;
        }
        for miss in &self.misses {
            writeln!(f, "missed at {}: {}", miss.confidence, miss.scenario.display())?;
        }
        writeln!(f, "{} edits on {} seeds; unusable seeds: {:?}", self.edits, self.seeds, self.unusable_seeds)?;
        let rows = [
            (self.breaking, "broke a test"),
            (self.unloadable, "of them kept the suite from loading"),
            (self.high_misses(), "missed at high confidence"),
            (self.misses.len() - self.high_misses(), "missed at lower confidence"),
            (self.order_dependent, "left out a test that fails only after others"),
            (self.high, "selections had high confidence"),
            (self.whole_suite, "selections were the whole suite"),
        ];
        for (count, what) in rows {
            writeln!(f, "{count:>6} {what}")?;
        }
        write!(f, "{:>5.1}% of the tests were selected, on average", 100.0 * self.mean_share())
    }
}
