//! `impact init`: what the project is, its settings file, and a paragraph for coding agents.

pub mod mcp;
pub mod rake;

use std::io::Write;
use std::path::{Path, PathBuf};

use impact_selector::{Error, Project, Result, config, text};

use crate::suite::runner::{self, quote};

const MARK: &str = "<!-- impact -->";
const AGENT_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

const SETTINGS: &str = r##"# Settings for impact. None is needed; remove the "# " before one to use it.

# The command that runs the whole suite: a line for sh, or a list of words.
# command = COMMAND

# A change to one of these files selects every test.
# whole_suite = ["config/feature_flags.yml"]

# These files need no test.
# quiet = ["design/**"]

# These test files are selected for every change.
# always_run = ["test/smoke/**"]

# A change to any of `paths` also selects all of `tests`.
# [[rules]]
# paths = ["proto/**/*.proto"]
# tests = ["test/api/**"]

[run]
# How many times a failure is run again.
# retries = 1

# What `impact run` does when it cannot trace a change: "warn" or "run_everything".
# on_low_confidence = "warn"
"##;

#[derive(Debug)]
pub struct Survey {
    pub kind: String,
    /// None if no suite was found.
    pub command: Option<String>,
    /// As `--since` takes it.
    pub default_branch: String,
    pub has_map: bool,
}

impl Survey {
    pub fn of(project: &Project) -> Self {
        let commands = runner::commands(project, &[]).unwrap_or_default();
        let frameworks = Vec::from_iter(commands.iter().flat_map(|it| frameworks_in(&it.to_string()))).join(" and ");
        let kind = match (project.root.join("config/application.rb").is_file(), commands.is_empty()) {
            (true, false) => format!("a Rails app with {frameworks}"),
            (true, true) => "a Rails app without tests".to_owned(),
            (false, false) => format!("a Ruby project with {frameworks}"),
            (false, true) => "a project without Minitest, RSpec or Cucumber tests".to_owned(),
        };
        let command = match &project.config.command {
            Some(config::Command::Line(line)) => Some(line.clone()),
            _ => (!commands.is_empty()).then(|| runner::line_for(&commands)),
        };
        Self {
            kind,
            command,
            default_branch: default_branch(project),
            has_map: project.existing_map_path(None).is_file(),
        }
    }

    pub fn paragraph(&self) -> String {
        let since = format!("--since {}", quote(&self.default_branch));
        format!(
            "{MARK}\n## Running tests\n\n\
             After each edit, run `impact run {since}`. It runs only the tests that this branch can break,\n\
             committed or not, and skips those that have passed on the same code. Exit 1 means that there is work\n\
             to do: fix what is *newly failing* or went wrong outside any test, and find out why anything was *not\n\
             run*. Tests that are *already failing* or *flaky* are not caused by your change. Check that you meant\n\
             any that are *newly skipped* or *deleted*. If a failure seems unrelated, add `--check-base`. If the run\n\
             says that confidence is low, run the whole suite. `--format json` gives the same as data, and\n\
             `impact why TEST {since}` explains a selection. If there is no map, run `impact record` once.\n"
        )
    }

    /// Says whether it wrote the file; one that exists is left alone.
    pub fn write_settings(&self, project: &Project) -> Result<bool> {
        let path = project.root.join(config::FILE_NAME);
        if path.symlink_metadata().is_ok() {
            return Ok(false);
        }
        // A JSON string is a TOML string too.
        let command = serde_json::Value::from(self.command.as_deref().unwrap_or("bundle exec rake test")).to_string();
        impact_selector::storage::write_atomically(&path, SETTINGS.replace("COMMAND", &command).as_bytes())
            .map(|()| true)
    }

    /// Appends the paragraph, unless the file has it, edited or not. Says whether it did.
    pub fn write_paragraph(&self, path: &Path) -> Result<bool> {
        let old = match std::fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(Error::io("read", path))?,
        };
        if old.contains(&0) {
            return Err(Error::usage(
                format!("{} is not UTF-8 text", path.display()),
                "save it as UTF-8, or name another file",
            ));
        }
        let known = String::from_utf8_lossy(&text::normalize(&old)).into_owned();
        if known.contains(MARK) {
            return Ok(false);
        }
        let gap = if known.is_empty() || known.ends_with("\n\n") {
            ""
        } else if known.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        let line_end = if old.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
        let added = format!("{gap}{}", self.paragraph()).replace('\n', line_end);
        let file = std::fs::File::options().append(true).create(true).open(path);
        file.and_then(|mut file| file.write_all(added.as_bytes())).map(|()| true).map_err(Error::io("write", path))
    }
}

fn frameworks_in(command: &str) -> Vec<&'static str> {
    let named = ["RSpec", "Cucumber"].into_iter().filter(|name| command.contains(&name.to_lowercase()));
    Some(Vec::from_iter(named)).filter(|named| !named.is_empty()).unwrap_or_else(|| vec!["Minitest"])
}

/// The project's file for agents, or the one that most of them read.
pub fn agents_file(project: &Project) -> PathBuf {
    let existing = AGENT_FILES.iter().map(|name| project.root.join(name)).find(|path| path.is_file());
    existing.unwrap_or_else(|| project.root.join(AGENT_FILES[0]))
}

fn default_branch(project: &Project) -> String {
    let target = |name: &str| {
        let output = project.repo.git(&["symbolic-ref", "--quiet", "--short", name]).ok()?;
        Some(String::from_utf8_lossy(&output).trim().to_owned())
    };
    let usual =
        ["main", "master", "trunk", "develop"].into_iter().flat_map(|name| [name.to_owned(), format!("origin/{name}")]);
    let of_remote =
        target("refs/remotes/origin/HEAD").into_iter().flat_map(|name| [name.replacen("origin/", "", 1), name]);
    let found = of_remote.chain(usual).find(|name| project.repo.commit(name).is_ok());
    found.or_else(|| target("HEAD")).unwrap_or_else(|| "main".into())
}
