//! The programs that impact works with.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use impact_run::suite::{Recorder, SuiteCommand, runner};
use impact_selector::{Error, Project, Result};

use super::check::Check;

const OLDEST_RUBY: (u32, u32) = (3, 1);
/// The first with `fetch --no-write-fetch-head`.
const OLDEST_GIT: (u32, u32) = (2, 29);

/// What a command prints, or why it failed.
fn answer(command: &mut Command) -> std::result::Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        return Ok(text(&output.stdout));
    }
    Err(text(&output.stderr).lines().next().map_or_else(|| output.status.to_string(), str::to_owned))
}

fn version_in(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    numbers.next().zip(numbers.next())
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

fn on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).find(|it| is_executable(it))
}

pub fn binary() -> Check {
    let is_script = |path: &PathBuf| {
        let mut start = [0; 2];
        std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
    };
    match on_path("impact").filter(is_script) {
        Some(script) => Check::warning(
            "impact",
            format!("{} is a script, so each call waits for its interpreter to start", script.display()),
            "ln -sf \"$(impact doctor --print binary)\" ~/.local/bin/impact, with that folder first on PATH",
        ),
        None => Check::ok("impact", env!("CARGO_PKG_VERSION")),
    }
}

pub fn git(project: Option<&Project>) -> Check {
    let version = match answer(Command::new("git").arg("--version")) {
        Ok(version) => version,
        Err(why) => return Check::problem("git", format!("cannot run git: {why}"), "install git, and put it on PATH"),
    };
    match project.map(|project| project.repo.head().map(|head| (head, project.repo.is_shallow()))) {
        Some(Err(error)) => Check::failed("git", &error),
        Some(Ok((None, _))) => Check::warning("git", "the repository has no commits", "commit the project"),
        _ if version_in(&version) < Some(OLDEST_GIT) => {
            Check::warning("git", format!("{version} cannot pull maps"), "install git 2.29 or later")
        }
        Some(Ok((_, true))) => Check::ok("git", format!("{version}; a shallow clone, where `--since-map` works")),
        _ => Check::ok("git", version),
    }
}

pub fn ruby() -> Check {
    let cure = "put CRuby 3.1 or later on PATH; selecting works without it";
    let script = "print RUBY_ENGINE, ' ', RUBY_VERSION";
    match answer(Command::new("ruby").args(["--disable-gems", "-e", script]).env_remove("RUBYOPT")) {
        Ok(ruby) if ruby.starts_with("ruby ") && version_in(&ruby) >= Some(OLDEST_RUBY) => Check::ok("ruby", ruby),
        Ok(ruby) => Check::problem("ruby", format!("{ruby} cannot be recorded"), cure),
        Err(why) => Check::problem("ruby", format!("cannot run ruby: {why}"), cure),
    }
}

/// Loads the recorder just as `record` would.
pub fn extension(project: &Project) -> Result<Check> {
    let recorder = Recorder::find()?;
    let shards = tempfile::tempdir().map_err(Error::io("write to", &std::env::temp_dir()))?;
    let mut ruby = Command::new("ruby");
    recorder.attach(&mut ruby, project, shards.path(), &[])?;
    let script = "abort 'no extension is built for Ruby ' + RUBY_VERSION unless defined?(ImpactRecorder::Session)";
    Ok(match answer(ruby.args(["-e", script]).current_dir(&project.root)) {
        Ok(_) => Check::ok("extension", format!("the recorder loads from {}", recorder.library.display())),
        Err(why) => Check::problem(
            "extension",
            format!("the recorder does not load: {why}"),
            "install the impact gem with this Ruby; in a checkout, run `bin/build-extension ruby`",
        ),
    })
}

pub fn runner(project: &Project) -> Result<Check> {
    let commands = runner::commands(project, &[])?;
    let shown = Vec::from_iter(commands.iter().map(shortened)).join(", then ");
    Ok(commands.iter().find_map(fault_of).unwrap_or_else(|| Check::ok("runner", shown)))
}

fn shortened(command: &SuiteCommand) -> String {
    command.to_string().chars().take(80).collect()
}

fn fault_of(command: &SuiteCommand) -> Option<Check> {
    let (program, shown) = (&command.words[0], shortened(command));
    let is_there =
        if program.contains('/') { is_executable(&command.folder.join(program)) } else { on_path(program).is_some() };
    if !is_there {
        let cure = "install it or make it executable, or set `command` in impact.toml";
        return Some(Check::problem("runner", format!("`{program}` cannot be run, for `{shown}`"), cure));
    }
    let check_bundle = || answer(Command::new("bundle").args(["check", "--dry-run"]).current_dir(&command.folder));
    let why = (program == "bundle").then(check_bundle)?.err()?;
    Some(Check::problem("runner", format!("`{shown}` lacks its gems: {why}"), "run `bundle install`"))
}
