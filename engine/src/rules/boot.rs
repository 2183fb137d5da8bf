//! A statement that runs as the app boots may alter anything, and so selects every test.
//!
//! An entry in one of the project's own registries, as `Permissions.add :refund`, cannot alter what it cannot get at. If
//! neither it nor the classes that it names, nor those that they name, have a way to anything else, it alters only
//! those classes. Whatever else used them during the boot is followed in turn, since it may have handed them something
//! of a gem's, or passed on what they hold.

use std::collections::BTreeSet;

use impact_model::conventions::{self, VALUE_CLASSES};
use impact_model::{SymbolKind, Topic, reference};

use super::constants::has_foreign_superclass;
use super::roles::{self, Setup};
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::source::Cause;
use crate::step::{Steps, Wider};
use crate::suspect::Suspect;
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let (Suspect::Effects(place) | Suspect::NewEffects(place)) = suspect else { return };
    let code = cx.code(*place);
    if roles::setup(code) != Setup::Boot || !(matches!(suspect, Suspect::Effects(_)) || is_at_work(code)) {
        return;
    }
    let Some(classes) = confines(cx, code) else {
        return out.unsure(Reason::RunsAtBoot(code.name()), Wider::Suite);
    };
    for class in classes {
        let users = cx.facts.lookup(Topic::User, &class) | cx.facts.under(Topic::Constant, &format!("{class}::"));
        out.reach(users, Signal::Indirect, Reason::ReadsRegistered(code.name()));
        out.suspect(Suspect::Declarations(class));
    }
    out.one_of(cx.facts.all_cases(), Reason::ShowsItLoads(code.path().to_owned()));
}

/// Whether a new version of a statement does anything as its file loads. What it requires has a rule of its own.
fn is_at_work(code: Code<'_>) -> bool {
    code.kind() != SymbolKind::Branch && roles::runs_with_its_file(code) && !roles::is_require(code)
}

/// The classes beyond which a statement can have no effect, if there are such.
fn confines(cx: &Cx<'_>, code: Code<'_>) -> Option<BTreeSet<String>> {
    let top = code.outwards().find(|it| it.parent().index == 0)?;
    let is_call = matches!(top.kind(), SymbolKind::Statement | SymbolKind::Block);
    top.resolve(top.symbol().receiver.as_deref().filter(|_| is_call)?)?;
    // A local of the file may hold anything, and a planned change may say anything.
    let has_locals = code.view.all().any(|it| it.symbol().name == "=");
    let is_assumed = cx.sources().any(|(_, it)| matches!(it.cause, Cause::Assumed | Cause::AssumedSymbol(_)));
    named_classes(cx, top).filter(|classes| !has_locals && !is_assumed && are_as_recorded(cx, classes))
}

/// None if the code, or that of one of the classes, has a way to anything else.
fn named_classes(cx: &Cx<'_>, statement: Code<'_>) -> Option<BTreeSet<String>> {
    let (mut classes, mut waiting) = (BTreeSet::new(), Vec::from_iter(statement.inwards()));
    let is_everyones = |name| cx.definitions(name).iter().any(|it| it.kind().is_method() && is_open(cx, it.owner()));
    while let Some(code) = waiting.pop() {
        for (kind, word) in code.symbol().references() {
            match kind {
                reference::NAME if conventions::acts_afar(word) || is_everyones(word) => return None,
                reference::VARIABLE | reference::WRITES if conventions::is_global(word) => return None,
                reference::CONSTANT if code.resolve(word).is_none() && is_value_class(word) => {}
                reference::CONSTANT => {
                    let class = class_of(cx, code.resolve(word)?)?;
                    for own in cx.facts.family(&class).into_iter().filter(|it| classes.insert((*it).to_owned())) {
                        waiting.extend(cx.definitions(own).into_iter().flat_map(Code::inwards));
                    }
                }
                _ => {}
            }
        }
    }
    Some(classes)
}

/// Whether the methods of such an owner can be called on anything.
fn is_open(cx: &Cx<'_>, owner: Option<&str>) -> bool {
    owner.is_none_or(|class| cx.is_foreign(class))
}

/// It is the recorded text that was searched.
fn are_as_recorded(cx: &Cx<'_>, classes: &BTreeSet<String>) -> bool {
    let is_among = |owner: Option<&str>| owner.is_some_and(|class| classes.contains(class));
    let mut edited = cx.sources().flat_map(|(id, _)| cx.edits(id)).map(|it| it.latest).filter(|it| !it.view.is_test());
    let mut drifted = cx.drift.symbols.iter().filter(|it| !it.is_in_test).map(|it| (it, it.owner.as_deref()));
    !edited.any(|it| is_among(it.owner()) || (it.kind().is_method() && is_open(cx, it.owner())))
        && !drifted.any(|(it, owner)| is_among(owner) || (is_open(cx, owner) && conventions::is_ruby(&it.path)))
}

fn is_value_class(name: &str) -> bool {
    VALUE_CLASSES.contains(&name) || (name.ends_with("Error") && !name.contains("::"))
}

/// The project's class that a constant is or belongs to, unless a gem has a part in that.
fn class_of(cx: &Cx<'_>, constant: String) -> Option<String> {
    let class = if cx.facts.class(&constant).is_some() { constant } else { constant.rsplit_once("::")?.0.to_owned() };
    let is_own = cx.facts.class(&class).is_some_and(|it| !it.foreign) && !has_foreign_superclass(cx, &class);
    is_own.then_some(class)
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    const APP: &str = "--- lib/rights.rb
        module Rights
          def self.add(name) = (@all << name)
          def self.all = @all
          # more
        end
        --- config/initializers/rights.rb
        Rights.add :refund
        Gate.allow Rights.all
        --- recorded
        rights.rb: Rights.add :refund -> Rights.add
        reader -> Rights.all
        other ->";

    fn selected(app: &str, old: &str, new: &str) -> String {
        Project::new(app).edit("config/initializers/rights.rb", old, new).selected()
    }

    #[test]
    fn an_entry_reaches_the_registrys_users_unless_it_can_get_further() {
        let alone = APP.replace("Gate.allow Rights.all", "");
        assert_eq!(selected(&alone, ":refund", ":repay"), "reader");
        assert_eq!(selected(&alone, "Rights.add :refund", ""), "reader");
        assert_eq!(selected(&alone, ":refund", "Gate.open"), "everything");
        assert_eq!(selected(&alone.replace("# more", "def self.on = Gate.open"), ":refund", ":repay"), "everything");
        assert_eq!(selected(APP, ":refund", ":repay"), "everything");
        let opened = Project::new(&alone).edit("lib/rights.rb", "(@all << name)", "Gate.open(name)");
        assert_eq!(opened.selected(), "everything");
    }
}
