//! What a library may keep. It read a file, or ran a block, for one test of each process and never again, so it may
//! serve the others from memory. They are those who ask it in the same words.
//!
//! No rule names a gem. Those users are found by name, so for such a file the confidence is medium, and a gap names it.
//!
//! | The gem | Users |
//! |---|---|
//! | read a file beneath `Settings.lanes` | who ran code that names `Settings`; for a longer chain, all its words |
//! | read a file that the asking code names | who ran code that names it |
//! | ran the block of `register(:tax) { … }` in a class | its users whose code names `tax`; with no name, all |
//! | ran the block of `Store.fetch { … }` in a method | who ran that method |

use impact_model::names::Namespace;
use impact_model::reference::{self, is_constant, last_segment};
use impact_model::{NodeSet, ScopeKind, SymbolKind, Topic, cases_of, text};

use crate::calls;
use crate::cx::Cx;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::{Aspect, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match *suspect {
        Suspect::File(id, Aspect::Read) => file(cx, cx.source(id).path(), out),
        Suspect::Scope(id, force, signal) => {
            let Some((scope, _)) = cx.facts.scope(id).filter(|(scope, _)| scope.kind == ScopeKind::Fill) else {
                return;
            };
            let (users, reason) = (served_from(cx, &scope.label), Reason::MayGetKept(scope.label.clone()));
            out.reach_with(force, cases_of(&users), signal, reason.clone());
            out.touch(&users - cases_of(&users), signal, reason);
        }
        _ => {}
    }
}

/// Those who may get the result of the block at some site without running it.
pub fn served_from(cx: &Cx<'_>, site: &str) -> NodeSet {
    let is_kept = !cx.facts.lookup(Topic::Once, site).is_empty() && !is_done_again(cx, site);
    is_kept.then(|| code_at(cx, site)).flatten().map(|code| users_of_block(cx, code)).unwrap_or_default()
}

fn is_done_again(cx: &Cx<'_>, what: &str) -> bool {
    !cx.facts.lookup(Topic::Again, what).is_empty()
}

fn code_at<'a>(cx: &'a Cx<'_>, site: &str) -> Option<Code<'a>> {
    let (path, line) = site.rsplit_once(':')?;
    cx.recorded_at(path)?.at_line(line.parse().ok()?).first().copied()
}

/// Whether a library read a file once on behalf of shared code, so that its other users are only inferred.
pub fn may_be_kept(cx: &Cx<'_>, path: &str) -> bool {
    let asks = cx.facts.keys_under(Topic::Asked, &format!("{path}\n"));
    let mut askers = asks.iter().filter_map(|(key, _)| code_at(cx, key.split('\n').nth(1)?));
    !is_done_again(cx, path) && askers.any(|asker| !asker.view.is_test())
}

fn file(cx: &Cx<'_>, path: &str, out: &mut Steps) {
    for (key, _) in
        cx.facts.keys_under(Topic::Asked, &format!("{path}\n")).into_iter().filter(|_| !is_done_again(cx, path))
    {
        let Some((site, words)) = key[path.len() + 1..].split_once('\n') else { continue };
        let Some(asker) = code_at(cx, site) else { continue };
        let own_name = [text::file_name(path), text::stem(path)];
        let users = match asker.symbol().words(reference::NAME).find(|word| own_name.contains(word)) {
            // It was asked for by its name, as others would have to.
            Some(name) if words.is_empty() => cx.facts.lookup(Topic::Name, name) | asker.ran(),
            Some(_) => NodeSet::new(),
            None if words.is_empty() => asker.ran(),
            None => words.split(' ').map(|word| asking(cx, asker, word)).reduce(|all, it| all & it).unwrap_or_default(),
        };
        out.touch(users, Signal::Indirect, Reason::MayGetKept(path.to_owned()));
    }
}

/// Who ran code that has a word, if that may be a library's.
fn asking(cx: &Cx<'_>, asker: Code<'_>, word: &str) -> NodeSet {
    match is_constant(word).then(|| asker.resolve(word)) {
        Some(Some(own)) if cx.facts.class(&own).is_some() && !has_untraced_ancestor(cx, &own) => NodeSet::new(),
        Some(Some(own)) => calls::naming(cx.facts, &own),
        Some(None) => cx.facts.lookup(Topic::LooseConstant, last_segment(word)),
        None => cx.facts.lookup(Topic::Name, word),
    }
}

/// A library may also lie in the project, as under `vendor/`.
fn has_untraced_ancestor(cx: &Cx<'_>, class: &str) -> bool {
    let everyones = cx.facts.lineage("Object");
    let mut ancestors = cx.facts.lineage(class).into_iter().filter(|it| !everyones.contains(it));
    ancestors.any(|ancestor| cx.is_foreign(ancestor) || !cx.facts.defines(ancestor))
}

/// Those who run the method that it is in, or ask its class for the name that it was given under.
fn users_of_block(cx: &Cx<'_>, code: Code<'_>) -> NodeSet {
    let call =
        code.outwards().find(|it| it.symbol().literal().is_some() || it.symbol().receiver.is_some()).unwrap_or(code);
    let keeper = call.symbol().receiver.as_deref().filter(|it| is_constant(it));
    let users = keeper.map_or_else(|| cx.facts.lookup_any(Topic::User, code.owner()), |it| asking(cx, call, it));
    match call.symbol().literal() {
        _ if code.kind().is_method() || code.kind() == SymbolKind::File => code.ran(),
        _ if code.kind() == SymbolKind::Constant => cx.facts.lookup_any(Topic::Constant, code.defined()),
        Some(name) => users & cx.facts.lookup(Topic::Name, name),
        None => users,
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    const WIRING: &str = "--- lib/wiring.rb
        class Wiring
          register(:tax) { rate }
        end
        def rate = 1
        def tax = Wiring[:tax]
        def unit = Wiring[:unit]
        --- recorded
        cache lib/wiring.rb:2 -> Object#rate
        first -> Object#rate | once lib/wiring.rb:2
        later -> Object#tax
        unit -> Object#unit";

    #[test]
    fn a_block_that_ran_once_reaches_those_who_ask_for_its_name() {
        assert_eq!(Project::new(WIRING).edit("lib/wiring.rb", "1", "2").selected(), "first later");
        let again = Project::new(&format!("{WIRING}\nsecond -> Object#rate | again lib/wiring.rb:2"));
        assert_eq!(again.edit("lib/wiring.rb", "1", "2").selected(), "first second");
    }
}
