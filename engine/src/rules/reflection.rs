//! A class's declarations are read by some who never name it: code that lists the subclasses of its ancestors or the
//! constants of its namespace, and a library that gets it through another class's declaration. A class body that asks
//! it, or one of its subclasses, for something may keep the answer.

use impact_model::conventions::MODEL_BASE;
use impact_model::names::Namespace;
use impact_model::reference::{self, last_segment};
use impact_model::{SymbolKind, Topic, conventions};

use super::instances;
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::{Force, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let class = match suspect {
        Suspect::Declarations(class) => class,
        Suspect::Effects(place) if instances::is_for_instances(cx, cx.code(*place)) => {
            &cx.code(*place).owner().unwrap_or_default().to_owned()
        }
        _ => return,
    };
    let is_of_class = matches!(suspect, Suspect::Declarations(_));
    // What lists classes as a file loads may keep what they tell it.
    let force = if is_of_class { Force::Computed } else { Force::Touched };
    let namespaces = class.match_indices("::").map(|(at, _)| &class[..at]);
    for listed in cx.facts.lineage(class).into_iter().skip(1).chain(namespaces) {
        let listers = cx.facts.lookup(Topic::Reflects, last_segment(listed));
        if !listers.is_empty() {
            out.word(listed);
        }
        out.reach_with(force, listers, Signal::Names, Reason::ListsSubclasses(listed.to_owned()));
    }
    let family = cx.facts.family(class);
    let naming = cx.symbols_in(&cx.facts.lookup_any(Topic::Constant, family.iter().copied()));
    for statement in naming.into_iter().filter(|it| may_keep_an_answer(*it)) {
        let Some(owner) = statement.owner().filter(|it| it != class && !cx.is_foreign(it)) else { continue };
        let reason = || Reason::Declares(owner.to_owned(), class.clone());
        // Another model runs this one's validations and callbacks only on an instance, whose holders are reached anyway.
        if is_declaration(statement) && (is_of_class || !cx.facts.lineage(owner).contains(&MODEL_BASE)) {
            // `field :boats, [BoatType]`
            out.suspect_because(Suspect::Declarations(owner.to_owned()), reason());
        }
        if is_of_class && may_ask(cx, statement, &family) {
            // `@limit = Boat.berths` or `offer Boat.berths`. An accessor or a gem's method leaves no trace.
            out.reach(statement.node().into_iter().collect(), Signal::Names, reason());
        }
    }
}

/// Whether a statement is the application's own, and does more than to mix a module in.
fn may_keep_an_answer(code: Code<'_>) -> bool {
    conventions::hook_of_mixin(&code.symbol().name).is_none()
        && !conventions::in_tests(code.path())
        && !conventions::in_config(code.path())
}

/// Whether a statement does more with a class than to inherit from it or have its name as text. One whose own
/// text lacks the name ran a method that has it.
fn may_ask(cx: &Cx<'_>, code: Code<'_>, classes: &[&str]) -> bool {
    let is_among = |word: &str| classes.iter().any(|class| last_segment(class) == last_segment(word));
    let has = |kind| code.symbol().words(kind).any(is_among);
    let looks_up = || code.node().is_some_and(|node| cx.facts.under(Topic::ConstantLookup, "").contains(node));
    match code.kind() {
        // A class runs `inherited`, and a module nothing.
        SymbolKind::Class => {
            !has(reference::CONSTANT)
                && code.defined().and_then(|name| cx.facts.class(name)).is_some_and(|it| !it.is_module)
        }
        SymbolKind::Statement | SymbolKind::Block | SymbolKind::Branch => {
            has(reference::CONSTANT) || !has(reference::LOOSE_CONSTANT) || looks_up()
        }
        _ => false,
    }
}

/// A call that a class body makes on its class.
fn is_declaration(code: Code<'_>) -> bool {
    let symbol = code.symbol();
    matches!(symbol.kind, SymbolKind::Statement | SymbolKind::Block)
        && symbol.receiver.is_none()
        && symbol.name.starts_with(char::is_lowercase)
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn declarations_reach_audits_and_the_users_of_classes_that_declare_them() {
        let project = Project::new(
            "--- lib/types.rb
            class Type; end
            class Boat < Type
              field :berth
            end
            class Query < Type
              field :boats, [Boat]
            end
            class Tide < Type; end
            def audit = Type.descendants
            --- recorded
            audit -> Object#audit
            query -> instance Query
            tide -> instance Tide",
        );
        assert_eq!(project.edit("lib/types.rb", ":berth", ":name").selected(), "audit query");
    }

    #[test]
    fn a_class_body_that_asks_a_subclass_may_keep_the_answer() {
        let project = Project::new(
            "--- lib/boats.rb
            class Boat
              setting :berths, 1
            end
            class Yacht < Boat; end
            --- lib/quay.rb
            class Quay
              @limit = Yacht.berths
            end
            class Sign
              @words = ['Yacht']
            end
            --- recorded
            quay -> instance Quay
            sign -> instance Sign
            other ->",
        );
        assert_eq!(project.edit("lib/boats.rb", "1", "2").selected(), "quay");
    }

    #[test]
    fn a_validation_does_not_reach_a_model_that_only_declares_its_class() {
        let project = Project::new(
            "--- lib/models.rb
            class Boat < ActiveRecord::Base
              validates :name, length: 1
            end
            class Berth < ActiveRecord::Base
              has_one :boat, class_name: 'Boat'
            end
            class Form
              model Boat
            end
            --- recorded
            boat -> instance Boat
            berth -> instance Berth
            form -> instance Form",
        );
        assert_eq!(project.edit("lib/models.rb", "1", "2").selected(), "boat form");
        assert_eq!(project.edit("lib/models.rb", "validates", "serialize").selected(), "berth boat form");
    }
}
