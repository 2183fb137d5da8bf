//! Environment variables: those that differ from the recording, and those that a changed dotenv file sets.

use std::collections::BTreeSet;

use impact_model::{Topic, cases_of, conventions};
use impact_syntax::dotenv;

use crate::cx::{Cx, SourceId};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::Steps;
use crate::suspect::{Force, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match suspect {
        Suspect::Change => {
            for variable in cx.variables {
                let name = variable.name.clone();
                out.suspect_because(Suspect::Variable(name.clone()), Reason::VariableDiffers(name));
            }
        }
        Suspect::Variable(name) => {
            for variable in cx.variables.iter().filter(|it| it.name == *name) {
                // Each machine has its own database and keys, which its boot reads. The selector warns of those.
                let force = if variable.was_recorded_here { Force::Computed } else { Force::Touched };
                out.reach_with(force, variable.readers.clone(), Signal::Reads, Reason::ReadsVariable(name.clone()));
            }
        }
        _ => {}
    }
}

/// Reaches the readers of the variables that a dotenv file now sets otherwise. Says whether they can be found so.
/// They cannot for a variable that the project's code never asks for: C code may read it, or a gem by listing all.
pub fn dotenv_by_name(cx: &Cx<'_>, id: SourceId, out: &mut Steps) -> bool {
    let (file, path, facts) = (&cx.source(id).file, cx.source(id).path(), cx.facts);
    let reading = facts.lookup(Topic::Read, path);
    let is_in_place = conventions::is_dotenv(path) && !file.is_added_or_deleted() && !reading.is_empty();
    let both =
        file.texts().filter(|_| is_in_place).and_then(|(old, new)| dotenv::entries(old).zip(dotenv::entries(new)));
    let Some((old, new)) = both else { return false };
    let names: BTreeSet<&str> = old.keys().chain(new.keys()).copied().filter(|it| old.get(it) != new.get(it)).collect();
    let mut by_name = Vec::new();
    for name in names {
        let (asking, finding) =
            (facts.lookup(Topic::Variable, name), facts.lookup(Topic::Variable, &format!("{name}=")));
        // Whoever found it unset came before the file was read, as its loader does.
        let readers = if old.contains_key(name) { finding } else { finding | &asking };
        if asking.is_disjoint(&readers) {
            return false;
        }
        by_name.push((name, readers | facts.lookup(Topic::Variable, "")));
    }
    for (name, readers) in by_name {
        out.reach(readers, Signal::Reads, Reason::ReadsVariable(name.to_owned()));
        out.word(name);
    }
    out.reach(cases_of(&reading), Signal::Reads, Reason::Reads(path.to_owned()));
    true
}

#[cfg(test)]
mod tests {
    use crate::fixture::{Project, selected};
    use crate::{Question, Variable};

    const SHOP: &str = "--- .env.test
        TAX=1
        PGHOST=2
        --- recorded
        process -> read .env.test | variable TAX
        tax -> variable TAX | variable TAX=
        fee -> variable FEE
        other ->";

    #[test]
    fn a_dotenv_file_reaches_the_readers_of_what_it_sets_if_they_are_known() {
        let project = Project::new(SHOP);
        assert_eq!(project.edit(".env.test", "1", "9").selected(), "tax");
        assert_eq!(project.edit(".env.test", "1", "1\nFEE=3").selected(), "fee");
        assert_eq!(project.edit(".env.test", "2", "9").selected(), "everything");
    }

    #[test]
    fn what_the_boot_reads_selects_everything_only_where_the_map_was_recorded() {
        for (was_recorded_here, expected) in [(true, "everything"), (false, "tax")] {
            let found = Project::new(SHOP).ask(|map, question| {
                let readers = map.lookup(impact_model::Topic::Variable, "TAX").unwrap();
                let variables = vec![Variable { name: "TAX".into(), readers, was_recorded_here }];
                selected(map, &Question { variables, ..question })
            });
            assert_eq!(found, expected);
        }
    }
}
