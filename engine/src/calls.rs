//! Who may call whom, by the names in their text. It stands in where a footprint is too old to say.

use impact_model::reference::{is_constant, last_segment};
use impact_model::{NodeSet, SymbolKind, Topic, conventions};

use crate::facts::Facts;
use crate::index::callers;
use crate::view::Code;

/// The words by which other code gets to run some code. A class or constant goes by its full name.
pub fn words(code: Code<'_>) -> Vec<&str> {
    let mut words = match code.defined().filter(|_| code.is_definition()) {
        Some(full) => vec![full],
        None => callers::own_words(code.path(), code.symbol()),
    };
    let is_by_class = match code.kind() {
        SymbolKind::Method | SymbolKind::SingletonMethod => is_called_unnamed(code),
        _ => !code.is_definition() && !code.view.is_test(),
    };
    if is_by_class {
        words.extend(code.owner());
        words.extend(code.outwards().filter_map(keeper));
    }
    words.extend(shared_groups(code));
    words
}

/// The names by which specs include it.
pub fn shared_groups(code: Code<'_>) -> impl Iterator<Item = &str> {
    let is_shared = |it: &Code<'_>| it.symbol().calls_one_of(conventions::SHARED_BY_NAME);
    code.ancestors().filter(is_shared).filter_map(|it| it.symbol().literal())
}

/// The project's class that a statement is said to, as in `Prices.register(:tax) { … }`. It may run that code later.
fn keeper(call: Code<'_>) -> Option<&str> {
    let full = call.resolve(call.symbol().receiver.as_deref().filter(|it| is_constant(it))?)?;
    call.view.facts.class(&full).filter(|class| !class.foreign).map(|class| class.name.as_str())
}

/// Whether Ruby, a gem or a computed name may call a method, so that its callers name only its class.
fn is_called_unnamed(method: Code<'_>) -> bool {
    let (facts, name, ran) = (method.view.facts, &method.symbol().name, method.ran());
    if ran.is_empty() {
        return conventions::is_hook(name) || name == conventions::CONSTRUCTOR || facts.callers(name).is_empty();
    }
    !ran.is_subset(&facts.lookup(Topic::Name, name))
}

/// How a word stands in the text of its callers. A class is also used through its heirs.
pub fn spellings<'a>(facts: &'a Facts<'_>, word: &'a str) -> Vec<&'a str> {
    if is_constant(word) { facts.family(word).into_iter().map(last_segment).collect() } else { vec![word] }
}

/// The nodes that ran code which has a word, or may compute it.
pub fn naming(facts: &Facts<'_>, word: &str) -> NodeSet {
    if is_constant(word) {
        let by_full_name = facts.lookup_any(Topic::Constant, facts.family(word)) | facts.lookup(Topic::User, word);
        return by_full_name | facts.lookup(Topic::LooseConstant, last_segment(word));
    }
    facts.lookup(Topic::Name, word) | facts.lookup_any(Topic::Pattern, conventions::name_patterns(word))
}
