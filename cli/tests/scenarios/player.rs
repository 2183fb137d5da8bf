//! Carries out a scenario's steps in a scratch project.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::failures::{failed_scenarios, failed_tests};
use crate::resident;
use crate::script::Step;
use crate::support::{Finished, IMPACT, Project, quote};

pub const PLAIN_MINITEST: &str =
    r##"ruby -Ilib -Itest -e 'Dir["test/**/*_test.rb"].sort.each { |f| require "./#{f}" }'"##;

/// A test's file and name.
type Test<'a> = (&'a str, &'a str);

/// Plays the steps in order, up to the first that falls short.
pub fn play(steps: &[Step], bases: &Path) -> Result<(), String> {
    if !steps.iter().any(|step| step.name == "fails") {
        return Err("the scenario is wrong: it has no `fails` step".into());
    }
    let mut player = Player { project: Project::new(), bases, suite: None, selection: None };
    let played = steps
        .iter()
        .try_for_each(|step| player.step(step).map_err(|why| format!("line {}, `{}`: {why}", step.line, step.name)));
    if resident::is_wanted() {
        resident::stop(&player.project);
    }
    played
}

struct Player<'a> {
    project: Project,
    bases: &'a Path,
    suite: Option<String>,
    selection: Option<Value>,
}

impl Player<'_> {
    fn step(&mut self, step: &Step) -> Result<(), String> {
        match step.name {
            "base" => self.project.copy_from(&self.bases.join(step.argument)),
            "file" => self.project.write(step.argument, &step.body),
            "edit" => {
                let (old, new) = step.sides();
                self.project.edit(step.argument, &old, &new);
            }
            "shell" => succeeded(&self.project.shell(&step.body))?,
            "cd" => self.project.cd(step.argument),
            "suite" => self.suite = Some(step.argument.into()).filter(|_| !step.argument.is_empty()),
            "record" => self.record()?,
            "select" => self.select(step.argument)?,
            "fails" => self.fails(&step.pairs()?)?,
            "selects" => self.selects(&step.pairs()?)?,
            "spares" => self.spares(&step.pairs()?)?,
            "expect" => self.expect(&step.pairs()?)?,
            _ => return Err("the scenario is wrong: there is no such step".into()),
        }
        Ok(())
    }

    fn suite(&self) -> &str {
        match &self.suite {
            Some(command) => command,
            None if self.project.path("spec").is_dir() => "rspec",
            None if self.project.path("bin/rails").exists() => "bin/rails test",
            None => PLAIN_MINITEST,
        }
    }

    fn record(&self) -> Result<(), String> {
        self.project.commit("recorded");
        let options = format!("RUBYOPT=--yjit --yjit-call-threshold=1 -r{}", self.bases.join("../strain.rb").display());
        let strain = ["IMPACT_KEEP_JIT=1", &options];
        let settings = if std::env::var_os("IMPACT_TEST_STRAIN").is_some() { &strain[..] } else { &[] };
        let record = [IMPACT, "record", "--", "sh", "-c", self.suite()];
        succeeded(&self.project.run("env", &[settings, &record].concat()))?;
        if resident::is_wanted() {
            succeeded(&self.project.impact(&["serve", "--", "sh", "-c", self.suite()]))?;
        }
        Ok(())
    }

    fn select(&mut self, arguments: &str) -> Result<(), String> {
        let command = format!("{} select --format json --no-jev {arguments}", quote(IMPACT));
        let finished = self.project.shell(&command);
        succeeded(&finished)?;
        self.selection = Some(finished.json());
        Ok(())
    }

    fn fails(&self, tests: &[Test]) -> Result<(), String> {
        let claimed: BTreeSet<String> = tests.iter().map(|&(_, name)| name.to_owned()).collect();
        if resident::is_wanted() {
            resident::compare(&self.project, self.suite(), &claimed)?;
        } else {
            let finished = self.project.shell(self.suite());
            let mut failed = failed_tests(&finished.stdout);
            failed.extend(failed_scenarios(&self.project, &finished.stdout));
            if failed != claimed || finished.status.success() != claimed.is_empty() {
                return Err(format!("the scenario is wrong: the suite fails {failed:?}\n{finished}"));
            }
        }
        self.selects(tests)?;
        match tests.iter().find(|(file, name)| is_only_a_sample(self.selection.as_ref(), file, name)) {
            Some((_, name)) => Err(format!("{name} is selected only by luck\n{}", describe(self.selection()?))),
            None => Ok(()),
        }
    }

    fn selects(&self, tests: &[Test]) -> Result<(), String> {
        self.require_all(tests, true, "MISSED")
    }

    fn spares(&self, tests: &[Test]) -> Result<(), String> {
        match tests.iter().find(|(file, _)| !self.project.path(file).is_file()) {
            Some((file, _)) => Err(format!("the scenario is wrong: there is no {file}")),
            None => self.require_all(tests, false, "needlessly selected"),
        }
    }

    fn require_all(&self, tests: &[Test], selected: bool, complaint: &str) -> Result<(), String> {
        let mut wrong = Vec::new();
        for &(file, name) in tests {
            if is_selected(self.selection()?, file, name) != selected {
                wrong.push(name);
            }
        }
        if wrong.is_empty() {
            return Ok(());
        }
        Err(format!("{complaint} {wrong:?}\n{}", describe(self.selection()?)))
    }

    fn expect(&self, expectations: &[(&str, &str)]) -> Result<(), String> {
        let selection = self.selection()?;
        for &(pointer, text) in expectations {
            let expected: Value = serde_json::from_str(text)
                .map_err(|error| format!("the scenario is wrong: `{text}` is not JSON: {error}"))?;
            let actual = selection.pointer(pointer);
            if actual != Some(&expected) {
                let actual = actual.map_or("absent".into(), Value::to_string);
                return Err(format!("{pointer} is {actual}, not {expected}\n{}", describe(selection)));
            }
        }
        Ok(())
    }

    fn selection(&self) -> Result<&Value, &'static str> {
        self.selection.as_ref().ok_or("the scenario is wrong: no `select` step comes before")
    }
}

