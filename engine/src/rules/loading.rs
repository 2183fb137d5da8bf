//! Whole files: those in which anything may differ, those that may fail to load, and those that are gone.

use std::collections::BTreeSet;

use impact_model::{CaseId, Edit, NodeSet, SymbolKind, Topic, cases_of, conventions, others_of, reference, text};

use super::requires::required_by;
use super::roles::Setup;
use super::{instances, roles};
use crate::cx::{Changed, Cx, SourceId};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps, Wider};
use crate::suspect::{Aspect, Force, Suspect};
use crate::view::{Code, View};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::Contents(path) => contents(cx, path, out),
        Suspect::Loading(path) => fails_to_load(cx, path, out),
        Suspect::Edit(id) => may_raise(cx, cx.edit(*id), out),
        Suspect::Statement(id, Force::Computed) => cx.symbol(*id).into_iter().for_each(|it| may_raise_in(it.view, out)),
        Suspect::Effects(place) if is_at_work(cx, cx.code(*place)) => may_raise_in(cx.code(*place).view, out),
        Suspect::Raising(path) => raising(cx, path, out),
        Suspect::File(id, Aspect::Loads) => show_that_it_loads(cx, *id, out),
        Suspect::File(id, Aspect::Code) if cx.source(*id).file.edit() == Edit::Removed => deleted(cx, *id, out),
        _ => {}
    }
}

fn contents(cx: &Cx<'_>, path: &str, out: &mut Steps) {
    out.word(text::stem(path));
    let Some(view) = cx.recorded_at(path) else { return };
    let runners = view.ran_anything() | cx.facts.lookup(Topic::LoadedByChild, path);
    out.reach(runners, Signal::File, Reason::Runs(path.to_owned()));
    if view.is_test() {
        out.pick(path, None, Signal::Edited, Reason::InEditedFile);
    } else if view.outline.symbols.len() == 1 && view.outline.doubtful && view.is_loaded {
        out.unsure(Reason::DefinitionsUnknown, Wider::Suite);
    }
    let (methods, others): (Vec<_>, Vec<_>) = view.all().skip(1).partition(|code| code.kind().is_method());
    methods.iter().for_each(|method| out.word(&method.symbol().name));
    let sets_something_up = |code: &Code<'_>| {
        let is_shared = !view.is_test() || code.kind() == impact_model::SymbolKind::Constant;
        is_shared && !cx.is_mere_namespace(*code) && !roles::is_require(*code)
    };
    out.reach(
        others.into_iter().filter(sets_something_up).filter_map(Code::node).collect(),
        Signal::File,
        Reason::IsIn(path.to_owned()),
    );
}

fn deleted(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (was, path) = (cx.was(id), cx.source(id).path());
    was.cases().iter().for_each(|number| out.note(Note::Renamed(CaseId(number), None)));
    out.touch(cases_of(&cx.facts.lookup(Topic::Loaded, path)), Signal::Runs, Reason::Loads(path.to_owned()));
    // A file that is loaded by a glob or an autoloader is simply not loaded any more.
    let naming = cx.symbols_in(&cx.facts.lookup_any(Topic::Name, conventions::feature_names(path)));
    for require in naming.into_iter().filter(|code| roles::is_require(*code)) {
        let is_kept = |source| cx.now(source).all().any(|it| it.id() == require.id());
        let edited = cx.sources().find(|(_, source)| source.path() == require.path());
        if edited.is_none_or(|(source, _)| is_kept(source)) && required_by(cx, require).iter().any(|it| it == path) {
            let reason = Reason::Requires(require.path().to_owned(), path.to_owned());
            out.suspect_because(Suspect::Contents(require.path().to_owned()), reason.clone());
            out.suspect_because(Suspect::Loading(require.path().to_owned()), reason);
        }
    }
}

/// Loading the file may raise, and so may loading whatever loads it.
fn fails_to_load(cx: &Cx<'_>, path: &str, out: &mut Steps) {
    if cx.facts.file(path).is_some_and(|(_, entry)| entry.is_test) {
        return;
    }
    if conventions::is_whole_suite(path) {
        return out.everything(Reason::MayFailToLoad(path.to_owned()));
    }
    let mut loading = loaded_by(cx, path) | cx.facts.lookup(Topic::LoadedByChild, path);
    for statement in cx.symbols_in(&loading) {
        let reason = Reason::FileLoads(statement.path().to_owned(), path.to_owned());
        out.suspect_because(Suspect::Contents(statement.path().to_owned()), reason.clone());
        out.suspect_because(Suspect::Loading(statement.path().to_owned()), reason);
    }
    loading.remove_range(impact_model::FIRST_SYMBOL..);
    out.reach(loading, Signal::File, Reason::Loads(path.to_owned()));
}

