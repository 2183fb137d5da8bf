//! A `require` that comes, goes or names another file.

use impact_model::names::qualify;
use impact_model::{BlobId, ChangedFile, Edit, FileRole, Topic, conventions, reference, text};
use rustc_hash::FxHashSet;

use super::roles::{self, Role};
use crate::cx::{Changed, Cx};
use crate::index::callers;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::source::Cause;
use crate::step::{Steps, Wider};
use crate::suspect::Suspect;
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let Some(changed) = roles::edit_of(cx, suspect, Role::Statement).filter(is_changed_require) else { return };
    let (code, is_added) = (changed.code, changed.edit == Edit::Added);
    if code.view.is_test() {
        return;
    }
    let (required, feature) = (required_by(cx, code), feature(code));
    let autoloaded = code.owner().zip(code.symbol().literal().filter(|it| reference::is_constant(it)));
    let is_computed = feature.is_none() && code.symbol().name != "autoload";
    if code.view.is_loaded && (is_computed || (required.is_empty() && conventions::is_boot(code.path()))) {
        out.unsure(Reason::LoadsAnything(code.name()), Wider::Suite);
    }
    // What an added one loads for the first time is a source of its own.
    for path in
        required.iter().filter(|path| !is_added && !cx.changed(path).is_some_and(ChangedFile::is_added_or_deleted))
    {
        out.suspect_because(Suspect::Contents(path.clone()), Reason::ItLoads(path.clone()));
    }
    if let Some((owner, name)) = autoloaded {
        return out.suspect(Suspect::Constant(qualify(owner, name)));
    }
    if is_added && !required.is_empty() {
        return;
    }
    // A library: the file's own code is the likeliest to need it, then whoever names it.
    out.touch(code.view.ran_anything(), Signal::File, Reason::Runs(code.path().to_owned()));
    if let Some(feature) = feature.filter(|_| !is_added) {
        let name = text::camelize(feature.split('/').next().unwrap_or(feature));
        let naming = cx.facts.lookup_any(Topic::LooseConstant, [&name, &name.to_uppercase()]);
        out.touch(naming, Signal::Names, Reason::RunsCodeNaming(name));
    }
}

fn is_changed_require(changed: &Changed<'_>) -> bool {
    changed.head && roles::is_require(changed.code) && roles::runs_with_its_file(changed.code)
}

fn feature(require: Code<'_>) -> Option<&str> {
    require.symbol().arguments.last()?.literal()
}

/// The project's files that a `require` may mean.
pub fn required_by(cx: &Cx<'_>, require: Code<'_>) -> Vec<String> {
    let Some(feature) = feature(require) else { return Vec::new() };
    let file = format!("{}.rb", feature.trim_end_matches(".rb"));
    let beside = (require.symbol().name == "require_relative").then(|| text::beside(require.path(), &file));
    let is_meant = |path: &&str| match &beside {
        Some(beside) => beside == path,
        None => path.strip_suffix(file.trim_start_matches("./")).is_some_and(conventions::is_load_path),
    };
    let recorded = cx.facts.files_under(beside.as_deref().unwrap_or("")).into_iter().map(|(_, it)| it.path.as_str());
    let drifted = cx.drift.new_files.iter().map(|(path, _)| path.as_str());
    let mut paths: Vec<&str> =
        recorded.chain(drifted).chain(cx.sources().map(|(_, it)| it.path())).filter(is_meant).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.into_iter().map(str::to_owned).collect()
}

/// The files that nothing loaded before, that an added `require` names, and that are not yet among the sources.
pub fn newly_loaded(cx: &Cx<'_>) -> Vec<(String, BlobId)> {
    let may_require =
        |symbols: &[impact_model::Symbol]| symbols.iter().any(|it| it.calls_one_of(conventions::REQUIRES));
    let sources = cx
        .sources()
        .filter(|(_, it)| !it.is_doubtful() && it.cause <= Cause::NewlyLoaded && may_require(&it.new.symbols));
    let edits = sources.flat_map(|(id, _)| cx.edits(id));
    let added = edits.filter(|it| it.edit == Edit::Added && is_changed_require(it) && it.code.view.is_loaded);
    // A refresh may have taken the last loader from a file that was once loaded.
    let has_no_loader = |path: &str| cx.facts.was_refreshed() && cx.facts.lookup(Topic::Loaded, path).is_empty();
    let blob = |path: &str| match cx.facts.file(path) {
        Some((_, entry)) => entry.blob.clone().filter(|_| entry.role == FileRole::NotRun || has_no_loader(path)),
        None => cx.drift.new_files.iter().find(|(new, _)| new == path).map(|(_, blob)| blob.clone()),
    };
    let is_known = |path: &String| cx.sources().any(|(_, source)| source.path() == path);
    let paths = added.flat_map(|changed| required_by(cx, changed.code)).filter(|path| !is_known(path));
    let mut found: Vec<_> = paths.filter_map(|path| blob(&path).map(|blob| (path, blob))).collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// Those files, and the ones that nothing loaded before and that are named after a constant in edited code.
pub fn newly_used(cx: &Cx<'_>) -> Vec<(String, BlobId)> {
    let edited = cx.sources().flat_map(|(id, _)| cx.edits(id)).filter(|changed| changed.edit != Edit::Removed);
    let symbols = edited.map(|changed| changed.latest.symbol());
    let constants: FxHashSet<&str> = symbols.flat_map(callers::named).filter(|it| reference::is_constant(it)).collect();
    let sources: FxHashSet<&str> = cx.sources().map(|(_, source)| source.path()).collect();
    let mut found = newly_loaded(cx);
    for (_, entry) in if constants.is_empty() { Vec::new() } else { cx.facts.files_under("") } {
        let (path, is_unseen) = (entry.path.as_str(), entry.role == FileRole::NotRun && !entry.is_test);
        let is_named = || constants.contains(text::camelize(text::stem(path)).as_str());
        if is_unseen && text::extension(path) == "rb" && is_named() && !sources.contains(path) {
            found.extend(entry.blob.clone().map(|blob| (path.to_owned(), blob)));
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_new_require_loads_a_file_that_nothing_loaded() {
        let project = Project::new(
            "--- lib/unused.rb
            def patch = 1
            --- lib/cart.rb
            def total = 1
            --- recorded
            total -> Object#total",
        );
        let project = project.edit("lib/cart.rb", "", "require 'unused'\n");
        let loaded = project.ask(|map, question| crate::newly_loaded(map, &question).unwrap());
        assert_eq!(Vec::from_iter(loaded.into_iter().map(|(path, _)| path)), ["lib/unused.rb"]);
        assert_eq!(project.edit("lib/cart.rb", "'unused'", "name").selected(), "everything");
    }
}
