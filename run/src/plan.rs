//! What one boot of the suite is asked to do, as `ruby/lib/impact_runner/plan.rb` reads it.

use std::path::Path;

use impact_map_format::Framework;

use crate::roster::{Case, File, Roster, Standing};

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// All that has yet to run, with any case that only the runner knows.
    Due { fail_fast: bool },
    /// These cases and no others, in ascending order.
    Again(&'a [usize]),
}

pub struct Plan<'a> {
    pub roster: &'a Roster,
    pub goal: Goal<'a>,
}

impl Plan<'_> {
    pub fn is_everything(&self) -> bool {
        self.roster.is_open && matches!(self.goal, Goal::Due { .. })
    }

    fn wants_case(&self, at: usize) -> bool {
        match self.goal {
            Goal::Due { .. } => self.roster.cases[at].is_waiting(),
            Goal::Again(cases) => cases.binary_search(&at).is_ok(),
        }
    }

    fn wants_file(&self, file: &File) -> bool {
        match self.goal {
            Goal::Due { .. } => self.roster.is_due(file),
            Goal::Again(_) => file.cases.iter().any(|at| self.wants_case(*at)),
        }
    }

    pub fn count(&self) -> usize {
        (0..self.roster.cases.len()).filter(|at| self.wants_case(*at)).count()
    }

    pub fn frameworks(&self) -> Vec<Framework> {
        let is_needed = |framework: &Framework| {
            self.roster.files.values().any(|it| it.framework == *framework && self.wants_file(it))
        };
        [Framework::Minitest, Framework::Rspec].into_iter().filter(is_needed).collect()
    }

    pub fn to_text(&self, root: &Path, adds_files: bool) -> String {
        let options = [
            ("everything", self.is_everything()),
            ("add_files", adds_files),
            ("fail_fast", matches!(self.goal, Goal::Due { fail_fast: true })),
            ("only_known", matches!(self.goal, Goal::Again(_))),
        ];
        let (mut text, root) = (String::new(), root.to_string_lossy());
        add_line(&mut text, [&*root].into_iter().chain(options.iter().filter(|it| it.1).map(|it| it.0)));
        let rank = |is_wanted: bool, rank: u32| if is_wanted { rank.to_string() } else { String::new() };
        for (path, file) in &self.roster.files {
            let framework = if file.framework == Framework::Rspec { "rspec" } else { "minitest" };
            add_line(&mut text, ["file", path, framework, &rank(self.wants_file(file), file.rank)]);
            let cases = file.cases.iter().map(|at| (*at, &self.roster.cases[*at]));
            for (at, case) in cases.filter(|(_, case)| case.standing != Standing::Gone) {
                let (slot, rank, line) = (at.to_string(), rank(self.wants_case(at), case.rank), case.line.to_string());
                add_line(&mut text, ["case", &slot, &rank, &flags(case), &line, &case.locator, &case.name]);
            }
        }
        text
    }
}

/// `l`: it was seen in this checkout. `x`: its failure does not stop `--fail-fast`.
fn flags(case: &Case) -> String {
    let is_local = case.is_found || case.number >= Some(impact_selector::local::FIRST_LEARNT);
    [(is_local, 'l'), (case.is_excused, 'x')].into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect()
}

fn add_line<'f>(text: &mut String, fields: impl IntoIterator<Item = &'f str>) {
    for field in fields {
        text.push_str(&field.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n"));
        text.push('\t');
    }
    text.pop();
    text.push('\n');
}
