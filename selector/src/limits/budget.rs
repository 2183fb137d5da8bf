//! `--budget`: keeps the cases that are likeliest to fail for each second that they take.

use std::collections::BTreeMap;
use std::time::Duration;

use impact_map_format::{CaseId, Map, NodeSet};

use crate::change::Change;
use crate::selection::{Confidence, TestCase, TestFile, seconds};
use crate::{Mapped, Result, Selection, text};

/// The score of a case that only a change to the whole suite selects.
const BACKGROUND_SCORE: f64 = 0.01;
/// Below this a recorded time is noise, which must not outweigh the score.
const SHORTEST: f64 = 0.005;
const MOST_NAMED_FILES: usize = 3;

/// `30s`, `2m`, `1m30s`, `1.5h`, `500ms`, or a number of seconds.
pub fn parse(typed: &str) -> std::result::Result<Duration, String> {
    let wrong = || "expected a time above zero, such as 30s, 2m or 1m30s".to_owned();
    let (mut rest, mut total) = (typed.trim(), 0.0);
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(|letter: char| !letter.is_alphabetic()).unwrap_or(after.len()));
        let unit = match unit {
            "ms" => 0.001,
            "" | "s" | "sec" => 1.0,
            "m" | "min" => 60.0,
            "h" => 3600.0,
            _ => return Err(wrong()),
        };
        total += number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0).ok_or_else(wrong)? * unit;
        rest = after;
    }
    Duration::try_from_secs_f64(total).ok().filter(|time| !time.is_zero()).ok_or_else(wrong)
}

/// A case, or a file of which no case is known.
struct Candidate {
    file: usize,
    case: Option<usize>,
    score: f64,
    seconds: f64,
}

pub fn apply(mapped: Mapped<'_>, _: &Change, budget: Duration, selection: &mut Selection) -> Result<()> {
    apply_except(mapped, budget, &NodeSet::new(), selection)
}

/// The `free` cases will not be run, and so cost nothing.
pub fn apply_except(mapped: Mapped<'_>, budget: Duration, free: &NodeSet, selection: &mut Selection) -> Result<()> {
    let budget = budget.as_secs_f64();
    if selection.whole_suite {
        if selection.suite.seconds <= budget {
            return Ok(());
        }
        list_whole_suite(mapped.map, selection)?;
    }
    let dropped = over_budget(selection, budget, free);
    if dropped.is_empty() {
        return Ok(());
    }
    selection.warnings.push(describe(&dropped, selection, budget));
    selection.dropped += dropped.len();
    selection.confidence = selection.confidence.min(Confidence::Medium);

    let mut places: Vec<_> = dropped.iter().map(|it| (it.file, it.case)).collect();
    places.sort_unstable();
    for (index, file) in selection.tests.iter_mut().enumerate() {
        let (count, is_dropped) = (file.cases.len(), |case| places.binary_search(&(index, case)).is_ok());
        let cases = std::mem::take(&mut file.cases).into_iter().enumerate();
        file.cases = cases.filter(|(at, _)| !is_dropped(Some(*at))).map(|(_, case)| case).collect();
        file.whole_file &= file.cases.len() == count && !is_dropped(None);
        file.seconds = seconds(&file.cases);
    }
    selection.tests.retain(|file| file.whole_file || !file.cases.is_empty());
    Ok(())
}

fn over_budget(selection: &Selection, budget: f64, free: &NodeSet) -> Vec<Candidate> {
    let mean = |count: usize| selection.suite.seconds / count.max(1) as f64;
    let mut candidates = Vec::new();
    for (file, test) in selection.tests.iter().enumerate() {
        if test.cases.is_empty() {
            candidates.push(Candidate { file, case: None, score: test.score, seconds: mean(selection.suite.files) });
        }
        let costly = test.cases.iter().enumerate().filter(|(_, case)| case.id.is_none_or(|id| !free.contains(id.0)));
        candidates.extend(costly.map(|(at, case)| Candidate {
            file,
            case: Some(at),
            score: case.score,
            seconds: case.seconds.unwrap_or_else(|| mean(selection.suite.cases)),
        }));
    }
    let worth = |candidate: &Candidate| candidate.score / candidate.seconds.max(SHORTEST);
    candidates.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    let mut left = budget;
    candidates.retain(|candidate| {
        let fits = candidate.seconds <= left;
        if fits {
            left -= candidate.seconds;
        }
        !fits
    });
    candidates
}

fn describe(dropped: &[Candidate], selection: &Selection, budget: f64) -> String {
    let mut by_file: BTreeMap<usize, usize> = BTreeMap::new();
    dropped.iter().for_each(|candidate| *by_file.entry(candidate.file).or_default() += 1);
    let name = |(file, count): (&usize, &usize)| format!("{} in {}", text::number(*count), selection.tests[*file].test);
    let mut places: Vec<String> = by_file.iter().take(MOST_NAMED_FILES).map(name).collect();
    if by_file.len() > MOST_NAMED_FILES {
        places.push(format!("the rest in {}", text::count(by_file.len() - MOST_NAMED_FILES, "more file")));
    }
    format!(
        "the budget of {} dropped {} (about {}) that the change may break: {}",
        text::duration(budget),
        text::count(dropped.len(), "test"),
        text::duration(dropped.iter().map(|candidate| candidate.seconds).sum()),
        places.join(", ")
    )
}

/// Names every recorded case, after those that there is a closer reason for.
fn list_whole_suite(map: &Map, selection: &mut Selection) -> Result<()> {
    selection.whole_suite = false;
    let listed: NodeSet = selection.cases().filter_map(|case| Some(case.id?.0)).collect();
    let places: BTreeMap<String, usize> =
        selection.tests.iter().enumerate().map(|(at, file)| (file.test.clone(), at)).collect();
    let reasons = vec![std::sync::Arc::from("the change can break any test")];
    for file in map.files() {
        let (_, entry) = file?;
        let mut cases = Vec::new();
        for id in entry.cases.clone().filter(|number| !listed.contains(*number)).map(CaseId) {
            let case = map.case(id)?;
            cases.push(TestCase {
                name: case.name.clone(),
                score: BACKGROUND_SCORE,
                tier: 2,
                seconds: Some(case.seconds()),
                reasons: reasons.clone(),
                last_outcome: Some(case.outcome),
                id: Some(id),
            });
        }
        match places.get(&entry.path) {
            Some(at) => selection.tests[*at].cases.extend(cases),
            None if cases.is_empty() => {}
            None => selection.tests.push(TestFile {
                test: entry.path.clone(),
                score: BACKGROUND_SCORE,
                tier: 2,
                seconds: seconds(&cases),
                reasons: reasons.clone(),
                whole_file: false,
                cases,
            }),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_a_time_above_zero() {
        let seconds = ["30s", "2m", "1m30s", "0.5h", "250ms", "45"].map(|typed| parse(typed).unwrap().as_secs_f64());
        assert_eq!(seconds, [30.0, 120.0, 90.0, 1800.0, 0.25, 45.0]);
        for typed in ["", "0", "-3s", "s", "3 weeks", "1e99", "NaN", "1m-5s", "é"] {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }
}