fn may_raise_in(view: &View<'_>, out: &mut Steps) {
    if !view.is_test() {
        out.suspect_because(Suspect::Raising(view.path.to_owned()), Reason::LoadMayRaise(view.path.to_owned()));
    }
}

/// Whether a statement may do more, as its file loads, than to keep a value or a hook for later.
fn is_at_work(cx: &Cx<'_>, code: Code<'_>) -> bool {
    roles::setup(code) == Setup::Other && !instances::is_for_instances(cx, code)
}

/// A file may raise once it has a new condition, names a constant that is not there yet, or has lost a `require`, a
/// mixin or a superclass. So may one that relies on such a file, or on an accessor that is gone.
fn may_raise(cx: &Cx<'_>, changed: Changed<'_>, out: &mut Steps) {
    let (code, symbol) = (changed.code, changed.code.symbol());
    if !changed.head || code.view.is_test() {
        return;
    }
    let is_ground = roles::is_require(code) || conventions::hook_of_mixin(&symbol.name).is_some();
    let is_superclass = code.kind() == SymbolKind::Class && changed.edit == Edit::Modified;
    let has_lost_ground = changed.edit != Edit::Added && (is_ground || is_superclass);
    let asks_more = || code.kind() == SymbolKind::Branch || names_unknown_constant(cx, changed);
    if has_lost_ground || (changed.edit != Edit::Removed && asks_more()) {
        may_raise_in(code.view, out);
    }
    let mut relying = NodeSet::new();
    if has_lost_ground {
        relying = cx.facts.lookup_any(Topic::Constant, classes_in(cx, code.view));
    } else if changed.edit != Edit::Added && conventions::declares_accessors(&symbol.name) {
        let naming = cx.facts.lookup_any(Topic::Name, symbol.arguments.iter().filter_map(|it| it.literal()));
        relying = naming & cx.facts.lookup_any(Topic::User, code.owner());
    }
    cx.symbols_in(&relying).into_iter().for_each(|statement| may_raise_in(statement.view, out));
}

/// Whether a statement names a constant that its file defines only further down, or one that is new to its file and is
/// not the project's or Ruby's.
fn names_unknown_constant(cx: &Cx<'_>, changed: Changed<'_>) -> bool {
    let (code, old) = (changed.latest, &cx.source(changed.id.0).old);
    let was_named = |name| old.symbols.iter().any(|it| it.head.refs.iter().any(|(_, word)| word == name));
    let is_known = |name| code.resolve(name).is_some() || cx.is_new_constant(name) || cx.is_foreign(name);
    let is_further_down = |name| {
        let definition = code.resolve(name).and_then(|full| code.view.all().find(|it| it.defined() == Some(&*full)));
        definition.is_some_and(|it| it.index > code.index)
    };
    let mut constants = code.symbol().head.refs.iter().filter(|(kind, _)| *kind == reference::CONSTANT);
    !code.kind().is_method() && constants.any(|(_, name)| is_further_down(name) || !(is_known(name) || was_named(name)))
}

fn classes_in<'a>(cx: &Cx<'_>, view: &'a View<'a>) -> Vec<&'a str> {
    view.all()
        .filter(|it| it.kind() == SymbolKind::Class && !cx.is_mere_namespace(*it))
        .filter_map(Code::defined)
        .collect()
}

/// The nodes that load a file. What Cucumber's process loads by itself, it loads for its scenarios alone.
fn loaded_by(cx: &Cx<'_>, path: &str) -> NodeSet {
    let (nodes, scenarios) = (cx.facts.lookup(Topic::Loaded, path), cx.facts.scenarios_loading(path));
    if scenarios.is_empty() {
        return nodes;
    }
    scenarios | cases_of(&nodes) | nodes.range(impact_model::FIRST_SYMBOL..).collect::<NodeSet>()
}

