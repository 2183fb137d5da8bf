//! Declarations that do nothing but define methods. A new one is as many new methods, and leaves the rest of its
//! class alone. One that goes or changes is not narrowed: calls of an accessor leave no trace, so a caller that
//! computes its name could not be found.

use impact_model::conventions::{self, ACCESSORS, COUNTER_CACHE, DEFINITION_HOOKS, MODEL_BASE, SCOPE};
use impact_model::names::Namespace;
use impact_model::{Argument, Edit, SymbolKind, Topic, reference};

use super::instances::is_in_class_body;
use crate::cx::{Changed, Cx};
use crate::view::Code;

/// The methods that an added statement defines, if that is known to be all that it does.
pub fn methods(cx: &Cx<'_>, changed: Changed<'_>) -> Option<Vec<String>> {
    let (code, symbol) = (changed.code, changed.code.symbol());
    let is_in_class = is_in_class_body(code) && !code.view.is_test();
    if changed.edit != Edit::Added || code.kind() != SymbolKind::Statement || symbol.receiver.is_some() || !is_in_class
    {
        return None;
    }
    let is_association = conventions::is_association(&symbol.name);
    let endings: &[&str] = match symbol.name.as_str() {
        SCOPE => &[""],
        _ if is_association => &["", "="],
        name => ACCESSORS.iter().find(|it| it.0 == name)?.1,
    };
    let owner = code.owner().filter(|owner| !cx.is_foreign(owner) && !conventions::is_boot(code.path()))?;
    let names = if is_association { association_names(cx, code, owner)? } else { names(code)? };
    let family = cx.facts.lineage(owner);
    let is_of_family =
        |other: &Code<'_>| family.contains(&other.owner().unwrap_or("Object")) && other.id() != code.id();

    // The project may have its own macro of that name, or hear of each new method.
    let mut own =
        DEFINITION_HOOKS.iter().chain([&symbol.name.as_str()]).flat_map(|it| cx.definitions(it)).collect::<Vec<_>>();
    // Another declaration may have defined the method that this one replaces.
    own.extend(cx.symbols_in(&cx.facts.lookup_any(Topic::Name, &names)));
    let is_plain = !own.iter().any(is_of_family) && (!is_query(code) || family.contains(&MODEL_BASE));
    is_plain.then(|| names.iter().flat_map(|name| endings.iter().map(move |end| format!("{name}{end}"))).collect())
}

/// Whether it is a scope or an association.
pub fn is_query(code: Code<'_>) -> bool {
    let name = &code.symbol().name;
    code.kind() == SymbolKind::Statement && (name == SCOPE || conventions::is_association(name))
}

/// None if anything else is worked out as the statement runs.
fn names(code: Code<'_>) -> Option<Vec<String>> {
    let symbol = code.symbol();
    let given = if symbol.name == SCOPE { symbol.arguments.get(..1)? } else { &symbol.arguments };
    let names = given.iter().map(|it| if let Argument::Symbol(name) = it { Some(name.as_str()) } else { None });
    let names: Vec<&str> = names.collect::<Option<_>>()?;
    let is_expected = |word: &str| word == symbol.name || word == "lambda" || word == "proc" || names.contains(&word);
    symbol
        .head
        .refs
        .iter()
        .all(|(kind, word)| kind == reference::NAME && is_expected(word))
        .then(|| names.iter().map(|it| (*it).to_owned()).collect())
}

/// None if its options are worked out, or it is one that `associations.rs` does not narrow.
fn association_names(cx: &Cx<'_>, code: Code<'_>, owner: &str) -> Option<Vec<String>> {
    let Some(Argument::Symbol(name)) = code.symbol().arguments.first() else { return None };
    let is_written_out = |(kind, word): (char, &str)| match kind {
        reference::NAME => {
            word != COUNTER_CACHE && cx.definitions(word).iter().all(|it| it.kind() == SymbolKind::Method)
        }
        kind => kind == reference::LOOSE_CONSTANT,
    };
    let is_listed = !cx.facts.lookup_any(Topic::Associations, cx.facts.family(owner)).is_empty();
    let is_plain =
        cx.facts.has_probe("associations") && !is_listed && code.symbol().head.refs.iter().all(is_written_out);
    is_plain.then(|| conventions::association_methods(name))
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    const SHOP: &str = "--- lib/cart.rb
        class Cart < ActiveRecord::Base
          attr_reader :owner
          def total = 1
          def size = 2
        end
        --- lib/till.rb
        def ask = Cart.try(:recent)
        --- recorded
        total -> Cart#total
        size -> Cart#size
        ask -> Object#ask";

    #[test]
    fn a_new_scope_or_accessor_reaches_those_whom_a_new_method_would() {
        let adding = |line: &str| Project::new(SHOP).edit("lib/cart.rb", "def total = 1", line).selected();
        assert_eq!(adding("scope :recent, -> { all }\ndef total = 1"), "ask");
        assert_eq!(adding("attr_accessor :bonus\ndef total = bonus"), "total");
        assert_eq!(adding("def total = 1\nattr_reader :total"), "total");
    }

    #[test]
    fn it_reaches_all_users_if_it_may_do_more() {
        for line in ["scope :recent, later", "attr_accessor :unused", "attr_writer :owner", "attr_reader(*NAMES)"] {
            let project = Project::new(SHOP).edit("lib/cart.rb", "def size", &format!("{line}\ndef size"));
            assert_eq!(project.selected(), "ask size total", "{line}");
        }
    }
}
