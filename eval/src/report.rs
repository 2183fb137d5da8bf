//! Runs the selector, and whatever it is compared with, on each trial.

use std::collections::BTreeMap;
use std::sync::Arc;

use impact_selector::history::CoChanges;
use impact_selector::record::progress_bar;
use impact_selector::selection::{Confidence, FileReport};
use impact_selector::{Granularity, Request, Result, Selector, jev};
use rayon::prelude::*;
use serde::Serialize;

use crate::baselines::{self, Baselines};
use crate::breakdown::{self, Charge, RuleTotal};
use crate::score::{self, Choice, Score, Suite, Summary};
use crate::trial::{Skipped, Trial, Trials};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub granularity: Granularity,
    pub baselines: bool,
    pub jev: bool,
    /// Whether all that differs between an old commit and the map counts as drift.
    pub drift: bool,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub summary: Summary,
    pub by_rule: Vec<RuleTotal>,
    pub by_confidence: BTreeMap<Confidence, Misses>,
    /// The mean share of the suite's time that the expected cases take.
    pub expected_seconds_share: f64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub baselines: BTreeMap<&'static str, Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jev: Option<Sweep>,
    pub cases: Vec<Case>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Default, Serialize)]
pub struct Misses {
    pub cases: usize,
    /// Those with an expected test that was not selected.
    pub missed: usize,
}

/// The same cases with Jev, at each threshold for keeping a test.
#[derive(Debug, Serialize)]
pub struct Sweep {
    /// In how many cases the rules were not enough, and in how many of those Jev gave no answer.
    pub asked: usize,
    pub failed: usize,
    /// The first failure.
    pub error: Option<String>,
    pub thresholds: Vec<AtThreshold>,
}

impl Sweep {
    fn of(cases: &[Case]) -> Self {
        let reports = || cases.iter().filter_map(|case| case.jev.as_ref());
        let errors = || reports().filter_map(|report| report["error"].as_str());
        let at = |(index, threshold): (usize, f64)| AtThreshold {
            threshold,
            summary: Summary::of(cases.iter().filter_map(|case| case.with_jev.get(index))),
        };
        Self {
            asked: reports().count(),
            failed: errors().count(),
            error: errors().next().map(str::to_owned),
            thresholds: JEV_THRESHOLDS.into_iter().enumerate().map(at).collect(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct AtThreshold {
    pub threshold: f64,
    #[serde(flatten)]
    pub summary: Summary,
}

#[derive(Debug, Serialize)]
pub struct Case {
    pub id: String,
    pub intent: Option<String>,
    pub source: Option<serde_json::Value>,
    pub changed: Vec<String>,
    /// How each changed file was traced.
    pub files: Vec<FileReport>,
    pub confidence: Confidence,
    pub by_rule: Vec<Charge>,
    pub expected_seconds_share: f64,
    pub expected: Vec<String>,
    pub expected_cases: usize,
    pub unrecorded: Vec<String>,
    #[serde(flatten)]
    pub score: Score,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub baselines: BTreeMap<&'static str, Score>,
    #[serde(skip)]
    with_jev: Vec<Score>,
    #[serde(skip)]
    jev: Option<serde_json::Value>,
}

const JEV_THRESHOLDS: [f64; 7] = [0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9];

pub fn evaluate(selector: &Selector, trials: Trials, options: Options) -> Result<Report> {
    let judge = Judge {
        selector,
        options,
        history: trials.earlier_history(&selector.project.repo).map(Arc::new),
        suite: score::suite(&selector.map)?,
        baselines: options.baselines.then(|| Baselines::new(selector)).transpose()?,
    };
    let progress = progress_bar().with_message("Selecting");
    progress.set_length(trials.ready.len() as u64);
    let judge_one = |trial| judge.case(trial).inspect(|_| progress.inc(1));
    // Jev's requests are parallel within one case already, and its rate is limited.
    let cases: Result<Vec<Case>> = if options.jev {
        trials.ready.iter().map(judge_one).collect()
    } else {
        trials.ready.par_iter().map(judge_one).collect()
    };
    progress.finish_and_clear();
    let cases = cases?;

    let baseline = |name| (name, Summary::of(cases.iter().map(|case| &case.baselines[name])));
    let mut by_confidence: BTreeMap<_, Misses> = BTreeMap::new();
    for case in &cases {
        let misses = by_confidence.entry(case.confidence).or_default();
        (misses.cases, misses.missed) = (misses.cases + 1, misses.missed + usize::from(!case.score.all_cases_caught));
    }
    let expected_share = cases.iter().fold(0.0, |sum, case| sum + case.expected_seconds_share);
    Ok(Report {
        by_rule: breakdown::totals(cases.iter().map(|case| case.by_rule.as_slice())),
        by_confidence,
        expected_seconds_share: expected_share / cases.len().max(1) as f64,
        summary: Summary::of(cases.iter().map(|case| &case.score)),
        baselines: baselines::NAMES.into_iter().filter(|_| options.baselines).map(baseline).collect(),
        jev: options.jev.then(|| Sweep::of(&cases)),
        cases,
        skipped: trials.skipped,
    })
}

struct Judge<'a> {
    selector: &'a Selector,
    options: Options,
    history: Option<Arc<CoChanges>>,
    suite: Suite<'a>,
    baselines: Option<Baselines<'a>>,
}

impl Judge<'_> {
    fn case(&self, trial: &Trial) -> Result<Case> {
        let selector = self.selector;
        let request = Request {
            granularity: self.options.granularity,
            intent: trial.intent.clone(),
            history: self.history.clone(),
            ..Request::default()
        };
        let findings = trial.findings(selector, &request, self.options.drift)?;
        let selection = selector.rank(&trial.change, &findings, &request)?;

        // A test file that was written later could be neither chosen nor spared.
        let files = trial.tests_at.as_ref().map(|commit| selector.project.repo.files(Some(commit))).transpose()?;
        let exists = |path: &str| files.as_ref().is_none_or(|files| files.contains_key(path));
        let mut suite = self.suite.clone();
        suite.retain(|path, _| exists(path));
        let score = |choice: Choice<'_>| Score::new(trial, &choice.keeping(exists), &suite);

        let chosen = self.baselines.as_ref().map(|baselines| baselines.choose(trial)).transpose()?;
        let baselines = chosen.into_iter().flatten().map(|paths| score(Choice::whole_files(paths, &suite)));
        let sweep = || {
            let offline = selector.rank_offline(&findings, &request)?;
            jev::sweep(selector.mapped(), &trial.change, &findings, &request, &offline, &JEV_THRESHOLDS)
        };
        let with_jev = if self.options.jev { sweep()? } else { Vec::new() };
        Ok(Case {
            id: trial.id.clone(),
            intent: trial.intent.clone(),
            source: trial.source.clone(),
            changed: trial.changed_paths(),
            confidence: selection.confidence,
            by_rule: breakdown::charges(&selector.map, &findings, &selection, &suite)?,
            expected_seconds_share: score::expected_share(&selector.map, trial)?,
            expected: trial.expected.keys().cloned().collect(),
            expected_cases: trial.expected.values().map(|names| names.len()).sum(),
            unrecorded: trial.unrecorded.clone(),
            score: score(Choice::of(&selection)),
            baselines: baselines::NAMES.into_iter().zip(baselines).collect(),
            with_jev: with_jev.iter().map(|selection| score(Choice::of(selection))).collect(),
            jev: with_jev.first().and_then(|selection| selection.jev.clone()),
            files: selection.files,
        })
    }
}
