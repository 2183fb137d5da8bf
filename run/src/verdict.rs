//! From the evidence on one case to its verdict. Nothing here reads anything, and nothing elsewhere gives a verdict.

use impact_map_format::Outcome;
use serde::Serialize;

use crate::roster::Standing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    NewlyFailing,
    NotRun,
    AlreadyFailing,
    Flaky,
    NewlyPassing,
    Passed,
    Skipped,
    AlreadyVerified,
}

impl Verdict {
    pub fn blocks(self) -> bool {
        matches!(self, Self::NewlyFailing | Self::NotRun)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NewlyFailing => "newly failing",
            Self::NotRun => "not run",
            Self::AlreadyFailing => "already failing",
            Self::Flaky => "flaky",
            Self::NewlyPassing => "newly passing",
            Self::Passed => "passed",
            Self::Skipped => "skipped",
            Self::AlreadyVerified => "already verified",
        }
    }
}

/// How a case did before the change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Earlier {
    Passed,
    Skipped,
    /// In the same way, if it fails now.
    Failed,
    FailedDifferently,
    Flaky,
    Absent,
    #[default]
    Unknown,
}

impl Earlier {
    /// Each outcome comes with how it failed. `failure` is how the case fails now, if it does.
    pub(crate) fn from_outcomes(outcomes: &[(Outcome, u64)], failure: Option<u64>) -> Self {
        let is_alike =
            |(outcome, how): &(Outcome, u64)| *outcome == Outcome::Failed && failure.is_none_or(|it| it == *how);
        match outcomes.iter().map(|(outcome, _)| *outcome).reduce(Outcome::and) {
            None => Self::Unknown,
            Some(Outcome::Passed) => Self::Passed,
            Some(Outcome::Skipped) => Self::Skipped,
            Some(Outcome::Flaky) => Self::Flaky,
            Some(Outcome::Failed) if outcomes.iter().any(is_alike) => Self::Failed,
            Some(Outcome::Failed) => Self::FailedDifferently,
        }
    }
}

/// All that a verdict rests on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    /// Of all its attempts in this run.
    pub outcome: Option<Outcome>,
    pub standing: Standing,
    /// Only the runner knew of it.
    pub is_found: bool,
    /// The runner went through all that it was given.
    pub is_run_complete: bool,
    /// None if it has never failed, in this run or before.
    pub precedent: Option<Precedent>,
}

/// What is known of a case from before this run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Precedent {
    pub earlier: Earlier,
    /// The change adds the case.
    pub is_added: bool,
    /// It was newly failing under a change that has since been committed, and nobody has looked at the base.
    pub is_committed_failure: bool,
    /// It failed the last time that it ran on code like today's.
    pub last_failed_on_this_code: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Given where the verdict is about a failure.
    pub earlier: Option<Earlier>,
}

/// None for a case that is no part of the run.
pub fn judge(evidence: &Evidence) -> Option<Judgement> {
    let precedent = evidence.precedent.unwrap_or_default();
    let (verdict, earlier) = match (evidence.outcome, precedent.earlier) {
        (None, _) => match evidence.standing {
            Standing::Spare | Standing::Gone => return None,
            Standing::Verified => (Verdict::AlreadyVerified, None),
            // Nothing says that the command ever runs it.
            Standing::Wanted if evidence.is_found && evidence.is_run_complete => return None,
            Standing::Wanted => (Verdict::NotRun, None),
        },
        (Some(Outcome::Skipped), _) => (Verdict::Skipped, None),
        (Some(Outcome::Flaky), earlier) => (Verdict::Flaky, Some(earlier)),
        // Committing a failure does not make it somebody else's.
        (Some(Outcome::Failed), Earlier::Failed) if !precedent.is_committed_failure => {
            (Verdict::AlreadyFailing, Some(Earlier::Failed))
        }
        (Some(Outcome::Failed), Earlier::Unknown) if precedent.is_added => {
            (Verdict::NewlyFailing, Some(Earlier::Absent))
        }
        (Some(Outcome::Failed), earlier) => (Verdict::NewlyFailing, Some(earlier)),
        (Some(Outcome::Passed), earlier) if precedent.last_failed_on_this_code => (Verdict::Flaky, Some(earlier)),
        (Some(Outcome::Passed), Earlier::Failed) => (Verdict::NewlyPassing, Some(Earlier::Failed)),
        (Some(Outcome::Passed), _) => (Verdict::Passed, None),
    };
    Some(Judgement { verdict, earlier })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(outcome: Option<Outcome>, precedent: Precedent) -> Option<Verdict> {
        let evidence =
            Evidence { outcome, standing: Standing::Wanted, precedent: Some(precedent), ..Evidence::default() };
        judge(&evidence).map(|it| it.verdict)
    }

    fn after(earlier: Earlier) -> Precedent {
        Precedent { earlier, ..Precedent::default() }
    }

    #[test]
    fn only_the_same_failure_before_the_change_excuses_one() {
        use Earlier::*;
        assert_eq!(verdict(Some(Outcome::Failed), after(Failed)), Some(Verdict::AlreadyFailing));
        let committed = Precedent { is_committed_failure: true, ..after(Failed) };
        for precedent in
            [Passed, Skipped, FailedDifferently, Flaky, Absent, Unknown].map(after).into_iter().chain([committed])
        {
            assert_eq!(verdict(Some(Outcome::Failed), precedent), Some(Verdict::NewlyFailing), "{precedent:?}");
        }
    }

    #[test]
    fn a_pass_is_news_only_after_a_failure() {
        let on_this_code = Precedent { last_failed_on_this_code: true, ..after(Earlier::Failed) };
        assert_eq!(verdict(Some(Outcome::Passed), after(Earlier::Passed)), Some(Verdict::Passed));
        assert_eq!(verdict(Some(Outcome::Passed), after(Earlier::Failed)), Some(Verdict::NewlyPassing));
        assert_eq!(verdict(Some(Outcome::Passed), on_this_code), Some(Verdict::Flaky));
    }

    #[test]
    fn a_wanted_case_with_no_outcome_is_not_run_whatever_its_past() {
        assert_eq!(verdict(None, after(Earlier::Failed)), Some(Verdict::NotRun));
    }
}
