//! Schemas, migrations and fixtures, through the tables that each test's SQL touched.

use std::collections::BTreeSet;

use impact_map_format::{Outline, SymbolKind, Topic};

use super::{Reach, Resolution, Trail, Walk, noted};
use crate::change::ChangedFile;
use crate::selection::{Edit, How, SymbolReport};
use crate::symbols::diff::{self, Difference};
use crate::symbols::reference;
use crate::weights::Signal;
use crate::{Result, conventions, text};

/// The tables that differ; None if something else does too.
type Tables = Option<BTreeSet<String>>;

fn bare(table: &str) -> String {
    table.rsplit('.').next().unwrap_or(table).to_lowercase()
}

fn tables_in_schema(old: &Outline, new: &Outline) -> Tables {
    (!old.doubtful && !new.doubtful && !old.symbols.is_empty() && !new.symbols.is_empty()).then_some(())?;
    let mut tables = BTreeSet::new();
    for difference in diff::differences(old, new, &diff::matches(old, new)) {
        let places = match difference {
            Difference::Added(index) => vec![(new, index)],
            Difference::Removed(index) => vec![(old, index)],
            Difference::Modified { old: before, new: after, .. } => vec![(old, before), (new, after)],
        };
        for (outline, index) in places {
            let mut around = std::iter::once(index).chain(outline.ancestors(index)).map(|at| &outline.symbols[at]);
            // What is not within `define do` is the version, or the `define` itself.
            let Some(statement) = around.find(|it| it.parent != 0 && outline.symbols[it.parent as usize].parent == 0)
            else {
                continue;
            };
            let count = match statement.name.as_str() {
                "create_table" | "add_index" | "add_check_constraint" | "create_virtual_table" | "create_view" => 1,
                "add_foreign_key" => 2,
                _ => return None,
            };
            for argument in statement.arguments.iter().take(count) {
                tables.insert(bare(argument.literal()?));
            }
        }
    }
    Some(tables)
}

