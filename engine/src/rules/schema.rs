//! Schemas and migrations, through the tables that each test's SQL touched.

use std::collections::BTreeSet;

use impact_model::{Edit, SymbolKind, Topic, conventions, reference};
use impact_syntax::schema;

use super::roles;
use crate::cx::{Cx, SourceId};
use crate::findings::{How, SymbolReport};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps, Trace, Wider};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::File(id, Aspect::Schema) => schema(cx, *id, out),
        Suspect::File(id, Aspect::Migration) => migration(cx, *id, out),
        Suspect::File(id, Aspect::Read) => {
            let object = conventions::sql_object(cx.source(*id).path());
            let known = object.filter(|name| !cx.facts.lookup(Topic::Table, name).is_empty());
            known.into_iter().for_each(|name| out.suspect(Suspect::Schema(name)));
        }
        Suspect::Schema(table) => definition(cx, table, out),
        Suspect::Table(table) => {
            out.word(table);
            out.touch(cx.facts.lookup(Topic::Table, table), Signal::Reads, Reason::Queries(table.clone()));
        }
        _ => {}
    }
}

/// Suspects the changed tables, or the whole suite if they or their users are not known. Says which.
fn tables(cx: &Cx<'_>, id: SourceId, changed: schema::Tables, doubt: Reason, out: &mut Steps) -> bool {
    let has_probe = cx.facts.has_probe("sql");
    if !has_probe {
        out.note(Note::Unavailable("sql"));
    }
    let Some(changed) = changed.filter(|_| has_probe) else {
        out.unsure(doubt, Wider::Suite);
        return false;
    };
    for table in changed {
        let (name, path) = (format!("table {table}"), cx.source(id).path().to_owned());
        out.suspect_because(Suspect::Schema(table.clone()), Reason::TableChanged(table));
        out.note(Note::Symbol(SymbolReport { name, path, change: Edit::Modified }));
    }
    true
}

fn schema(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let source = cx.source(id);
    let is_ruby = conventions::is_ruby(source.path());
    let changed = if is_ruby {
        schema::tables_in_ruby(&source.old, &source.new)
    } else {
        source.file.texts().and_then(|(old, new)| schema::tables_in_sql(old, new))
    };
    if tables(cx, id, changed, Reason::SchemaNotTraced, out) && !(is_ruby && source.reads_the_same()) {
        out.one_of(cx.facts.all_cases(), Reason::ShowsSchemaLoads);
    }
    out.traced(id, [Trace::always(How::Exact, None)]);
}

fn migration(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (source, path) = (cx.source(id), cx.source(id).path());
    if source.reads_the_same() {
        return out.traced(id, [Trace::always(How::Exact, Reason::OnlyComments)]);
    }
    let symbols = source.old.symbols.iter().chain(&source.new.symbols).filter(|it| it.kind != SymbolKind::Class);
    let names = symbols.flat_map(|it| it.words(reference::NAME));
    let named: BTreeSet<_> =
        names.filter(|name| !cx.facts.lookup(Topic::Table, name).is_empty()).map(str::to_owned).collect();
    if tables(cx, id, (!source.new.doubtful).then_some(named), Reason::MigrationNotTraced, out) {
        let ran = cx.recorded_at(path).map(|view| view.ran_anything()).unwrap_or_default();
        out.touch(ran | cx.facts.lookup(Topic::Loaded, path), Signal::Runs, Reason::Runs(path.to_owned()));
        out.suspect(Suspect::File(id, Aspect::Convention));
        out.one_of(cx.facts.all_cases(), Reason::ShowsMigrationPending);
        out.traced(id, [Trace::always(How::Convention, Reason::TracedByTables)]);
    }
}

fn definition(cx: &Cx<'_>, table: &str, out: &mut Steps) {
    out.suspect(Suspect::Table(table.to_owned()));
    // A model gets its attributes and defaults from the table without any SQL in the test.
    for class in cx.facts.classes().filter(|class| !class.foreign) {
        if class.table.as_deref().is_some_and(|own| conventions::bare_table(own) == table) {
            out.suspect(Suspect::Class(class.name.clone()));
        }
    }
    for (set, _) in roles::fixture_tables(cx).into_iter().filter(|(_, own)| own == table) {
        out.one_of(roles::fixture_loaders(cx, set), Reason::ShowsFixturesLoad(set.to_owned()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_column_reaches_who_queried_its_table() {
        let project = Project::new(
            r#"--- db/schema.rb
            ActiveRecord::Schema.define do
              create_table "carts" do |t|
                t.integer "size"
              end
              create_table "users" do |t|
              end
            end
            --- recorded
            users -> table users
            carts -> table carts"#,
        );
        assert_eq!(project.edit("db/schema.rb", "integer", "string").selected(), "carts");
    }
}
