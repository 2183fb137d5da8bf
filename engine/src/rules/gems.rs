//! The lock file, by gem. Another version of a gem changes nothing for a suite that loads none of its files.
//!
//! A gem that is loaded stays so for all later tests, so it selects the whole suite. So does one that a loaded gem
//! depends on, which may use its data, and a new one, which any optional `require` may now find.

use std::collections::BTreeSet;

use impact_map_format::ANY_FILE;
use impact_model::{Edit, Topic, cases_of, conventions};
use impact_syntax::lockfile::{self, Lock};

use crate::cx::{Cx, SourceId};
use crate::findings::{How, SymbolReport};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps, Trace};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::File(id, Aspect::Lock) = *suspect else { return };
    match unused_gems(cx, id) {
        Ok(gems) => reach_those_who_may_use(cx, id, &gems, out),
        Err(why) => out.everything(why),
    }
}

/// The gems that differ, or the reason why the suite may feel the change.
fn unused_gems<'a>(cx: &Cx<'a>, id: SourceId) -> Result<Vec<(&'a str, Edit)>, Reason> {
    let file = &cx.source(id).file;
    let texts = file.texts().filter(|_| !file.is_added_or_deleted() && !cx.facts.lookup(Topic::Gem, "").is_empty());
    let locks = texts.and_then(|(old, new)| Some([str::from_utf8(old).ok()?, str::from_utf8(new).ok()?]));
    let Some([old, new]) = locks.map(|texts| texts.map(lockfile::read)).filter(|[old, new]| old.rest == new.rest)
    else {
        return Err(Reason::EveryTestDependsOnIt);
    };
    if let Some(added) = new.released.keys().find(|gem| !old.released.contains_key(*gem)) {
        return Err(Reason::GemIsNew((*added).to_owned()));
    }
    let (used, mut gems) = (in_use(cx, [&old, &new]), Vec::new());
    for (gem, _) in old.released.iter().filter(|(gem, lines)| new.released.get(*gem) != Some(lines)) {
        if used.contains(gem) {
            return Err(Reason::GemIsInUse((*gem).to_owned()));
        }
        gems.push((*gem, if new.released.contains_key(gem) { Edit::Modified } else { Edit::Removed }));
    }
    let loader = cx.drift.symbols.iter().find(|it| it.gained.iter().any(|word| conventions::loads_code(word)));
    loader.map_or(Ok(gems), |symbol| Err(Reason::LoadsAnything(symbol.name.clone())))
}

/// The gems that were loaded or may have been, with all that they depend on.
fn in_use<'a>(cx: &Cx<'_>, locks: [&Lock<'a>; 2]) -> BTreeSet<&'a str> {
    let is_loaded = |gem: &&str| {
        let folders = cx.facts.keys_under(Topic::Gem, &format!("{gem}-"));
        folders.iter().any(|(folder, _)| folder[gem.len() + 1..].starts_with(|first: char| first.is_ascii_digit()))
    };
    let loaded = locks[0].released.keys().copied().filter(is_loaded);
    let (mut waiting, mut used) = (Vec::from_iter(loaded.chain(locks[0].unreleased.clone())), BTreeSet::new());
    while let Some(gem) = waiting.pop() {
        if used.insert(gem) {
            let pairs = locks.iter().flat_map(|lock| &lock.dependencies);
            waiting.extend(pairs.filter(|(user, _)| *user == gem).map(|(_, dependency)| *dependency));
        }
    }
    used
}

fn reach_those_who_may_use(cx: &Cx<'_>, id: SourceId, gems: &[(&str, Edit)], out: &mut Steps) {
    let (facts, path) = (cx.facts, cx.source(id).path());
    for (gem, change) in gems {
        out.note(Note::Symbol(SymbolReport { name: format!("gem {gem}"), path: path.to_owned(), change: *change }));
        // It may ask where the gem lies, or run its program.
        out.touch(facts.lookup(Topic::Name, gem), Signal::Names, Reason::RunsCodeNaming((*gem).to_owned()));
        out.word(gem);
    }
    out.touch(facts.lookup(Topic::Read, path), Signal::Reads, Reason::Reads(path.to_owned()));
    out.touch(facts.lookup(Topic::LoadedByChild, ANY_FILE), Signal::Static, Reason::StartsUntracedRuby);
    let unknown = facts.cases_of_first_format() | cases_of(&cx.outdated);
    out.touch(unknown, Signal::Static, Reason::MayLoadAnyGem);
    out.one_of(facts.all_cases(), Reason::ShowsItLoads(path.to_owned()));
    out.traced(id, [Trace::always(How::Convention, Reason::GemsNotLoaded)]);
}

#[cfg(test)]
mod tests {
    use crate::fixture::{Project, selected};

    const LOCK: &str = "GEM\n  remote: here\n  specs:\n    lint (1.0)\n      tree (>= 1)\n    rack (2.0)\n      \
        zone\n    rack-lint (3.0)\n    tree (4.0)\n    zone (5.0)\n\nPLATFORMS\n  ruby\n";

    fn after(recorded: &str, old: &str, new: &str) -> String {
        let project = Project::new(&format!("--- Gemfile.lock\n.\n--- recorded\n{recorded}"));
        let project = project.edit("Gemfile.lock", ".\n", LOCK).commit().edit("Gemfile.lock", old, new);
        project.ask(|map, question| selected(map, &crate::Question { drift: None, ..question }))
    }

    #[test]
    fn only_a_gem_that_nothing_loaded_needs_is_spared() {
        let recorded = "a -> gem | gem rack-2.0\nb -> gem";
        for (old, new) in [("1.0", "1.1"), ("3.0", "3.1"), ("4.0", "4.1"), ("    rack-lint (3.0)\n", "")] {
            assert_eq!(after(recorded, old, new), "a", "{old}");
        }
        for (old, new) in [("2.0", "2.1"), ("5.0", "5.1"), ("ruby", "java"), ("(5.0)", "(5.0)\n    more (1.0)")] {
            assert_eq!(after(recorded, old, new), "everything", "{old}");
        }
    }

    #[test]
    fn what_was_recorded_without_its_gems_stays_selected() {
        assert_eq!(after("a ->\nb ->", "1.0", "1.1"), "everything");
        assert_eq!(after("a -> gem\nb ->\nc ->", "1.0", "1.1"), "b c");
    }
}