fn sql_statements(text: &[u8]) -> BTreeSet<String> {
    let code: Vec<String> =
        String::from_utf8_lossy(text).lines().filter(|line| !line.starts_with("--")).map(str::to_lowercase).collect();
    (code.join("\n") + "\n")
        .split(";\n")
        .map(|statement| statement.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

fn tables_in_sql(old: &[u8], new: &[u8]) -> Tables {
    let (old, new) = (sql_statements(old), sql_statements(new));
    let mut tables = BTreeSet::new();
    for statement in old.symmetric_difference(&new).filter(|it| !it.is_empty() && !it.contains("schema_migrations")) {
        let words: Vec<&str> = statement
            .split([' ', '(', ','])
            .filter(|word| !["", "if", "not", "exists", "only"].contains(word))
            .collect();
        let is_about_tables =
            words.iter().take(3).any(|word| ["table", "index", "sequence", "view", "comment"].contains(word));
        is_about_tables.then_some(())?;
        let named = words.windows(2).filter(|pair| ["table", "references", "on", "view"].contains(&pair[0]));
        tables.extend(named.filter_map(|pair| text::words(pair[1]).last()).map(str::to_owned));
    }
    Some(tables)
}

impl Walk<'_> {
    pub fn schema(&mut self, file: &ChangedFile, trail: Trail) -> Result<Resolution> {
        let tables = if conventions::is_ruby(&file.path) {
            let (old, new) = self.outlines(file)?;
            tables_in_schema(&old, &new)
        } else {
            file.texts().and_then(|(old, new)| tables_in_sql(old, new))
        };
        let Some(tables) = tables.filter(|_| self.has_signal("sql")) else {
            return Ok(self.whole_suite(trail, "the change to the schema cannot be traced to tables"));
        };
        self.changed_tables(&tables, &file.path)?;
        if !self.only_comments_changed(file) {
            self.one_of(&self.all_cases(), "shows whether the schema still loads".into(), trail)?;
        }
        Ok((How::Exact, None))
    }

    pub fn migration(&mut self, file: &ChangedFile, trail: Trail) -> Result<Resolution> {
        if self.only_comments_changed(file) {
            return Ok(noted(How::Exact, super::ruby::ONLY_COMMENTS));
        }
        let (old, new) = self.outlines(file)?;
        if !self.has_signal("sql") || new.doubtful {
            return Ok(self.whole_suite(trail, "the migration cannot be traced to tables"));
        }
        let mut tables = BTreeSet::new();
        for name in old
            .symbols
            .iter()
            .chain(&new.symbols)
            .filter(|it| it.kind != SymbolKind::Class)
            .flat_map(|it| it.words(reference::NAME))
        {
            if !self.map.lookup(Topic::Table, name)?.is_empty() {
                tables.insert(name.to_owned());
            }
        }
        self.changed_tables(&tables, &file.path)?;
        if let Some((id, _)) = self.map.find_file(&file.path)? {
            let ran = self.view(id)?.ran_anything()? | self.map.lookup(Topic::Loaded, &file.path)?;
            self.reach(&ran, Signal::Runs, Reach::Weak, format!("runs {}", file.path), trail);
        }
        self.by_convention(&file.path, trail)?;
        self.one_of(&self.all_cases(), "shows whether a migration is pending".into(), trail)?;
        Ok(noted(How::Convention, "traced by the tables that it names"))
    }

    fn changed_tables(&mut self, tables: &BTreeSet<String>, path: &str) -> Result<()> {
        for table in tables {
            let trail = self.begin(format!("the table {table} changed"));
            self.table(table, trail)?;
            // A model gets its attributes and defaults from the table without any SQL in the test.
            for class in self.map.classes() {
                let class = class?;
                if class.table.as_deref().is_some_and(|own| bare(own) == *table) && !class.foreign {
                    self.users(&class.name, trail)?;
                }
            }
            self.drain()?;
            for (set, _) in self.fixture_tables()?.into_iter().filter(|(_, own)| own == table) {
                self.show_that_fixtures_load(&set, trail)?;
            }
            self.findings.symbols.push(SymbolReport {
                name: format!("table {table}"),
                path: path.to_owned(),
                change: Edit::Modified,
            });
        }
        Ok(())
    }

    pub fn table(&mut self, table: &str, trail: Trail) -> Result<()> {
        self.touched.insert(table.to_owned());
        self.reach_key((Topic::Table, table), Signal::Reads, Reach::Weak, format!("queries the table {table}"), trail)
    }

    /// Each recorded fixture set, with its table.
    pub fn fixture_tables(&self) -> Result<Vec<(String, String)>> {
        let pairs = self.map.keys_under(Topic::FixtureTable, "")?;
        Ok(pairs
            .into_iter()
            .filter_map(|(pair, _)| pair.rsplit_once(' '))
            .map(|(set, table)| (set.to_owned(), bare(table)))
            .collect())
    }

    fn show_that_fixtures_load(&mut self, set: &str, trail: Trail) -> Result<()> {
        let mut loading = self.map.lookup(Topic::Fixtures, set)?;
        if loading.is_empty() {
            // A new set is loaded by `fixtures :all`, which is whoever loads every other.
            let sets = self.map.keys_under(Topic::Fixtures, "")?;
            loading = sets
                .into_iter()
                .try_fold(self.all_cases(), |all, (_, nodes)| self.map.set(nodes).map(|nodes| all & nodes))?;
        }
        self.one_of(&loading, format!("shows whether the fixtures {set} still load"), trail)
    }

    /// None if the file is not one of Active Record's fixtures.
    pub fn fixtures(&mut self, file: &ChangedFile, trail: Trail) -> Result<Option<Resolution>> {
        let (path, sets) = (file.path.as_str(), conventions::fixture_sets(&file.path));
        let known = if sets.is_empty() { Vec::new() } else { self.fixture_tables()? };
        let own = known.iter().find(|(set, _)| sets.contains(&set.as_str())).cloned();
        let is_new_set = !known.is_empty() && self.map.find_file(path)?.is_none() && !path.contains("fixtures/files/");
        let Some((set, table)) = own.or_else(|| is_new_set.then(|| (sets[0].to_owned(), sets[0].replace('/', "_"))))
        else {
            return Ok(None);
        };
        self.as_data(file, trail)?;
        // Even the order of rows can matter, so no edit is too small.
        self.table(&table, trail)?;
        // A fixture fills the join tables of its many-to-many associations too.
        for (_, joined) in known.iter().filter(|(own, other)| *own == set && *other != table) {
            self.table(joined, trail)?;
        }
        self.drain()?;
        self.show_that_fixtures_load(&set, trail)?;
        Ok(Some((How::Exact, None)))
    }
}
