//! A new call of a macro or hook was never recorded. It may write wherever earlier calls did, and wherever
//! the macro's text says, since it may take a branch that none of them took.

use impact_model::conventions::{self, DEFINITION_HOOKS, SUBCLASS_HOOK, SUBCLASS_LISTERS};
use impact_model::names::Namespace;
use impact_model::{Argument, SymbolKind, Topic, symbols_of};

use super::constants::mutated_constants;
use super::roles::{self, Role};
use super::writes::written;
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::Suspect;
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    if let Suspect::NewEffects(place) = suspect {
        let code = cx.code(*place);
        if code.is_definition() {
            mutated_constants(code, out);
        }
        listed_as_subclass(cx, code, out);
        called_macros(cx, code).into_iter().for_each(|called| new_call(cx, called, out));
    } else if let Some(changed) = roles::edit_of(cx, suspect, Role::Statement).filter(|changed| changed.head) {
        listed_as_subclass(cx, changed.code, out);
    } else if let Some(changed) = roles::edit_of(cx, suspect, Role::Method).filter(|changed| changed.head) {
        heard_by_hooks(cx, changed.code, out);
    }
}

/// The project's methods that a statement calls, or that Ruby calls for it.
fn called_macros<'a>(cx: &'a Cx<'_>, code: Code<'_>) -> Vec<Code<'a>> {
    let symbol = code.symbol();
    let constants = || {
        let constant =
            |argument: &Argument| if let Argument::Constant(name) = argument { code.resolve(name) } else { None };
        symbol.arguments.iter().filter_map(constant).collect()
    };
    let receiver = || symbol.receiver.as_deref().and_then(|it| code.resolve(it)).or_else(|| known_class(cx, code));
    let (name, providers): (&str, Vec<String>) = match (symbol.kind, conventions::hook_of_mixin(&symbol.name)) {
        (SymbolKind::Class, _) => (SUBCLASS_HOOK, constants()),
        (_, Some(hook)) => (hook, constants()),
        (SymbolKind::Statement | SymbolKind::Block, _) => (&symbol.name, receiver().into_iter().collect()),
        _ => return Vec::new(),
    };
    let family: Vec<&str> = providers.iter().flat_map(|provider| cx.facts.lineage(provider)).collect();
    let mut macros = if family.is_empty() { Vec::new() } else { cx.definitions(name) };
    macros.retain(|method| method.owner().is_some_and(|owner| family.contains(&owner)));
    macros
}

fn new_call(cx: &Cx<'_>, method: Code<'_>, out: &mut Steps) {
    let (ran, reason) = (method.ran(), Reason::ReadsRegistered(method.name()));
    let precedents = symbols_of(&ran).map(|caller| caller.0.to_string());
    out.reach(cx.facts.lookup_any(Topic::Feeds, precedents), Signal::Indirect, reason.clone());
    if symbols_of(&ran).next().is_none() {
        // With no precedent, anything of the macro's owner may read what it writes.
        out.touch(cx.facts.lookup(Topic::User, method.owner().unwrap_or_default()), Signal::Indirect, reason);
    }
    for target in method.symbol().writes().iter().filter(|target| target.starts_with(char::is_uppercase)) {
        written(cx, method, target, out);
    }
}

/// Ruby tells a class of each method that it defines.
fn heard_by_hooks(cx: &Cx<'_>, method: Code<'_>, out: &mut Steps) {
    let Some(class) = known_class(cx, method) else { return };
    for hook in DEFINITION_HOOKS.iter().flat_map(|name| cx.definitions(name)) {
        if hook.owner().is_some_and(|owner| cx.facts.lineage(&class).contains(&owner)) {
            new_call(cx, hook, out);
            out.suspect(Suspect::Declarations(class.clone()));
        }
    }
}

/// A class that comes, goes or gets another superclass changes what the superclass lists.
fn listed_as_subclass(cx: &Cx<'_>, code: Code<'_>, out: &mut Steps) {
    let (SymbolKind::Class, Some(Argument::Constant(written))) = (code.kind(), code.symbol().arguments.first()) else {
        return;
    };
    if let Some(parent) = code.resolve(written) {
        SUBCLASS_LISTERS.iter().for_each(|word| out.word(word));
        // Every test uses a module that is mixed into `Object`, and none asks that for its subclasses.
        let everyones = cx.facts.lineage("Object");
        let own = cx.facts.lineage(&parent).into_iter().filter(|it| !cx.is_foreign(it) && !everyones.contains(it));
        let users = cx.facts.lookup_any(Topic::User, own);
        out.touch(
            cx.facts.lookup_any(Topic::Name, SUBCLASS_LISTERS) & users,
            Signal::Names,
            Reason::ListsSubclasses(parent),
        );
    }
}

/// The class around a statement or, if the recording does not know that, its superclass.
fn known_class(cx: &Cx<'_>, code: Code<'_>) -> Option<String> {
    let class = code.ancestors().find(|outer| outer.kind() == SymbolKind::Class)?;
    match (class.defined(), class.symbol().arguments.first()) {
        (Some(name), _) if cx.facts.defines(name) => Some(name.to_owned()),
        (_, Some(Argument::Constant(superclass))) => class.resolve(superclass),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_new_call_writes_where_earlier_calls_did() {
        let project = Project::new(
            "--- lib/plugins.rb
            module Plugins
              def self.add(name) = (@all << name)
              def self.all = @all
            end
            class Base
              def self.plugin(name) = Plugins.add(name)
            end
            class Cart < Base
              plugin :cart
            end
            class Shop < Base
            end
            --- recorded
            Cart: plugin :cart -> Base.plugin | Plugins.add
            all -> Plugins.all
            other ->",
        );
        assert_eq!(project.edit("lib/plugins.rb", "Shop < Base\n", "Shop < Base\nplugin :shop\n").selected(), "all");
    }
}
