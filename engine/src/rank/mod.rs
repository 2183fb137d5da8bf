//! Findings to tests in their order: scores, tiers, and the best reasons for each.

mod ranked;
mod relevance;
mod weights;

use std::collections::BTreeMap;

use impact_map_format::{Map, Result};
use impact_model::{CaseId, NodeSet, Outcome};

pub use self::ranked::{TestCase, TestFile, seconds};
use self::relevance::Relevance;
use self::weights::together;
pub use self::weights::{Weight, Weights};
use crate::findings::{Findings, LinkId};
use crate::reason::Reason;
use crate::settings::Settings;
use crate::signal::Signal;

const MOST_REASONS: usize = 3;

/// The strongest reasons for one case or file. They are added strongest first.
struct Support<Text> {
    strongest: Option<Signal>,
    is_direct: bool,
    reasons: Vec<Text>,
}

impl<Text> Default for Support<Text> {
    fn default() -> Self {
        Self { strongest: None, is_direct: false, reasons: Vec::new() }
    }
}

impl<Text: Clone + PartialEq> Support<Text> {
    fn add(&mut self, signal: Signal, reason: &Text) {
        self.strongest.get_or_insert(signal);
        self.is_direct |= signal.is_direct();
        add_reason(&mut self.reasons, reason);
    }
}

fn add_reason<Text: Clone + PartialEq>(reasons: &mut Vec<Text>, reason: &Text) {
    if reasons.len() < MOST_REASONS && !reasons.contains(reason) {
        reasons.push(reason.clone());
    }
}

struct FileSupport<'a, Text> {
    whole: Support<Text>,
    recorded: Vec<(CaseId, Support<Text>)>,
    named: BTreeMap<&'a str, Support<Text>>,
}

impl<Text> Default for FileSupport<'_, Text> {
    fn default() -> Self {
        Self { whole: Support::default(), recorded: Vec::new(), named: BTreeMap::new() }
    }
}

enum Target<'a> {
    Cases(&'a NodeSet),
    Source(&'a str, Option<&'a str>),
}

/// The selected test files, best first. `word` puts a reason into words.
pub fn rank<Text: Clone + PartialEq>(
    map: &Map,
    findings: &Findings,
    (settings, weights): (&Settings<'_>, &Weights),
    word: impl Fn(&Reason) -> Text,
) -> Result<Vec<TestFile<Text>>> {
    let (relevance, mut tests) = (Relevance::new(map, weights, findings), Vec::new());
    for (path, support) in support_by_file(map, weights, findings, word)? {
        tests.extend(test_file(map, (settings, weights), (findings, &relevance), path, support)?);
    }
    tests.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then(a.seconds.total_cmp(&b.seconds)).then_with(|| a.test.cmp(&b.test))
    });
    for file in &mut tests {
        let scores = file.cases.iter_mut().map(|case| &mut case.score).chain([&mut file.score]);
        scores.for_each(|score| *score = (*score * 1000.0).round() / 1000.0);
    }
    Ok(tests)
}

fn support_by_file<'a, Text: Clone + PartialEq>(
    map: &'a Map,
    weights: &Weights,
    findings: &'a Findings,
    word: impl Fn(&Reason) -> Text,
) -> Result<BTreeMap<&'a str, FileSupport<'a, Text>>> {
    let recorded = findings.evidence.iter().map(|it| (it.signal, it.link, Target::Cases(&it.cases)));
    let picked = findings.picks.iter().map(|it| (it.signal, it.link, Target::Source(&it.path, it.name.as_deref())));
    let mut all: Vec<(Signal, LinkId, Target<'_>)> = recorded.chain(picked).collect();
    all.sort_by(|a, b| weights.of(b.0).total_cmp(&weights.of(a.0)));

    let mut by_case: rustc_hash::FxHashMap<u32, Support<Text>> = rustc_hash::FxHashMap::default();
    // Cases that no further reason can change.
    let mut settled = NodeSet::new();
    let mut files: BTreeMap<&str, FileSupport<'_, Text>> = BTreeMap::new();
    for (signal, link, target) in all {
        let reason = word(findings.reason(link));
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

fn test_file<Text: Clone + PartialEq>(
    map: &Map,
    (settings, weights): (&Settings<'_>, &Weights),
    (findings, relevance): (&Findings, &Relevance<'_>),
    path: &str,
    mut file: FileSupport<'_, Text>,
) -> Result<Option<TestFile<Text>>> {
    let recorded_seconds = file.recorded.iter().map(|(id, _)| Ok(map.case(*id)?.seconds())).sum::<Result<f64>>()?;
    let of_file = relevance.of(path, (file.recorded.len(), recorded_seconds))?;
    let indirect_tier = if settings.is_contract_test(path) { 3 } else { 2 };
    let score = |support: &Support<Text>, bonus: f64| {
        let signal = support.strongest.map_or(0.0, |signal| weights.of(signal));
        together([signal, of_file, bonus])
    };
    let tier = |support: &Support<Text>| if support.is_direct { 1 } else { indirect_tier };

    let mut cases = Vec::with_capacity(file.recorded.len() + file.named.len());
    for (id, mut support) in file.recorded {
        let case = map.case(id)?;
        let Some(name) = findings.renamed.get(&id).map_or(Some(&case.name), Option::as_ref) else { continue };
        if let Some(named) = file.named.remove(name.as_str()).filter(|named| score(named, 0.0) > score(&support, 0.0)) {
            support = named;
        }
        let bonus = together([
            weights.mention_bonus.earned(findings.mentioning.contains(id.0)),
            weights.title_bonus.earned(relevance.of_title(name)),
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
