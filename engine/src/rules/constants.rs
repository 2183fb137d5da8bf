//! A constant is depended on without any of its lines being run: by whoever ran code that names it.

use impact_model::conventions::CONSTANT_LISTER;
use impact_model::names::{Namespace, qualify};
use impact_model::reference::{self, last_segment};
use impact_model::{SymbolKind, Topic, cases_of};

use super::roles::{self, Setup};
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::{Force, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::Constant(full) => readers(cx, full, out),
        Suspect::NewConstant(full) => shadowing(cx, full, out),
        _ => roles::effects_of(cx, suspect, &Setup::Constant).into_iter().for_each(|code| assignment(cx, code, out)),
    }
}

fn owner_of(constant: &str) -> Option<&str> {
    constant.rsplit_once("::").map(|(owner, _)| owner)
}

fn assignment(cx: &Cx<'_>, code: Code<'_>, out: &mut Steps) {
    if code.view.is_test() && code.view.cases().is_empty() {
        out.suspect(Suspect::TestCode(code.place(), Force::Touched));
    }
    let full = code.defined().unwrap_or(&code.symbol().name).to_owned();
    mutated_constants(code, out);
    if cx.facts.class(&full).is_some() {
        // It is a class, which another may have replaced.
        out.touch(
            cx.facts.under(Topic::Constant, &format!("{full}::")),
            Signal::Names,
            Reason::NamesConstantOf(full.clone()),
        );
        out.suspect(Suspect::Class(full.clone()));
    }
    out.suspect(Suspect::Constant(full));
}

/// Suspects the project's constants that a statement assigns to or mutates, and says whether there are any.
pub fn mutated_constants(code: Code<'_>, out: &mut Steps) -> bool {
    let (symbol, before) = (code.symbol(), out.0.len());
    let is_assignment = symbol.receiver.is_none() && symbol.kind != SymbolKind::Constant;
    for (_, written) in
        symbol.head.refs.iter().filter(|(kind, word)| *kind == reference::WRITES && reference::is_constant(word))
    {
        let new = || is_assignment.then(|| qualify(code.nesting().first().copied().unwrap_or_default(), written));
        code.resolve(written).or_else(new).into_iter().for_each(|full| out.suspect(Suspect::Constant(full)));
    }
    out.0.len() > before
}

fn readers(cx: &Cx<'_>, full: &str, out: &mut Steps) {
    let (facts, name) = (cx.facts, last_segment(full));
    [full, CONSTANT_LISTER].into_iter().for_each(|word| out.word(word));
    let mut readers = facts.lookup(Topic::Constant, full) | facts.lookup(Topic::LooseConstant, name);
    if let Some(owner) = owner_of(full) {
        let users = facts.lookup(Topic::User, owner);
        readers |= (facts.lookup(Topic::OwnConstant, name) | facts.lookup(Topic::Name, CONSTANT_LISTER)) & &users;
        if cases_of(&readers).is_empty() && has_foreign_superclass(cx, owner) {
            // A gem may read it from the class.
            out.touch(users, Signal::Uses, Reason::Uses(owner.to_owned()));
        }
    }
    out.reach(readers, Signal::Names, Reason::RunsCodeNaming(full.to_owned()));
}

pub fn has_foreign_superclass(cx: &Cx<'_>, class: &str) -> bool {
    let everyones = cx.facts.lineage("Object");
    let is_foreign = |ancestor: &&str| cx.facts.class(ancestor).is_some_and(|class| class.foreign);
    cx.facts.lineage(class).iter().filter(|ancestor| !everyones.contains(ancestor)).any(is_foreign)
}

/// A constant that was not there answers who asked in vain, and shadows others of its name.
fn shadowing(cx: &Cx<'_>, full: &str, out: &mut Steps) {
    out.suspect(Suspect::Constant(full.to_owned()));
    let naming = cx.facts.lookup(Topic::Name, last_segment(full));
    let Some(owner) = owner_of(full).filter(|_| !naming.is_empty()) else { return };
    let within = cx.facts.lookup(Topic::User, owner) | cx.facts.under(Topic::User, &format!("{owner}::"));
    let sees_it = |code: &Code<'_>| {
        code.nesting().contains(&owner) || code.owner().is_some_and(|class| cx.facts.lineage(class).contains(&owner))
    };
    let mut shadowed = &naming & within;
    shadowed.extend(cx.symbols_in(&naming).into_iter().filter(sees_it).filter_map(Code::node));
    out.reach(shadowed, Signal::Names, Reason::RunsShadowed(full.to_owned()));
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_constant_reaches_code_that_names_it_also_through_another() {
        let project = Project::new(
            "--- lib/cart.rb
            class Cart
              LIMIT = 3
              TWICE = LIMIT * 2
              def twice = TWICE
              def size = 0
            end
            --- recorded
            twice -> Cart#twice
            size -> Cart#size",
        );
        assert_eq!(project.edit("lib/cart.rb", "3", "4").selected(), "twice");
    }

    #[test]
    fn a_new_constant_shadows_one_further_out() {
        let project = Project::new(
            "--- lib/cart.rb
            LIMIT = 3
            class Cart
              def limit = LIMIT
            end
            class Shop
              def limit = LIMIT
            end
            --- recorded
            cart -> Cart#limit
            shop -> Shop#limit",
        );
        assert_eq!(project.edit("lib/cart.rb", "class Cart\n", "class Cart\nLIMIT = 4\n").selected(), "cart");
    }
}
