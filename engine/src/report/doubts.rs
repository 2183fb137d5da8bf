//! Weighs the doubts that rest on thin evidence: a test may read what another leaves behind, or have an outdated
//! footprint and run a suspect through any code that names it. Such tests are added, the nearest first, while they
//! take little of the suite's time. If any are left then, the confidence falls and a gap says so.
//!
//! Each doubt may add a tenth of the suite's time, or 5 s if that is more. Outdated tests are all taken, if they fit,
//! once the search has read 300 callers; and at once if they take under 0.2% of the suite's time. Readers that are left
//! out lower the confidence only for a write that source code has gained.

use std::collections::{BTreeMap, BTreeSet};

use impact_model::{FIRST_SCOPE, NodeSet, Topic, cases_of};

use super::chains::Chains;
use super::samples::selected_cases;
use crate::calls;
use crate::cx::Cx;
use crate::findings::{Evidence, Findings, Gap, LinkId, Pick};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Doubt, Wider};

/// Outdated tests that take less than this share of the suite's time are not worth a search.
const NEGLIGIBLE: f64 = 0.002;
/// How many callers a search reads before it takes all the tests that are left.
const MOST_CALLERS: u64 = 300;

/// Each doubt comes with the vertex that raised it.
pub fn weigh(cx: &Cx<'_>, doubts: &[(usize, &Doubt)], chains: &mut Chains<'_, '_>, findings: &mut Findings) {
    if doubts.is_empty() || !findings.whole_suite.is_empty() {
        return;
    }
    let mut selected = selected_cases(cx, findings);
    let allowance = cx.allowance();
    let (mut words, mut seconds_left) = (BTreeMap::new(), allowance);
    for (vertex, Doubt { why, wider }) in doubts {
        match wider {
            Wider::Outdated(word) if !words.contains_key(word) => {
                words.insert(word.clone(), chains.link(*vertex, why, findings));
            }
            Wider::Cases { cases, is_likely } if !cases.is_subset(&selected) => {
                let (cases, link) = (cases - &selected, chains.link(*vertex, why, findings));
                if let Some(left) = cx.facts.seconds_left(seconds_left, &cases) {
                    seconds_left = left;
                    selected |= &cases;
                    findings.evidence.push(Evidence { cases, signal: Signal::Static, link });
                } else if *is_likely {
                    let left_out = match why {
                        Reason::MayHaveComeToRun(_) => Reason::OutdatedTestsLeftOut,
                        Reason::MayGetKept(_) => Reason::HoldersLeftOut,
                        _ => Reason::ReadersLeftOut,
                    };
                    leave_open(left_out(cases.len()), link, findings);
                }
            }
            _ => {}
        }
    }
    outdated(cx, words, cases_of(&cx.outdated) - selected, allowance, findings);
}

/// Follows words to their callers, one level at a time.
fn outdated(
    cx: &Cx<'_>,
    mut level: BTreeMap<String, LinkId>,
    mut in_doubt: NodeSet,
    mut seconds_left: f64,
    findings: &mut Findings,
) {
    let mut seen: BTreeSet<String> = level.keys().cloned().collect();
    let new_tests =
        || cx.drift.symbols.iter().filter(|it| (it.is_in_test && it.recorded.is_none()) || !it.hosts.is_empty());
    let has_new_tests = new_tests().next().is_some();
    let is_negligible =
        !has_new_tests && cx.facts.seconds_left(NEGLIGIBLE * cx.facts.suite_seconds(), &in_doubt).is_some();
    if let Some(link) = level.values().next().filter(|_| is_negligible && !in_doubt.is_empty()) {
        return findings.evidence.push(Evidence { cases: in_doubt, signal: Signal::Static, link: *link });
    }
    let mut callers_left = MOST_CALLERS;
    while !level.is_empty() && (has_new_tests || !in_doubt.is_empty()) {
        let (mut found, mut left) = (Vec::new(), in_doubt.clone());
        for (word, link) in &level {
            let cases = naming(cx, word) & &left;
            left -= &cases;
            let Some(after) = cx.facts.seconds_left(seconds_left, &cases) else {
                return leave_open(Reason::OutdatedTestsLeftOut(in_doubt.len()), *link, findings);
            };
            seconds_left = after;
            found.extend((!cases.is_empty()).then_some(Evidence { cases, signal: Signal::Static, link: *link }));
        }
        findings.evidence.extend(found);
        in_doubt = left;
        let mut next = BTreeMap::new();
        let is_settled = !has_new_tests && in_doubt.is_empty();
        for (word, link) in level.into_iter().filter(|_| !is_settled) {
            let spellings = calls::spellings(cx.facts, &word).into_iter();
            let recorded = spellings
                .fold(NodeSet::new(), |all, it| all | cx.facts.callers(it) | cx.facts.lookup(Topic::Gained, it));
            match callers_left.checked_sub(recorded.len()) {
                Some(left) => callers_left = left,
                None if !has_new_tests && cx.facts.seconds_left(seconds_left, &in_doubt).is_some() => {
                    return findings.evidence.push(Evidence { cases: in_doubt, signal: Signal::Static, link });
                }
                None => {
                    let tests = in_doubt.len() + new_tests().filter(|it| it.case.is_some()).count() as u64;
                    return leave_open(Reason::OutdatedTestsLeftOut(tests), link, findings);
                }
            }
            let words = cx.symbols_in(&recorded).into_iter().flat_map(calls::words).map(str::to_owned);
            for caller in words.chain(gainers(cx, &word, link, findings)).filter(|it| seen.insert(it.clone())) {
                next.insert(caller, link);
            }
        }
        level = next;
    }
}

