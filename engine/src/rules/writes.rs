//! Code that has come to write to shared state as a file loads. The recording saw no such write, so the
//! readers are found by name.

use impact_model::names::Namespace;
use impact_model::{Argument, Edit, Symbol, SymbolKind, Topic, conventions, reference, symbols_of};

use super::roles::{self, Role, Setup};
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Steps, Wider};
use crate::suspect::Suspect;
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    if let Some(changed) = roles::edit_of(cx, suspect, Role::Method).filter(|it| it.edit != Edit::Removed) {
        let method = changed.latest;
        let had =
            |word: &str| method.counterpart().is_some_and(|it| it.words(reference::WRITES).any(|old| old == word));
        let mut gained = method.symbol().words(reference::WRITES).filter(|word| !had(word)).peekable();
        if gained.peek().is_some() && !method.view.is_test() && runs_in_a_load(method) {
            gained.for_each(|target| written(cx, method, target, out));
        }
    } else if let Some(statement) = roles::effects_of(cx, suspect, &Setup::Other) {
        inherited_class_variables(cx, statement, out);
    }
}

fn runs_in_a_load(method: Code<'_>) -> bool {
    if method.counterpart().is_some() {
        return symbols_of(&method.ran()).next().is_some();
    }
    let name = if method.symbol().name == conventions::CONSTRUCTOR { "new" } else { &method.symbol().name };
    let may_call = |symbol: &Symbol| {
        matches!(symbol.kind, SymbolKind::Statement | SymbolKind::Constant)
            && !matches!(symbol.arguments.first(), Some(Argument::Symbol(_)))
            && symbol.head.refs.iter().any(|(_, word)| word == name)
    };
    method.view.is_loaded && method.view.outline.symbols.iter().any(may_call)
}

/// `method` runs during a load, and writes to `target`.
pub fn written(cx: &Cx<'_>, method: Code<'_>, target: &str, out: &mut Steps) {
    let suspect = if conventions::is_global(target) {
        return out.unsure(Reason::AnyCodeMayRead(target.to_owned()), Wider::Suite);
    } else if target.starts_with("@@") || (method.kind() == SymbolKind::SingletonMethod && target.starts_with('@')) {
        method.owner().map(|owner| Suspect::Class(owner.to_owned()))
    } else {
        let full = method.resolve(target.split('.').next().unwrap_or(target));
        full.map(
            |full| if cx.facts.class(&full).is_some() { Suspect::Declarations(full) } else { Suspect::Constant(full) },
        )
    };
    if let Some(suspect) = suspect {
        out.suspect_because(suspect, Reason::WritesInLoad(method.name(), target.to_owned()));
    }
}

/// A class variable that a statement sets is the ancestor's, if that has one of the same name.
fn inherited_class_variables(cx: &Cx<'_>, statement: Code<'_>, out: &mut Steps) {
    let Some(owner) = statement.owner() else { return };
    for name in statement.symbol().words(reference::WRITES).filter(|name| name.starts_with("@@")) {
        for ancestor in cx.facts.lineage(owner).into_iter().skip(1) {
            let mut body = cx.definitions(ancestor).into_iter().flat_map(Code::inwards);
            if body.any(|inner| inner.symbol().words(reference::VARIABLE).any(|it| it == name)) {
                let reason = Reason::SharesVariable(ancestor.to_owned(), name.to_owned());
                out.touch(cx.facts.lookup(Topic::User, ancestor), Signal::Uses, reason);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_method_that_runs_in_a_load_and_gains_a_write_reaches_its_readers() {
        let project = Project::new(
            "--- lib/cart.rb
            SEEN = []
            class Cart
              def self.prepare = 1
              prepare
            end
            def seen = SEEN
            --- recorded
            Cart: prepare -> Cart.prepare
            seen -> Object#seen
            other ->",
        );
        assert_eq!(project.edit("lib/cart.rb", "1", "SEEN << 1").selected(), "seen");
        assert_eq!(project.edit("lib/cart.rb", "1", "($mode = 1)").selected(), "everything");
    }
}
