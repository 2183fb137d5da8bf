//! The tables that differ between two versions of a database's schema.

use std::collections::BTreeSet;

use impact_model::conventions::{bare_table, tables_in_call};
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
