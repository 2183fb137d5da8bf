//! A factory matters to the tests that built it or one of its children.

use impact_model::{NodeSet, SymbolKind, Topic, cases_of, conventions, reference};

use super::roles::{self, Setup};
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps};
use crate::suspect::{Force, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let code = match suspect {
        Suspect::Effects(place) => Some(cx.code(*place)),
        // Its attributes are worked out later, from whatever they name.
        Suspect::Statement(id, Force::Touched) => {
            cx.symbol(*id).filter(|it| conventions::in_tests(it.path()) && it.parent().kind() == SymbolKind::Block)
        }
        _ => None,
    };
    let Some(code) = code.filter(|code| code.outwards().any(|it| conventions::defines_factories(it.symbol()))) else {
        return;
    };
    match roles::setup(code) {
        Setup::Factory => builders(cx, code, out),
        Setup::Other => out.note(Note::Unavailable("factories")),
        _ => {}
    }
}

fn builders(cx: &Cx<'_>, code: Code<'_>, out: &mut Steps) {
    if let Some(name) = roles::factory_around(code).and_then(|factory| factory.symbol().literal()) {
        out.word(name);
        if code.symbol().name == conventions::FACTORY {
            unnamed_users(cx, code, out);
        }
        return out.reach(cx.facts.lookup(Topic::Factory, name), Signal::Reads, Reason::BuildsFactory(name.to_owned()));
    }
    // `FactoryBot.define do` sets nothing up by itself. Each statement in one that is new is an edit of its own.
    if cx.is_added(code) && code.kind() == SymbolKind::Block && conventions::defines_factories(code.symbol()) {
        return out.one_of(cases_of(&cx.facts.under(Topic::Factory, "")), Reason::ShowsItLoads(code.path().to_owned()));
    }
    // A global trait or sequence, or a factory with a computed name.
    let naming = cx.facts.lookup_any(Topic::Name, code.outwards().filter_map(|it| it.symbol().literal()));
    out.touch(cx.facts.under(Topic::Factory, "") | naming, Signal::Uses, Reason::BuildsAnyFactory);
}

/// A bare name in another factory means this one, if it is there, and else a sequence or a trait. And some tests go
/// through all factories.
fn unnamed_users(cx: &Cx<'_>, factory: Code<'_>, out: &mut Steps) {
    let (facts, symbol) = (cx.facts, factory.symbol());
    let has_aliases = symbol.words(reference::NAME).any(|word| word == conventions::FACTORY_ALIASES);
    for name in symbol.words(reference::NAME).filter(|word| has_aliases || symbol.literal() == Some(word)) {
        let naming = cx.symbols_in(&facts.lookup(Topic::Name, name)).into_iter();
        let bare = naming.filter(|it| it.symbol().name == name && name != conventions::FACTORY).filter_map(Code::node);
        out.touch(bare.collect(), Signal::Names, Reason::Names(name.to_owned()));
    }
    let listing = facts.lookup_any(Topic::Name, conventions::FACTORY_LISTERS)
        & facts.lookup(Topic::LooseConstant, conventions::FACTORY_GEM);
    let settings = cx.symbols_in(&listing).into_iter().filter(|it| it.symbol().name == "=" && !it.view.is_test());
    // `FactoryBot.definition_file_paths = ["spec/factories"]` lists none.
    let settings: NodeSet = settings.filter_map(Code::node).collect();
    out.reach(listing - settings, Signal::Names, Reason::ListsFactories);
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_factory_reaches_those_who_built_it() {
        let project = Project::new(
            "--- test/factories.rb
            FactoryBot.define do
              factory :cart do
                size { 1 }
              end
              factory :user do
              end
            end
            --- recorded
            test/factories.rb ->
            factories.rb: FactoryBot.define -> factories.rb: FactoryBot.define | factories.rb: factory :cart
            cart -> factory cart
            user -> factory user",
        );
        assert_eq!(project.edit("test/factories.rb", "size", "count").selected(), "cart");
    }
}
