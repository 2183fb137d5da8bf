//! Findings to a selection: scores, tiers, order, limits and confidence.

mod relevance;

use std::collections::BTreeMap;
use std::sync::Arc;

use impact_map_format::{CaseId, Map, Outcome};

use self::relevance::Relevance;
use crate::change::Change;
use crate::config::Config;
use crate::evidence::{Findings, StepId};
use crate::selection::{Confidence, Selection, Suite, TestCase, TestFile, seconds};
use crate::weights::{Signal, together};
use crate::{Result, Selector, text};

const MOST_REASONS: usize = 3;
pub const OLD_AFTER_DAYS: u64 = 90;
/// A map is far drifted once this share of its source files, and at least this many, have changed.
const FAR_DRIFT: (f64, usize) = (0.25, 20);

/// The strongest reasons for one case or file. They are added strongest first.
#[derive(Clone, Default)]
struct Support {
    strongest: Option<Signal>,
    is_direct: bool,
    reasons: Vec<Arc<str>>,
}

impl Support {
    fn add(&mut self, signal: Signal, reason: &Arc<str>) {
        self.strongest.get_or_insert(signal);
        self.is_direct |= signal.is_direct();
        add_reason(&mut self.reasons, reason);
    }
}

fn add_reason(reasons: &mut Vec<Arc<str>>, reason: &Arc<str>) {
    if reasons.len() < MOST_REASONS && !reasons.contains(reason) {
        reasons.push(Arc::clone(reason));
    }
}

#[derive(Default)]
struct FileSupport<'a> {
    whole: Support,
    recorded: Vec<(CaseId, Support)>,
    named: BTreeMap<&'a str, Support>,
}

enum Target<'a> {
    Cases(&'a impact_map_format::NodeSet),
    Source(&'a str, Option<&'a str>),
}

pub fn rank(selector: &Selector, _change: &Change, findings: &Findings) -> Result<Selection> {
    let (map, config) = (&selector.map, &selector.project.config);
    let (relevance, mut tests) = (Relevance::new(map, &config.weights, findings), Vec::new());
    for (path, support) in support_by_file(map, config, findings)? {
        let relevance = relevance.of(path, support.recorded.len())?;
        tests.extend(test_file(map, config, findings, (path, relevance), support)?);
    }
    tests.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then(a.seconds.total_cmp(&b.seconds)).then_with(|| a.test.cmp(&b.test))
    });
    for file in &mut tests {
        let scores = file.cases.iter_mut().map(|case| &mut case.score).chain([&mut file.score]);
        scores.for_each(|score| *score = (*score * 1000.0).round() / 1000.0);
    }
    let info = map.info();
    let mut selection = Selection {
        schema: 1,
        confidence: findings.files.iter().map(|file| file.how.confidence()).min().unwrap_or(Confidence::High),
        whole_suite: !findings.whole_suite.is_empty(),
        suite: Suite { files: info.test_files as usize, cases: map.case_count(), seconds: map.suite_seconds() },
        tests,
        files: findings.files.clone(),
        symbols: findings.symbols.clone(),
        gaps: findings.gaps.clone(),
        jev: None,
        warnings: findings.warnings.clone(),
        dropped: 0,
        split: None,
    };
    if selection.whole_suite {
        selection.confidence = Confidence::Low;
    }
    judge_map(&mut selection, map, findings);
    Ok(selection)
}

