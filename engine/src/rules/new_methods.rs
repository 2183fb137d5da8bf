//! A method that the recording never saw takes over calls: those of what it overrides, and those that failed.

use impact_model::conventions::{self, DISPATCHERS, FALLBACK, MINITEST_BASE, VIEW_BASE};
use impact_model::names::Namespace;
use impact_model::{Edit, Node, NodeSet, ScopeKind, Symbol, SymbolKind, Topic, Visibility, cases_of, others_of};

use super::methods::{capturing, listers, naming_on};
use super::roles::{self, Role};
use super::{definers, instances};
use crate::cx::{Changed, Cx};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Steps, Wider};
use crate::suspect::{Force, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let is_unseen = |changed: &Changed<'_>| changed.edit == Edit::Added || changed.code.counterpart().is_none();
    if let Some(changed) = roles::edit_of(cx, suspect, Role::Method).filter(is_unseen) {
        takes_over(cx, changed, &changed.code.symbol().name, out);
    } else if let Some(changed) = roles::edit_of(cx, suspect, Role::Statement) {
        for name in definers::methods(cx, changed).unwrap_or_default() {
            listers(cx, &name, changed.code.owner().unwrap_or_default(), out);
            // `new(name: "Ann")` calls a writer by its bare name.
            let (bare, owner) = (name.trim_end_matches('='), changed.code.owner().unwrap_or_default());
            out.touch(naming_on(cx, bare, owner), Signal::Names, Reason::RunsCodeNaming(bare.to_owned()));
            takes_over(cx, changed, &name, out);
        }
    }
}

fn takes_over(cx: &Cx<'_>, changed: Changed<'_>, name: &str, out: &mut Steps) {
    let (method, facts) = (changed.code, cx.facts);
    let owner = method.owner().unwrap_or("Object");
    let names_it = || Reason::RunsCodeNaming(name.to_owned());
    out.suspect(Suspect::Surroundings(method.place()));
    if method.view.is_test() && (method.parent().kind() == SymbolKind::Block || facts.class(owner).is_none()) {
        return out.suspect(Suspect::TestCode(method.place(), Force::Touched));
    }
    if method.view.is_test() && method.view.cases().is_empty() {
        // The recording knows the class from another file, as after a rename.
        out.suspect(Suspect::TestCode(method.place(), Force::Touched));
    }
    if !roles::runs_with_its_file(method) {
        // Whose method it becomes is not known.
        return out.touch(facts.lookup(Topic::Name, name), Signal::Names, names_it());
    }
    if conventions::is_helper(method.path()) {
        if inherits(cx, VIEW_BASE, name) {
            out.touch(facts.under(Topic::Template, ""), Signal::Uses, Reason::RendersViewCalling(name.to_owned()));
        }
        out.touch(facts.lookup(Topic::Name, name), Signal::Names, names_it());
    }
    let class = facts.class(owner);
    if class.is_none() && cx.is_foreign(owner) && method.owner().is_some() && method.view.is_loaded {
        // Which methods the class has was not recorded.
        return out.unsure(Reason::Replaces(owner.to_owned(), name.to_owned()), Wider::Suite);
    }
    if class.is_none() && owner != "Object" && !facts.defines(owner) {
        // Nobody could have had an instance of a class that is new.
        return;
    }
    if method.counterpart().is_none() {
        // An alias of what it overrides may be of this one now.
        out.reach(capturing(cx, method, name), Signal::Names, names_it());
    }
    let mut naming = naming_on(cx, name, owner);
    let is_accessor = method.kind() == SymbolKind::Statement && !definers::is_query(method);
    let is_of_instances = (method.kind() == SymbolKind::Method || is_accessor) && instances::is_in_class_body(method);
    if let Some(holders) = is_of_instances.then(|| instances::holders(cx, owner)).flatten() {
        naming -= cases_of(&naming) - holders;
    }
    // Another class may have called what it overrides, such as a Struct's reader, as it loaded.
    let loading = cx.symbols_in(&(&naming & crate::calls::naming(facts, owner)));
    let elsewhere = loading.into_iter().filter(|it| it.owner().is_some_and(|own| own != owner) && !it.view.is_test());
    out.reach(elsewhere.filter_map(Code::node).collect(), Signal::Names, names_it());
    out.touch(naming, Signal::Names, names_it());

    let mixers = if class.is_some_and(|class| class.is_module) { facts.heirs(owner) } else { &[] };
    let hosts: Vec<&str> = std::iter::once(owner).chain(mixers.iter().map(String::as_str)).collect();
    let family: Vec<&str> = hosts.iter().flat_map(|host| facts.lineage(host)).collect();
    let overrides_own = overridden(cx, method, name, &family, out);
    overridden(cx, method, FALLBACK, &family, out);
    let overrides_foreign = conventions::is_hook(name) || hosts.iter().any(|host| inherits(cx, host, name));
    for host in hosts.iter().filter(|_| overrides_foreign && method.view.is_loaded) {
        let is_foreign = facts.class(host).is_none_or(|class| class.foreign);
        if is_foreign && inherits(cx, host, name) && !facts.lineage(host).contains(&MINITEST_BASE) {
            out.unsure(Reason::Replaces((*host).to_owned(), name.to_owned()), Wider::Suite);
        }
    }
    if overrides_foreign || class.is_none() || (!overrides_own && may_be_dispatched(cx, changed, name)) {
        out.suspect(if is_of_instances { Suspect::Instances } else { Suspect::Class }(owner.to_owned()));
    } else if !overrides_own {
        computing(cx, name, owner, out);
    }
}

