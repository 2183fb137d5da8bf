//! The selection, with what the settings under `[run]` do to it.

use impact_engine::Reason;
use impact_selector::Findings;
use impact_selector::change::Change;
use impact_selector::selection::{Confidence, TestFile};
use impact_selector::{Request, Result, Selection, Selector, wording};

use crate::command::Commands;
use crate::options::{Refresh, runs_everything_if_unsure};
use crate::refresh::Agenda;

pub struct Choice {
    pub change: Change,
    pub findings: Findings,
    pub selection: Selection,
    pub agenda: Option<Agenda>,
}

pub fn choose(
    selector: &Selector,
    request: &Request,
    refresh: Option<&Refresh>,
    commands: &Commands,
) -> Result<Choice> {
    let change = selector.change(request)?;
    let mut findings = selector.findings(&change, request)?;
    widen_if_unsure(selector, request, &mut findings)?;
    let draw_up = |options| {
        Agenda::draw_up(selector, (request, options, commands.named_folders(&selector.project)), &change, &mut findings)
    };
    let agenda = refresh.map(draw_up).transpose()?;
    let mut selection = selector.rank(&change, &findings, request)?;
    if change.head.is_some() && change.head != selector.project.repo.head()? {
        selection.warnings.push("`--head` chooses the tests, but they run on the working tree".into());
    }
    leave_out(selector, &mut selection);
    Ok(Choice { change, findings, selection, agenda })
}

fn leave_out(selector: &Selector, selection: &mut Selection) {
    let is_left_out = |file: &mut TestFile| selector.project.config.run.leave_out.matches(&file.test);
    let paths: Vec<String> = selection.tests.extract_if(.., is_left_out).map(|file| file.test).collect();
    if let Some(first) = paths.first().filter(|_| !selection.whole_suite) {
        let files = impact_selector::text::count(paths.len(), "selected test file");
        selection.warnings.push(format!("impact.toml leaves out {files}, such as {first}"));
        selection.confidence = selection.confidence.min(Confidence::Medium);
    }
}

fn widen_if_unsure(selector: &Selector, request: &Request, findings: &mut Findings) -> Result<()> {
    let may_widen = findings.whole_suite.is_empty() && !findings.files.is_empty();
    if may_widen
        && runs_everything_if_unsure(&selector.project)
        && selector.rank_offline(findings, request)?.confidence == Confidence::Low
    {
        let link = findings.add_link(None, Reason::LowConfidence);
        findings.whole_suite.push(link);
        findings.warnings.push(wording::of(&Reason::LowConfidence));
    }
    Ok(())
}
