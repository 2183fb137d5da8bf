//! The selected time, by the rule that caused it.

use std::collections::BTreeMap;

use impact_engine::{Findings, LinkId, rule_names};
use impact_map_format::{CaseId, Map, NodeSet};
use impact_selector::{Result, Selection, wording};
use serde::Serialize;

use crate::score::{Suite, share};

/// What one rule added to one selection.
#[derive(Debug, Serialize)]
pub struct Charge {
    pub rule: &'static str,
    pub seconds_share: f64,
    /// The chain of reasons that added the most.
    pub because: Vec<String>,
}

/// What one rule added to the mean of all selections.
#[derive(Debug, Serialize)]
pub struct RuleTotal {
    pub rule: &'static str,
    pub seconds_share: f64,
    /// In how many selections it added anything.
    pub cases: usize,
}

/// Largest first. A test is charged to its most direct reason, so a wide rule pays only for what it adds.
pub fn charges(map: &Map, findings: &Findings, selection: &Selection, suite: &Suite<'_>) -> Result<Vec<Charge>> {
    let words = |link| findings.chain(link).into_iter().map(wording::of).collect();
    if let Some(link) = findings.whole_suite.first() {
        let rule = rule_names::of_whole_suite(&findings.chain(*link));
        return Ok(vec![Charge { rule, seconds_share: 1.0, because: words(*link) }]);
    }
    let files = selection.tests.iter().filter(|file| suite.contains_key(file.test.as_str()));
    let mut left: NodeSet = files.flat_map(|file| &file.cases).filter_map(|case| Some(case.id?.0)).collect();
    let mut reasons = Vec::from_iter(findings.evidence.iter().map(|it| (it.signal, it.link, it.cases.clone())));
    for pick in findings.picks.iter().filter(|pick| pick.name.is_none()) {
        let cases = map.find_file(&pick.path)?.map_or(0..0, |(_, entry)| entry.cases.clone());
        reasons.push((pick.signal, pick.link, cases.collect()));
    }
    reasons.sort_by_key(|(signal, link, _)| (findings.chain(*link).len(), *signal));
    let mut by_rule: BTreeMap<&str, Vec<(f64, LinkId)>> = BTreeMap::new();
    for (_, link, cases) in reasons {
        let added = cases & &left;
        left -= &added;
        if !added.is_empty() {
            let seconds = added.iter().map(|number| Ok(map.case(CaseId(number))?.seconds())).sum::<Result<f64>>()?;
            by_rule.entry(rule_names::of(&findings.chain(link))).or_default().push((seconds, link));
        }
    }
    let charge = |(rule, parts): (&'static str, Vec<(f64, LinkId)>)| Charge {
        rule,
        seconds_share: share(parts.iter().map(|part| part.0).sum(), suite.values().sum()),
        because: parts.iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(Vec::new(), |part| words(part.1)),
    };
    let mut charges = Vec::from_iter(by_rule.into_iter().map(charge));
    charges.sort_by(|a, b| b.seconds_share.total_cmp(&a.seconds_share));
    Ok(charges)
}

/// Largest first. They add up to the mean share of the suite's time.
pub fn totals<'a>(selections: impl ExactSizeIterator<Item = &'a [Charge]>) -> Vec<RuleTotal> {
    let (count, mut by_rule) = (selections.len() as f64, BTreeMap::new());
    for Charge { rule, seconds_share, .. } in selections.flatten() {
        let total = by_rule.entry(rule).or_insert(RuleTotal { rule, seconds_share: 0.0, cases: 0 });
        total.seconds_share += seconds_share / count;
        total.cases += 1;
    }
    let mut totals = Vec::from_iter(by_rule.into_values());
    totals.sort_by(|a, b| b.seconds_share.total_cmp(&a.seconds_share));
    totals
}
