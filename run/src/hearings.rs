//! The boots that gather more evidence on a failure. Each works on a copy of the roster.

use impact_map_format::Outcome;
use impact_selector::Result;

use crate::boot::Launcher;
use crate::command::Commands;
use crate::company;
use crate::listener::Ending;
use crate::plan::{Goal, Plan};
use crate::report::SuiteError;
use crate::roster::{LAST, Roster};

const LOG_LINES_SHOWN: usize = 20;
/// In a suite that takes longer, a test's neighbours are only those in its file.
const LONGEST_SUITE_SECONDS: f64 = 60.0;
/// How often more failing tests are left out, in search of a boot with none.
const MOST_BOOTS_WITHOUT_FAILURES: usize = 3;

pub struct Hearings<'a> {
    pub launcher: Launcher<'a>,
    pub commands: &'a Commands,
}

/// For each process in which some of these cases first failed, what ran in it up to the last of them.
pub fn orders_of_failures(roster: &Roster, cases: &[usize]) -> Vec<Vec<usize>> {
    let companies = cases.iter().filter_map(|at| Some(roster.cases[*at].failed_attempt()?.company()));
    company::longest(companies).into_iter().map(<[usize]>::to_vec).collect()
}

impl Hearings<'_> {
    fn boot(&mut self, roster: &mut Roster, goal: Goal) -> Result<Vec<Ending>> {
        let mut endings = Vec::new();
        for command in self.commands.for_frameworks(&Plan { roster, goal }.frameworks()) {
            if !self.launcher.was_interrupted() {
                endings.push(self.launcher.boot(&command, None, roster, goal, &mut |_| {})?);
            }
        }
        Ok(endings)
    }

    /// Runs cases in an order. Only those in `judged` keep their attempts: the others are there for company.
    pub fn again(&mut self, roster: &mut Roster, order: &[usize], judged: &[usize], goal: Goal) -> Result<()> {
        let mut copy = roster.for_another_boot(order);
        self.boot(&mut copy, goal)?;
        judged.iter().for_each(|at| roster.cases[*at].attempts.append(&mut copy.cases[*at].attempts));
        Ok(())
    }

    /// Whether each of these cases passes once the others in its file have run, and in a short suite all others.
    pub fn after_neighbours(&mut self, roster: &Roster, cases: &[usize], suite_seconds: f64) -> Result<Vec<bool>> {
        let is_everything = suite_seconds <= LONGEST_SUITE_SECONDS;
        let is_home = |path: &String| cases.iter().any(|at| roster.cases[*at].path == *path);
        let files = roster.files.iter().filter(|(path, _)| is_everything || is_home(path));
        let mut copy = roster.for_another_boot(&Vec::from_iter(files.flat_map(|(_, file)| file.cases.clone())));
        copy.is_open = is_everything;
        for (_, file) in roster.files.iter().filter(|(path, _)| is_home(path)) {
            file.cases.iter().for_each(|at| copy.cases[*at].rank = LAST - u32::from(!cases.contains(at)));
        }
        self.boot(&mut copy, Goal::Due { fail_fast: false })?;
        Ok(cases.iter().map(|at| copy.cases[*at].outcome() == Some(Outcome::Passed)).collect())
    }

    /// What goes wrong outside any test when only the cases that passed are run.
    pub fn without_failures(&mut self, roster: &Roster) -> Result<Vec<SuiteError>> {
        let mut copy = roster.clone();
        for _ in 0..MOST_BOOTS_WITHOUT_FAILURES {
            let mut passed = Vec::from_iter(0..copy.cases.len());
            passed.retain(|at| copy.cases[*at].outcome() == Some(Outcome::Passed));
            passed.sort_by_key(|at| copy.cases[*at].rank);
            copy = copy.for_another_boot(&passed);
            let endings = self.boot(&mut copy, Goal::Again)?;
            if endings.iter().all(|ending| !ending.has_failures) {
                return Ok(endings.iter().flat_map(|ending| errors_of(ending, &self.launcher)).collect());
            }
        }
        let message = "the command fails, and tests keep failing, so nothing shows that they are the only cause";
        Ok(vec![SuiteError { message: message.to_owned(), location: None }])
    }
}

/// A runner that ends badly with no failure to show for it has died.
pub fn errors_of(ending: &Ending, launcher: &Launcher<'_>) -> Vec<SuiteError> {
    let mut errors: Vec<SuiteError> = Vec::new();
    for error in &ending.errors {
        let error = SuiteError { message: error.message.clone(), location: error.frames.first().cloned() };
        if !errors.contains(&error) {
            errors.push(error);
        }
    }
    let was_killed = ending.status.code().is_none();
    if errors.is_empty() && (was_killed || (!ending.status.success() && !ending.has_failures)) {
        let message = format!("the runner ended with {}\n{}", ending.status, launcher.log.last_lines(LOG_LINES_SHOWN));
        errors.push(SuiteError { message: message.trim_end().to_owned(), location: None });
    }
    errors
}
