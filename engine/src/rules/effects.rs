//! What a statement sets up: the class that it stands in, what it acts on, and the state that it was seen to
//! write. One whose target cannot be told may affect anything.

use impact_model::conventions::{self, ALTERATIONS, CONFIGURE, CONSTANT_CALLS, ITERATORS, REOPENERS, SHARED_BY_NAME};
use impact_model::names::qualify;
use impact_model::{Argument, FileRole, SymbolKind, Topic, reference};

use super::constants::mutated_constants;
use super::roles::{self, Setup};
use super::{instances, loading};
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Steps, Wider};
use crate::suspect::{Force, Suspect};
use crate::view::Code;

/// What a statement calls or assigns to.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    None,
    Own,
    Foreign,
}

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::Effects(place) = suspect else { return };
    let code = cx.code(*place);
    if let Some(id) = code.id() {
        let readers = cx.facts.lookup(Topic::Feeds, &id.0.to_string());
        out.reach(readers, Signal::Indirect, Reason::ReadsRegistered(code.name()));
    }
    if code.kind() == SymbolKind::Statement {
        // Whoever calls what it defines, by a block or an eval.
        out.reach(code.ran(), Signal::Indirect, Reason::Runs(code.name()));
    }
    match roles::setup(code) {
        Setup::Constant | Setup::Step | Setup::Factory | Setup::RakeTask | Setup::Boot => {}
        Setup::Tests => {
            beside_the_tests(cx, code, out);
            out.suspect(Suspect::TestCode(code.place(), Force::Computed));
        }
        Setup::Other => match (code.owner(), targets(cx, code, out)) {
            (_, Target::Foreign) | (None, Target::None) => untraceable(cx, code, out),
            (Some(class), _) if instances::is_for_instances(cx, code) => {
                out.suspect(Suspect::Instances(class.to_owned()))
            }
            (Some(class), _) => out.suspect(Suspect::Declarations(class.to_owned())),
            (None, Target::Own) => {}
        },
    }
}

fn is_on_local(code: Code<'_>) -> bool {
    code.symbol().receiver.as_deref().is_some_and(|name| name.starts_with(char::is_lowercase))
}

fn untraceable(cx: &Cx<'_>, code: Code<'_>, out: &mut Steps) {
    let path = code.path();
    let is_script = code.view.recorded.as_ref().is_some_and(|it| it.entry.role == FileRole::Script);
    if code.symbol().name == "=" && is_on_local(code) && code.parent().index == 0 {
        out.suspect(Suspect::Contents(path.to_owned()));
    } else if roles::is_glue(code) {
        out.reach(loading::cases_loading(cx, path), Signal::Runs, Reason::Loads(path.to_owned()));
    } else if is_script && !conventions::in_config(path) {
        // It is run anew by whoever wants it.
        out.reach(cx.facts.lookup(Topic::Loaded, path), Signal::Runs, Reason::Runs(path.to_owned()));
    } else if code.view.is_loaded {
        out.unsure(Reason::MayAffectAnything(code.name()), Wider::Suite);
    }
}

/// Every test file loads before any test runs, so a statement outside its groups and classes is felt by the others.
fn beside_the_tests(cx: &Cx<'_>, code: Code<'_>, out: &mut Steps) {
    let mut around = code.outwards().map(Code::symbol);
    if around.clone().any(|it| it.kind == SymbolKind::Class || conventions::is_group(it)) {
        return;
    }
    if let Some(name) = around.clone().filter(|it| it.calls_one_of(SHARED_BY_NAME)).find_map(|it| it.literal()) {
        // It may replace another of that name.
        return out.reach(cx.facts.lookup(Topic::Name, name), Signal::Names, Reason::Names(name.to_owned()));
    }
    let is_global = around.any(|it| it.name == CONFIGURE || it.calls_one_of(ALTERATIONS) || it.calls_one_of(REOPENERS));
    if targets(cx, code, out) == Target::Foreign && is_global {
        out.everything(Reason::HoldsForAllTests(code.name()));
    }
}

