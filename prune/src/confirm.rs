//! Branch evidence: a run of some tests under Ruby's `Coverage`, by `ruby/lib/impact_branches.rb`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use impact_map_format::{Framework, NodeSet, Topic};
use impact_selector::project::write_atomically;
use impact_selector::record::launch::{self, Recorder};
use impact_selector::record::runner::{self, SuiteCommand};
use impact_selector::{Error, Result, text};
use rustc_hash::FxHashMap;

use crate::suite::Member;
use crate::units::SourceFile;
use crate::{Report, Suite};

const ENTRY: &str = "impact_branches";
/// The results of the last run, after a line that says what they are for.
const SAVED: &str = "branches.bin";
const LOG: &str = "confirm.log";
/// Beyond this many bytes of paths, the runner loads the whole suite and the tests are picked inside it.
const LONGEST_ARGUMENTS: usize = 100_000;

/// How a test is known to the Ruby side.
fn key(member: &Member<'_>) -> String {
    match member.case.framework {
        Framework::Minitest => member.case.name.replace('\0', ""),
        Framework::Rspec => format!("{}[{}]", member.path, member.case.locator),
    }
}

fn write_list(path: &Path, items: impl Iterator<Item = String>) -> Result<()> {
    std::fs::write(path, items.collect::<Vec<_>>().join("\0")).map_err(Error::io("write", path))
}

