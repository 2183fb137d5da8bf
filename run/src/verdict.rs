//! From the evidence on one case to its verdict. Nothing here reads anything, and nothing elsewhere gives a verdict.

use impact_map_format::Outcome;
use serde::Serialize;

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
    /// Each outcome comes with how it failed. `is_same` says whether the case fails so now.
    pub(crate) fn from_outcomes(outcomes: &[(Outcome, u64)], is_same: impl Fn(u64) -> bool) -> Self {
        let is_alike = |(outcome, how): &(Outcome, u64)| *outcome == Outcome::Failed && is_same(*how);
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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Standing {
    /// It is listed only so that the runner can tell it from the others.
    #[default]
    Spare,
    Wanted,
    Verified,
    /// Its file loaded without it.
    Gone,
}

/// One time that a case ran.
#[derive(Clone, Copy, Debug, Default)]
pub struct Try {
    pub outcome: Outcome,
    /// Which start of the command it was in. Two processes of one command make no second attempt.
    pub boot: usize,
    /// A hash of the cases that ran before it in its process, in order.
    pub company: u64,
    /// The runner itself ran it again at once, as rspec-retry does.
    pub is_retried: bool,
}

impl Try {
    pub fn fails_the_command(&self) -> bool {
        self.outcome == Outcome::Failed && !self.is_retried
    }
}

/// The tries that passed in a boot in which none failed.
fn clean_passes(tries: &[Try]) -> impl Iterator<Item = &Try> {
    let has_failed = |boot| tries.iter().any(|it| it.boot == boot && it.fails_the_command());
    tries.iter().filter(move |it| it.outcome == Outcome::Passed && !has_failed(it.boot))
}

/// What some tries on the same code come to. A failure is flaky only if the case also passed in the same company.
pub fn outcome(tries: &[Try]) -> Option<Outcome> {
    match tries.iter().find(|it| it.fails_the_command()) {
        Some(failure) if clean_passes(tries).any(|it| it.company == failure.company) => Some(Outcome::Flaky),
        Some(_) => Some(Outcome::Failed),
        None => tries.iter().map(|it| it.outcome).reduce(Outcome::and),
    }
}

/// All that a verdict rests on.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub tries: Vec<Try>,
    pub standing: Standing,
    /// It has never run, and the command's usual filters left it out.
    pub is_excluded: bool,
    /// None if it has never failed, in this run or before.
    pub precedent: Option<Precedent>,
}

/// What is known of a case from before this run, and from the boots that looked into its failure.
#[derive(Clone, Copy, Debug, Default)]
pub struct Precedent {
    pub earlier: Earlier,
    pub witness: Source,
    /// The change adds the case.
    pub is_added: bool,
    /// It was newly failing under a change that has since been committed.
    pub is_committed_failure: bool,
    /// The recording saw it pass on code like the base's.
    pub passed_when_recorded: bool,
    /// It passes on today's code when the tests around it run first.
    pub passes_with_neighbours: bool,
    pub open_failure: Option<OpenFailure>,
}

/// Where [`Precedent::earlier`] was seen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Source {
    #[default]
    Recording,
    EarlierRun,
    Base,
}

/// An earlier run found the case newly failing, and it has not passed since.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenFailure {
    pub company: u64,
    pub is_on_this_code: bool,
    /// It was not seen to fail in any other company.
    pub needs_company: bool,
    /// This run has tried to bring that company about.
    pub was_replayed: bool,
}

/// The evidence that decided a verdict, where the outcome alone did not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {
    FailedBefore(Source),
    /// It fails at the base too, but only for want of other tests.
    NeedsNeighbours,
    PassedInSameCompany,
    PassedWhenRunnerRetried,
    FailedEarlierInSameCompany,
    /// It passed in other company than it failed in.
    DependsOnOrder,
    /// It passes, but has not met the company in which it failed in an earlier run.
    CompanyNotMet,
    /// The base fails where the recording passed, so something outside the code has changed.
    BaseIsSpoilt,
    Committed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Given where the verdict is about a failure.
    pub earlier: Option<Earlier>,
    pub ground: Option<Ground>,
}

/// None for a case that is no part of the run.
pub fn judge(evidence: &Evidence) -> Option<Judgement> {
    let (tries, precedent) = (&evidence.tries[..], evidence.precedent.unwrap_or_default());
    let plain = |verdict| Some(Judgement { verdict, earlier: None, ground: None });
    let (verdict, ground) = match (outcome(tries), evidence.standing) {
        (None, Standing::Spare | Standing::Gone) => return None,
        (None, Standing::Verified) => return plain(Verdict::AlreadyVerified),
        (None, Standing::Wanted) => return plain(Verdict::NotRun).filter(|_| !evidence.is_excluded),
        (Some(Outcome::Skipped), _) => return plain(Verdict::Skipped),
        (Some(Outcome::Flaky), _) if tries.iter().any(Try::fails_the_command) => {
            (Verdict::Flaky, Some(Ground::PassedInSameCompany))
        }
        (Some(Outcome::Flaky), _) => (Verdict::Flaky, Some(Ground::PassedWhenRunnerRetried)),
        (Some(Outcome::Failed), _) => of_failure(tries, &precedent),
        (Some(Outcome::Passed), _) => of_pass(tries, &precedent),
    };
    let is_new = precedent.earlier == Earlier::Unknown && precedent.is_added;
    let earlier = match ground {
        Some(Ground::BaseIsSpoilt) => Earlier::Passed,
        _ if is_new && verdict == Verdict::NewlyFailing => Earlier::Absent,
        _ => precedent.earlier,
    };
    Some(Judgement { verdict, earlier: (verdict != Verdict::Passed).then_some(earlier), ground })
}