/// The outdated cases that ran code which has a word. If a load or a cache did, any of them may hold its result.
fn naming(cx: &Cx<'_>, word: &str) -> NodeSet {
    let mut nodes = calls::naming(cx.facts, word);
    for spelling in if cx.has_gainers { calls::spellings(cx.facts, word) } else { Vec::new() } {
        for code in cx.gainers(spelling).filter_map(|(_, drifted)| cx.symbol(drifted.recorded?)) {
            nodes |= code.ran();
            nodes.extend(code.node());
        }
    }
    nodes &= &cx.outdated;
    if nodes.max().is_some_and(|last| last >= FIRST_SCOPE) { cx.outdated.clone() } else { nodes }
}

/// The words of the code that has come to have this one. A new test that has it is selected, since nothing is known of it.
fn gainers(cx: &Cx<'_>, word: &str, link: LinkId, findings: &mut Findings) -> Vec<String> {
    let mut words = Vec::new();
    for spelling in calls::spellings(cx.facts, word) {
        for (_, drifted) in cx.gainers(spelling) {
            let is_new_test = drifted.is_in_test && drifted.recorded.is_none();
            words.extend(drifted.words.iter().filter(|_| drifted.case.is_none()).cloned());
            let own = is_new_test.then(|| (drifted.path.clone(), drifted.case.clone().flatten()));
            for (path, name) in drifted.hosts.iter().map(|host| (host.clone(), None)).chain(own) {
                if !cx.is_deleted(&path) && !findings.picks.iter().any(|pick| pick.path == path && pick.name == name) {
                    findings.picks.push(Pick { path, name, signal: Signal::Static, link });
                }
            }
        }
    }
    words
}

fn leave_open(reason: Reason, link: LinkId, findings: &mut Findings) {
    let origin = findings.origin(link).map(str::to_owned);
    let symbol = findings.symbols.iter().find(|symbol| Some(&symbol.name) == origin.as_ref());
    let path = symbol.map(|symbol| symbol.path.clone()).or(origin.clone()).unwrap_or_default();
    let symbol = origin.filter(|origin| *origin != path);
    findings.gaps.push(Gap { path, symbol, reason });
    findings.has_open_doubt = true;
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;
    use crate::{Confidence, Reason};

    #[test]
    fn outdated_tests_that_are_too_slow_to_add_lower_the_confidence() {
        let mut project = Project::new(
            "--- lib/cart.rb
            class Cart
              def open? = false
              def total = open? ? rate : 0
              def rate = 1
            end
            --- recorded
            total -> Cart#total | Cart#open?
            rate -> Cart#rate",
        );
        let change =
            |project: &Project| project.edit("lib/cart.rb", "false", "true").commit().edit("lib/cart.rb", "1", "2");
        assert_eq!(change(&project).selected(), "rate total");
        assert_eq!(change(&project).findings().confidence(), Confidence::High);

        project.recording.cases.iter_mut().for_each(|case| case.micros = 60_000_000);
        let findings = change(&project).findings();
        assert_eq!(change(&project).selected(), "rate");
        assert_eq!(findings.confidence(), Confidence::Medium);
        assert_eq!(findings.gaps[0].reason, Reason::OutdatedTestsLeftOut(1));
    }
}
