//! The selected tests with their chains of reasons, and the tests that run the changed lines.

use std::collections::{BTreeMap, HashMap};

use impact_engine::LinkId;
use impact_model::{CaseId, NodeSet};
use impact_selector::selection::{TestCase, TestFile};
use impact_selector::text::printable;
use impact_selector::{Findings, Result, Selection, wording};
use serde::Serialize;

use crate::lines::{Lines, OUTSIDE};

const MOST_CHAINS: usize = 3;
const MOST_RUNNERS: usize = 100;

/// What recurs is listed once, and referred to by its index.
#[derive(Default, Serialize)]
pub struct Tests {
    /// One for each selected file, in the order of their ranks.
    pub groups: Vec<Group>,
    /// Each runs from the change to a test.
    pub chains: Vec<Vec<String>>,
    /// The first tests of a line, each as its name and its file.
    pub runners: Vec<Vec<(String, String)>>,
    #[serde(skip)]
    known_runners: HashMap<Vec<u32>, usize>,
}

#[derive(Serialize)]
pub struct Group {
    pub path: String,
    pub seconds: f64,
    pub whole: bool,
    /// Why the file is selected, if none of its tests is known.
    pub chains: Vec<usize>,
    pub tests: Vec<Test>,
}

/// Its name, its time, its verdict and its chains. It is a tuple, since a page may hold 100,000 of them.
#[derive(Serialize)]
pub struct Test(pub String, pub Option<f64>, pub Option<String>, pub Vec<usize>);

struct Links<'a> {
    findings: &'a Findings,
    of_cases: BTreeMap<u32, Vec<LinkId>>,
    of_files: HashMap<(&'a str, Option<&'a str>), Vec<LinkId>>,
    numbers: HashMap<LinkId, usize>,
    chains: Vec<Vec<String>>,
}

impl<'a> Links<'a> {
    fn of(findings: &'a Findings) -> Self {
        let (mut of_cases, mut of_files) = (BTreeMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let mut full = NodeSet::new();
        for evidence in &findings.evidence {
            for id in &evidence.cases - &full {
                let links = of_cases.entry(id).or_default();
                links.push(evidence.link);
                full.extend((links.len() == MOST_CHAINS).then_some(id));
            }
        }
        findings.picks.iter().for_each(|it| of_files.entry((&*it.path, it.name.as_deref())).or_default().push(it.link));
        Self { findings, of_cases, of_files, numbers: HashMap::new(), chains: Vec::new() }
    }

    fn chains(&mut self, file: &'a TestFile, case: Option<&'a TestCase>) -> Vec<usize> {
        let recorded = case.and_then(|case| self.of_cases.get(&case.id?.0));
        let named = case.and_then(|case| self.of_files.get(&(&*file.test, Some(&*case.name))));
        let own = [recorded, named, self.of_files.get(&(&*file.test, None)), Some(&self.findings.whole_suite)];
        let number = |link: &LinkId| {
            *self.numbers.entry(*link).or_insert_with(|| {
                let steps = self.findings.chain(*link).into_iter().map(|it| printable(&wording::of(it)).into_owned());
                self.chains.push(steps.collect());
                self.chains.len() - 1
            })
        };
        let mut numbers: Vec<_> = own.into_iter().flatten().flatten().take(MOST_CHAINS).map(number).collect();
        // One step, such as that it failed before, says less than the way from the change.
        numbers.sort_by_key(|number| self.chains[*number].len() == 1);
        if !numbers.is_empty() {
            return numbers;
        }
        // Jev's choice has a reason, and no link.
        let reasons = case.map_or(&file.reasons, |case| &case.reasons);
        self.chains.push(reasons.iter().map(|reason| printable(reason).into_owned()).collect());
        vec![self.chains.len() - 1]
    }
}

impl Tests {
    pub(super) fn of(lines: &Lines<'_>, findings: &Findings, selection: &Selection) -> Self {
        let (mut links, mut groups) = (Links::of(findings), Vec::new());
        for file in &selection.tests {
            let chains = if file.cases.is_empty() { links.chains(file, None) } else { Vec::new() };
            let tests = file.cases.iter().map(|case| {
                let verdict = lines.witnesses.verdict(&file.test, &case.name).map(|it| it.verdict.clone());
                Test(printable(&case.name).into_owned(), case.seconds, verdict, links.chains(file, Some(case)))
            });
            let (path, tests) = (printable(&file.test).into_owned(), tests.collect());
            groups.push(Group { path, seconds: file.seconds, whole: file.whole_file, chains, tests });
        }
        Self { groups, chains: links.chains, ..Self::default() }
    }

    /// Gives the index among `runners` of the first of these tests.
    pub(super) fn list(&mut self, lines: &Lines<'_>, tests: &NodeSet) -> Result<usize> {
        let (map, first) = (&lines.selector.map, Vec::from_iter(tests.range(..OUTSIDE).take(MOST_RUNNERS)));
        if let Some(known) = self.known_runners.get(&first) {
            return Ok(*known);
        }
        let describe = |id: &u32| {
            let newcomer =
                (*id as usize).checked_sub(map.case_count()).and_then(|at| lines.witnesses.newcomers.get(at));
            let (path, name) = match newcomer {
                Some((path, name)) => (path, name),
                None => map.case(CaseId(*id)).and_then(|case| Ok((&map.file(case.file)?.path, &case.name)))?,
            };
            Ok((printable(name).into_owned(), printable(path).into_owned()))
        };
        self.runners.push(first.iter().map(describe).collect::<Result<_>>()?);
        Ok(*self.known_runners.entry(first).or_insert(self.runners.len() - 1))
    }
}
