//! Decides for each test who speaks for it: the map, or one of the runs since.

use std::collections::{BTreeMap, BTreeSet};

use impact_map_format::{CaseId, Map, Node, NodeSet, SymbolId};
use impact_run::Verdict;
use impact_run::trace::{self, Judged, Trace, TracedCase, TracedFile};
use impact_selector::change::{Range, Since};
use impact_selector::git::{Entry, ObjectId};
use impact_selector::{Request, Result, Selection, Selector};

use super::{OUTSIDE, OWN_LOAD};

type Tree = BTreeMap<String, Entry>;
/// One version of a file, and who ran each of its lines.
type Sighting = (TracedFile, Vec<(u32, NodeSet)>);

/// A test is its id in the map, or a number after those.
#[derive(Default)]
pub struct Witnesses {
    /// The map's nodes that it no longer speaks for.
    pub replaced: NodeSet,
    /// The recorded tests that may have changed their ways, and have not run since.
    pub unrun: NodeSet,
    /// The test files that have new tests of which the same holds.
    pub unrun_files: BTreeSet<String>,
    /// The file and name of each test that the map lacks.
    pub newcomers: Vec<(String, String)>,
    /// The latest verdicts on the present code, by file and name; several tests may share those.
    verdicts: BTreeMap<(String, Option<String>), Vec<Judged>>,
    /// What went wrong outside any test in the latest run on the present code.
    pub errors: Vec<String>,
    /// The files that the runs which count have loaded.
    pub loaded: BTreeSet<String>,
    sightings: BTreeMap<String, Vec<Sighting>>,
    numbers: BTreeMap<(String, String, String), u32>,
    /// The tests that a run speaks for.
    traced: NodeSet,
}

/// What differs from the recording, as a selection.
struct Reach<'a> {
    tree: &'a Tree,
    cases: NodeSet,
    new_cases: BTreeSet<(&'a str, &'a str)>,
}

impl Reach<'_> {
    /// Whether a run on other code is the best that is known of a case.
    fn wants(&self, case: &TracedCase, trace: &Trace) -> bool {
        let is_own = |file: &&TracedFile| file.path == case.path;
        let is_unedited = || {
            let now = self.tree.get(&case.path).map(|entry| &entry.id);
            trace.files.iter().find(is_own).is_some_and(|file| now.is_some() && file.blob.as_ref() == now)
        };
        match case.id {
            Some(id) => self.cases.contains(id),
            None => self.new_cases.contains(&(&case.path, &case.name)) || is_unedited(),
        }
    }
}

impl Witnesses {
    pub fn find(selector: &Selector, head: Option<&ObjectId>, tree: &Tree) -> Result<Self> {
        let range = Range { since: Since::Map, head: head.map(ToString::to_string), paths: None };
        let (request, map) = (Request { range, uses_local_layer: true, ..Request::default() }, &selector.map);
        let change = selector.change(&request)?;
        let findings = selector.findings(&change, &request)?;
        let selection = selector.rank_offline(&findings, &request)?;
        let mut gone: NodeSet = findings.renamed.keys().map(|id| id.0).collect();
        for file in change.files.iter().filter(|file| file.new.is_none()) {
            map.find_file(&file.path)?.into_iter().for_each(|(_, entry)| _ = gone.insert_range(entry.cases.clone()));
        }
        let reach = reach(&selection, tree, &gone);

        let bystanders = trace::bystanders(tree, map)?;
        let (current, older): (Vec<_>, Vec<_>) =
            trace::read(&selector.project).into_iter().partition(|trace| trace.is_of(tree, &bystanders));
        let mut found =
            Self { errors: current.first().map(|it| it.errors.clone()).unwrap_or_default(), ..Self::default() };
        for mut trace in current {
            found.add_verdicts(std::mem::take(&mut trace.results));
            found.add(trace, map, None);
        }
        let (ran_now, loaded_now) = (found.traced.clone(), found.loaded.clone());
        older.into_iter().for_each(|trace| found.add(trace, map, Some(&reach)));

        found.replaced = &found.traced | gone;
        for file in change.files.iter().filter(|file| file.new.is_none() || loaded_now.contains(&file.path)) {
            let symbols = map.find_file(&file.path)?.map(|(_, entry)| entry.symbols.clone()).unwrap_or_default();
            found.replaced.extend(symbols.map(|id| Node::Symbol(SymbolId(id)).number()));
        }
        found.note_unrun(map, &selection, &reach.cases - ran_now)?;
        Ok(found)
    }

