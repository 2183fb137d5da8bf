//! Outcomes to verdicts.

use impact_map_format::Outcome;
use impact_selector::Result;
use impact_selector::local::FIRST_LEARNT;

use crate::Run;
use crate::implicate::Suspects;
use crate::report::{CaseReport, Earlier, Missed, Shadow, Verdict};
use crate::roster::{Case, Standing};
use crate::rounds::Course;

const LONGEST_CAUSE: usize = 200;

impl Run<'_> {
    /// The results in the order of their ranks, and a verdict for each case of the roster that has one.
    pub(crate) fn judge(&self, course: &Course) -> Result<(Vec<CaseReport>, Vec<Option<Verdict>>)> {
        let verdicts: Vec<_> = (0..self.roster.cases.len()).map(|at| self.verdict(at, course)).collect();
        let mut order: Vec<usize> = (0..verdicts.len()).collect();
        order.sort_by_key(|at| self.roster.cases[*at].rank);
        let (mut results, mut suspects) = (Vec::new(), None);
        for at in order {
            let (case, Some((verdict, earlier))) = (&self.roster.cases[at], verdicts[at]) else { continue };
            let mut result = self.result_of(case, verdict, earlier, course);
            if case.failure().is_some() || verdict == Verdict::NewlyPassing {
                result.implicated = suspects.get_or_insert_with(|| Suspects::new(self, course)).of(case)?;
            }
            results.push(result);
        }
        for (path, file) in &self.roster.files {
            let has_result = file.cases.iter().any(|at| self.roster.cases[*at].standing == Standing::Wanted);
            if file.is_selected && file.is_open && !file.was_loaded && !has_result {
                let whole = Case { path: path.clone(), is_selected: true, ..Case::default() };
                results.push(self.result_of(&whole, Verdict::NotRun, None, course));
            }
        }
        Ok((results, verdicts.into_iter().map(|it| it.map(|(verdict, _)| verdict)).collect()))
    }

    fn verdict(&self, at: usize, course: &Course) -> Option<(Verdict, Option<Earlier>)> {
        let case = &self.roster.cases[at];
        Some(match (case.outcome(), case.standing) {
            (None, Standing::Spare | Standing::Gone) => return None,
            (None, Standing::Verified) => (Verdict::AlreadyVerified, None),
            // Nothing says that the command ever runs it.
            (None, Standing::Wanted) if case.is_found && course.is_complete => return None,
            (None, Standing::Wanted) => (Verdict::NotRun, None),
            (Some(Outcome::Skipped), _) => (Verdict::Skipped, None),
            (Some(Outcome::Flaky), _) => (Verdict::Flaky, Some(self.failed_before(at, course).1)),
            (Some(Outcome::Failed), _) => match self.failed_before(at, course) {
                (true, earlier) => (Verdict::AlreadyFailing, Some(earlier)),
                (false, Earlier::Unknown) if self.is_new(case) => (Verdict::NewlyFailing, Some(Earlier::Absent)),
                (false, earlier) => (Verdict::NewlyFailing, Some(earlier)),
            },
            (Some(Outcome::Passed), _) if !self.past.has_ever_failed(case) => (Verdict::Passed, None),
            (Some(Outcome::Passed), _) => match self.past.earlier(case, None) {
                earlier if self.past.last_failed_on_this_code(case) => (Verdict::Flaky, Some(earlier)),
                Earlier::Failed => (Verdict::NewlyPassing, Some(Earlier::Failed)),
                _ => (Verdict::Passed, None),
            },
        })
    }

    /// Whether the change adds the case: it adds its file, or the recording has that file's base without it.
    fn is_new(&self, case: &Case) -> bool {
        let recorded =
            self.selector.map.find_file(&case.path).ok().flatten().filter(|(_, entry)| !entry.cases.is_empty());
        self.change.file(&case.path).is_some_and(|file| {
            file.old.as_ref().is_none_or(|old| {
                case.number.is_none_or(|number| number >= FIRST_LEARNT)
                    && recorded.is_some_and(|(_, entry)| entry.blob.as_ref() == Some(&old.entry.id))
            })
        })
    }

    fn result_of(&self, case: &Case, verdict: Verdict, earlier: Option<Earlier>, course: &Course) -> CaseReport {
        let (failure, file) = (case.failure(), &self.roster.files[&case.path]);
        let own_place = || (case.line > 0).then(|| format!("{}:{}", case.path, case.line));
        let message = match verdict {
            Verdict::NotRun => Some(file.load_error.as_ref().map_or_else(
                || self.why_not_run(file.was_loaded, course),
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
            is_selected: case.is_selected || self.selection.whole_suite,
        }
    }

    fn why_not_run(&self, was_loaded: bool, course: &Course) -> String {
        if let Some(error) = course.errors.first() {
            return error.message.lines().next().unwrap_or_default().chars().take(LONGEST_CAUSE).collect();
        }
        let has_begun = self.roster.files.values().any(|file| file.was_loaded);
        let why = match (course.is_complete, was_loaded) {
            _ if course.was_interrupted => "the run was interrupted",
            (true, true) => "the command's own filters left it out",
            (true, false) => "the command did not load its file",
            (false, _) if !has_begun => "the command started no Minitest or RSpec; it has to pass RUBYOPT on to Ruby",
            (false, _) if self.options.fail_fast => "`--fail-fast` stopped the run before it",
            (false, _) => "the runner ended before it",
        };
        why.into()
    }

    pub(crate) fn shadow(&self, results: &[CaseReport]) -> Shadow {
        let failing = || results.iter().filter(|it| it.verdict == Verdict::NewlyFailing);
        let seconds = |counts: fn(&CaseReport) -> bool| {
            results.iter().filter(|it| counts(it)).filter_map(|it| it.seconds).fold(0.0, |sum, it| sum + it)
        };
        let missed =
            failing().filter(|it| !it.is_selected).map(|it| Missed { test: it.test.clone(), name: it.name.clone() });
        let mut shadow = Shadow {
            failures: failing().count(),
            missed: missed.collect(),
            seconds: seconds(|_| true),
            seconds_saved: seconds(|it| !it.is_selected),
            tally: self.past.history.tally,
        };
        shadow.tally = shadow.add_to(shadow.tally);
        shadow
    }
}