fn of_failure(tries: &[Try], precedent: &Precedent) -> (Verdict, Option<Ground>) {
    let (verdict, ground) = match (precedent.earlier, precedent.witness) {
        (Earlier::Failed, Source::Base) if precedent.passed_when_recorded && precedent.passes_with_neighbours => {
            (Verdict::AlreadyFailing, Ground::NeedsNeighbours)
        }
        (Earlier::Failed, Source::Base) if precedent.passed_when_recorded => {
            (Verdict::NewlyFailing, Ground::BaseIsSpoilt)
        }
        // Committing a failure does not make it somebody else's.
        (Earlier::Failed, Source::Recording | Source::EarlierRun) if precedent.is_committed_failure => {
            (Verdict::NewlyFailing, Ground::Committed)
        }
        (Earlier::Failed, witness) => (Verdict::AlreadyFailing, Ground::FailedBefore(witness)),
        _ => return (Verdict::NewlyFailing, clean_passes(tries).next().map(|_| Ground::DependsOnOrder)),
    };
    (verdict, Some(ground))
}

fn of_pass(tries: &[Try], precedent: &Precedent) -> (Verdict, Option<Ground>) {
    if let Some(open) = precedent.open_failure {
        let has_met = tries.iter().any(|it| it.company == open.company);
        if has_met && open.is_on_this_code {
            return (Verdict::Flaky, Some(Ground::FailedEarlierInSameCompany));
        }
        // An edit may make that order impossible, so on other code a replay is as near as a run can get.
        if !has_met && (open.is_on_this_code || (open.needs_company && !open.was_replayed)) {
            return (Verdict::NewlyFailing, Some(Ground::CompanyNotMet));
        }
    }
    (if precedent.earlier == Earlier::Failed { Verdict::NewlyPassing } else { Verdict::Passed }, None)
}

#[cfg(test)]
mod tests {
    use Outcome::{Failed, Passed};

    use super::*;

    /// Each try is an outcome, a boot and a company.
    fn verdict(tries: &[(Outcome, usize, u64)], precedent: Precedent) -> Verdict {
        let tries = tries.iter().map(|&(outcome, boot, company)| Try { outcome, boot, company, is_retried: false });
        let (tries, standing) = (tries.collect(), Standing::Wanted);
        judge(&Evidence { tries, standing, precedent: Some(precedent), is_excluded: false }).unwrap().verdict
    }

    fn after(earlier: Earlier) -> Precedent {
        Precedent { earlier, ..Precedent::default() }
    }

    #[test]
    fn only_the_same_failure_before_the_change_excuses_one() {
        use Earlier::{Absent, FailedDifferently, Flaky, Skipped, Unknown};
        let (failure, failed) = ([(Failed, 0, 0)], after(Earlier::Failed));
        let committed = Precedent { is_committed_failure: true, ..failed };
        let disputed = Precedent { witness: Source::Base, passed_when_recorded: true, ..failed };
        for excuse in [
            failed,
            Precedent { witness: Source::Base, ..committed },
            Precedent { passes_with_neighbours: true, ..disputed },
        ] {
            assert_eq!(verdict(&failure, excuse), Verdict::AlreadyFailing, "{excuse:?}");
        }
        let others = [Earlier::Passed, Skipped, FailedDifferently, Flaky, Absent, Unknown].map(after);
        for precedent in others.into_iter().chain([committed, disputed]) {
            assert_eq!(verdict(&failure, precedent), Verdict::NewlyFailing, "{precedent:?}");
        }
    }

    #[test]
    fn flaky_needs_a_pass_of_another_boot_in_the_same_company() {
        let passed = after(Earlier::Passed);
        assert_eq!(verdict(&[(Failed, 0, 7), (Passed, 1, 0), (Passed, 2, 7)], passed), Verdict::Flaky);
        for tries in [
            &[(Failed, 0, 7), (Passed, 1, 0)][..],
            &[(Passed, 0, 7), (Failed, 0, 7)],
            &[(Passed, 0, 0), (Failed, 0, 0), (Passed, 1, 0), (Failed, 1, 0)],
        ] {
            assert_eq!(verdict(tries, passed), Verdict::NewlyFailing, "{tries:?}");
        }
    }

    #[test]
    fn a_pass_closes_a_failure_only_in_the_company_that_it_needs() {
        let open = |is_on_this_code, needs_company| {
            let failure = OpenFailure { company: 7, is_on_this_code, needs_company, was_replayed: false };
            Precedent { open_failure: Some(failure), ..after(Earlier::Passed) }
        };
        assert_eq!(verdict(&[(Passed, 0, 7)], open(true, true)), Verdict::Flaky);
        assert_eq!(verdict(&[(Passed, 0, 0)], open(true, false)), Verdict::NewlyFailing);
        assert_eq!(verdict(&[(Passed, 0, 0)], open(false, true)), Verdict::NewlyFailing);
        assert_eq!(verdict(&[(Passed, 0, 7)], open(false, true)), Verdict::Passed);
        assert_eq!(verdict(&[(Passed, 0, 0)], open(false, false)), Verdict::Passed);
        assert_eq!(verdict(&[(Passed, 0, 0)], after(Earlier::Failed)), Verdict::NewlyPassing);
    }

    #[test]
    fn a_wanted_case_with_no_outcome_is_not_run_whatever_its_past() {
        assert_eq!(verdict(&[], after(Earlier::Failed)), Verdict::NotRun);
    }
}
