//! Branch evidence: a run of some tests under Ruby's `Coverage`, by `ruby/lib/impact_branches.rb`.

mod batches;
mod process;
mod results;

use impact_map_format::{Framework, NodeSet};
use impact_run::suite::{Supervisor, Terms};
use impact_selector::storage::write_atomically;
use impact_selector::{Error, Result, text};

use crate::suite::Member;
use crate::{Report, Suite};

/// The results of the last run, after a line that says what they are for.
const SAVED: &str = "branches.bin";
const LOG: &str = "confirm.log";

/// How a test is known to the Ruby side.
fn key(member: &Member<'_>) -> String {
    match member.case.framework {
        Framework::Minitest => member.case.name.replace('\0', ""),
        Framework::Rspec => format!("{}[{}]", member.path, member.case.locator),
    }
}

impl Suite<'_> {
    /// Results name a source file by its place in this list.
    fn heading(&self) -> String {
        let files: Vec<_> = self.sources.files.iter().map(|file| &file.path).collect();
        format!("{:016x}\n", crate::hash((self.map.fingerprint(), self.checkout.digest, files)))
    }

    /// The report, with the evidence of the last confirming run if that was of this map and this code.
    pub fn recalled_report(&mut self) -> Result<Report> {
        let saved = std::fs::read(self.project.state_file(SAVED)).unwrap_or_default();
        if let Some(results) = saved.strip_prefix(self.heading().as_bytes()) {
            self.learn(results)?;
        }
        Ok(self.report())
    }

    /// The report after a run of the tests that branch evidence could make high, and of those that could be
    /// kept for them. A suite that does not run is a warning.
    pub fn confirmed_report(&mut self, command: &[String], tell: impl Fn(&str)) -> Result<Report> {
        let tests = self.worth_confirming();
        if !tests.is_empty() {
            let count = text::count(tests.len() as usize, "test");
            let time = text::duration(tests.iter().map(|id| self.members[id as usize].case.seconds()).sum());
            tell(&format!("running {count} ({time} when recorded) to see which branch arms they take"));
            self.confirm(&tests, command, tell)?;
        }
        Ok(self.report())
    }

    fn confirm(&mut self, tests: &NodeSet, given: &[String], tell: impl Fn(&str)) -> Result<()> {
        let log = self.project.state_folder()?.join(LOG);
        let output = std::fs::File::create(&log).map_err(Error::io("write", &log))?;
        let mut supervisor = Supervisor::start(self.project, "impact-prune-")?;
        let batches = self.batches(tests);
        for (number, batch) in batches.iter().enumerate() {
            if batches.len() > 1 {
                tell(&format!("part {} of {}", number + 1, batches.len()));
            }
            self.write_plan(batch, supervisor.folder())?;
            let process = self.process(batch, given, supervisor.folder(), &output);
            match process.and_then(|mut process| supervisor.run(&mut process, Terms::APART)) {
                Ok(_) if supervisor.was_interrupted() => {
                    return Err(Error::unable("the confirming run was interrupted", "`--no-confirm` does without it"));
                }
                Ok(_) => {}
                Err(error) => {
                    self.warnings.push(format!("there was no confirming run: {}; {}", error.cause, error.hint));
                    return Ok(());
                }
            }
        }
        let results = std::fs::read(supervisor.folder().join("results")).unwrap_or_default();
        let missing = (tests - self.learn(&results)?).len() as usize;
        if missing > 0 {
            self.warnings.push(format!(
                "the confirming run missed {} of {}; see {}, or give the suite's command after `--`",
                text::number(missing),
                text::count(tests.len() as usize, "test"),
                log.strip_prefix(&self.project.folder).unwrap_or(&log).display()
            ));
        }
        let saved = [self.heading().as_bytes(), &results].concat();
        write_atomically(&self.project.state_folder()?.join(SAVED), &saved)
    }
}
