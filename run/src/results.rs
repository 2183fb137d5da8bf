//! The judged cases as the report lists them.

use impact_selector::Result;
use impact_selector::text::shortened;
use rustc_hash::FxHashMap;

use crate::command::Commands;
use crate::course::Course;
use crate::implicate::Suspects;
use crate::inquiry::Inquiry;
use crate::report::CaseReport;
use crate::roster::{Case, Roster, Standing};
use crate::verdict::{Earlier, Evidence, Ground, Judgement, Source, Verdict, judge};

const VERIFIED: &str = "it passed in an earlier run, and nothing that it used has changed";
const LONGEST_CAUSE: usize = 200;
/// Of the tests before a failure that depends on order, the nearest are named.
const MOST_COMPANIONS: usize = 200;

pub struct Results<'a, 's> {
    pub inquiry: &'a Inquiry<'a, 's>,
    pub roster: &'a Roster,
    pub course: &'a Course,
    pub commands: &'a Commands,
    pub is_whole_suite: bool,
    pub fail_fast: bool,
}

impl Results<'_, '_> {
    /// In the order of their ranks. `judgements` are by case of the roster.
    pub fn list(&self, judgements: &[Option<Judgement>], mut suspects: Suspects<'_, '_>) -> Result<Vec<CaseReport>> {
        let cases = self.roster.cases.iter().zip(judgements).enumerate();
        let mut judged: Vec<_> = cases.filter_map(|(at, (case, it))| Some((at, case, (*it)?))).collect();
        judged.sort_by_key(|(_, case, _)| case.rank);
        let (mut results, mut namesakes) = (Vec::new(), FxHashMap::<_, usize>::default());
        self.roster.cases.iter().for_each(|case| *namesakes.entry(method_of(case)).or_default() += 1);
        for (at, case, judgement) in judged {
            let mut result = self.result_of(case, judgement);
            let framework = self.roster.files[&case.path].framework;
            result.rerun =
                result.earlier.map(|_| self.commands.rerun(case, framework, namesakes[&method_of(case)] > 1));
            result.newly_skipped = judgement.verdict == Verdict::Skipped && self.inquiry.is_newly_skipped(case);
            if judgement.earlier == Some(Earlier::FailedDifferently) {
                result.earlier_message = self.inquiry.earlier_message(case, at, self.course);
            }
            if matches!(judgement.ground, Some(Ground::DependsOnOrder | Ground::CompanyNotMet)) {
                let company =
                    case.failed_attempt().map(|it| it.company()).or(self.inquiry.companies.of(at).map(|it| it.0));
                let before = company.and_then(<[usize]>::split_last).map_or(&[][..], |(_, before)| before);
                let nearest = &before[before.len().saturating_sub(MOST_COMPANIONS)..];
                result.ran_after = nearest.iter().map(|other| self.roster.cases[*other].name.clone()).collect();
            }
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

    fn result_of(&self, case: &Case, Judgement { verdict, earlier, ground }: Judgement) -> CaseReport {
        let (failure, file) = (case.failure(), &self.roster.files[&case.path]);
        let own_place = || (case.line > 0).then(|| format!("{}:{}", case.path, case.line));
        let message = match verdict {
            Verdict::NotRun => Some(file.load_error.as_ref().map_or_else(
                || self.why_not_run(file.was_loaded),
                |error| format!("it does not load; `leave_out` under `[run]` in impact.toml can list it: {error}"),
            )),
            Verdict::Flaky if failure.is_none() => Some("it passes now, and failed earlier on the same code".into()),
            Verdict::NewlyFailing if failure.is_none() => Some("it failed in an earlier run".into()),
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
            earlier_message: None,
            evidence: ground
                .map(in_words)
                .or((verdict == Verdict::AlreadyVerified).then_some(VERIFIED))
                .map(str::to_owned),
            ran_after: Vec::new(),
            newly_skipped: false,
            rerun: None,
            is_selected: case.is_selected || self.is_whole_suite,
        }
    }

    fn why_not_run(&self, was_loaded: bool) -> String {
        let course = self.course;
        if let Some(error) = course.errors.first() {
            return shortened(error.message.lines().next().unwrap_or_default(), LONGEST_CAUSE).into_owned();
        }
        let why = match (course.is_complete, was_loaded) {
            _ if course.was_interrupted => "the run was interrupted",
            (true, true) if course.was_filtered => "a focus, a dry run or the command's own filters left it out",
            (true, true) => "the command's own filters left it out",
            (true, false) => "the command did not load its file",
            (false, _) if !self.roster.has_begun() => {
                "the command started no Minitest, test-unit, RSpec or Cucumber; it has to pass RUBYOPT on to Ruby"
            }
            (false, _) if self.fail_fast => "`--fail-fast` stopped the run before it",
            (false, _) => "the runner ended before it",
        };
        why.into()
    }
}

/// Its file, and its name without its class.
fn method_of(case: &Case) -> (&str, &str) {
    (&case.path, case.name.strip_prefix(&case.locator).unwrap_or(&case.name))
}

fn in_words(ground: Ground) -> &'static str {
    match ground {
        Ground::FailedBefore(Source::Recording) => "it failed the same way in the recording, on code like the base's",
        Ground::FailedBefore(Source::EarlierRun) => "it failed the same way in an earlier run, on code like the base's",
        Ground::FailedBefore(Source::Base) => "it fails the same way at the base",
        Ground::NeedsNeighbours => "it fails the same way at the base, and passes after the tests around it",
        Ground::PassedInSameCompany => "it failed and then passed, after the same tests in the same order",
        Ground::PassedWhenRunnerRetried => "it failed, and passed when the runner tried it again",
        Ground::FailedEarlierInSameCompany => "it failed in the last run, on the same code and after the same tests",
        Ground::DependsOnOrder => "it depends on order: it passes after other tests than it fails after",
        Ground::CompanyNotMet => "it depends on order: it passes now, but not after the tests that it failed after",
        Ground::BaseIsSpoilt => {
            "the base fails too, though the recording saw it pass: reset the database or other state"
        }
        Ground::Committed => "it was newly failing before its change was committed; `--check-base` settles it",
    }
}
