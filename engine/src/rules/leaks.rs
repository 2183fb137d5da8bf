//! Code that writes to state which outlives a test may leave something there for a later one, which runs none of it.
//! Most such writes are undone or harmless, so the readers are a doubt and not a certainty.

use impact_model::names::Namespace;
use impact_model::reference::{self, last_segment};
use impact_model::{Edit, NodeSet, SymbolKind, Topic, cases_of, conventions};

use crate::cx::Cx;
use crate::index::callers;
use crate::reason::Reason;
use crate::step::{Steps, Wider};
use crate::suspect::Suspect;
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::Edit(id) = suspect else { return };
    let changed = cx.edit(*id);
    let (old, new) = (changed.code, changed.latest);
    let is_test_code = new.view.is_test() || conventions::in_tests(new.path());
    if !new.kind().is_method() && (!is_test_code || new.symbol().body.hash == 0) {
        return;
    }
    let had = if changed.edit == Edit::Added { Vec::new() } else { writes(cx, old) };
    let has = if changed.edit == Edit::Removed { Vec::new() } else { writes(cx, new) };
    for write @ (writer, target) in had.iter().chain(&has) {
        let is_in =
            |all: &[(Code<'_>, String)]| all.iter().any(|(it, own)| own == target && it.name() == writer.name());
        let is_new = is_in(&had) != is_in(&has);
        // Tests set attributes all the time, and what a callee writes is as it was.
        let is_direct = writer.name() == new.name();
        if is_new || (is_direct && !(is_test_code && target.contains('.'))) {
            let cases = cases_of(&readers(cx, write));
            out.unsure(
                Reason::MayReadWhatIsLeft(target.clone()),
                Wider::Cases { cases, is_likely: !is_test_code && is_new },
            );
        }
    }
}

/// What some code writes, itself or through a class method that it calls, each with the code that does.
fn writes<'a>(cx: &'a Cx<'_>, code: Code<'a>) -> Vec<(Code<'a>, String)> {
    let names_class = |it: &Code<'_>| {
        it.owner() == code.owner()
            || callers::named(code.symbol()).any(|word| it.owner().map(last_segment) == Some(word))
    };
    let is_called = |it: &Code<'_>| it.kind() == SymbolKind::SingletonMethod && names_class(it);
    let names = code.symbol().words(reference::NAME).filter(|name| !cx.facts.lookup(Topic::Writer, name).is_empty());
    let callees = names.flat_map(|name| cx.symbols_in(&cx.facts.lookup(Topic::Writer, name))).filter(is_called);
    let of = |writer: Code<'a>| {
        let shared =
            writer.symbol().words(reference::WRITES).filter(move |it| conventions::is_shared(it, writer.kind()));
        shared.map(move |target| (writer, target.to_owned()))
    };
    std::iter::once(code).chain(callees).flat_map(of).collect()
}

fn readers(cx: &Cx<'_>, (writer, target): &(Code<'_>, String)) -> NodeSet {
    let (facts, (root, attribute)) = (cx.facts, target.split_once('.').unwrap_or((target, "")));
    let asking = |name: &str| facts.lookup_any(Topic::Name, [name.to_owned(), format!("{name}?")]);
    let of_class = |class: &str, name: &str| {
        let has_it =
            |it: &Code<'_>| it.symbol().words(reference::VARIABLE).any(|it| it.trim_start_matches('@') == name);
        let methods = cx.definitions(class).into_iter().flat_map(Code::inwards).filter(has_it);
        methods.fold(asking(name) & facts.lookup(Topic::User, class), |all, method| all | method.ran())
    };
    // Looking through a class's ancestors is slow, and few constants there hide one at the top.
    let at_top = || Some(root.to_owned()).filter(|it| facts.defines(it));
    let constant = reference::is_constant(root).then(|| at_top().or_else(|| writer.resolve(root))).flatten();
    match (root.strip_prefix('@'), constant) {
        (Some(name), _) => writer.owner().map(|it| of_class(it, name.trim_start_matches('@'))).unwrap_or_default(),
        _ if root.starts_with('$') => facts.lookup(Topic::Name, root),
        (_, Some(class)) if !attribute.is_empty() && facts.class(&class).is_some() => of_class(&class, attribute),
        (_, Some(constant)) => facts.lookup(Topic::Constant, &constant),
        (_, None) => {
            // Someone else's, such as `I18n.locale` or `ENV["MODE"]`.
            let keys = || facts.lookup_any(Topic::LooseConstant, writer.symbol().words(reference::LOOSE_CONSTANT));
            facts.lookup(Topic::LooseConstant, last_segment(root))
                & if attribute.is_empty() { keys() } else { asking(attribute) }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_new_write_to_shared_state_reaches_its_readers() {
        let project = Project::new(
            "--- lib/cart.rb
            SEEN = []
            module Mode
              def self.loud! = (@loud = true)
              def self.loud? = @loud
            end
            def total = 1
            def global = $rate
            def seen = SEEN
            def zone = ENV['ZONE']
            def home = ENV['HOME']
            --- recorded
            total -> Object#total
            loud -> Mode.loud?
            global -> Object#global
            seen -> Object#seen
            zone -> Object#zone
            home -> Object#home",
        );
        for (write, selected) in [
            ("($rate = 2)", "global total"),
            ("SEEN << 2", "seen total"),
            ("Mode.loud!", "loud total"),
            ("(ENV['ZONE'] = 'a')", "total zone"),
            ("(@own = 2)", "total"),
        ] {
            assert_eq!(project.edit("lib/cart.rb", "1", write).selected(), selected, "{write}");
        }
    }
}