fn inherits(cx: &Cx<'_>, class: &str, method: &str) -> bool {
    conventions::catches_missing(method) || cx.facts.inherits_foreign_method(class, method)
}

/// Reaches whoever ran a method of the project's, called `name`, that the new one now comes before.
fn overridden(cx: &Cx<'_>, method: Code<'_>, name: &str, family: &[&str], out: &mut Steps) -> bool {
    let owner = method.owner().unwrap_or("Object");
    let mut others = cx.definitions(name);
    others.retain(|other| family.contains(&other.owner().unwrap_or("Object")));
    for other in &others {
        let mut ran = other.ran();
        if other.owner().unwrap_or("Object") != owner && cx.facts.class(owner).is_some_and(|class| !class.foreign) {
            // Loads and caches do not show whose instance they had; those of this class stay in.
            ran &= cx.facts.lookup(Topic::User, owner) | method.view.all().filter_map(Code::node).collect::<NodeSet>();
        }
        out.reach(ran, Signal::Names, Reason::RunsOverridden(other.name(), method.name()));
    }
    !others.is_empty()
}

/// Reaches whoever ran code that computes names such as this one: `"on_#{event}"`.
fn computing(cx: &Cx<'_>, name: &str, owner: &str, out: &mut Steps) {
    let nodes = cx.facts.lookup_any(Topic::Pattern, conventions::name_patterns(name));
    let is_load =
        |node| !matches!(node, Node::Scope(id) if cx.facts.scope(id).is_some_and(|it| it.0.kind != ScopeKind::Process));
    if others_of(&nodes).any(is_load) {
        // A name that was computed during a load may be kept for anyone to call.
        return out.suspect(Suspect::Class(owner.to_owned()));
    }
    out.touch(nodes, Signal::Names, Reason::ComputesNames(name.to_owned()));
}

/// Whether something may call the method without naming any part of it.
fn may_be_dispatched(cx: &Cx<'_>, changed: Changed<'_>, name: &str) -> bool {
    let method = changed.code;
    let name = if method.kind().is_method() { name } else { name.trim_end_matches('=') };
    // It is for the project's own use, and no part of a protocol that a gem looks for.
    if definers::is_query(method) {
        return false;
    }
    let sources = cx.sources().map(|(_, source)| source);
    let sources = sources.filter(|source| !conventions::is_test(source.path()) || source.path() == method.path());
    let mut symbols =
        sources.flat_map(|it| if changed.edit == Edit::Removed { &it.old.symbols } else { &it.new.symbols });
    let is_other = |it: &Symbol| it.name != name && !std::ptr::eq(it, method.symbol());
    let is_called = symbols.any(|it| is_other(it) && it.references().any(|(_, word)| word == name))
        || method.view.all().any(|it| !it.kind().is_method() && it.symbol().name == name);
    let mut words = method.view.outline.symbols.iter().flat_map(|symbol| symbol.references());
    // A public method that the change does not call is there for someone else to find.
    !is_called
        && (method.symbol().visibility == Visibility::Public || words.any(|(_, word)| DISPATCHERS.contains(&word)))
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_new_method_reaches_the_users_of_its_class_who_ran_what_it_overrides() {
        let project = Project::new(
            "--- lib/cart.rb
            class Base
              def total = 1
            end
            class Cart < Base
            end
            --- recorded
            cart -> instance Cart | Base#total
            base -> Base#total
            other -> instance Cart",
        );
        assert_eq!(project.edit("lib/cart.rb", "< Base\n", "< Base\ndef total = 2\n").selected(), "cart");
    }
}
