//! What only a class's instances feel: its validations, its callbacks and its instance methods. A test that names the
//! class, or finds its table empty, cannot run them.
//!
//! The recorder sees each instance that is made. One that outlives its test was made by a cache, a group or a load,
//! and is followed from there. Where that trail ends, all the class's users are taken.
//!
//! A test may have an instance of a class if it made one, of the class or a subclass, ran one of its instance methods,
//! or uses a cache or group that made one. So may the class's users that name `Class`, `validators`, `method_defined?`,
//! `instance_double` and the like, and those in the test file named after it. All its users count if a loading file
//! made an instance, if none was seen, or if it inherits from a gem's class other than Active Record's. The recorder
//! watches a project's class for instances if it is a plain object, a `Struct` or an exception.

use impact_map_format::MEMOIZED_METHOD;
use impact_model::conventions::{self, ASKS_ABOUT_INSTANCES, MODEL_BASE};
use impact_model::names::Namespace;
use impact_model::{Node, NodeSet, ScopeKind, SymbolKind, Topic, cases_of, others_of};

use super::constants::has_foreign_superclass;
use super::conventional::named_after;
use super::kept;
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::Suspect;
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::Instances(class) = suspect else { return };
    let Some(holders) = holders(cx, class) else { return out.suspect(Suspect::Class(class.clone())) };
    out.word(class);
    out.touch(holders, Signal::Uses, Reason::HasInstance(class.clone()));
}

/// Whether a statement is one of Active Record's validations or callbacks, said plainly in a model's body.
pub fn is_for_instances(cx: &Cx<'_>, code: Code<'_>) -> bool {
    let symbol = code.symbol();
    let is_plain = code.kind() == SymbolKind::Statement && symbol.receiver.is_none() && is_in_class_body(code);
    let Some(owner) = code.owner().filter(|_| is_plain && conventions::is_model_hook(&symbol.name)) else {
        return false;
    };
    let family = cx.facts.lineage(owner);
    let is_own_macro = |it: &Code<'_>| family.contains(&it.owner().unwrap_or("Object"));
    family.contains(&MODEL_BASE) && !cx.is_foreign(owner) && !cx.definitions(&symbol.name).iter().any(is_own_macro)
}

/// Whether only classes and modules stand around a symbol, so that it runs once, as its file loads.
pub fn is_in_class_body(code: Code<'_>) -> bool {
    let mut around = code.ancestors().map(Code::kind);
    code.parent().index > 0 && around.all(|kind| matches!(kind, SymbolKind::Class | SymbolKind::File))
}

/// The nodes that may have an instance of a class, or ask the class about them. None if that is not known.
pub fn holders(cx: &Cx<'_>, class: &str) -> Option<NodeSet> {
    let facts = cx.facts;
    let (users, family) = (facts.lookup(Topic::User, class), facts.family(class));
    let made = facts.lookup_any(Topic::Instance, &family);
    // Another gem's classes, such as mailers, may answer for their instances.
    let is_understood = facts.lineage(class).contains(&MODEL_BASE) || !has_foreign_superclass(cx, class);
    // Instances of some classes, such as those that inherit from `Array`, are not seen.
    facts.class(class).filter(|it| !it.is_module && !it.foreign && is_understood && !made.is_empty())?;

    let mut askers = facts.lookup_any(Topic::Name, ASKS_ABOUT_INSTANCES) | &cx.outdated;
    // Those of a subclass from `Class.new` have no name to be noted by.
    askers |= facts.lookup(Topic::LooseConstant, "Class");
    let mut holders = served_by(cx, made)?;
    for definition in family.iter().flat_map(|it| cx.definitions(it)) {
        let methods = definition.inwards().filter(|it| it.kind() == SymbolKind::Method);
        methods.for_each(|method| holders |= cases_of(&method.ran()));
        // The class's own tests may hand it to a gem that reads its declarations.
        named_after(cx, definition.path()).iter().for_each(|test| _ = askers.insert_range(test.cases.clone()));
    }
    Some(holders | (askers & users))
}

/// The cases among some nodes, and those that get a value from the others. None if a load does, which any test may.
fn served_by(cx: &Cx<'_>, mut nodes: NodeSet) -> Option<NodeSet> {
    let mut followed = NodeSet::new();
    loop {
        let Some(node) = others_of(&nodes).find(|node| !followed.contains(node.number())) else {
            return Some(cases_of(&nodes));
        };
        followed.insert(node.number());
        let id = match node {
            Node::Scope(id) => id,
            // A method on one line seems to ask its cache as it is defined.
            Node::Symbol(id) if cx.symbol(id)?.kind().is_method() => continue,
            _ => return None,
        };
        let (scope, feeling) = cx.facts.scope(id).filter(|(scope, _)| scope.kind != ScopeKind::Process)?;
        nodes |= kept::served_from(cx, &scope.label);
        nodes |= feeling | cx.facts.lookup_any(Topic::Name, scope.label.strip_prefix(MEMOIZED_METHOD));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    const SHOP: &str = "--- lib/cart.rb
        class Cart < ActiveRecord::Base
          validates :name, length: 1
          def self.count = 0
          def self.checks = validators
        end
        --- recorded
        made -> instance Cart
        counts -> Cart.count
        lists -> Cart.checks
        served ->";

    #[test]
    fn a_validation_reaches_who_has_an_instance_or_asks_for_it() {
        let edited = |more: &str| Project::new(&format!("{SHOP}\n{more}")).edit("lib/cart.rb", "1", "2").selected();
        assert_eq!(edited(""), "lists made");
        assert_eq!(edited("group all -> instance Cart | for served"), "lists made served");
        assert_eq!(edited("process -> instance Cart"), "everything");
        let other = Project::new(SHOP).edit("lib/cart.rb", "validates", "serialize");
        assert_eq!(other.selected(), "counts lists made");
    }
}
