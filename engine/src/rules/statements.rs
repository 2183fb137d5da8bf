//! Statements that run as a file loads: one that was edited, and one that ran or named a suspect.
//! Either way what it sets up may differ, unless it stands in a block that others run.

use impact_model::names::Namespace;
use impact_model::{Edit, SymbolKind, Topic, conventions, reference};

use super::roles::{self, Role};
use super::{definers, instances};
use crate::cx::{Changed, Cx};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::source::Cause;
use crate::step::Steps;
use crate::suspect::{Force, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    if let Some(changed) = roles::edit_of(cx, suspect, Role::Statement).filter(|changed| changed.head) {
        return edited(cx, changed, out);
    }
    match suspect {
        // The ERB in YAML is the business of the rule for data.
        Suspect::Statement(id, force) => match (cx.symbol(*id).filter(|it| !conventions::is_yaml(it.path())), force) {
            (Some(code), Force::Computed) => computed(code, out),
            (Some(code), Force::Touched) => touched(cx, code, out),
            (None, _) => {}
        },
        Suspect::Surroundings(place) if instances::is_for_instances(cx, cx.code(*place)) => {}
        // A scenario that ran a one-line step definition seems to have run the file around it.
        Suspect::Surroundings(place) if is_step_at_top(cx.code(*place)) => {}
        Suspect::Surroundings(place) => surroundings(cx.code(*place), out),
        _ => {}
    }
}

fn is_step_at_top(code: Code<'_>) -> bool {
    code.parent().index == 0 && roles::is_step_definition(code)
}

fn edited(cx: &Cx<'_>, changed: Changed<'_>, out: &mut Steps) {
    let code = changed.code;
    // What the statement acts on, or the superclass, may be another now.
    if changed.edit == Edit::Modified && !matches!(cx.source(changed.id.0).cause, Cause::AssumedSymbol(_)) {
        out.suspect(Suspect::NewEffects(changed.latest.place()));
    }
    match (code.kind(), code.defined()) {
        (_, Some(name)) if code.is_definition() && changed.edit == Edit::Added && !cx.facts.defines(name) => {
            out.suspect(Suspect::NewConstant(name.to_owned()));
            return out.suspect(Suspect::NewEffects(code.place()));
        }
        (SymbolKind::Class, Some(name)) => out.suspect(Suspect::Constant(name.to_owned())),
        // Only what is in them matters.
        (SymbolKind::Branch | SymbolKind::SingletonClass, _) => return,
        _ => {}
    }
    if definers::methods(cx, changed).is_some() {
        return;
    }
    out.suspect(Suspect::Surroundings(code.place()));
    if (code.is_definition() || roles::runs_with_its_file(code)) && (!roles::is_require(code) || code.view.is_test()) {
        if changed.edit == Edit::Added {
            out.suspect(Suspect::NewEffects(code.place()));
        }
        out.suspect(Suspect::Effects(code.place()));
    }
}

fn computed(code: Code<'_>, out: &mut Steps) {
    if code.kind().is_method() && !code.view.is_test() {
        out.reach(code.ran(), Signal::Indirect, Reason::Runs(code.name()));
    } else if roles::is_route(code) && code.view.facts.has_probe("routes") {
        // The rule for routes knows who uses it.
    } else if code.kind() == SymbolKind::Branch {
        out.reach(code.inwards().skip(1).filter_map(Code::node).collect(), Signal::Indirect, Reason::UnderCondition);
    } else {
        out.suspect(Suspect::Surroundings(code.place()));
        if code.is_definition() || roles::runs_with_its_file(code) {
            out.suspect(Suspect::Effects(code.place()));
        }
    }
}

fn touched(cx: &Cx<'_>, code: Code<'_>, out: &mut Steps) {
    // `LOW, HIGH = bounds`
    for written in
        code.symbol().words(reference::WRITES).filter(|it| code.symbol().name == "=" && reference::is_constant(it))
    {
        let name = reference::last_segment(written);
        out.touch(cx.facts.lookup(Topic::LooseConstant, name), Signal::Uses, Reason::RunsCodeNaming(name.to_owned()));
    }
    if code.kind() == SymbolKind::Constant {
        let full = code.defined().unwrap_or_default();
        let loosely = cx.facts.lookup(Topic::LooseConstant, reference::last_segment(full));
        out.touch(cx.facts.lookup(Topic::Constant, full) | loosely, Signal::Uses, Reason::RunsCodeNaming(code.name()));
        out.word(full);
    } else if code.view.is_test() {
        out.suspect(Suspect::TestCode(code.place(), Force::Touched));
    } else if conventions::in_tests(code.path()) && code.parent().kind() == SymbolKind::Block {
        // A shared group is run by the specs that include it.
        out.touch(code.ran(), Signal::Uses, Reason::Runs(code.name()));
    }
    // In a block that is kept for later, it is those who run the block that get to the name.
    let holder = roles::holder(code);
    if holder.kind() == SymbolKind::Block && !code.view.is_test() {
        out.touch(holder.ran() - roles::nodes_around(code), Signal::Uses, Reason::Runs(holder.name()));
    }
}

/// Whoever runs the block around a symbol, such as `included do`, gets the symbol as it is now.
fn surroundings(code: Code<'_>, out: &mut Steps) {
    let holder = roles::holder(code);
    let is_block = holder.kind() == SymbolKind::Block;
    if is_block || !code.kind().is_method() {
        out.reach(holder.ran() - roles::nodes_around(code), Signal::Runs, Reason::Runs(holder.name()));
    }
    if is_block && holder.counterpart().is_none() && !code.view.is_test() {
        out.suspect(Suspect::Surroundings(holder.place()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_statement_that_ran_a_changed_method_sets_up_something_else() {
        let project = Project::new(
            "--- lib/cart.rb
            class Cart
              def self.base = 1
              LIMIT = base + 10
              def limit = LIMIT
              def size = 0
            end
            --- recorded
            Cart::LIMIT -> Cart.base
            limit -> Cart#limit
            size -> Cart#size",
        );
        assert_eq!(project.edit("lib/cart.rb", "1", "2").selected(), "limit");
    }
}
