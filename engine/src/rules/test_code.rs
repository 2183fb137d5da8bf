//! A statement of a test file matters to the cases that it defines or prepares.

use impact_model::SymbolKind;
use impact_model::conventions::{SET_UP, is_case, is_group};

use crate::case_names;
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::{Force, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::TestCode(place, force) = *suspect else { return };
    let code = cx.code(place);
    let (symbol, is_recorded, reason) = (code.symbol(), !code.view.cases().is_empty(), Reason::DependsOn(code.name()));
    if is_case(symbol) && (force == Force::Touched || symbol.kind == SymbolKind::Method) {
        let recorded = code.cases();
        if recorded.is_empty() {
            let name = case_names::of(code).filter(|_| is_recorded);
            out.pick(code.path(), name, Signal::Static, Reason::RefersAndNotRecorded);
        }
        return out.reach_with(force, recorded, Signal::Indirect, reason);
    }
    // A class in a test file may be a helper, or the parent of tests elsewhere.
    let is_class_level = force == Force::Computed && !is_group(symbol) && !is_group(code.parent().symbol());
    if let Some(owner) = code.owner().filter(|_| is_class_level) {
        out.suspect(Suspect::Declarations(owner.to_owned()));
    }
    let is_set_up = symbol.calls_one_of(SET_UP) || symbol.kind.is_method();
    let group =
        code.outwards().find(|it| is_group(it.symbol()) || it.kind() == SymbolKind::Class).unwrap_or(code.view.at(0));
    if is_recorded && cx.is_added(group) && (is_set_up || group.index == code.index) {
        // A new group's cases are new too, and are selected as such.
        return;
    }
    let prepared = group.cases();
    if (force == Force::Touched || is_set_up) && !prepared.is_empty() {
        for newer in cx.drift.symbols.iter().filter(|it| it.recorded.is_none() && it.path == code.path()) {
            newer.case.iter().for_each(|name| out.pick(code.path(), name.clone(), Signal::Static, reason.clone()));
        }
        out.reach_with(force, prepared, Signal::Edited, reason);
    } else if !is_recorded || force == Force::Computed || group.counterpart().is_none() {
        // It may define cases whose names are not known.
        out.pick(code.path(), None, if is_recorded { Signal::Edited } else { Signal::Static }, reason);
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn set_up_reaches_the_cases_of_its_class() {
        let project = Project::new(
            "--- test/cart_test.rb
            class CartTest
              fixtures :carts
              def test_cart = assert(1)
            end
            class ShopTest
              def test_shop = assert(2)
            end
            --- recorded
            cart ->
            shop ->",
        );
        assert_eq!(project.edit("test/cart_test.rb", ":carts", ":baskets").selected(), "cart");
    }
}
