//! The recorder notes where a link led, and what is in a submodule: all of that may be different now.

use impact_model::{FileRole, Topic};

use crate::cx::Cx;
use crate::findings::How;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::source::Target;
use crate::step::{Steps, Trace, Wider};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::File(id, Aspect::Link) = *suspect else { return };
    let source = cx.source(id);
    out.suspect(Suspect::File(id, Aspect::Read));
    anything_at(cx, source.path(), out);
    match &source.old_target {
        Some(Target::Path(target)) => anything_at(cx, target, out),
        Some(Target::Unknown) => out.unsure(Reason::LinkTargetUnknown, Wider::Suite),
        Some(Target::OutsideRepository) => out.unsure(Reason::LinkLedOutside, Wider::Suite),
        None => {}
    }
    let reached = Trace::if_reached(suspect.clone(), How::File, Reason::IsLink);
    out.traced(id, [reached, Trace::always(How::Unresolved, Reason::IsLink)]);
}

fn anything_at(cx: &Cx<'_>, target: &str, out: &mut Steps) {
    let (facts, within) = (cx.facts, format!("{target}/"));
    let itself = facts.lookup(Topic::Read, target) | facts.lookup(Topic::Probed, target);
    let users = [Topic::Read, Topic::Probed, Topic::Listed]
        .iter()
        .fold(itself, |all, topic| all | facts.under(*topic, &within));
    out.reach(users, Signal::File, Reason::Reads(target.to_owned()));
    for (_, entry) in facts.files_under(&within).into_iter().chain(facts.file(target)) {
        if entry.role == FileRole::Untraced {
            out.unsure(Reason::LoadsUntraced(entry.path.clone()), Wider::Suite);
        }
        out.suspect(Suspect::Contents(entry.path.clone()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_link_that_changes_reaches_who_read_its_old_target() {
        let project = Project::new(
            "--- data/current
            v1
            --- data/v1/tax.yml
            rate: 1
            --- recorded
            reads -> read data/v1/tax.yml
            other ->",
        );
        let selected = project.edit("data/current", "v1", "v2").ask(|map, mut question| {
            let source = &mut question.sources[0];
            source.file.to_mut().old.as_mut().unwrap().entry.kind = impact_model::EntryKind::Link;
            source.old_target = Some(crate::Target::Path("data/v1".to_owned()));
            crate::fixture::selected(map, &question)
        });
        assert_eq!(selected, "reads");
    }
}