/// Suspects what a statement, or a block around it, calls or assigns to.
fn targets(cx: &Cx<'_>, code: Code<'_>, out: &mut Steps) -> Target {
    let mutates_own = mutated_constants(code, out);
    if let Some(owner) = code.owner() {
        constants_by_name(code, owner, out);
    }
    let alters = code.symbol().words(reference::NAME).any(|name| ALTERATIONS.contains(&name));
    let blocks = code.ancestors().take_while(|outer| matches!(outer.kind(), SymbolKind::Block | SymbolKind::Branch));
    let mut acting = Vec::new();
    for call in std::iter::once(code).chain(blocks) {
        if !call.symbol().calls_one_of(ITERATORS) || (is_on_local(code) && yields_own_state(cx, call, out)) {
            acting.push(call);
        } else if alters && (call.index == code.index || is_on_local(code)) {
            // `[Cart, Order].each { |it| it.include(Audit) }`
            let listed = call.symbol().head.refs.iter().filter(|(kind, _)| *kind == reference::CONSTANT);
            listed.for_each(|(_, name)| handed_over(cx, call, name, out));
        }
    }
    let with_receiver = acting.into_iter().filter_map(|call| Some((call, call.symbol().receiver.as_deref()?)));
    let mut shared =
        with_receiver.filter(|(_, receiver)| receiver.starts_with('$') || reference::is_constant(receiver));
    match shared.next() {
        Some((call, receiver)) => receiver_of(cx, code, call, receiver, out),
        None if mutates_own => Target::Own,
        None => Target::None,
    }
}

fn receiver_of(cx: &Cx<'_>, code: Code<'_>, call: Code<'_>, receiver: &str, out: &mut Steps) -> Target {
    for argument in call.symbol().arguments.iter().filter(|_| !call.symbol().calls_one_of(ALTERATIONS)) {
        if let Argument::Constant(name) = argument {
            handed_over(cx, code, name, out);
        }
    }
    let Some(full) = code.resolve(receiver) else {
        out.word(receiver);
        return if cx.is_new_constant(receiver) { Target::Own } else { Target::Foreign };
    };
    // The statements in a block that reopens a class are looked at one by one, as the class's own.
    let is_only_opened = call.kind() == SymbolKind::Block && call.symbol().calls_one_of(REOPENERS);
    if cx.facts.class(&full).is_none() {
        out.suspect(Suspect::Constant(full));
    } else if !is_only_opened {
        constants_by_name(code, &full, out);
        out.suspect(Suspect::Declarations(full));
    }
    Target::Own
}

/// A call that is named like a loop is none where the project defines it: its block may alter what it yields.
/// Says whether this is such a call, and reaches the readers of the constants that the method names.
fn yields_own_state(cx: &Cx<'_>, call: Code<'_>, out: &mut Steps) -> bool {
    let owner = call.symbol().receiver.as_deref().and_then(|receiver| call.resolve(receiver));
    let defines = |owner: &String| cx.definitions(&call.symbol().name).into_iter().find(|it| it.owner() == Some(owner));
    let Some((owner, method)) = owner.as_ref().and_then(|owner| Some((owner, defines(owner)?))) else { return false };
    let mut readers = cx.facts.under(Topic::Constant, &format!("{owner}::"));
    for full in method.symbol().words(reference::CONSTANT).filter_map(|written| method.resolve(written)) {
        readers |= cx.facts.lookup(Topic::Constant, &full) | cx.facts.lookup(Topic::User, &full);
    }
    out.touch(readers, Signal::Uses, Reason::ReadsYielded(method.name()));
    true
}

/// `private_constant :NAME`, `send(:remove_const, :NAME)` and the like, said to `owner`.
fn constants_by_name(code: Code<'_>, owner: &str, out: &mut Steps) {
    if code.symbol().words(reference::NAME).any(|name| CONSTANT_CALLS.contains(&name)) {
        let names = code.symbol().words(reference::LOOSE_CONSTANT);
        names.for_each(|name| out.suspect(Suspect::Constant(qualify(owner, name))));
    }
}

/// Code that is given one of the project's classes may alter it.
fn handed_over(cx: &Cx<'_>, code: Code<'_>, written: &str, out: &mut Steps) {
    if let Some(full) = code.resolve(written).filter(|full| cx.facts.class(full).is_some_and(|class| !class.foreign)) {
        out.suspect(Suspect::Class(full));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_statement_reaches_what_it_acts_on_or_else_everything() {
        let project = Project::new(
            "--- lib/cart.rb
            class Cart
            end
            Cart.limit(3)
            Mailer.retries(5)
            --- recorded
            cart -> instance Cart
            other ->",
        );
        assert_eq!(project.edit("lib/cart.rb", "3", "4").selected(), "cart");
        assert_eq!(project.edit("lib/cart.rb", "5", "6").selected(), "everything");
    }
}
