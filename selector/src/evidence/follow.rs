//! Follows the change through code that the recording never saw, by what that code refers to.

use impact_map_format::{CaseId, Node, NodeSet, SetRef, SymbolId, Topic};
use rustc_hash::{FxHashMap, FxHashSet};

use super::drift::{DriftedFile, DriftedSymbol, definitions};
use super::{Drift, Reach, Trail, Walk};
use crate::Result;
use crate::symbols::{cases, reference};
use crate::weights::Signal;

/// How many recorded methods deep a new call is followed.
const DEEPEST_CALL: u8 = 6;

/// Finds whether a recorded method leads to the change.
struct Search {
    /// The cases that the change reaches without any drift.
    reached: NodeSet,
    /// What the change itself touches.
    names: FxHashSet<String>,
    answers: FxHashMap<SymbolId, bool>,
    by_name: FxHashMap<String, bool>,
}

impl Walk<'_> {
    pub fn follow_drift(&mut self, drift: &Drift) -> Result<()> {
        self.findings.drifted_files = drift.files.iter().filter(|file| !file.symbols.is_empty()).count();
        let mut search = Search {
            reached: self.selected.clone(),
            names: self.touched.clone(),
            answers: FxHashMap::default(),
            by_name: FxHashMap::default(),
        };
        let mut waiting: Vec<(&DriftedFile, &DriftedSymbol)> =
            drift.files.iter().flat_map(|file| file.symbols.iter().map(move |symbol| (&**file, symbol))).collect();
        let mut is_first_round = true;
        while self.findings.whole_suite.is_empty() && !self.touched.is_empty() {
            let count = waiting.len();
            for (file, symbol) in std::mem::take(&mut waiting) {
                let mut link = symbol.names.iter().find(|name| self.touched.contains(*name)).cloned();
                for (callee, ran) in symbol.calls.iter().filter(|_| is_first_round) {
                    if link.is_none() && self.leads_to_change(*callee, *ran, &mut search, DEEPEST_CALL)? {
                        let (view, index) = self.locate(*callee)?;
                        link = Some(view.display(index));
                    }
                }
                match link {
                    Some(name) => self.follow(file, symbol, &name)?,
                    None => waiting.push((file, symbol)),
                }
            }
            if waiting.len() == count {
                break;
            }
            is_first_round = false;
        }
        Ok(())
    }

    fn leads_to_change(&mut self, method: SymbolId, ran: SetRef, search: &mut Search, depth: u8) -> Result<bool> {
        if let Some(answer) = search.answers.get(&method) {
            return Ok(*answer);
        }
        search.answers.insert(method, false);
        let ran = self.map.set(ran)?;
        if depth == 0 || ran.is_disjoint(&search.reached) {
            return Ok(false);
        }
        let (file, index) = self.map.locate(method)?;
        let symbol = &self.map.symbols(file)?.outline.symbols[index];
        let mut answer = ran.is_subset(&search.reached)
            || symbol.references().any(|(_, word)| search.names.contains(reference::last_segment(word)));
        for name in symbol.words(reference::NAME) {
            if answer {
                break;
            }
            if let Some(known) = search.by_name.get(name) {
                answer = *known;
                continue;
            }
            for (callee, theirs) in definitions(self.map, name)? {
                answer = answer || self.leads_to_change(callee, theirs, search, depth - 1)?;
            }
            search.by_name.insert(name.to_owned(), answer);
        }
        search.answers.insert(method, answer);
        Ok(answer)
    }

    fn follow(&mut self, file: &DriftedFile, symbol: &DriftedSymbol, link: &str) -> Result<()> {
        let trail = self.begin(format!("the change reaches {link}"));
        let trail = self.via(trail, format!("{} has come to refer to {link} since the recording", symbol.display));
        let reason = format!("runs {}, which now refers to {link}", symbol.display);
        let mut runners = NodeSet::new();
        if let Some(id) = symbol.recorded {
            let (view, index) = self.locate(id)?;
            runners = view.ran(index)?;
            if symbol.loads_differently && !file.is_test {
                runners.insert(Node::Symbol(id).number());
            }
            self.reach(&runners, Signal::Drift, Reach::Weak, reason.clone(), trail);
        }
        if file.is_test {
            if symbol.case.is_some() || symbol.loads_differently || runners.is_empty() {
                self.pick(
                    &file.path,
                    symbol.case.clone().flatten(),
                    Signal::Drift,
                    format!("has come to refer to {link}"),
                    trail,
                )?;
            }
            return self.drain();
        }
        // Its new callers are in other drifted code; its old ones ran it, or what it overrides.
        if !symbol.name.is_empty() {
            self.touched.insert(symbol.name.clone());
        }
        if let Some(owner) = symbol.owner.as_deref() {
            let users = self.map.lookup(Topic::User, owner)?;
            if symbol.loads_differently {
                self.reach(
                    &users,
                    Signal::Drift,
                    Reach::Weak,
                    format!("uses {owner}, which now refers to {link}"),
                    trail,
                );
            } else if symbol.recorded.is_none() {
                self.reach(
                    &(users & self.map.lookup(Topic::Name, &symbol.name)?),
                    Signal::Drift,
                    Reach::Weak,
                    reason,
                    trail,
                );
            }
        }
        if runners.is_empty() && self.map.find_file(&file.path)?.is_none() {
            self.by_convention(&file.path, trail)?;
        }
        self.drain()
    }

    /// A case that the map has not seen is likely to do much as the others in its file do.
    pub fn add_unrecorded_neighbours(&mut self, drift: &Drift) -> Result<()> {
        for path in &drift.deleted_tests {
            let gone = self.map.find_file(path)?.into_iter().flat_map(|(_, entry)| entry.cases.clone());
            self.findings.renamed.extend(gone.map(|number| (CaseId(number), None)));
            self.findings.picks.retain(|pick| pick.path != *path);
        }
        let reached = self
            .findings
            .evidence
            .iter()
            .filter(|it| it.signal != Signal::Edited)
            .fold(NodeSet::new(), |all, it| all | &it.cases);
        let trail = self.begin("the change reaches other tests of the same file".into());
        for file in drift.files.iter().filter(|file| file.is_test) {
            let Some((_, entry)) = self.map.find_file(&file.path)? else {
                self.new_conventional_test(file, trail)?;
                continue;
            };
            if reached.range_cardinality(entry.cases.clone()) == 0 {
                continue;
            }
            let new_cases =
                file.symbols.iter().filter(|symbol| symbol.recorded.is_none()).filter_map(|symbol| symbol.case.clone());
            for name in new_cases.chain(file.renames_cases.then_some(None)) {
                self.pick(
                    &file.path,
                    name,
                    Signal::Static,
                    "is newer than the map, beside tests that are selected".into(),
                    trail,
                )?;
            }
        }
        if !self.map.info().partial.is_empty() {
            self.filtered_out(&reached, trail)?;
        }
        Ok(())
    }

    fn new_conventional_test(&mut self, test: &DriftedFile, trail: Trail) -> Result<()> {
        let subject = crate::conventions::subject_of_test(&test.path);
        let changed = self
            .findings
            .symbols
            .iter()
            .map(|symbol| &symbol.path)
            .find(|path| crate::conventions::subjects(path).iter().any(|it| it == subject));
        match changed.cloned() {
            Some(path) => self.pick(
                &test.path,
                None,
                Signal::Convention,
                format!("is named after {path}, and is newer than the map"),
                trail,
            ),
            None => Ok(()),
        }
    }

    /// The cases that a partial recording left out of the files that it did reach.
    fn filtered_out(&mut self, reached: &NodeSet, trail: Trail) -> Result<()> {
        let mut next = reached.min();
        while let Some(number) = next {
            let view = self.view(self.map.case(CaseId(number))?.file)?;
            for index in (0..view.outline.symbols.len()).filter(|index| cases::is_case(view.symbol(*index))) {
                if view.cases_within(index)?.is_empty() && view.ran(index)?.is_empty() {
                    let name = super::test_code::case_name(self.map, &view, index)?;
                    self.pick(
                        view.path,
                        name,
                        Signal::Static,
                        "was not recorded, beside tests that are selected".into(),
                        trail,
                    )?;
                }
            }
            next = reached.range(view.recorded.map_or(0, |it| it.entry.cases.end).max(number + 1)..).next();
        }
        Ok(())
    }
}
