//! What one boot of the suite is asked to do, as `ruby/lib/impact_runner/plan.rb` reads it.

use std::path::Path;

use impact_map_format::Framework;

use crate::command::FRAMEWORKS;
use crate::roster::{Case, Roster, Standing};

#[derive(Clone, Copy)]
pub enum Goal {
    /// All that has yet to run, with any case that only the runner knows.
    Due { fail_fast: bool },
    /// The wanted cases and no others.
    Again,
    /// The same, in one process.
    Replay,
}

pub struct Plan<'a> {
    pub roster: &'a Roster,
    pub goal: Goal,
}

impl Plan<'_> {
    pub fn is_everything(&self) -> bool {
        self.roster.is_open
    }

    pub fn count(&self) -> usize {
        self.roster.cases.iter().filter(|case| case.is_waiting()).count()
    }

    pub fn frameworks(&self) -> Vec<Framework> {
        let is_needed = |framework: &Framework| {
            self.roster.files.values().any(|it| it.framework == *framework && self.roster.is_due(it))
        };
        FRAMEWORKS.into_iter().filter(is_needed).collect()
    }

    /// `settings` are further options, each as `name=value`.
    pub fn to_text(&self, root: &Path, adds_files: bool, settings: &[String]) -> String {
        let options = [
            ("everything", self.is_everything()),
            ("add_files", adds_files),
            ("fail_fast", matches!(self.goal, Goal::Due { fail_fast: true })),
            ("only_known", !matches!(self.goal, Goal::Due { .. })),
        ];
        let (mut text, root) = (String::new(), root.to_string_lossy());
        let options = options.iter().filter(|it| it.1).map(|it| it.0).chain(settings.iter().map(String::as_str));
        add_line(&mut text, [&*root].into_iter().chain(options));
        let rank = |is_wanted: bool, rank: u32| if is_wanted { rank.to_string() } else { String::new() };
        for (path, file) in &self.roster.files {
            let framework = match file.framework {
                Framework::Minitest | Framework::TestUnit => "minitest",
                Framework::Rspec => "rspec",
                Framework::Cucumber => "cucumber",
            };
            add_line(&mut text, ["file", path, framework, &rank(self.roster.is_due(file), file.rank)]);
            let cases = file.cases.iter().map(|at| (*at, &self.roster.cases[*at]));
            for (at, case) in cases.filter(|(_, case)| case.standing != Standing::Gone) {
                let (slot, rank, line) = (at.to_string(), rank(case.is_waiting(), case.rank), case.line.to_string());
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
