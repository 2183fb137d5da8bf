//! The commands that run a project's suite.

use std::fmt;
use std::path::{Path, PathBuf};

use impact_selector::{Error, Project, Result, conventions};

/// Loads every Minitest file, for a project without a runner of its own.
const PLAIN_MINITEST: &str = r#"Dir["{test,spec}/**/{*_test,test_*,*_spec}.rb"].grep_v(%r{/(fixtures|dummy)/|test_helper}).each { |f| require "./#{f}" }"#;

/// How many folders down a test is looked for.
const DEEPEST: usize = 5;

#[derive(Clone, Debug)]
pub struct SuiteCommand {
    pub words: Vec<String>,
    pub folder: PathBuf,
}

impl SuiteCommand {
    pub fn to_process(&self) -> std::process::Command {
        let mut process = std::process::Command::new(&self.words[0]);
        process.args(&self.words[1..]);
        // Left alone where it can be, so that a path through a link stays as the shell spelled it.
        if std::env::current_dir().ok().as_ref() != Some(&self.folder) {
            process.current_dir(&self.folder).env("PWD", &self.folder);
        }
        process
    }
}

impl fmt::Display for SuiteCommand {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.words.join(" "))
    }
}

/// The command that was given, which runs where it was typed; else that of the settings, or the usual one of each
/// framework. There is at least one.
pub fn commands(project: &Project, given: &[String]) -> Result<Vec<SuiteCommand>> {
    if !given.is_empty() {
        return Ok(vec![SuiteCommand { words: given.to_vec(), folder: project.folder.clone() }]);
    }
    let mut all = project.config.command.as_ref().map_or_else(|| usual(&project.root), |command| vec![command.words()]);
    all.retain(|words| !words.is_empty());
    if all.is_empty() {
        return Err(Error::usage(
            format!("found no test suite in {}", project.root.display()),
            "give the command that runs it after `--`, or set `command` in impact.toml",
        ));
    }
    Ok(all.into_iter().map(|words| SuiteCommand { words, folder: project.root.clone() }).collect())
}

/// All of [`commands`] as one.
pub fn command(project: &Project, given: &[String]) -> Result<SuiteCommand> {
    let mut all = commands(project, given)?;
    if all.len() > 1 {
        all[0].words = vec!["sh".into(), "-c".into(), line_for(&all)];
    }
    Ok(all.swap_remove(0))
}

/// A line for a shell that runs each, and fails if any does.
pub fn line_for(commands: &[SuiteCommand]) -> String {
    let line = |command: &SuiteCommand| Vec::from_iter(command.words.iter().map(|word| quote(word))).join(" ");
    match commands {
        [only] => line(only),
        _ => format!("s=0; {} || s=$?; exit $s", Vec::from_iter(commands.iter().map(line)).join(" || s=$?; ")),
    }
}

/// Makes `word` one word for a shell.
pub fn quote(word: &str) -> String {
    // Quoting fails only for a NUL that is not allowed.
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

fn mentions(path: &Path, word: &str) -> bool {
    std::fs::read(path).is_ok_and(|text| memchr::memmem::find(&text, word.as_bytes()).is_some())
}

/// Whether some path below a folder of the project is wanted.
fn has_below(root: &Path, folder: &str, is_wanted: fn(&str) -> bool) -> bool {
    let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
    let mut paths = entries.map(|entry| format!("{folder}/{}", entry.file_name().to_string_lossy()));
    paths.any(|path| is_wanted(&path) || (path.matches('/').count() < DEEPEST && has_below(root, &path, is_wanted)))
}

/// One for each framework that the project has tests for.
fn usual(root: &Path) -> Vec<Vec<String>> {
    let has = |name: &str| root.join(name).exists();
    let lock = conventions::LOCK_FILES.iter().find(|name| has(name));
    let bundled = |words: &[&str]| {
        let launcher: &[&str] = if lock.is_some() { &["bundle", "exec"] } else { &[] };
        launcher.iter().chain(words).map(|word| (*word).to_owned()).collect()
    };
    let stub_or_bundled =
        |name| Some(format!("bin/{name}")).filter(|stub| has(stub)).map_or_else(|| bundled(&[name]), |stub| vec![stub]);
    let is_ruby = |path: &str| path.ends_with(".rb");
    let has_specs = has_below(root, "spec", is_ruby);
    let has_rspec = has_specs && !mentions(&root.join("spec/spec_helper.rb"), "minitest");
    // Beside RSpec, `test/` often holds only factories or previews.
    let has_tests = has_below(root, "test", if has_rspec { conventions::is_test } else { is_ruby });
    let rakefile = root.join("Rakefile");
    let minitest = if has("bin/rails") && has_tests {
        Some(vec!["bin/rails".into(), "test".into()])
    } else if has_tests && mentions(&rakefile, "TestTask") && !mentions(&rakefile, "TestTask.new(:spec") {
        Some(bundled(&["rake", "test"]))
    } else if has_rspec {
        has_tests.then(|| bundled(&["ruby", "-Ilib", "-Itest", "-e", &PLAIN_MINITEST.replace("{test,spec}", "test")]))
    } else {
        (has_tests || has_specs).then(|| bundled(&["ruby", "-Ilib", "-Itest", "-Ispec", "-e", PLAIN_MINITEST]))
    };
    // Spinach has features too.
    let has_cucumber = lock.map_or(has("features/step_definitions"), |lock| mentions(&root.join(lock), "cucumber"))
        && has_below(root, "features", conventions::is_feature);
    let all =
        [has_rspec.then(|| stub_or_bundled("rspec")), minitest, has_cucumber.then(|| stub_or_bundled("cucumber"))];
    all.into_iter().flatten().collect()
}
