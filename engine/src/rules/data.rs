//! Files as data: who read them, asked about them, listed their folder or names them.

use impact_model::{NodeSet, Topic, cases_of, conventions, text};
use impact_syntax::yaml;

use super::{kept, keys, variables};
use crate::cx::{Cx, SourceId};
use crate::findings::{Gap, How};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps, Trace};
use crate::suspect::{Aspect, Force, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::File(id, Aspect::Data) => file(cx, *id, out),
        Suspect::File(id, Aspect::Read) => readers(cx, *id, out),
        Suspect::File(id, Aspect::Named) => namers(cx, cx.source(*id).path(), out),
        // The ERB in a YAML file refers to a suspect, so the file may read differently.
        Suspect::Statement(id, force) => {
            if let Some(path) = cx.symbol(*id).map(|code| code.path()).filter(|path| conventions::is_yaml(path)) {
                out.reach_with(
                    *force,
                    cx.facts.lookup(Topic::Read, path),
                    Signal::Reads,
                    Reason::Reads(path.to_owned()),
                );
            }
        }
        _ => {}
    }
}

fn file(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (path, aspect) = (cx.source(id).path(), |aspect| Suspect::File(id, aspect));
    if only_comments(cx, id, out) {
        return out.traced(id, [Trace::always(How::Exact, Reason::OnlyComments)]);
    }
    out.word(text::file_name(path));
    if keys::of_settings(cx, id, out) || variables::dotenv_by_name(cx, id, out) {
        return out.traced(id, [Trace::always(How::Convention, Reason::TracedByKeys)]);
    }
    let is_by_key = keys::of_kept_file(cx, id, out);
    if !is_by_key {
        out.suspect(aspect(Aspect::Read));
    }
    // A program other than Ruby may read it, or a library that opens files in C.
    out.touch(cx.facts.lookup(Topic::Name, path), Signal::Static, Reason::RunsCodeNaming(path.to_owned()));
    if !conventions::is_quiet(path) && !is_by_key {
        out.otherwise(aspect(Aspect::Read), aspect(Aspect::Named));
    }
    if kept::may_be_kept(cx, path) {
        out.note(Note::Gap(Gap { path: path.to_owned(), symbol: None, reason: Reason::KeptByLibrary }, None));
        return out.traced(id, [Trace::always(How::Convention, Reason::KeptByLibrary)]);
    }
    let mut traces = vec![Trace::if_reached(aspect(Aspect::Read), How::Exact, None)];
    traces.extend(is_by_key.then(|| Trace::always(How::Convention, Reason::TracedByKeys)));
    if conventions::is_asset(path) {
        out.suspect(aspect(Aspect::Asset));
        traces.push(Trace::if_reached(aspect(Aspect::Asset), How::Convention, Reason::OnlyForBrowsers));
    }
    traces.push(Trace::if_reached(aspect(Aspect::Data), How::Convention, Reason::NamedButNotRead));
    traces.push(Trace::always(How::Unresolved, Reason::NotSeenRead));
    out.traced(id, traces);
}

/// Reaches whoever read the file or, if it came or went, could have noticed that.
fn readers(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (file, path, facts) = (&cx.source(id).file, cx.source(id).path(), cx.facts);
    // Boot code that reads a file which the settings call quiet does not depend on it.
    let force = if cx.settings.is_quiet(path) { Force::Touched } else { Force::Computed };
    let mut reading = facts.lookup(Topic::Read, path);
    if conventions::is_ruby(path) {
        // A statement that read it in order to run it, as `draw` does, is followed through its symbols.
        let loading = facts.lookup(Topic::Loaded, path);
        reading -= loading.range(impact_model::FIRST_SYMBOL..).collect::<NodeSet>();
    }
    out.reach_with(force, reading, Signal::Reads, Reason::Reads(path.to_owned()));
    if !file.is_added_or_deleted() && !file.changes_mode() {
        return;
    }
    let comes_or_goes =
        |folder: &&str| facts.files_under(&format!("{folder}/")).iter().all(|(_, it)| cx.is_deleted(&it.path));
    let paths: Vec<&str> = std::iter::once(path).chain(text::folders(path).take_while(comes_or_goes)).collect();
    let listing = paths.iter().fold(NodeSet::new(), |all, path| all | cx.listing(path));
    // Loading the files of a folder is followed through what each of them defines.
    let force = if conventions::is_ruby(path) { Force::Touched } else { force };
    out.reach_with(force, facts.lookup_any(Topic::Probed, &paths), Signal::Reads, Reason::AsksAbout(path.to_owned()));
    // A test file's own listing may make cases.
    for lister in cx.symbols_in(&listing).into_iter().filter(|it| force == Force::Touched && it.view.is_test()) {
        out.suspect(Suspect::TestCode(lister.place(), Force::Computed));
    }
    out.reach_with(force, listing, Signal::Reads, Reason::ListsFolderOf(path.to_owned()));
}

fn namers(cx: &Cx<'_>, path: &str, out: &mut Steps) {
    let mut naming = cx.facts.lookup(Topic::Name, text::file_name(path));
    // Asking about a file tells its size too. But a page asks about each asset only to link to it.
    if !conventions::is_asset(path) {
        naming |= cases_of(&cx.facts.lookup(Topic::Probed, path));
    }
    // A command may have been given the folder.
    naming |= cx.facts.lookup_any(Topic::Read, text::folders(path));
    naming |= cx.facts.lookup_any(Topic::Name, text::folders(path).filter(|folder| folder.contains('/')));
    out.touch(naming, Signal::Static, Reason::RunsCodeNaming(path.to_owned()));
}

/// A test may look at the comments in YAML that it reads, but what was parsed during a load is the same.
fn only_comments(cx: &Cx<'_>, id: SourceId, out: &mut Steps) -> bool {
    let (file, path) = (&cx.source(id).file, cx.source(id).path());
    let is_in_place = conventions::is_yaml(path) && !file.is_added_or_deleted() && !file.changes_mode();
    let readers = cx.facts.lookup(Topic::Read, path);
    let is_same = is_in_place
        && !readers.is_empty()
        && file.texts().is_some_and(|(old, new)| yaml::differ_only_in_comments(old, new));
    if is_same {
        out.touch(readers | cx.facts.lookup(Topic::Name, path), Signal::Reads, Reason::Reads(path.to_owned()));
    }
    is_same
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_file_reaches_its_readers_and_a_new_one_those_who_looked() {
        let project = Project::new(
            "--- data/tax.yml
            rate: 1
            --- recorded
            reads -> read data/tax.yml
            lists -> listed data/*.yml
            asks -> probed data/fee.yml",
        );
        assert_eq!(project.edit("data/tax.yml", "1", "2").selected(), "reads");
        assert_eq!(project.edit("data/fee.yml", "", "fee: 1").selected(), "asks lists");
    }
}
