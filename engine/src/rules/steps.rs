//! Cucumber's glue: step definitions, hooks and the rest of what it loads. A step definition matters to the scenarios
//! with a step that it may match, since that step may now be ambiguous or undefined.

use impact_model::{Edit, NodeSet, Topic, conventions};
use impact_syntax::gherkin::patterns::Pattern;

use super::roles::{self, Role, Setup};
use crate::case_names;
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::{Drifted, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    if let Some(definition) = roles::effects_of(cx, suspect, &Setup::Step) {
        matching(cx, definition, out);
    }
    // The world of a scenario is one object, in which a new helper hides any other of its name.
    if let Some(method) = roles::edit_of(cx, suspect, Role::Method).filter(|it| it.edit == Edit::Added) {
        let (name, scenarios) = (&method.code.symbol().name, cx.facts.scenarios_loading(method.code.path()));
        out.reach(scenarios & cx.facts.lookup(Topic::Name, name), Signal::Names, Reason::RunsCodeNaming(name.clone()));
    }
    match suspect {
        _ if !cx.has_drifted() => {}
        Suspect::Edit(id) => newer_scenarios(cx, cx.edit(*id).code.path(), out),
        Suspect::Call(place) => newer_scenarios(cx, cx.code(*place).path(), out),
        Suspect::Drifted(Drifted::Since(at)) => newer_scenarios(cx, &cx.drift.symbols[*at].path, out),
        _ => {}
    }
}

fn matching(cx: &Cx<'_>, definition: Code<'_>, out: &mut Steps) {
    let pattern = Pattern::new(conventions::step_pattern(definition.symbol()).unwrap_or_default());
    let reason = || Reason::HasStepFor(definition.name());
    let steps = cx.facts.keys_under(Topic::Step, "").into_iter().filter(|(step, _)| pattern.may_match(step));
    out.reach(steps.fold(NodeSet::new(), |all, (_, nodes)| all | cx.facts.set(nodes)), Signal::Names, reason());
    // A definition mostly comes with its first scenario. That is selected anyway, and keeps it from being a gap.
    for (id, source) in cx.sources().filter(|(_, source)| conventions::is_feature(source.path())) {
        let text = source.file.new.as_ref().and_then(|new| new.text.as_deref()).unwrap_or_default();
        if String::from_utf8_lossy(text).lines().any(|line| pattern.may_match(line)) {
            let edited = cx.edits(id).filter(|it| it.edit != Edit::Removed && roles::role(it.latest) == Role::Case);
            edited.for_each(|it| out.pick(source.path(), case_names::of(it.latest), Signal::Names, reason()));
        }
    }
}

/// A scenario names no code, so one that has changed since the recording may run any of the glue.
fn newer_scenarios(cx: &Cx<'_>, path: &str, out: &mut Steps) {
    let scenarios = cx.facts.scenarios_loading(path);
    if scenarios.is_empty() {
        return;
    }
    let reason = || Reason::MayHaveComeToRun(path.to_owned());
    out.reach(scenarios & &cx.outdated, Signal::Drift, reason());
    for newer in cx.drift.symbols.iter().filter(|it| conventions::is_feature(&it.path) && !cx.is_deleted(&it.path)) {
        out.pick(&newer.path, newer.case.clone().flatten(), Signal::Drift, reason());
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_new_step_definition_reaches_the_steps_that_it_may_match_and_a_hook_all() {
        let steps = "features/step_definitions/steps.rb";
        let project = Project::new(
            "--- features/step_definitions/steps.rb
            # more
            --- recorded
            pay -> glue features | step I pay 3 euros
            look -> glue features | step I look around
            unit ->",
        );
        assert_eq!(project.edit(steps, "# more", r"When(/^I pay (\d+)/) { 1 }").selected(), "pay");
        assert_eq!(project.edit(steps, "# more", "When(PATTERN) { 1 }").selected(), "look pay");
        assert_eq!(project.edit(steps, "# more", "Before { 1 }").selected(), "look pay");
    }
}
