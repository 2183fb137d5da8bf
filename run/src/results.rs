//! The judged cases as the report lists them.

use impact_selector::Result;

use crate::command::Commands;
use crate::course::Course;
use crate::implicate::Suspects;
use crate::report::CaseReport;
use crate::roster::{Case, Roster, Standing};
use crate::verdict::{Evidence, Judgement, Verdict, judge};

const LONGEST_CAUSE: usize = 200;

pub struct Results<'a> {
    pub roster: &'a Roster,
    pub course: &'a Course,
    pub commands: &'a Commands,
    pub is_whole_suite: bool,
    pub fail_fast: bool,
}

impl Results<'_> {
    /// In the order of their ranks. `judgements` are by case of the roster.
    pub fn list(&self, judgements: &[Option<Judgement>], mut suspects: Suspects<'_, '_>) -> Result<Vec<CaseReport>> {
        let mut judged: Vec<_> =
            self.roster.cases.iter().zip(judgements).filter_map(|(case, it)| Some((case, (*it)?))).collect();
        judged.sort_by_key(|(case, _)| case.rank);
        let mut results = Vec::new();
        for (case, judgement) in judged {
            let mut result = self.result_of(case, judgement);
            if case.failure().is_some() || judgement.verdict == Verdict::NewlyPassing {
                result.implicated = suspects.of(case)?;
            }
            results.push(result);
        }
        for (path, file) in &self.roster.files {
            let has_result = file.cases.iter().any(|at| self.roster.cases[*at].standing == Standing::Wanted);
            if file.is_selected && file.is_open && !file.was_loaded && !has_result {
                let whole = Case { path: path.clone(), is_selected: true, ..Case::default() };
                let unrun = judge(&Evidence { standing: Standing::Wanted, ..Evidence::default() });
                results.extend(unrun.map(|judgement| self.result_of(&whole, judgement)));
            }
        }
        Ok(results)
    }

    fn result_of(&self, case: &Case, Judgement { verdict, earlier }: Judgement) -> CaseReport {
        let (failure, file) = (case.failure(), &self.roster.files[&case.path]);
        let own_place = || (case.line > 0).then(|| format!("{}:{}", case.path, case.line));
        let message = match verdict {
            Verdict::NotRun => Some(file.load_error.as_ref().map_or_else(
                || self.why_not_run(file.was_loaded),
                |error| format!("it does not load; `leave_out` under `[run]` in impact.toml can list it: {error}"),
            )),
            Verdict::Flaky if failure.is_none() => Some("it passes now, and failed earlier on the same code".into()),
            _ => failure.map(|it| it.message.clone()),
        };
        CaseReport {
            test: case.path.clone(),
            name: Some(case.name.clone()).filter(|name| !name.is_empty()),
            locator: case.locator.clone(),
            verdict,
            seconds: case.attempts.last().map(|it| it.micros as f64 / 1e6),
            message,
            location: failure.and_then(|it| it.location(&case.path).cloned().or_else(own_place)),
            backtrace: failure.map(|it| it.frames.clone()).unwrap_or_default(),
            implicated: Vec::new(),
            earlier,
            attempts: case.attempts.len(),
            rerun: earlier.map(|_| self.commands.rerun(case, file.framework)),
            is_selected: case.is_selected || self.is_whole_suite,
        }
    }

    fn why_not_run(&self, was_loaded: bool) -> String {
        let course = self.course;
        if let Some(error) = course.errors.first() {
            return error.message.lines().next().unwrap_or_default().chars().take(LONGEST_CAUSE).collect();
        }
        let why = match (course.is_complete, was_loaded) {
            _ if course.was_interrupted => "the run was interrupted",
            (true, true) => "the command's own filters left it out",
            (true, false) => "the command did not load its file",
            (false, _) if !self.roster.has_begun() => {
                "the command started no Minitest or RSpec; it has to pass RUBYOPT on to Ruby"
            }
            (false, _) if self.fail_fast => "`--fail-fast` stopped the run before it",
            (false, _) => "the runner ended before it",
        };
        why.into()
    }
}
