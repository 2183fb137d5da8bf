//! The tests that a path's name or the settings give to it, for when the recording has nothing to say.

use impact_model::names::Namespace;
use impact_model::reference::last_segment;
use impact_model::{FileEntry, Topic, conventions};

use crate::cx::{Cx, SourceId};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match *suspect {
        Suspect::Change if cx.sources().next().is_some() => {
            if let Some(always) = cx.settings.always_run.filter(|globs| !globs.is_empty()) {
                pick_files(cx, |test| always.matches(test), &Reason::ListedAsAlwaysRun, out);
            }
        }
        Suspect::File(id, Aspect::Ties) => {
            let path = cx.source(id).path();
            for tie in cx.settings.ties.iter().filter(|tie| tie.paths.matches(path)) {
                pick_files(cx, |test| tie.tests.matches(test), &Reason::TiedBySettings(path.to_owned()), out);
            }
        }
        Suspect::File(id, Aspect::Convention) => {
            let path = cx.source(id).path();
            for test in named_after(cx, path) {
                out.pick(&test.path, None, Signal::Convention, Reason::NamedAfter(path.to_owned()));
            }
            unrecorded_users(cx, id, out);
        }
        Suspect::File(id, Aspect::Symbols) => {
            let path = cx.source(id).path();
            if let Some(pack) = conventions::interface_root(path) {
                let is_of_pack = |test: &str| test.starts_with(pack) && cx.settings.is_contract_test(test);
                pick_files(cx, is_of_pack, &Reason::TestsInterfaceOf(path.to_owned()), out);
            }
        }
        Suspect::File(id, Aspect::Likely) => likely(cx, id, out),
        _ => {}
    }
}

fn pick_files(cx: &Cx<'_>, is_wanted: impl Fn(&str) -> bool, reason: &Reason, out: &mut Steps) {
    for test in cx.facts.test_files().filter(|test| is_wanted(&test.path)) {
        out.pick(&test.path, None, Signal::Convention, reason.clone());
    }
}

/// For each of a file's subjects, the tests of that name whose folders mirror the file's best.
pub fn named_after<'a>(cx: &Cx<'a>, path: &str) -> Vec<&'a FileEntry> {
    let mut tests = Vec::new();
    for subject in conventions::subjects(path).iter().filter(|_| !conventions::is_test(path)) {
        let namesakes = cx.facts.lookup(Topic::Subject, subject);
        let nearness =
            |(_, test): (_, &'a FileEntry)| Some((conventions::nearness(path, &test.path, cx.settings.roots)?, test));
        let candidates: Vec<_> = cx.facts.files_of(&namesakes).filter_map(nearness).collect();
        let nearest = candidates.iter().map(|(nearness, _)| *nearness).max();
        tests.extend(candidates.into_iter().filter(|(nearness, _)| Some(*nearness) == nearest).map(|(_, test)| test));
    }
    tests
}

/// Code that no recorded test loads may be used by the test files that the recording left out. Any of them may use
/// a file among the tests, such as `application_system_test_case.rb`, also by way of another that was not indexed.
fn unrecorded_users(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (was, path) = (cx.was(id), cx.source(id).path());
    if was.is_loaded || was.outline.symbols.is_empty() || !conventions::is_ruby(path) {
        return;
    }
    let mut tests: Vec<&FileEntry> = Vec::new();
    if conventions::is_test_support(path) {
        tests.extend(cx.facts.test_files().filter(|test| test.cases.is_empty()));
    }
    // A namespace that other files define too says nothing of this one.
    let own =
        was.all().filter(|it| it.is_definition()).filter_map(|it| it.defined()).filter(|it| !cx.facts.defines(it));
    let naming = cx.facts.in_unrecorded_tests(&cx.facts.lookup_any(Topic::LooseConstant, own.map(last_segment)));
    tests.extend(cx.facts.files_of(&naming).map(|(_, test)| test));
    tests.dedup_by_key(|test| &test.path);
    tests
        .into_iter()
        .for_each(|test| out.pick(&test.path, None, Signal::Static, Reason::MayUseUnrecorded(path.to_owned())));
}

/// The tests that are named after a file rank higher, and are selected if nothing is known of them.
fn likely(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (source, path) = (cx.source(id), cx.source(id).path());
    if !conventions::is_ruby(path) && !conventions::is_template(path) {
        return;
    }
    let is_edited = conventions::is_template(path) || (!source.is_doubtful() && cx.edits(id).next().is_some());
    for test in named_after(cx, path) {
        out.note(Note::Conventional(test.path.clone()));
        if is_edited && test.cases.is_empty() {
            out.pick(&test.path, None, Signal::Convention, Reason::NamedAfterAndNotRecorded(path.to_owned()));
        }
    }
    if !is_edited || conventions::is_test(path) {
        return;
    }
    let subjects = conventions::subjects(path);
    for (test, _) in cx.drift.new_files.iter().filter(|(test, _)| conventions::is_test(test)) {
        if subjects.iter().any(|subject| subject == conventions::subject_of_test(test)) {
            out.pick(test, None, Signal::Convention, Reason::NamedAfterAndNewer(path.to_owned()));
        }
    }
    // This machine may be able to run the cases that the recording's could not even define.
    let words = conventions::topic_words(path).into_iter().filter(|_| !conventions::in_tests(path));
    for (_, test) in cx.facts.files_of(&cx.facts.lookup_any(Topic::Dormant, words)) {
        out.pick(&test.path, None, Signal::Convention, Reason::HasDormantCases(path.to_owned()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_file_that_no_test_loads_selects_the_test_named_after_it() {
        let project = Project::new(
            "--- lib/unused.rb
            def total = 1
            --- test/unused_test.rb
            class UnusedTest; end
            --- recorded
            other ->",
        );
        assert_eq!(project.edit("lib/unused.rb", "1", "2").selected(), "test/unused_test.rb");
    }
}
