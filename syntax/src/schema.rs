//! The tables that differ between two versions of a database's schema.

use std::collections::BTreeSet;

use impact_model::conventions::{bare_table, sql_object, tables_in_call};
use impact_model::{Outline, text};

use crate::diff::{self, Difference};

/// None if something other than tables differs too.
pub type Tables = Option<BTreeSet<String>>;

pub fn tables_in_ruby(old: &Outline, new: &Outline) -> Tables {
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
            for argument in statement.arguments.iter().take(tables_in_call(&statement.name)?) {
                tables.insert(bare_table(argument.literal()?));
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

pub fn tables_in_sql(old: &[u8], new: &[u8]) -> Tables {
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

/// Pairs of a table, view, function or trigger, and a word of the SQL that runs when it is used. A table pairs with itself.
/// The text may be SQL, or a `schema.rb` that holds some.
pub fn uses(path: &str, text: &[u8]) -> Vec<(String, String)> {
    const OBJECTS: [&str; 4] = ["view", "function", "procedure", "trigger"];
    const FILLERS: [&str; 8] = ["or", "replace", "materialized", "constraint", "if", "not", "exists", "public"];
    let text = String::from_utf8_lossy(text).to_lowercase().replace("create_", "create ");
    let words: Vec<&str> = text::words(&text).filter(|word| !FILLERS.contains(word)).collect();
    let mut pairs = Vec::new();
    let mut add = |user: &str, used: &[&str]| pairs.extend(used.iter().map(|it| (user.to_owned(), (*it).to_owned())));
    sql_object(path).into_iter().for_each(|own| add(&own, &words));
    for statement in words.split(|word| ["create", "alter", "add_foreign_key"].contains(word)) {
        let [kind, name, rest @ ..] = statement else { continue };
        if OBJECTS.contains(kind) {
            add(name, rest);
        } else if *kind == "table" {
            add(name, &[name]);
        }
        // A trigger runs for whoever uses the table that it is on.
        let table = rest.windows(2).find(|pair| pair[0] == "on").filter(|_| *kind == "trigger");
        table.into_iter().for_each(|pair| add(pair[1], &[name]));
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}
