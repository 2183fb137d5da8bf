//! A method that differs matters to some who never entered it: who was refused it, asked about it or listed it,
//! and the tests that name it and did not run to their end.

use impact_model::conventions::{self, CAPTURES, METHOD_LISTERS};
use impact_model::reference::NAME;
use impact_model::{CaseId, Edit, NodeSet, Outcome, Topic, cases_of};

use super::roles::{self, Role};
use crate::cx::Cx;
use crate::findings::Gap;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps};
use crate::suspect::Suspect;
use crate::view::Code;

/// A name with more definitions says too little for its untested callers to be worth listing.
const MOST_NAMESAKES_IN_GAPS: u64 = 3;
const MOST_CALLERS_IN_GAPS: usize = 5;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Some(changed) = roles::edit_of(cx, suspect, Role::Method) else { return };
    let method = changed.code;
    let (name, owner) = (method.symbol().name.as_str(), method.owner().unwrap_or("Object"));
    if changed.head || method.counterpart().is_none() {
        listers(cx, name, owner, out);
    }
    if changed.head && changed.edit != Edit::Added && method.counterpart().is_some() {
        out.touch(naming_on(cx, name, owner), Signal::Names, Reason::RunsCodeNaming(name.to_owned()));
        out.reach(capturing(cx, method, name), Signal::Names, Reason::RunsCodeNaming(name.to_owned()));
        // The index lacks a statement that is newer than the map.
        let is_unrecorded_capture = |it: &Code<'_>| {
            it.id().is_none() && it.symbol().calls_one_of(CAPTURES) && it.symbol().words(NAME).any(|word| word == name)
        };
        method.view.all().filter(is_unrecorded_capture).for_each(|it| out.suspect(Suspect::Effects(it.place())));
    }
    if !method.view.is_test() {
        unproven_tests(cx, name, out);
        untested_callers(cx, name, out);
    }
}

/// The statements that take a method as it is. `alias_method`, `undef_method` and the like fail, or mean something
/// else, without it.
pub fn capturing(cx: &Cx<'_>, method: Code<'_>, name: &str) -> NodeSet {
    let family = method.owner().map(|owner| cx.facts.family(owner)).unwrap_or_default();
    let is_related = |it: &Code<'_>| it.path() == method.path() || it.owner().is_some_and(|own| family.contains(&own));
    let naming = cx.symbols_in(&cx.facts.lookup(Topic::Name, name)).into_iter();
    naming.filter(|it| it.symbol().calls_one_of(CAPTURES) && is_related(it)).filter_map(Code::node).collect()
}

/// Reaches whoever may find a method in a list of its class's.
pub fn listers(cx: &Cx<'_>, name: &str, owner: &str, out: &mut Steps) {
    METHOD_LISTERS.iter().chain([&name]).for_each(|word| out.word(word));
    let listing = cx.facts.lookup_any(Topic::Name, METHOD_LISTERS);
    out.touch(listing & users_or_anyone(cx, owner), Signal::Names, Reason::ListsMethods(owner.to_owned()));
}

/// The users of a class that only the project makes; else of anything, since any object may be one.
fn users_or_anyone(cx: &Cx<'_>, owner: &str) -> NodeSet {
    match cx.facts.class(owner) {
        Some(class) if class.foreign => cx.facts.lookup_any(Topic::Name, METHOD_LISTERS),
        _ => cx.facts.lookup(Topic::User, owner),
    }
}

/// The nodes that ran code naming a method, where the receiver may have been an `owner`.
pub fn naming_on(cx: &Cx<'_>, method: &str, owner: &str) -> NodeSet {
    let naming = cx.facts.lookup(Topic::Name, method);
    // Anything may include a module, or be a String.
    let is_closed = cx.facts.class(owner).is_some_and(|class| !class.is_module && !class.foreign);
    if is_closed { naming & cx.facts.lookup(Topic::User, owner) } else { naming }
}

/// For a test that ran to its end the recording has the last word. The others are taken at their text.
fn unproven_tests(cx: &Cx<'_>, name: &str, out: &mut Steps) {
    let mentioning = cx.facts.lookup(Topic::Mention, name);
    let cases = cases_of(&mentioning);
    let passed = cases.iter().filter(|number| cx.facts.case(CaseId(*number)).outcome == Outcome::Passed);
    out.touch(mentioning - passed.collect::<NodeSet>(), Signal::Static, Reason::Names(name.to_owned()));
    out.note(Note::Mentioning(cases));
}

fn untested_callers(cx: &Cx<'_>, name: &str, out: &mut Steps) {
    if cx.facts.lookup(Topic::Definition, name).len() > MOST_NAMESAKES_IN_GAPS || name == conventions::CONSTRUCTOR {
        return;
    }
    let untested = cx.facts.lookup(Topic::Untested, name).iter().take(MOST_CALLERS_IN_GAPS).collect();
    for caller in cx.symbols_in(&untested).into_iter().filter(|it| it.symbol().name != name && it.ran().is_empty()) {
        let reason = Reason::UntestedCaller(name.to_owned());
        out.note(Note::Gap(Gap { path: caller.path().to_owned(), symbol: Some(caller.name()), reason }, None));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_new_signature_reaches_who_names_the_method_without_running_it() {
        let project = Project::new(
            "--- lib/cart.rb
            class Cart
              def total = 1
              def priced? = respond_to?(:total)
            end
            --- recorded
            asks -> Cart#priced?
            other -> instance Cart",
        );
        assert_eq!(project.edit("lib/cart.rb", "= 1", "= 2").selected(), "");
        assert_eq!(project.edit("lib/cart.rb", "def total", "private def total").selected(), "asks");
    }
}