    fn add_verdicts(&mut self, results: Vec<Judged>) {
        let mut own: BTreeMap<_, Vec<_>> = BTreeMap::new();
        results.into_iter().for_each(|it| own.entry((it.path.clone(), it.name.clone())).or_default().push(it));
        own.append(&mut self.verdicts);
        self.verdicts = own;
    }

    /// Takes the cases that no earlier call has. `reach` is given for a run on other code.
    fn add(&mut self, trace: Trace, map: &Map, reach: Option<&Reach<'_>>) {
        if trace.map != map.fingerprint() {
            return;
        }
        let (mut runners, mut taken) = (vec![NodeSet::new(); trace.lines.len()], NodeSet::new());
        let mut credit = |place: usize, test: u32| runners.get_mut(place).map(|tests| tests.insert(test));
        for case in trace.cases.iter().filter(|case| reach.is_none_or(|reach| reach.wants(case, &trace))) {
            let test = case.id.unwrap_or_else(|| self.number(case, map));
            if !self.traced.contains(test) {
                taken.insert(test);
                case.ran.iter().for_each(|place| _ = credit(place, test));
            }
        }
        if taken.is_empty() && reach.is_some() {
            return;
        }
        trace.shared.iter().for_each(|place| _ = credit(place, OUTSIDE));
        trace.own_loads.iter().for_each(|place| _ = credit(place, OWN_LOAD));
        self.loaded.extend(trace.loaded);
        self.traced |= taken;
        let mut sightings: Vec<Sighting> = trace.files.into_iter().map(|file| (file, Vec::new())).collect();
        for ((file, line), tests) in trace.lines.into_iter().zip(runners).filter(|(_, tests)| !tests.is_empty()) {
            if let Some((_, lines)) = sightings.get_mut(file as usize) {
                lines.push((line, tests));
            }
        }
        for sighting in sightings.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            self.sightings.entry(sighting.0.path.clone()).or_default().push(sighting);
        }
    }

    fn number(&mut self, case: &TracedCase, map: &Map) -> u32 {
        *self.numbers.entry((case.path.clone(), case.name.clone(), case.locator.clone())).or_insert_with(|| {
            self.newcomers.push((case.path.clone(), case.name.clone()));
            (map.case_count() + self.newcomers.len() - 1) as u32
        })
    }

    /// A test that the run on the present code spared as already verified does what it did in an earlier one.
    fn note_unrun(&mut self, map: &Map, selection: &Selection, doubtful: NodeSet) -> Result<()> {
        for id in doubtful {
            let case = map.case(CaseId(id))?;
            if !self.traced.contains(id) || !self.has_run(&map.file(case.file)?.path, &case.name) {
                self.unrun.insert(id);
            }
        }
        let judged: BTreeSet<&str> = self.verdicts.keys().map(|(path, _)| path.as_str()).collect();
        let has_new = |file: &&impact_selector::selection::TestFile| {
            file.cases.is_empty() || file.cases.iter().any(|case| case.id.is_none())
        };
        let unrun = selection.tests.iter().filter(has_new).filter(|file| !judged.contains(file.test.as_str()));
        self.unrun_files = unrun.map(|file| file.test.clone()).collect();
        Ok(())
    }

    pub fn results(&self) -> impl Iterator<Item = &Judged> {
        self.verdicts.values().flatten()
    }

    /// Of namesakes, one that needs work.
    pub fn verdict(&self, path: &str, name: &str) -> Option<&Judged> {
        self.verdicts.get(&(path.to_owned(), Some(name.to_owned())))?.iter().max_by_key(|result| result.blocks)
    }

    fn has_run(&self, path: &str, name: &str) -> bool {
        self.verdict(path, name).is_some_and(|result| result.verdict != Verdict::NotRun.name())
    }

    pub fn of_file(&self, path: &str) -> impl Iterator<Item = &Sighting> {
        self.sightings.get(path).into_iter().flatten()
    }
}

fn reach<'a>(selection: &'a Selection, tree: &'a Tree, gone: &NodeSet) -> Reach<'a> {
    let mut cases: NodeSet = selection.cases().filter_map(|case| Some(case.id?.0)).collect();
    if selection.whole_suite {
        cases.insert_range(0..selection.suite.cases as u32);
    }
    let named = selection.tests.iter().flat_map(|file| file.cases.iter().map(move |case| (file, case)));
    let new_cases = named.filter(|(_, case)| case.id.is_none()).map(|(file, case)| (&*file.test, &*case.name));
    Reach { tree, cases: cases - gone, new_cases: new_cases.collect() }
}
