//! Code that differs reaches whoever ran it and can see the edit. Those that ran its changed lines rank first.

use impact_model::{Edit, NodeSet, Symbol, SymbolKind, Topic, cases_of};
use impact_syntax::lines::Hunk;

use super::branches;
use super::roles::{self, Role};
use crate::cx::{Changed, Cx};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::Suspect;
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Suspect::Edit(id) = suspect else { return };
    let changed = cx.edit(*id);
    let (code, path) = (changed.code, changed.code.path());
    if changed.head && (!code.kind().is_method() || changed.edit == Edit::Added) {
        out.touch(
            cx.facts.lookup(Topic::LoadedByChild, path),
            Signal::Indirect,
            Reason::StartsProcessLoading(path.to_owned()),
        );
    }
    match roles::role(code) {
        Role::Method | Role::Statement => runners(cx, changed, out),
        Role::File => out.suspect(Suspect::Contents(path.to_owned())),
        Role::Route | Role::Case => {}
    }
}

fn runners(cx: &Cx<'_>, changed: Changed<'_>, out: &mut Steps) {
    let (code, latest) = (changed.code, changed.latest);
    let mut ran = branches::runners(cx, changed);
    let on_lines = ran_lines(code, changed.hunks.iter().map(|hunk: &Hunk| &hunk.old)) & &ran;
    out.reach(cases_of(&on_lines), Signal::Line, Reason::RunsChangedLines(code.name()));
    // A map that was recorded after the edit knows who runs its new lines. That only ranks them.
    if code.symbol().body.hash != latest.symbol().body.hash {
        let on_new_lines = ran_lines(latest, changed.hunks.iter().map(|hunk| &hunk.new)) & &ran;
        out.reach(cases_of(&on_new_lines), Signal::Line, Reason::RunsChangedLines(latest.name()));
    }
    // A block that only ever ran as its own statement is dealt with as that statement.
    if code.kind() == SymbolKind::Block && changed.head {
        ran -= code.outwards().filter_map(Code::node).collect::<NodeSet>();
    }
    out.reach(ran, Signal::Runs, Reason::Runs(code.name()));
    out.suspect(Suspect::Call(code.place()));
}

/// The nodes that ran some lines of a symbol, if the recording has the symbol as it is.
fn ran_lines<'a>(code: Code<'_>, edited: impl ExactSizeIterator<Item = &'a std::ops::Range<u32>> + Clone) -> NodeSet {
    let (own, facts) = (code.symbol(), code.view.facts);
    let length = |symbol: &Symbol| symbol.last_line.wrapping_sub(symbol.first_line);
    let is_alike =
        |known: &&Symbol| edited.len() > 0 && own.body.hash == known.body.hash && length(own) == length(known);
    let Some((known, recorded)) = code.counterpart().filter(is_alike).zip(code.view.recorded.as_ref()) else {
        return NodeSet::new();
    };
    // An insertion has no lines of its own; it runs after the line before it.
    let is_edited = |line: u32| {
        edited.clone().any(|it| it.contains(&line) || (it.is_empty() && it.start == line.saturating_add(1)))
    };
    let lines = facts.lines(recorded.id).into_iter().filter(|(line, _)| {
        (known.first_line..=known.last_line).contains(line)
            && is_edited((line - known.first_line).saturating_add(own.first_line))
    });
    lines.fold(NodeSet::new(), |all, (_, nodes)| all | facts.set(nodes))
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_method_reaches_those_who_ran_it() {
        let project = Project::new(
            "--- lib/cart.rb
            def total = 1
            def size = 2
            --- recorded
            total -> Object#total
            size -> Object#size",
        );
        assert_eq!(project.edit("lib/cart.rb", "1", "3").selected(), "total");
    }
}
