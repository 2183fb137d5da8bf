//! Code that changed between the recording and the base of the change is a source of edges: it may call whatever
//! it has come to name, on behalf of the tests that ran its recorded version. And a test that such code reached may
//! now take branches that it did not take, which is a doubt.
//!
//! Such an *outdated* test is selected if it ran code that names the edit, or names one of its callers. One that failed
//! when it was recorded is outdated too, unless it also failed when it last ran here. One that was skipped is selected
//! if its text names what changed. For a test that ran to its end, the recording has the last word.
//!
//! A test that is newer than the map is selected if its text names the edit or a caller, if it is named after a changed
//! file, or if a recorded test in its file is selected.

use impact_model::reference::{is_constant, last_segment};
use impact_model::{Node, NodeSet, Topic, cases_of, conventions, symbols_of};

use super::conventional::named_after;
use super::roles::{self, Role};
use crate::calls;
use crate::cx::Cx;
use crate::drift::DriftedSymbol;
use crate::index::callers;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Steps, Wider};
use crate::suspect::{Aspect, Drifted, Suspect};
use crate::view::Code;

/// A call by a name with more definitions is followed only if the caller names the class too. The others are
/// left to the doubt, which follows every name.
const MOST_NAMESAKES: u64 = 6;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    if !cx.has_drifted() {
        return;
    }
    match suspect {
        Suspect::Edit(id) if roles::role(cx.edit(*id).code) == Role::Case => {}
        Suspect::Edit(id) => calls::words(cx.edit(*id).code).into_iter().for_each(|word| doubt(word, out)),
        Suspect::File(id, Aspect::Any) => {
            let path = cx.source(*id).path();
            let readers = cx.symbols_in(&cx.facts.lookup(Topic::ReadBy, path));
            let is_data = !conventions::is_ruby(path) && !conventions::is_template(path);
            if is_data && readers.is_empty() && cx.has_gainers && !cx.facts.lookup(Topic::Read, path).is_empty() {
                // The code that read it has gone by another name since, so its new callers cannot be followed.
                let wider = Wider::Cases { cases: cases_of(&cx.outdated), is_likely: true };
                out.unsure(Reason::MayHaveComeToRun(path.to_owned()), wider);
            }
            if is_data && cx.has_gainers {
                classes_that_may_ask(cx, path).into_iter().for_each(|class| out.word(class));
            }
            for reader in readers.into_iter().filter(|it| roles::role(*it) != Role::Case) {
                calls::words(reader).into_iter().for_each(|word| out.word(word));
                out.suspect(Suspect::Call(reader.place()));
            }
        }
        Suspect::Word(word) if !cx.has_gainers => doubt(word, out),
        _ if !cx.has_gainers => {}
        Suspect::Word(word) => {
            doubt(word, out);
            gainers(cx, word, out);
            // The callers of a method are followed from the method itself, which can be told from its namesakes.
            if is_constant(word) || cx.facts.lookup(Topic::Definition, word).is_empty() {
                callers_of(cx, word).for_each(|caller| out.suspect(Suspect::Call(caller.place())));
            }
        }
        Suspect::Call(place) => {
            let callee = cx.code(*place);
            let ran = callee.ran();
            for word in calls::words(callee) {
                gainers(cx, word, out);
                let is_telling = is_constant(word) || cx.facts.lookup(Topic::Definition, word).len() <= MOST_NAMESAKES;
                let callers = callers_of(cx, word).filter(|caller| is_telling || names_class_of(*caller, callee));
                for caller in callers.filter(|caller| was_seen_calling(*caller, callee, &ran)) {
                    out.suspect_because(Suspect::Call(caller.place()), Reason::Calls(caller.name(), callee.name()));
                }
            }
        }
        Suspect::Drifted(Drifted::Since(at)) => runners(cx, &cx.drift.symbols[*at], out),
        Suspect::Drifted(Drifted::Within(id)) => {
            cx.symbol(*id).into_iter().for_each(|code| runners(cx, &DriftedSymbol::of(code), out))
        }
        _ => {}
    }
}

/// The recording has which tests asked about a file or listed its folder, but not in which of the classes that they used.
fn classes_that_may_ask<'a>(cx: &'a Cx<'_>, path: &str) -> Vec<&'a str> {
    let askers = cases_of(&(cx.facts.lookup(Topic::Probed, path) | cx.listing(path)));
    if askers.is_empty() {
        return Vec::new();
    }
    let own = cx.facts.classes().filter(|class| !class.foreign).map(|class| class.name.as_str());
    own.filter(|class| !cx.facts.lookup(Topic::User, class).is_disjoint(&askers)).collect()
}

