//! Every case that is known in the test files of a run, and what becomes of each.

use std::collections::BTreeMap;

use impact_map_format::{Framework, NodeSet, Outcome};
use impact_selector::conventions;
use impact_selector::local::{FIRST_LEARNT, Pending};
use impact_selector::selection::TestFile;
use rustc_hash::FxHashMap;

use crate::messages::{Attempt, Failure};
pub use crate::verdict::Standing;
use crate::verdict::{self, Try};

/// The rank of what only a run of everything includes.
pub const LAST: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Its id in the map or the local layer, if it has one.
    pub number: Option<u32>,
    pub path: String,
    pub name: String,
    pub locator: String,
    /// In the file as it is now; 0 if that is not known.
    pub line: u32,
    pub rank: u32,
    pub standing: Standing,
    /// A run that is no shadow would have wanted it.
    pub is_selected: bool,
    /// Only the runner knew of it.
    pub is_found: bool,
    pub is_excused: bool,
    pub attempts: Vec<Attempt>,
}

impl Case {
    pub fn is(&self, pending: &Pending) -> bool {
        pending.number.map_or(pending.name.as_ref() == Some(&self.name), |number| self.number == Some(number))
    }

    pub fn is_waiting(&self) -> bool {
        self.standing == Standing::Wanted && self.attempts.is_empty()
    }

    pub fn tries(&self) -> Vec<Try> {
        self.attempts.iter().map(|attempt| attempt.run).collect()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        verdict::outcome(&self.tries())
    }

    pub fn failed_attempt(&self) -> Option<&Attempt> {
        let failures = self.attempts.iter().filter(|attempt| attempt.failure.is_some());
        failures.min_by_key(|attempt| attempt.run.is_retried)
    }

    /// The shortest company in which it failed, ending with itself, and whether it failed in no other.
    pub fn company_of_failure(&self) -> Option<(&[usize], bool)> {
        let failures = || self.attempts.iter().filter(|it| it.run.fails_the_command());
        let shortest = failures().min_by_key(|it| it.position)?;
        Some((shortest.company(), shortest.position > 0 && failures().all(|it| it.run.company == shortest.run.company)))
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.failed_attempt()?.failure.as_ref()
    }
}

#[derive(Clone, Debug, Default)]
pub struct File {
    pub framework: Framework,
    pub rank: u32,
    pub is_selected: bool,
    /// It has to be loaded even if no known case of it is wanted, since it may have others.
    pub is_open: bool,
    pub was_loaded: bool,
    pub load_error: Option<String>,
    pub cases: Vec<usize>,
}

impl File {
    /// One that only the runner knew. RSpec's locators are positions, and Minitest's are classes.
    pub fn found(path: &str, locator: &str) -> Self {
        let is_position = locator.split(':').all(|part| part.parse::<u32>().is_ok());
        let framework = match is_position {
            _ if conventions::is_feature(path) => Framework::Cucumber,
            true => Framework::Rspec,
            false => Framework::Minitest,
        };
        Self { framework, rank: LAST, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Roster {
    pub cases: Vec<Case>,
    pub files: BTreeMap<String, File>,
    /// Test files that are not listed have to run too.
    pub is_open: bool,
}

impl Roster {
    pub fn add(&mut self, case: Case) -> usize {
        self.files.entry(case.path.clone()).or_default().cases.push(self.cases.len());
        self.cases.push(case);
        self.cases.len() - 1
    }

    pub fn want(&mut self, test: &TestFile, rank: &mut u32) {
        let Some(file) = self.files.get_mut(&test.test) else { return };
        (file.rank, file.is_selected, file.is_open) = (*rank, true, test.whole_file);
        let own = file.cases.clone();
        let by_number: FxHashMap<_, _> = own.iter().map(|at| (self.cases[*at].number, *at)).collect();
        let mut by_name: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        if test.cases.iter().any(|case| case.id.is_none()) {
            own.iter().for_each(|at| by_name.entry(self.cases[*at].name.clone()).or_default().push(*at));
        }
        for case in &test.cases {
            let known =
                case.id.map_or_else(|| by_name.get(&case.name).cloned(), |id| Some(vec![*by_number.get(&Some(id.0))?]));
            let new = || vec![self.add(Case { path: test.test.clone(), name: case.name.clone(), ..Case::default() })];
            known.unwrap_or_else(new).into_iter().for_each(|at| self.select(at, *rank));
            *rank += 1;
        }
        own.into_iter().filter(|_| test.whole_file).for_each(|at| self.select(at, *rank));
        *rank += 1;
    }

    pub fn select(&mut self, at: usize, rank: u32) {
        let case = &mut self.cases[at];
        if !case.is_selected {
            (case.standing, case.is_selected, case.rank) = (Standing::Wanted, true, rank);
        }
    }

    pub fn want_the_rest(&mut self, is_selected: bool) {
        for case in &mut self.cases {
            (case.standing, case.is_selected) = (Standing::Wanted, case.is_selected || is_selected);
        }
        self.files.values_mut().for_each(|file| file.is_open = true);
    }

    /// A copy on which nothing has run, and only these cases are wanted, in this order.
    pub fn for_another_boot(&self, order: &[usize]) -> Self {
        let mut roster = Self { is_open: false, ..self.clone() };
        for case in roster.cases.iter_mut().filter(|case| case.standing != Standing::Gone) {
            (case.standing, case.attempts) = (Standing::Spare, Vec::new());
        }
        for (at, rank) in order.iter().zip(0..).filter(|(at, _)| self.cases[**at].standing != Standing::Gone) {
            (roster.cases[*at].standing, roster.cases[*at].rank) = (Standing::Wanted, rank);
        }
        roster.files.values_mut().for_each(|file| (file.is_open, file.was_loaded) = (false, false));
        roster
    }

    /// The recorded cases that need not run.
    pub fn verified(&self) -> NodeSet {
        let verified = self.cases.iter().filter(|case| case.standing == Standing::Verified);
        verified.filter_map(|case| case.number).filter(|number| *number < FIRST_LEARNT).collect()
    }

    /// Whether anything in a file has yet to run.
    pub fn is_due(&self, file: &File) -> bool {
        (file.is_open && !file.was_loaded) || file.cases.iter().any(|at| self.cases[*at].is_waiting())
    }

    /// Whether the runner has loaded any test file.
    pub fn has_begun(&self) -> bool {
        self.files.values().any(|file| file.was_loaded)
    }

    pub fn has_work(&self) -> bool {
        self.is_open || self.files.values().any(|file| self.is_due(file))
    }
}
