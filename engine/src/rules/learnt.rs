//! What `impact run` has seen since the recording: more edges from a suspect to cases, and the tests that are owed.

use impact_model::{Edit, NodeSet, conventions, text};

use super::roles::{self, Role};
use crate::cx::{Changed, Cx};
use crate::learnt::Used;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    if *suspect == Suspect::Change {
        cx.learnt.asked.iter().for_each(|name| ran(cx, name, Used::Named(name), out));
        return owed(cx, out);
    }
    if cx.learnt.edges.is_none() {
        return;
    }
    match suspect {
        Suspect::Edit(id) => edit(cx, cx.edit(*id), out),
        Suspect::Word(word) => used(cx, word, &[Used::Name(word)], out),
        Suspect::Table(table) => used(cx, table, &[Used::Table(table)], out),
        Suspect::Schema(table) => used(cx, table, &[Used::AnyTable], out),
        Suspect::Translation(key) => used(cx, key, &[Used::AnyTranslation], out),
        Suspect::Contents(path) => used(cx, path, &[Used::File(path), Used::Load(path)], out),
        Suspect::File(id, Aspect::Read | Aspect::Data) => {
            let (source, path) = (cx.source(*id), cx.source(*id).path());
            // The edges of a Ruby file are by symbol, unless it could not be parsed.
            if !conventions::has_symbols(path) || source.is_doubtful() || source.file.is_added_or_deleted() {
                ran(cx, path, Used::File(path), out);
            }
            if source.file.is_added_or_deleted() {
                used(cx, path, &Vec::from_iter(text::folders(path).chain([""]).map(Used::Folder)), out);
            }
        }
        _ => {}
    }
    // The edges do not show who feels a declaration, a row or a constant.
    if matches!(
        suspect,
        Suspect::Table(_)
            | Suspect::Translation(_)
            | Suspect::Contents(_)
            | Suspect::File(_, Aspect::Schema | Aspect::Migration)
    ) {
        out.note(Note::Learnt(None));
    }
}

fn edit(cx: &Cx<'_>, changed: Changed<'_>, out: &mut Steps) {
    let (code, name, path) = (changed.latest, changed.latest.name(), changed.latest.path());
    ran(cx, &name, Used::Symbol(path, &name), out);
    let owner = Used::Name(code.owner().unwrap_or("Object"));
    match roles::role(code) {
        Role::Case => {}
        Role::Method if changed.edit == Edit::Modified => {}
        // It may take over a call, or leave one to its ancestors.
        Role::Method => used(cx, &name, &[Used::File(path), owner], out),
        _ if code.view.is_test() && (changed.edit == Edit::Added || !code.is_definition()) => {
            used(cx, &name, &[Used::File(path)], out);
        }
        role => {
            let route = (role == Role::Route).then_some(Used::AnyRoute);
            used(cx, &name, &Vec::from_iter([Used::File(path), Used::Load(path)].into_iter().chain(route)), out);
            out.note(Note::Learnt(None));
        }
    }
}

fn ran(cx: &Cx<'_>, subject: &str, edge: Used<'_>, out: &mut Steps) {
    select(cx, &[edge], Signal::Runs, || Reason::RanInEarlierRun(subject.to_owned()), out);
}

fn used(cx: &Cx<'_>, subject: &str, edges: &[Used<'_>], out: &mut Steps) {
    select(cx, edges, Signal::Drift, || Reason::UsedInEarlierRun(subject.to_owned()), out);
}

fn select(cx: &Cx<'_>, used: &[Used<'_>], signal: Signal, reason: impl Fn() -> Reason, out: &mut Steps) {
    let Some(edges) = cx.learnt.edges else { return };
    let numbers = used.iter().fold(NodeSet::new(), |all, used| all | edges.lookup(used.key()));
    if numbers.is_empty() {
        return;
    }
    out.reach(numbers.range(..cx.facts.case_count() as u32).collect(), signal, reason());
    for (path, name) in numbers.iter().filter_map(|number| cx.learnt.cases.get(&number)) {
        out.pick(path, Some((*name).to_owned()), signal, reason());
    }
    out.note(Note::Learnt(Some(numbers)));
}

fn owed(cx: &Cx<'_>, out: &mut Steps) {
    for (has_failed, signal, reason) in
        [(true, Signal::Edited, Reason::FailedInEarlierRun), (false, Signal::Static, Reason::LeftUnfinished)]
    {
        let mut recorded = NodeSet::new();
        for test in cx.learnt.owed.iter().filter(|test| test.has_failed == has_failed && !cx.is_deleted(test.path)) {
            match test.number.filter(|number| (*number as usize) < cx.facts.case_count()) {
                Some(number) => _ = recorded.insert(number),
                None => out.pick(test.path, test.name.map(str::to_owned), signal, reason.clone()),
            }
        }
        out.reach(recorded, signal, reason);
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;
    use crate::learnt::{Edges, Learnt, Used};

    #[test]
    fn an_edge_that_a_run_saw_selects_its_case() {
        let project = Project::new(
            "--- lib/cart.rb
            def total = 1
            --- recorded
            first ->
            second ->",
        );
        let mut edges = Edges::default();
        edges.add([(Used::Symbol("lib/cart.rb", "Object#total").key(), [1].into())]);
        let selected = project.edit("lib/cart.rb", "1", "2").ask(|map, question| {
            let learnt = Learnt { edges: Some(&edges), ..Learnt::default() };
            crate::fixture::selected(map, &crate::Question { learnt, ..question })
        });
        assert_eq!(selected, "second");
    }
}
