//! Tests that the change is likely to concern, though nothing shows that it can break them.

use std::collections::BTreeSet;

use impact_map_format::{Topic, symbols_of};

use super::Walk;
use crate::history::{self, CoChanges};
use crate::weights::Signal;
use crate::{Result, conventions};

/// The share of a file's commits from which a test is worth running ahead of the whole suite.
const OFTEN: f64 = 0.1;

impl Walk<'_> {
    pub fn add_likely_tests(&mut self, history: Option<&CoChanges>) -> Result<()> {
        let edited: BTreeSet<String> = self.findings.symbols.iter().map(|symbol| symbol.path.clone()).collect();
        let mut woken = BTreeSet::new();
        for path in self.change.files.iter().map(|file| file.path.as_str()) {
            let recorded = || history::recorded_partners(self.map, path);
            let partners = history.map_or_else(recorded, |history| Ok(history.partners(path)))?;
            for (test, share) in &partners {
                let largest = self.findings.co_changed.entry((*test).to_owned()).or_default();
                *largest = largest.max(*share);
            }
            let is_code = conventions::is_ruby(path) || conventions::is_template(path);
            if is_code && edited.contains(path) && !conventions::in_tests(path) {
                self.dormant_tests(path, &mut woken)?;
            }
            if !self.findings.whole_suite.is_empty() {
                self.first_of_whole_suite(path, &partners)?;
            }
        }
        Ok(())
    }

    /// Nothing is known of cases that the recording's machine could not run, and this one may be able to.
    fn dormant_tests(&mut self, path: &str, woken: &mut BTreeSet<u32>) -> Result<()> {
        for word in conventions::topic_words(path) {
            for id in symbols_of(&self.map.lookup(Topic::Dormant, word)?).filter(|it| woken.insert(it.0)) {
                let test = &self.map.file(self.map.locate(id)?.0)?.path;
                let reason = format!("is named like {path}, and has cases that the recording did not define");
                self.suggest(path, test, reason)?;
            }
        }
        Ok(())
    }

    /// They run anyway, so a guess costs nothing and may bring the failure sooner.
    fn first_of_whole_suite(&mut self, path: &str, partners: &history::Partners<'_>) -> Result<()> {
        for (test, _) in partners.iter().filter(|(_, share)| *share >= OFTEN) {
            if self.map.find_file(test)?.is_some_and(|(_, entry)| !entry.cases.is_empty()) {
                self.suggest(path, test, format!("has often changed with {path}"))?;
            }
        }
        Ok(())
    }

    fn suggest(&mut self, path: &str, test: &str, reason: String) -> Result<()> {
        let trail = self.begin(format!("{path} changed"));
        self.pick(test, None, Signal::Convention, reason, trail)
    }
}
