//! The tests that no answer may drop.

use std::collections::BTreeSet;

use impact_map_format::{NodeSet, Topic};

use crate::change::Change;
use crate::config::Config;
use crate::local::store::{self, Parts};
use crate::selection::TestFile;
use crate::{Mapped, Result};
use impact_engine::Findings;
use impact_engine::Signal;
use impact_syntax::lines;

pub struct Firm<'a> {
    config: &'a Config,
    cases: NodeSet,
    files: BTreeSet<String>,
}

fn is_exact(signal: Signal) -> bool {
    !matches!(signal, Signal::Uses | Signal::File | Signal::Static | Signal::Convention)
}

impl<'a> Firm<'a> {
    pub fn find(mapped: Mapped<'a>, change: &Change, findings: &Findings) -> Result<Self> {
        let exact = findings.evidence.iter().filter(|evidence| is_exact(evidence.signal));
        let mut cases = exact.fold(NodeSet::new(), |all, evidence| all | &evidence.cases);
        for report in &findings.files {
            cases |= seen_at_the_change(mapped, change, &report.path)?;
        }
        let picked = findings.picks.iter().filter(|pick| is_exact(pick.signal)).map(|pick| pick.path.clone());
        // What an earlier run left unfinished stays selected until it passes, whatever the change is.
        let layer = store::read(mapped.project, mapped.map, Parts::Notes).unwrap_or_default();
        let files = picked.chain(layer.notes.pending.into_keys()).collect();
        Ok(Self { config: &mapped.project.config, cases, files })
    }

    pub fn holds(&self, file: &TestFile) -> bool {
        file.tier == 1
            || self.files.contains(&file.test)
            || file.cases.iter().filter_map(|case| case.id).any(|id| self.cases.contains(id.0))
            || self.config.always_run.matches(&file.test)
            || self.config.rules.iter().any(|rule| rule.tests.matches(&file.test))
    }
}

/// Who read the file or ran its changed code, even where the rules could only say that they used the file.
fn seen_at_the_change(mapped: Mapped<'_>, change: &Change, path: &str) -> Result<NodeSet> {
    let map = mapped.map;
    let mut seen = map.lookup(Topic::Read, path)?;
    let Some((id, entry)) = map.find_file(path)? else { return Ok(seen) };
    let recorded = map.symbols(id)?;
    // Line numbers mean something only if the change starts from the recorded text.
    let hunks = (change.file(path))
        .filter(|file| file.old.as_ref().map(|old| &old.entry.id) == entry.blob.as_ref())
        .and_then(|file| file.texts())
        .map(|(old, new)| lines::hunks(old, new));
    for (symbol, ran) in recorded.outline.symbols.iter().zip(&recorded.ran) {
        let touches = |hunk: &lines::Hunk| symbol.first_line < hunk.old.end && hunk.old.start <= symbol.last_line;
        if hunks.as_ref().is_none_or(|hunks| hunks.iter().any(touches)) {
            seen |= map.set(*ran)?;
        }
    }
    Ok(seen)
}
