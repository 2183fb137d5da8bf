//! What a refresh has to run, beside what the differences from the map reach.
//!
//! That is: all that ran an edited method, verified or not; the tests that are due or failed when they were recorded;
//! each new or edited test file as a whole; and each that is not in the map, if it is no system test and lies in a
//! folder that the command names, or else in a `test/` or `spec/` folder that is at the top or has recorded tests.
//! With no map, a partial one or one of another extractor, it is the whole suite.

use std::collections::BTreeSet;

use impact_engine::refresh::{due_cases, longest_unseen};
use impact_engine::{Evidence, Pick, Reason, Signal};
use impact_map_format::{FileRole, Map, NodeSet};
use impact_selector::change::Change;
use impact_selector::{Findings, Request, Result, Selector, conventions};

use crate::options::Refresh;

#[derive(Debug, Default)]
pub struct Agenda {
    /// The recorded cases and the whole files that have to run, before any limit or split.
    pub owed: NodeSet,
    pub owed_files: BTreeSet<String>,
    pub is_whole_suite: bool,
    pub rotated: NodeSet,
    pub suite: Suite,
}

/// The folders whose test files the command runs. Others, such as a vendored plugin's, are no part of the suite.
#[derive(Debug, Default)]
pub struct Suite(BTreeSet<String>);

impl Suite {
    /// Those that the command names; else the `test/` and `spec/` folders that hold recorded tests.
    fn of(map: &Map, named: Vec<String>) -> Result<Self> {
        let mut folders = BTreeSet::from_iter(named);
        if folders.is_empty() {
            folders.extend(["test/", "spec/"].map(str::to_owned));
            for (_, entry) in map.files_under("")?.into_iter().filter(|(_, entry)| !entry.cases.is_empty()) {
                let ends =
                    ["/test/", "/spec/"].into_iter().filter_map(|name| Some(entry.path.find(name)? + name.len()));
                let ends = ends.chain(
                    entry
                        .path
                        .find("features/")
                        .filter(|_| conventions::is_feature(&entry.path))
                        .map(|at| at + "features/".len()),
                );
                folders.extend(ends.min().map(|end| entry.path[..end].to_owned()));
            }
        }
        Ok(Self(folders))
    }

    /// The usual commands leave system tests out.
    pub fn has(&self, test: &str) -> bool {
        self.0.iter().any(|folder| test.starts_with(folder)) && !conventions::is_system_test(test)
    }
}

impl Agenda {
    /// Adds all of it to the findings. `folders` are those that the command names.
    pub(crate) fn draw_up(
        selector: &Selector,
        (request, options, folders): (&Request, &Refresh, Vec<String>),
        change: &Change,
        findings: &mut Findings,
    ) -> Result<Self> {
        let map = &selector.map;
        if map.case_count() == 0 || !map.info().partial.is_empty() {
            let link = findings.add_link(None, Reason::MapIsNotWhole);
            findings.whole_suite.push(link);
        }
        add(findings, due_cases(map)?, Reason::FailedWhenRecorded);
        let suite = Suite::of(map, folders)?;
        let mut files = Vec::new();
        // A run of everything finds them by itself.
        for file in map.files().filter(|_| map.info().unrecorded_test_files > 0 && findings.whole_suite.is_empty()) {
            let (_, entry) = file?;
            let is_unrecorded = entry.is_test && entry.cases.is_empty() && entry.role == FileRole::NotRun;
            files.extend((is_unrecorded && suite.has(&entry.path)).then_some(&entry.path));
        }
        // The positions and lines of an edited file's cases are known only by running them.
        for file in &change.files {
            files.extend(map.find_file(&file.path)?.filter(|(_, entry)| !entry.cases.is_empty()).map(|_| &file.path));
        }
        add_files(findings, files.into_iter().filter(|path| !change.is_deleted(path)));
        let mut agenda = Self { suite, ..Self::of(selector, request, findings)? };
        // A file that has one new case may have others.
        add_files(findings, agenda.owed_files.iter());
        if options.rotation > 0.0 && !agenda.is_whole_suite {
            let count = (options.rotation * map.case_count() as f64).ceil() as usize;
            let is_gone = |case: &impact_map_format::CaseId| findings.renamed.get(case).is_some_and(Option::is_none);
            let others =
                longest_unseen(map)?.into_iter().filter(|case| !agenda.owed.contains(case.0) && !is_gone(case));
            agenda.rotated = others.take(count).map(|case| case.0).collect();
            add(findings, agenda.rotated.clone(), Reason::Rotated);
        }
        Ok(agenda)
    }

    fn of(selector: &Selector, request: &Request, findings: &Findings) -> Result<Self> {
        let selection = selector.rank_offline(findings, request)?;
        let mut agenda = Self { is_whole_suite: selection.whole_suite, ..Self::default() };
        let is_wanted = |path: &str| !selector.project.config.run.leave_out.matches(path);
        for file in selection.tests.iter().filter(|file| is_wanted(&file.test)) {
            agenda.owed.extend(file.cases.iter().filter_map(|case| Some(case.id?.0)));
            let recorded = selector.map.find_file(&file.test)?.map_or(0..0, |(_, entry)| entry.cases.clone());
            if file.whole_file || file.cases.iter().any(|case| case.id.is_none()) {
                agenda.owed.insert_range(recorded);
                agenda.owed_files.insert(file.test.clone());
            }
        }
        if agenda.is_whole_suite {
            agenda.owed.insert_range(0..selector.map.case_count() as u32);
        }
        Ok(agenda)
    }
}

fn add(findings: &mut Findings, cases: NodeSet, reason: Reason) {
    if !cases.is_empty() {
        let link = findings.add_link(None, reason);
        findings.evidence.push(Evidence { cases, signal: Signal::Convention, link });
    }
}

fn add_files<'a>(findings: &mut Findings, paths: impl Iterator<Item = &'a String>) {
    let link = findings.add_link(None, Reason::NotYetRecorded);
    findings.picks.extend(paths.map(|path| Pick { path: path.clone(), name: None, signal: Signal::Static, link }));
}
