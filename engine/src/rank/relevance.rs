//! How much a test file is about the change, apart from how each of its cases was reached.

use std::collections::BTreeSet;

use impact_map_format::{Map, Result};
use impact_model::conventions;
use rustc_hash::FxHashSet;

use super::weights::{Weights, together};
use crate::findings::{Evidence, Findings};
use crate::signal::Signal;

/// The narrowest reasons tell the most, and a large change has thousands.
const MOST_REASONS: usize = 64;
const MOST_CHANGED_FILES: usize = 64;
/// How many selected cases earn a file all of the bonus for breadth.
const BROAD: f64 = 400.0;
/// How many of the changed symbols' words earn a case all of the bonus for its title.
const TELLING_WORDS: usize = 3;

/// The seconds at which a file has all of the bonus for quickness, and none. Shorter times are mostly noise.
const QUICK_AND_SLOW: (f64, f64) = (0.1, 100.0);

pub struct Relevance<'a> {
    map: &'a Map,
    weights: &'a Weights,
    findings: &'a Findings,
    /// With how many cases each has.
    narrowest: Vec<(&'a Evidence, u64)>,
    changed: Vec<BTreeSet<&'a str>>,
    /// The words in the names of the changed methods and statements.
    topics: FxHashSet<&'a str>,
}

impl<'a> Relevance<'a> {
    pub fn new(map: &'a Map, weights: &'a Weights, findings: &'a Findings) -> Self {
        // A guess is no more specific for being a guess at one test.
        let observed = findings.evidence.iter().filter(|it| !matches!(it.signal, Signal::Static | Signal::Convention));
        let mut narrowest: Vec<_> = observed.map(|it| (it, it.cases.len())).collect();
        narrowest.sort_by_key(|(_, size)| *size);
        narrowest.truncate(MOST_REASONS);
        let changed = findings.files.iter().take(MOST_CHANGED_FILES).map(|file| conventions::name_words(&file.path));
        let topics = findings.symbols.iter().flat_map(|symbol| conventions::plain_words(&symbol.name)).collect();
        Self { map, weights, findings, narrowest, changed: changed.collect(), topics }
    }

    /// From 0 to 1, for a file with so many selected cases, which take so long.
    pub fn of(&self, test: &str, (selected, seconds): (usize, f64)) -> Result<f64> {
        let (weights, findings) = (self.weights, self.findings);
        Ok(together([
            weights.specific_bonus.earned(self.specificity(test)?),
            weights.convention_bonus.earned(findings.conventional.contains(test)),
            weights.nearness_bonus.earned(self.nearness(test)),
            weights.topic_bonus.earned(self.topicality(test)),
            weights.co_change_bonus.earned(findings.co_changed.get(test).copied().unwrap_or(0.0).sqrt()),
            weights.breadth_bonus.earned((selected as f64).ln_1p().min(BROAD.ln_1p()) / BROAD.ln_1p()),
            weights.quickness_bonus.earned(quickness(seconds)),
        ]))
    }

    /// From 0 to 1: how much of the changed symbols' names is in a case's own, which leaves its class out.
    pub fn of_title(&self, case: &str) -> f64 {
        let title = case.split_once('#').map_or(case, |(_, title)| title);
        let shared: BTreeSet<&str> =
            conventions::plain_words(title).filter(|word| self.topics.contains(word)).collect();
        shared.len().min(TELLING_WORDS) as f64 / TELLING_WORDS as f64
    }

    /// The largest share that it has of the cases that are selected for one reason.
    fn specificity(&self, test: &str) -> Result<f64> {
        let Some((_, entry)) = self.map.find_file(test)? else { return Ok(0.0) };
        let overlap = |(evidence, size): &(&Evidence, u64)| {
            let shared = evidence.cases.range_cardinality(entry.cases.clone()) as f64;
            shared / *size as f64
        };
        Ok(self.narrowest.iter().map(overlap).fold(0.0, f64::max))
    }

    /// Whether its path has a word that only the changed symbols' names explain, as `refund` in `Order#refund_all`.
    fn topicality(&self, test: &str) -> bool {
        let is_explained = |word: &str| self.changed.iter().any(|words| words.contains(word));
        conventions::plain_words(test).any(|word| self.topics.contains(word) && !is_explained(word))
    }

    /// The share of their words that its path and the nearest changed one have in common.
    fn nearness(&self, test: &str) -> f64 {
        let own = conventions::name_words(test);
        let shared = |words: &BTreeSet<&str>| own.intersection(words).count() as f64 / own.union(words).count() as f64;
        self.changed.iter().map(shared).fold(0.0, f64::max)
    }
}

/// On a log scale, so that what a score lacks to 1 grows as a power of the time: the order is by chance for each second.
fn quickness(seconds: f64) -> f64 {
    let (quick, slow) = QUICK_AND_SLOW;
    1.0 - (seconds.clamp(quick, slow) / quick).ln() / (slow / quick).ln()
}
