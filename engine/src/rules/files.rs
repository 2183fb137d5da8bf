//! Where every selection starts: each changed file goes to the rule for its kind, or selects the whole suite.

use impact_map_format::ANY_FILE;
use impact_model::{EntryKind, FileRole, Topic, conventions};

use super::roles;
use crate::cx::{Cx, SourceId};
use crate::findings::How;
use crate::reason::Reason;
use crate::signal::Signal;
use crate::source::Cause;
use crate::step::{Steps, Trace, Wider};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::Change => {
            for (id, source) in cx.sources() {
                let path = source.path().to_owned();
                let origin = match source.cause {
                    Cause::Changed => Reason::FileChanged(path, source.file.edit()),
                    Cause::NewlyLoaded => Reason::NewlyLoaded(path),
                    Cause::Assumed | Cause::AssumedSymbol(_) => Reason::Assumed(path),
                };
                out.suspect_because(Suspect::File(id, Aspect::Any), origin.clone());
                if source.cause != Cause::NewlyLoaded {
                    out.suspect_because(Suspect::File(id, Aspect::Ties), origin.clone());
                    out.suspect_because(Suspect::File(id, Aspect::Likely), origin);
                }
            }
        }
        Suspect::File(id, Aspect::Any) => file(cx, *id, out),
        _ => {}
    }
}

fn file(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let source = cx.source(id);
    let (path, entry) = (source.path(), cx.facts.file(source.path()).map(|(_, entry)| entry));
    let role = entry.map_or(FileRole::NotRun, |entry| entry.role);
    let is_code = conventions::has_symbols(path)
        || (role != FileRole::NotRun && !conventions::is_template(path) && !conventions::is_yaml(path));
    let is_untraced =
        role == FileRole::Untraced || (path.starts_with("../") && !cx.facts.lookup(Topic::Loaded, path).is_empty());
    let is_traced = entry.is_some_and(|it| it.is_test || it.role != FileRole::NotRun) && conventions::is_ruby(path);

    let aspect = match source.cause {
        Cause::AssumedSymbol(_) => {
            out.traced(id, [Trace::always(How::Exact, Reason::OnlyAssumed)]);
            Aspect::Symbols
        }
        Cause::NewlyLoaded if source.is_doubtful() => return out.unsure(Reason::LoadedUnparsed, Wider::Suite),
        Cause::NewlyLoaded => Aspect::Symbols,
        _ if cx.settings.selects_everything(path) => return out.everything(Reason::ListedAsWholeSuite),
        _ if source.file.old.iter().chain(&source.file.new).any(|it| it.entry.kind != EntryKind::File) => Aspect::Link,
        _ if (is_untraced || conventions::is_whole_suite(path)) && is_code && source.reads_the_same() => {
            return out.traced(id, [Trace::always(How::Exact, Reason::OnlyComments)]);
        }
        _ if conventions::LOCK_FILES.contains(&path) => Aspect::Lock,
        _ if conventions::is_whole_suite(path) => return out.everything(Reason::EveryTestDependsOnIt),
        _ if is_untraced => return out.unsure(Reason::Untraced, Wider::Suite),
        Cause::Assumed if is_traced => {
            out.traced(id, [Trace::always(How::File, Reason::OnlyAssumed)]);
            out.suspect(Suspect::Contents(path.to_owned()));
            Aspect::Read
        }
        _ if conventions::is_schema(path) => Aspect::Schema,
        _ if conventions::is_migration(path) => Aspect::Migration,
        _ if roles::fixtures_in(cx, path).is_some() => Aspect::Fixtures,
        _ if roles::is_locale(cx, path) => Aspect::Locale,
        _ if conventions::is_template(path) => Aspect::Template,
        _ if is_code => Aspect::Code,
        _ => Aspect::Data,
    };
    out.suspect(Suspect::File(id, aspect));
    if aspect == Aspect::Code && !source.reads_the_same() {
        out.touch(cx.facts.lookup(Topic::LoadedByChild, ANY_FILE), Signal::Static, Reason::StartsUntracedRuby);
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn some_files_concern_every_test_and_some_none() {
        let project = Project::new(
            "--- Gemfile.lock
            rails (8.0)
            --- README.md
            Hello
            --- recorded
            any ->",
        );
        assert_eq!(project.edit("Gemfile.lock", "8.0", "8.1").selected(), "everything");
        assert_eq!(project.edit("README.md", "Hello", "Hi").selected(), "");
    }
}