impl Suite<'_> {
    fn measured_files(&self) -> impl Iterator<Item = &SourceFile> {
        self.sources.files.iter().filter(|file| !file.in_doubt.is_empty())
    }

    fn heading(&self) -> String {
        format!("{:016x}\n", crate::hash((self.digest(), self.measured_files().map(|it| &it.path).collect::<Vec<_>>())))
    }

    /// The report, with the evidence of the last confirming run if that was of this map and this code.
    pub fn recalled_report(&mut self) -> Result<Report> {
        let saved = std::fs::read(self.project.state_file(SAVED)).unwrap_or_default();
        if let Some(results) = saved.strip_prefix(self.heading().as_bytes()) {
            self.learn(results)?;
        }
        Ok(self.report())
    }

    /// The report after a run of the unconfirmed pairs. A suite that does not run is a warning.
    pub fn confirmed_report(&mut self, command: &[String], tell: impl Fn(&str)) -> Result<Report> {
        let report = self.report();
        if report.to_confirm.is_empty() {
            return Ok(report);
        }
        self.confirm(report.to_confirm, command, tell)?;
        Ok(self.report())
    }

    fn confirm(&mut self, tests: NodeSet, given: &[String], tell: impl Fn(&str)) -> Result<()> {
        let state = self.project.state_folder()?;
        let plan = tempfile::tempdir_in(&state).map_err(Error::io("write to", &state))?;
        write_list(&plan.path().join("tests"), tests.iter().map(|id| key(&self.members[id as usize])))?;
        write_list(&plan.path().join("files"), self.measured_files().map(|file| file.path.clone()))?;

        let count = text::count(tests.len() as usize, "test");
        let time = text::duration(tests.iter().map(|id| self.members[id as usize].case.seconds()).sum());
        tell(&format!("running {count} ({time} when recorded) to see which branch arms they take"));
        let log = state.join(LOG);
        let ending = self.process(&tests, given, plan.path(), &log).and_then(|mut process| launch::run(&mut process));
        match ending {
            Ok(ending) if ending.was_interrupted => {
                return Err(Error::unable("the confirming run was interrupted", "`--no-confirm` does without it"));
            }
            Ok(_) => {}
            Err(error) => {
                self.warnings.push(format!("there was no confirming run: {}; {}", error.cause, error.hint));
                return Ok(());
            }
        }
        let results = std::fs::read(plan.path().join("results")).unwrap_or_default();
        let missing = (tests - self.learn(&results)?).len() as usize;
        if missing > 0 {
            self.warnings.push(format!(
                "the confirming run missed {} of {count}; see {}, and give the suite's command after `--`",
                text::number(missing),
                log.display()
            ));
        }
        write_atomically(&state.join(SAVED), &[self.heading().as_bytes(), &results].concat())
    }

    fn command(&self, tests: &NodeSet, given: &[String]) -> Result<SuiteCommand> {
        let mut command = runner::command(self.project, given)?;
        let is_usual = given.is_empty() && self.project.config.command.is_none();
        let takes_files = command.words.iter().any(|word| matches!(text::file_name(word), "rspec" | "rails"));
        let files: BTreeSet<_> = tests.iter().map(|id| format!("./{}", self.members[id as usize].path)).collect();
        if is_usual && takes_files && files.iter().map(String::len).sum::<usize>() < LONGEST_ARGUMENTS {
            command.words.extend(files);
        }
        Ok(command)
    }

    fn process(&self, tests: &NodeSet, given: &[String], plan: &Path, log: &Path) -> Result<Command> {
        let library = Recorder::find()?.library;
        let mut process = self.command(tests, given)?.to_process();
        // RUBYOPT has no quoting, so the folder goes on the load path.
        let others = std::env::var_os("RUBYLIB").unwrap_or_default();
        let folders = std::env::split_paths(&others).filter(|it| !it.as_os_str().is_empty()).chain([library]);
        let folders = std::env::join_paths(folders)
            .map_err(|error| Error::unable(error, "move impact to a path without a colon"))?;
        let mut options = OsString::from(format!("-r{ENTRY} "));
        options.push(std::env::var_os("RUBYOPT").unwrap_or_default());
        let output = File::create(log).map_err(Error::io("write", log))?;
        process
            .env("RUBYLIB", folders)
            .env("RUBYOPT", options)
            .env("IMPACT_BRANCHES", plan)
            .env("IMPACT_ROOT", &self.project.root)
            .envs([("DISABLE_SPRING", "1"), ("DISABLE_BOOTSNAP_COMPILE_CACHE", "1")])
            .stdin(Stdio::null())
            .stderr(output.try_clone().map_err(Error::io("write", log))?)
            .stdout(output);
        Ok(process)
    }

    /// Each result is five fields, each ended by NUL: key, name, outcome, files run, arms taken.
    fn learn(&mut self, results: &[u8]) -> Result<NodeSet> {
        let results = String::from_utf8_lossy(results);
        let fields: Vec<_> = results.split_inclusive('\0').filter_map(|field| field.strip_suffix('\0')).collect();
        let mut by_key: FxHashMap<&str, Vec<&[&str; 5]>> = FxHashMap::default();
        fields.as_chunks::<5>().0.iter().for_each(|result| by_key.entry(result[0]).or_default().push(result));
        let in_doubt: Vec<_> = self.measured_files().map(|file| file.in_doubt.clone()).collect();
        // The run does not follow a test into the processes that it starts.
        let mut with_children = NodeSet::new();
        for file in self.measured_files() {
            with_children |= self.map.lookup(Topic::LoadedByChild, &file.path)?;
        }

        let mut numbers: FxHashMap<&str, u32> = FxHashMap::default();
        let (mut seen, mut failed, mut unseen_code) = (NodeSet::new(), 0, 0);
        for (id, member) in (0..).zip(&mut self.members) {
            let Some(runs) = by_key.get(key(member).as_str()) else { continue };
            let [_, name, _, files, arms] = runs[0];
            // An edit may have given its position to another example.
            if self.checkout.is_edited(member.case.file) && *name != member.case.name {
                continue;
            }
            seen.insert(id);
            let files: NodeSet = files.split(' ').filter_map(|file| file.parse::<u32>().ok()).collect();
            let is_unseen = |(file, tests): (u32, &NodeSet)| tests.contains(id) && !files.contains(file);
            if runs.iter().any(|run| run[2] != "passed") {
                failed += usize::from(std::mem::take(&mut member.test.is_sound));
            } else if with_children.contains(id) || runs.len() > 1 || (0..).zip(&in_doubt).any(is_unseen) {
                unseen_code += 1;
            } else {
                let number = |arm| {
                    let next = numbers.len() as u32;
                    *numbers.entry(arm).or_insert(next)
                };
                member.test.arms = Some(arms.split_whitespace().map(number).collect());
            }
        }
        let doubts = [
            (failed, "did not pass in the confirming run, and will be neither proposed nor kept"),
            (
                unseen_code,
                "ran code that Coverage did not see, such as a template before Ruby 3.2, and stay unconfirmed",
            ),
        ];
        let doubts = doubts.into_iter().filter(|(count, _)| *count > 0);
        self.warnings.extend(doubts.map(|(count, what)| format!("{} {what}", text::count(count, "test"))));
        Ok(seen)
    }
}
