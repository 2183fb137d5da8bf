//! A changed Ruby file is its symbols that differ. One that the parser cannot be trusted on is all of it.

use impact_model::names::Namespace;
use impact_model::{Edit, Topic, Version, conventions};

use super::roles::{self, Setup};
use crate::cx::{Changed, Cx, SourceId};
use crate::findings::{How, SymbolReport};
use crate::reason::Reason;
use crate::settings::Granularity;
use crate::signal::Signal;
use crate::source::Cause;
use crate::step::{Note, Steps, Trace, Wider};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::File(id, Aspect::Code) => file(cx, *id, out),
        Suspect::File(id, Aspect::Symbols) => symbols(cx, *id, out),
        Suspect::Edit(id) => {
            let Changed { latest, edit, .. } = cx.edit(*id);
            out.note(Note::Symbol(SymbolReport { name: latest.name(), path: latest.path().to_owned(), change: edit }));
        }
        _ => {}
    }
}

fn file(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (source, was, now) = (cx.source(id), cx.was(id), cx.now(id));
    let (path, aspect) = (source.path(), |aspect| Suspect::File(id, aspect));
    out.suspect(aspect(Aspect::Read));
    // The system reads a `#!` line as bytes, so there a line end or a byte-order mark is no layout.
    let is_script = |version: &Version| version.text.as_ref().is_some_and(|text| text.starts_with(b"#!"));
    if source.file.changes_mode() || source.file.new.as_ref().is_some_and(is_script) {
        out.touch(cx.facts.lookup(Topic::LoadedByChild, path), Signal::Runs, Reason::Runs(path.to_owned()));
    }
    if source.is_doubtful() || was.recorded.as_ref().is_some_and(|it| it.symbols.outline.doubtful) {
        return unparsed(cx, id, out);
    }
    reordered_methods(cx, id, out);
    if source.differences.is_empty() {
        return out.traced(id, [Trace::always(How::Exact, Reason::OnlyComments)]);
    }
    out.suspect(aspect(Aspect::Symbols));
    let by_file = cx.settings.granularity == Granularity::File;
    if by_file {
        out.touch(was.ran_anything(), Signal::File, Reason::Runs(path.to_owned()));
    }
    let loads_differently = || cx.edits(id).any(|changed| changed.head && !changed.code.kind().is_method());
    if !now.is_test() && (source.file.old.is_none() || loads_differently()) {
        out.otherwise(aspect(Aspect::Symbols), aspect(Aspect::Loads));
    }
    if was.is_loaded || now.is_test() {
        return out.traced(id, [Trace::always(if by_file { How::File } else { How::Exact }, None)]);
    }
    out.suspect(aspect(Aspect::Convention));
    let has_only_factories =
        || now.outline.symbols.len() > 1 && now.all().skip(1).all(|code| roles::setup(code) == Setup::Factory);
    if source.file.old.is_none() && has_only_factories() {
        return out.traced(id, [Trace::always(How::Convention, Reason::IsNewFile)]);
    }
    let (state, unnamed) = match source.file.edit() {
        Edit::Added => (Reason::IsNewFile, Reason::NewAndUnnamed),
        _ => (Reason::NotLoaded, Reason::NotLoadedAndUnnamed),
    };
    out.traced(
        id,
        [Trace::if_reached(aspect(Aspect::Code), How::Convention, state), Trace::always(How::Unresolved, unnamed)],
    );
}

/// The order of methods is layout, unless a hook is told of each in turn.
fn reordered_methods(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let matched = &cx.source(id).matched;
    if matched.iter().flatten().is_sorted() {
        return;
    }
    let hooks = Vec::from_iter(conventions::DEFINITION_HOOKS.iter().flat_map(|hook| cx.definitions(hook)));
    let methods = Vec::from_iter(cx.was(id).all().filter(|it| it.kind().is_method() && matched[it.index].is_some()));
    let swapped = methods.windows(2).filter(|pair| matched[pair[0].index] > matched[pair[1].index]);
    for class in swapped.filter_map(|pair| pair[0].owner()) {
        if hooks.iter().filter_map(|hook| hook.owner()).any(|owner| cx.facts.lineage(class).contains(&owner)) {
            let origin = Reason::SymbolChanged(class.to_owned(), Edit::Modified);
            out.suspect_because(Suspect::Declarations(class.to_owned()), origin);
        }
    }
}

fn unparsed(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (source, was, now) = (cx.source(id), cx.was(id), cx.now(id));
    let path = source.path();
    let why = match &source.file.new {
        Some(Version { text: None, .. }) => Reason::TooLargeToParse,
        _ if was.recorded.as_ref().is_some_and(|it| it.entry.blob.is_none()) => Reason::SavedWhileRecording,
        _ if now.outline.doubtful => Reason::DoesNotParse,
        _ => Reason::DidNotParse,
    };
    out.unsure(why.clone(), Wider::Suspect(Suspect::Contents(path.to_owned())));
    if now.outline.doubtful && !was.outline.doubtful {
        out.suspect(Suspect::Loading(path.to_owned()));
    }
    if now.is_test() {
        out.pick(path, None, Signal::Edited, Reason::InEditedFile);
    } else if now.is_loaded && !was.is_loaded {
        out.unsure(Reason::LoadedUnparsed, Wider::Suite);
    }
    out.suspect(Suspect::File(id, Aspect::Convention));
    let reached = Trace::if_reached(Suspect::File(id, Aspect::Code), How::File, why.clone());
    out.traced(id, [reached, Trace::always(How::Unresolved, why)]);
}

fn symbols(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let is_assumed = matches!(cx.source(id).cause, Cause::AssumedSymbol(_));
    for changed in cx.edits(id) {
        let name = changed.latest.name();
        let origin = if is_assumed { Reason::Assumed(name) } else { Reason::SymbolChanged(name, changed.edit) };
        out.suspect_because(Suspect::Edit(changed.id), origin);
    }
    if conventions::in_locales(cx.source(id).path()) {
        out.suspect(Suspect::Translation(String::new()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn comments_select_nothing_and_a_syntax_error_all_who_used_the_file() {
        let project = Project::new(
            "--- lib/cart.rb
            def total = 1
            def size = 2
            --- recorded
            total -> Object#total
            size -> Object#size
            other ->",
        );
        assert_eq!(project.edit("lib/cart.rb", "1", "1 # one").selected(), "");
        assert_eq!(project.edit("lib/cart.rb", "1", "(1").selected(), "size total");
    }
}