fn support_by_file<'a>(
    map: &'a Map,
    config: &Config,
    findings: &'a Findings,
) -> Result<BTreeMap<&'a str, FileSupport<'a>>> {
    let recorded = findings.evidence.iter().map(|it| (it.signal, it.step, Target::Cases(&it.cases)));
    let picked = findings.picks.iter().map(|it| (it.signal, it.step, Target::Source(&it.path, it.name.as_deref())));
    let mut all: Vec<(Signal, StepId, Target<'_>)> = recorded.chain(picked).collect();
    all.sort_by(|a, b| config.weights.of(b.0).total_cmp(&config.weights.of(a.0)));

    let mut by_case: rustc_hash::FxHashMap<u32, Support> = rustc_hash::FxHashMap::default();
    // Cases that no further reason can change.
    let mut settled = impact_map_format::NodeSet::new();
    let mut files: BTreeMap<&str, FileSupport<'_>> = BTreeMap::new();
    for (signal, step, target) in all {
        let reason = findings.reason(step);
        let numbers: Vec<u32> = match target {
            Target::Cases(cases) if signal.is_direct() => cases.iter().collect(),
            Target::Cases(cases) => (cases - &settled).iter().collect(),
            Target::Source(path, Some(name)) => {
                files.entry(path).or_default().named.entry(name).or_default().add(signal, &reason);
                continue;
            }
            Target::Source(path, None) => {
                files.entry(path).or_default().whole.add(signal, &reason);
                map.find_file(path)?.into_iter().flat_map(|(_, entry)| entry.cases.clone()).collect()
            }
        };
        for number in numbers {
            let support = by_case.entry(number).or_default();
            support.add(signal, &reason);
            if support.reasons.len() == MOST_REASONS {
                settled.insert(number);
            }
        }
    }
    let mut by_case: Vec<_> = by_case.into_iter().collect();
    by_case.sort_unstable_by_key(|(number, _)| *number);
    let mut by_case = by_case.into_iter().map(|(number, support)| (CaseId(number), support)).peekable();
    while let Some(first) = by_case.next() {
        let entry = map.file(map.case(first.0)?.file)?;
        let rest = std::iter::from_fn(|| by_case.next_if(|(id, _)| entry.cases.contains(&id.0)));
        files.entry(&entry.path).or_default().recorded.extend(std::iter::once(first).chain(rest));
    }
    Ok(files)
}

fn test_file(
    map: &Map,
    config: &Config,
    findings: &Findings,
    (path, relevance): (&str, f64),
    mut file: FileSupport<'_>,
) -> Result<Option<TestFile>> {
    let weights = &config.weights;
    let indirect_tier = if config.is_contract_test(path) { 3 } else { 2 };
    let score = |support: &Support, bonus: f64| {
        let signal = support.strongest.map_or(0.0, |signal| weights.of(signal));
        together([signal, relevance, bonus])
    };
    let tier = |support: &Support| if support.is_direct { 1 } else { indirect_tier };

    let mut cases = Vec::with_capacity(file.recorded.len() + file.named.len());
    for (id, mut support) in file.recorded {
        let case = map.case(id)?;
        let Some(name) = findings.renamed.get(&id).map_or(Some(&case.name), Option::as_ref) else { continue };
        if let Some(named) = file.named.remove(name.as_str()).filter(|named| score(named, 0.0) > score(&support, 0.0)) {
            support = named;
        }
        let bonus = together([
            weights.mention_bonus.earned(findings.mentioning.contains(id.0)),
            weights.failure_bonus.earned(matches!(case.outcome, Outcome::Failed | Outcome::Flaky)),
        ]);
        let (score, tier) = (score(&support, bonus), tier(&support));
        cases.push(TestCase {
            name: name.clone(),
            score,
            tier,
            seconds: Some(case.seconds()),
            reasons: support.reasons,
            last_outcome: Some(case.outcome),
            id: Some(id),
        });
    }
    for (name, support) in file.named {
        let (score, tier) = (score(&support, 0.0), tier(&support));
        cases.push(TestCase {
            name: name.to_owned(),
            score,
            tier,
            seconds: None,
            reasons: support.reasons,
            last_outcome: None,
            id: None,
        });
    }
    cases.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then(a.seconds.unwrap_or(0.0).total_cmp(&b.seconds.unwrap_or(0.0)))
    });

    let whole_file = file.whole.strongest.is_some();
    let mut reasons = Vec::new();
    cases
        .iter()
        .filter_map(|case| case.reasons.first())
        .chain(&file.whole.reasons)
        .for_each(|reason| add_reason(&mut reasons, reason));
    let own = whole_file.then(|| (score(&file.whole, 0.0), tier(&file.whole)));
    let best = cases.iter().map(|case| (case.score, case.tier)).chain(own).reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)));
    Ok(best.map(|(score, tier)| TestFile {
        test: path.to_owned(),
        score,
        tier,
        seconds: seconds(&cases),
        reasons,
        whole_file,
        cases,
    }))
}

/// Lowers the confidence for what the map cannot know.
fn judge_map(selection: &mut Selection, map: &Map, findings: &Findings) {
    let info = map.info();
    let days = crate::record::seconds_now().saturating_sub(info.recorded_at) / 86_400;
    let is_far = findings.drifted_files >= FAR_DRIFT.1
        && findings.drifted_files as f64 >= FAR_DRIFT.0 * f64::from(info.source_files);
    let doubts = [
        (!info.partial.is_empty()).then(|| format!("the map is partial: {}", info.partial.join("; "))),
        (days > OLD_AFTER_DAYS).then(|| format!("the map is {days} days old")),
        is_far.then(|| format!("{} changed since the recording", text::count(findings.drifted_files, "source file"))),
    ];
    for doubt in doubts.into_iter().flatten() {
        selection.confidence = Confidence::Low;
        selection.warnings.push(format!("{doubt}; run `impact record` for a fresh one"));
    }
    if info.unrecorded_test_files > 0 && !selection.files.is_empty() {
        let count = text::count(info.unrecorded_test_files as usize, "test file");
        selection.warnings.push(format!("the recording left out {count}, selected only by names and conventions"));
    }
    let missing = findings
        .unavailable
        .iter()
        .map(|signal| format!("the map has no `{signal}` signal, so a wider rule stood in for it"));
    selection.warnings.extend(missing);
}
