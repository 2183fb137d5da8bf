//! The command that runs a project's suite.

use std::fmt;
use std::path::{Path, PathBuf};

use impact_selector::{Error, Project, Result};

/// Loads every Minitest file, for a project without a runner of its own.
const PLAIN_MINITEST: &str = r#"Dir["{test,spec}/**/{*_test,test_*,*_spec}.rb"].grep_v(%r{/(fixtures|dummy)/|test_helper}).each { |f| require "./#{f}" }"#;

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

/// The command that was given, which runs where it was typed; else that of the settings, or the usual one.
pub fn command(project: &Project, given: &[String]) -> Result<SuiteCommand> {
    if !given.is_empty() {
        return Ok(SuiteCommand { words: given.to_vec(), folder: project.folder.clone() });
    }
    let words = project.config.command.as_ref().map(|command| command.words()).or_else(|| usual(&project.root));
    let words = words.filter(|words| !words.is_empty()).ok_or_else(|| {
        Error::usage(
            format!("found no test suite in {}", project.root.display()),
            "give the command that runs it after `--`, or set `command` in impact.toml",
        )
    })?;
    Ok(SuiteCommand { words, folder: project.root.clone() })
}

fn mentions(path: &Path, word: &str) -> bool {
    std::fs::read(path).is_ok_and(|text| memchr::memmem::find(&text, word.as_bytes()).is_some())
}

fn has_ruby_below(folder: &Path, depth: u8) -> bool {
    let mut paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.any(|path| path.extension().is_some_and(|it| it == "rb") || (depth > 0 && has_ruby_below(&path, depth - 1)))
}

pub fn usual(root: &Path) -> Option<Vec<String>> {
    let has = |name: &str| root.join(name).exists();
    let bundled = |words: &[&str]| {
        let launcher: &[&str] = if has("Gemfile.lock") || has("gems.locked") { &["bundle", "exec"] } else { &[] };
        launcher.iter().chain(words).map(|word| (*word).to_owned()).collect()
    };
    let (has_specs, has_tests) = (has_ruby_below(&root.join("spec"), 4), has_ruby_below(&root.join("test"), 4));
    if has_specs && !mentions(&root.join("spec/spec_helper.rb"), "minitest") {
        Some(if has("bin/rspec") { vec!["bin/rspec".into()] } else { bundled(&["rspec"]) })
    } else if has("bin/rails") && has_tests {
        Some(vec!["bin/rails".into(), "test".into()])
    } else if has_tests
        && mentions(&root.join("Rakefile"), "TestTask")
        && !mentions(&root.join("Rakefile"), "TestTask.new(:spec")
    {
        Some(bundled(&["rake", "test"]))
    } else {
        (has_tests || has_specs).then(|| bundled(&["ruby", "-Ilib", "-Itest", "-Ispec", "-e", PLAIN_MINITEST]))
    }
}