/// The cases for which a file is loaded, itself or by way of others.
pub fn cases_loading(cx: &Cx<'_>, path: &str) -> NodeSet {
    loaders(cx, loaded_by(cx, path)).cases
}

/// Who loads a file, itself or by way of others.
struct Loaders<'a> {
    cases: NodeSet,
    /// The files on the way.
    paths: BTreeSet<&'a str>,
    /// A case began the load. If it raises, the suite goes on, and so does each later try.
    is_lazy: bool,
}

fn loaders<'a>(cx: &'a Cx<'_>, first: NodeSet) -> Loaders<'a> {
    let (mut waiting, mut found) =
        (vec![first], Loaders { cases: NodeSet::new(), paths: BTreeSet::new(), is_lazy: false });
    while let Some(loading) = waiting.pop() {
        // The test that loaded it may have left the map since.
        found.is_lazy |= !cases_of(&loading).is_empty() || (loading.is_empty() && cx.facts.was_refreshed());
        found.cases |= cases_of(&loading);
        if others_of(&loading).any(|node| node.symbol().is_none()) {
            found.cases |= cx.facts.all_cases();
        }
        for statement in cx.symbols_in(&loading) {
            let path = statement.path();
            if statement.view.is_test() {
                found.cases |= statement.view.cases();
            } else if conventions::is_whole_suite(path) || conventions::is_boot(path) {
                found.cases |= cx.facts.all_cases();
            } else {
                found.cases |= cases_of(&cx.facts.lookup_any(Topic::User, statement.owner()));
                waiting.extend(found.paths.insert(path).then(|| loaded_by(cx, path)));
            }
        }
    }
    found
}

/// A load that raises before the tests begin ends the suite, which any one test shows. One that a test begins
/// fails each test that uses the file.
fn raising(cx: &Cx<'_>, path: &str, out: &mut Steps) {
    let found = loaders(cx, loaded_by(cx, path));
    for view in found.paths.iter().copied().chain([path]).filter(|_| found.is_lazy).filter_map(|it| cx.recorded_at(it))
    {
        let definitions = view.all().filter(|it| it.is_definition() && !cx.is_mere_namespace(*it));
        let defined = definitions.filter_map(Code::defined).inspect(|name| out.word(name));
        let users = |name| cx.facts.lookup(Topic::User, name) | cx.facts.lookup(Topic::Constant, name);
        let users = defined.fold(view.ran_anything(), |all, name| all | users(name));
        out.touch(users, Signal::Uses, Reason::Loads(path.to_owned()));
    }
    out.one_of(found.cases, Reason::ShowsItLoads(path.to_owned()));
}

/// A changed statement may raise as it loads. One test that loads the file would show that.
fn show_that_it_loads(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let path = cx.source(id).path();
    let first = match cx.source(id).file.old {
        _ if cx.was(id).is_loaded => {
            let loading = loaded_by(cx, path);
            if loading.is_empty() { cases_of(&cx.was(id).ran_anything()) } else { loading }
        }
        Some(_) => cx.listing(path),
        None => cx.listing(path) | cx.facts.scenarios_loading(path) | loaders_of_neighbours(cx, path),
    };
    out.one_of(loaders(cx, first).cases, Reason::ShowsItLoads(path.to_owned()));
}

/// A gem that loads the files of a folder, as Zeitwerk does, will load a new one too. No `require` names those.
fn loaders_of_neighbours(cx: &Cx<'_>, path: &str) -> NodeSet {
    let mut nearest = text::folders(path).map(|folder| cx.facts.under(Topic::Loaded, &format!("{folder}/")));
    let loading = nearest.find(|nodes| !nodes.is_empty()).filter(|_| !conventions::in_tests(path)).unwrap_or_default();
    let requires = cx.symbols_in(&loading).into_iter().filter(|it| roles::is_require(*it)).filter_map(Code::node);
    &loading - requires.collect::<NodeSet>()
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_file_that_is_gone_breaks_the_one_that_requires_it() {
        let project = Project::new(
            r#"--- lib/tax.rb
            def rate = 1
            --- lib/cart.rb
            require "tax"
            def total = 1
            --- recorded
            total -> Object#total
            other ->"#,
        );
        assert_eq!(project.delete("lib/tax.rb").selected(), "total");
    }
}