fn doubt(word: &str, out: &mut Steps) {
    out.unsure(Reason::MayHaveComeToRun(word.to_owned()), Wider::Outdated(word.to_owned()));
}

fn callers_of<'a>(cx: &'a Cx<'_>, word: &str) -> impl Iterator<Item = Code<'a>> {
    let spellings = calls::spellings(cx.facts, word).into_iter();
    cx.symbols_in(&spellings.fold(NodeSet::new(), |all, spelling| all | cx.facts.callers(spelling))).into_iter()
}

fn names_class_of(caller: Code<'_>, callee: Code<'_>) -> bool {
    let is_named = |class| callers::named(caller.symbol()).any(|word| word == last_segment(class));
    caller.owner() == callee.owner() || callee.owner().is_some_and(is_named)
}

/// Whether something ran both. A statement only names what it will call, and a constant is not run.
fn was_seen_calling(caller: Code<'_>, callee: Code<'_>, ran_callee: &NodeSet) -> bool {
    !caller.kind().is_method() || !callee.kind().is_method() || !caller.ran().is_disjoint(ran_callee)
}

fn gainers(cx: &Cx<'_>, word: &str, out: &mut Steps) {
    for spelling in calls::spellings(cx.facts, word) {
        let reason = |name: String| Reason::NowRefersTo(name, spelling.to_owned());
        for (at, symbol) in cx.gainers(spelling) {
            out.suspect_because(Suspect::Drifted(Drifted::Since(at)), reason(symbol.name.clone()));
        }
        for id in symbols_of(&cx.facts.lookup(Topic::Gained, spelling)) {
            out.suspect_because(
                Suspect::Drifted(Drifted::Within(id)),
                reason(cx.symbol(id).map(Code::name).unwrap_or_default()),
            );
        }
    }
}

fn runners(cx: &Cx<'_>, drifted: &DriftedSymbol, out: &mut Steps) {
    let recorded = drifted.recorded.and_then(|id| cx.symbol(id));
    let mut runners = recorded.map(Code::ran).unwrap_or_default();
    if drifted.loads_differently && !drifted.is_in_test {
        runners.extend(drifted.recorded.map(|id| Node::Symbol(id).number()));
    }
    if drifted.is_in_test && (drifted.case.is_some() || drifted.loads_differently || runners.is_empty()) {
        out.pick(&drifted.path, drifted.case.clone().flatten(), Signal::Drift, Reason::HasComeToRefer);
    }
    drifted.hosts.iter().for_each(|host| out.pick(host, None, Signal::Drift, Reason::HasComeToRefer));
    if runners.is_empty() && cx.facts.file(&drifted.path).is_none() {
        for test in named_after(cx, &drifted.path) {
            out.pick(&test.path, None, Signal::Convention, Reason::NamedAfter(drifted.path.clone()));
        }
    }
    if let Some(owner) = drifted.owner.as_deref().filter(|_| !drifted.is_in_test) {
        let users = cx.facts.lookup(Topic::User, owner);
        if drifted.loads_differently {
            out.touch(users, Signal::Drift, Reason::Uses(owner.to_owned()));
        } else if runners.is_empty() {
            // A new method is called by those who called what it overrides.
            runners =
                users & drifted.words.iter().fold(NodeSet::new(), |all, word| all | calls::naming(cx.facts, word));
        }
    }
    out.touch(runners, Signal::Drift, Reason::RunsDrifted(drifted.name.clone()));
    if drifted.case.is_none() {
        drifted.words.iter().for_each(|word| out.word(word));
        recorded.into_iter().for_each(|code| out.suspect(Suspect::Call(code.place())));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn code_that_has_come_to_call_a_method_reaches_its_own_tests() {
        let project = Project::new(
            "--- lib/cart.rb
            class Cart
              def total = 0
              def size = 0
            end
            --- lib/tax.rb
            class Tax
              def self.rate = 1
            end
            --- recorded
            total -> Cart#total
            size -> Cart#size
            rate -> Tax.rate",
        );
        assert_eq!(project.edit("lib/tax.rb", "1", "2").selected(), "rate");
        assert_eq!(
            project.edit("lib/cart.rb", "0", "Tax.rate").commit().edit("lib/tax.rb", "1", "2").selected(),
            "rate total"
        );
    }
}
