//! A test case that is edited or new selects itself, under the name that it has now, wherever it is inherited.

use impact_model::names::Namespace;
use impact_model::{CaseId, Edit, Framework, SymbolKind, Topic, cases_of, conventions};

use super::roles::{self, Role};
use crate::case_names;
use crate::cx::{Changed, Cx, SourceId};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps};
use crate::suspect::{Aspect, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    if let Some(changed) = roles::edit_of(cx, suspect, Role::Case) {
        edited(cx, changed, out);
    } else if let Suspect::File(id, Aspect::Symbols) = suspect {
        renumber(cx, *id, out);
    }
}

fn edited(cx: &Cx<'_>, changed: Changed<'_>, out: &mut Steps) {
    let (case, latest, recorded) = (changed.code, changed.latest, changed.code.cases());
    out.reach(&recorded | case.ran(), Signal::Edited, Reason::CaseChanged(Edit::Modified));
    let is_known = case.counterpart().is_some() && (!recorded.is_empty() || !case.view.is_test());
    let is_rspec = recorded.min().is_some_and(|number| cx.facts.case(CaseId(number)).framework == Framework::Rspec);
    let is_renamed = is_rspec && conventions::is_named_by_its_body(case.symbol());
    if changed.edit == Edit::Removed || (is_known && !changed.head && !is_renamed) {
        return;
    }
    // Whatever includes the group or module, or inherits from the class, has the case under a name of its own.
    out.suspect(Suspect::Surroundings(latest.place()));
    if let Some(owner) = latest.owner().filter(|_| latest.parent().kind() != SymbolKind::Block) {
        inheritors(cx, owner, latest, out);
    }
    let is_in_module = latest.parent().kind() == SymbolKind::Class
        && cx.facts.class(latest.owner().unwrap_or_default()).is_some_and(|class| class.is_module);
    if !latest.view.is_test() || is_in_module {
        return;
    }
    let name = case_names::of(latest);
    if name.is_none() || (changed.edit == Edit::Added && latest.view.recorded.is_none()) {
        out.pick(latest.path(), None, Signal::Edited, Reason::InFileWithChangedCase(changed.edit));
    }
    if name.is_some() {
        out.pick(latest.path(), name, Signal::Edited, Reason::CaseChanged(changed.edit));
    }
}

/// Selects a new case in each other test class that gets it from `owner`.
fn inheritors(cx: &Cx<'_>, owner: &str, new: Code<'_>, out: &mut Steps) {
    let mut users: Vec<_> =
        cases_of(&cx.facts.lookup(Topic::User, owner)).iter().map(|it| cx.facts.case(CaseId(it))).collect();
    users.dedup_by_key(|case| (case.file, &case.locator));
    for case in users.into_iter().filter(|case| case.framework.has_classes() && case.locator != owner) {
        if cx.facts.class(&case.locator).is_none() || cx.facts.lineage(&case.locator).contains(&owner) {
            let name = (new.kind() == SymbolKind::Method).then(|| format!("{}#{}", case.locator, new.symbol().name));
            out.pick(&cx.facts.entry(case.file).path, name, Signal::Edited, Reason::InheritedFrom(owner.to_owned()));
        }
    }
}

/// Gives recorded cases the names that they have after the change: Minitest::Spec numbers them by position.
fn renumber(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (matched, was, now) = (&cx.source(id).matched, cx.was(id), cx.now(id));
    let is_shifted =
        matched.len() != now.outline.symbols.len() || matched.iter().enumerate().any(|(old, new)| *new != Some(old));
    if !is_shifted || !was.is_test() {
        return;
    }
    let mut has_unknown_names = false;
    for (case, new) in
        was.all().zip(matched).filter(|(it, _)| conventions::is_case(it.symbol()) && it.symbol().whole_lines)
    {
        if new.is_some() && !conventions::is_numbered(case.symbol()) {
            continue;
        }
        for recorded in case.cases().iter().map(CaseId) {
            match new {
                None => out.note(Note::Renamed(recorded, None)),
                Some(new) if cx.facts.case(recorded).framework == Framework::Minitest => {
                    match case_names::of(now.at(*new)) {
                        Some(name) => out.note(Note::Renamed(recorded, Some(name))),
                        None => has_unknown_names = true,
                    }
                }
                Some(_) => {}
            }
        }
    }
    if has_unknown_names {
        out.pick(now.path, None, Signal::Edited, Reason::InRenumberedFile);
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn an_edited_or_new_case_selects_itself() {
        let project = Project::new(
            "--- test/cart_test.rb
            class CartTest
              def test_total = assert(1)
              def test_size = assert(2)
            end
            --- recorded
            total ->
            size ->",
        );
        assert_eq!(project.edit("test/cart_test.rb", "1", "3").selected(), "total");
        assert_eq!(project.edit("test/cart_test.rb", "end", "def test_new = assert(3)\nend").selected(), "new");
    }
}