fn succeeded(finished: &Finished) -> Result<(), String> {
    if finished.status.success() { Ok(()) } else { Err(finished.to_string()) }
}

pub fn is_selected(selection: &Value, file: &str, name: &str) -> bool {
    let names_it = |pick: &Value| items(&pick["cases"]).any(|case| case["name"] == name);
    selection["whole_suite"] == true
        || items(&selection["tests"]).any(|pick| pick["test"] == file && (pick["whole_file"] == true || names_it(pick)))
}

/// Where no rule finds a test, any one that loads the file is taken. In a small project that is often the right one.
fn is_only_a_sample(selection: Option<&Value>, file: &str, name: &str) -> bool {
    let picks = selection.filter(|it| it["whole_suite"] == false).into_iter().flat_map(|it| items(&it["tests"]));
    let mut cases = picks.filter(|pick| pick["test"] == file).flat_map(|pick| items(&pick["cases"]));
    let is_sample = |reason: &Value| reason.as_str().is_some_and(|it| it.ends_with(".rb still loads"));
    cases.any(|case| case["name"] == name && items(&case["reasons"]).all(is_sample))
}

/// The parts of a selection that explain a wrong one, a line each.
fn describe(selection: &Value) -> String {
    let mut lines: Vec<String> = ["whole_suite", "confidence", "files", "symbols", "warnings"]
        .iter()
        .map(|key| format!("{key}: {}", selection[key]))
        .collect();
    for pick in items(&selection["tests"]) {
        if pick["whole_file"] == true {
            lines.push(format!("all of {}: {}", pick["test"], pick["reasons"]));
        }
        lines.extend(items(&pick["cases"]).map(|case| format!("{}: {}", case["name"], case["reasons"])));
    }
    lines.join("\n")
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
