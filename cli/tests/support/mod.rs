//! The helper behind every end-to-end test: a scratch git project in which shell scripts and
//! `impact` run with a fixed environment and a time limit.
//!
//! Whatever goes wrong panics, with the command and both of its streams in the message.
//! `IMPACT_TEST_RUBY` may name the `bin` folder of the Ruby to test with.

#![allow(dead_code, reason = "each test binary uses its own part of this module")]

pub mod answers;
pub mod postgres;
pub mod samples;
pub mod tools;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// The binary under test.
pub const IMPACT: &str = env!("CARGO_BIN_EXE_impact");

const TIME_LIMIT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// What it takes to find Ruby and its gems. Every other variable is dropped.
const INHERITED: &[&str] = &[
    "ASDF_DATA_DIR",
    "ASDF_RUBY_VERSION",
    "GEM_HOME",
    "GEM_PATH",
    "HOME",
    "LD_LIBRARY_PATH",
    "RBENV_ROOT",
    "RBENV_VERSION",
    "TMPDIR",
];

const FIXED: &[(&str, &str)] = &[
    ("GIT_AUTHOR_EMAIL", "dev@example.invalid"),
    ("GIT_AUTHOR_NAME", "Dev"),
    ("GIT_COMMITTER_EMAIL", "dev@example.invalid"),
    ("GIT_COMMITTER_NAME", "Dev"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("LC_ALL", "C.UTF-8"),
    ("TZ", "UTC"),
];

/// A git repository on branch `main`, with no commits, that ignores `tmp/` and `log/`.
///
/// Its parent folder is scratch space too, so `../elsewhere` is safe to use. Paths are relative
/// to the current folder, and scripts find `impact` on their `PATH`.
pub struct Project {
    scratch: TempDir,
    cwd: PathBuf,
    env: BTreeMap<OsString, OsString>,
    time_limit: Duration,
}

impl Project {
    pub fn new() -> Self {
        let project = Self::without_git();
        project.shell("git init -q -b main .").success();
        project.write(".gitignore", "tmp/\nlog/\n");
        project
    }

    /// An empty folder that is in no repository.
    pub fn without_git() -> Self {
        let scratch = TempDir::with_prefix("impact-test-").expect("create a scratch folder");
        let cwd = scratch.path().join("project");
        fs::create_dir(&cwd).expect("create the project's folder");

        let inherited = INHERITED.iter().filter_map(|name| Some((name.into(), env::var_os(name)?)));
        let fixed = FIXED.iter().map(|(name, value)| (name.into(), value.into()));
        let mut env: BTreeMap<_, _> = inherited.chain(fixed).collect();
        env.insert("PATH".into(), search_path());
        env.insert("XDG_CONFIG_HOME".into(), scratch.path().join("config").into());
        env.insert("GIT_CEILING_DIRECTORIES".into(), scratch.path().into());

        Self { scratch, cwd, env, time_limit: TIME_LIMIT }
    }

    /// Sets a variable for all later commands.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.into(), value.as_ref().into());
    }

    /// Sets how long each later command may take.
    pub fn set_time_limit(&mut self, limit: Duration) {
        self.time_limit = limit;
    }

    /// Changes the current folder as a shell would, without resolving symbolic links.
    pub fn cd(&mut self, path: impl AsRef<Path>) {
        for component in path.as_ref().components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.cwd.pop(),
                other => self.cwd.push(other),
            }
        }
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.cwd.join(path)
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        match fs::read_to_string(self.path(path)) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {path}: {error}"),
        }
    }

    /// Writes a file, and the folders above it.
    #[track_caller]
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let file = self.path(path);
        let folder = file.parent().expect("a file has a folder");
        if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&file, contents)) {
            panic!("cannot write {path}: {error}");
        }
    }

    /// Replaces `old`, which must occur exactly once in the file, by `new`.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        let count = text.matches(old).count();
        assert!(count == 1, "the edit matches {path} {count} times:\n{old}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Copies what `folder` holds into the current folder, and makes it writable.
    #[track_caller]
    pub fn copy_from(&self, folder: &Path) {
        if let Err(error) = copy_tree(folder, &self.cwd) {
            panic!("cannot copy {}: {error}", folder.display());
        }
    }

    /// Commits the whole working tree, changed or not.
    #[track_caller]
    pub fn commit(&self, message: &str) {
        self.run("git", &["add", "-A", ":/"]).success();
        self.run("git", &["commit", "-q", "--allow-empty", "-m", message]).success();
    }

    /// Runs a bash script, which stops at its first failing command.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Finished {
        self.run("bash", &["-ec", script])
    }

    #[track_caller]
    pub fn impact(&self, arguments: &[&str]) -> Finished {
        self.run(IMPACT, arguments)
    }

    #[track_caller]
    pub fn run(&self, program: &str, arguments: &[&str]) -> Finished {
        self.start(program, arguments).wait()
    }

    /// Starts a program in a process group of its own, for tests that interrupt it.
    #[track_caller]
    pub fn start(&self, program: &str, arguments: &[&str]) -> Running {
        // Files, unlike pipes, never fill up and are not held open by a stray grandchild.
        let capture = || NamedTempFile::new_in(&self.scratch).expect("create a capture file");
        let writer = |file: &NamedTempFile| -> File { file.as_file().try_clone().expect("share a capture file") };
        let (stdout, stderr) = (capture(), capture());
        let command = format!("{program} {}", arguments.join(" "));
        let spawned = Command::new(program)
            .args(arguments)
            .current_dir(&self.cwd)
            .env_clear()
            .envs(&self.env)
            .env("PWD", &self.cwd)
            .stdin(Stdio::null())
            .stdout(writer(&stdout))
            .stderr(writer(&stderr))
            .process_group(0)
            .spawn();
        match spawned {
            Ok(child) => Running { command, child, stdout, stderr, time_limit: self.time_limit },
            Err(error) => panic!("cannot start `{command}`: {error}"),
        }
    }
}

/// A started command. Dropping it unfinished kills its process group.
pub struct Running {
    command: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    time_limit: Duration,
}

impl Running {
    /// Signals the command and its children; `"INT"` is what Ctrl-C does.
    pub fn signal(&self, name: &str) {
        // The group may be gone already, which is as good.
        let _ = Command::new("bash")
            .args(["-c", &format!("kill -s {name} -- -{}", self.child.id())])
            .stderr(Stdio::null())
            .status();
    }

    /// Kills the command alone, as the kernel does when memory runs out.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
    }

    /// Waits for the command to end, and panics if it outlasts the time limit.
    #[track_caller]
    pub fn wait(mut self) -> Finished {
        let deadline = Instant::now() + self.time_limit;
        while self.is_running() && Instant::now() < deadline {
            thread::sleep(POLL_INTERVAL);
        }
        let timed_out = self.is_running();
        if timed_out {
            self.signal("KILL");
        }
        let text =
            |file: &NamedTempFile| String::from_utf8_lossy(&fs::read(file).expect("read a capture file")).into_owned();
        let finished = Finished {
            command: self.command.clone(),
            status: self.child.wait().expect("wait for a child"),
            stdout: text(&self.stdout),
            stderr: text(&self.stderr),
        };
        assert!(!timed_out, "no end after {:?}: {finished}", self.time_limit);
        finished
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.is_running() {
            self.signal("KILL");
            let _ = self.child.wait();
        }
    }
}

/// What a command printed, and how it ended.
#[must_use = "check how the command ended"]
pub struct Finished {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn success(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert!(self.status.code() == Some(code), "expected exit status {code}: {self}");
        self
    }

    /// Checks that standard output holds this text.
    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "expected {text:?} on standard output: {self}");
        self
    }

    /// Checks that standard error holds this text.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "expected {text:?} on standard error: {self}");
        self
    }

    /// Checks for an error that names `cause` and a next step, with no data beside it.
    #[track_caller]
    pub fn refuses(&self, code: i32, cause: &str) -> &Self {
        assert!(self.stdout.is_empty(), "expected nothing on standard output: {self}");
        self.exits(code).says(cause).says("hint:")
    }

    /// Standard output, which must be one JSON document.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}): {self}"),
        }
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "`{}` ended with {}", self.command.trim(), self.status)?;
        writeln!(f, "-- stdout\n{}", self.stdout.trim_end())?;
        write!(f, "-- stderr\n{}", self.stderr.trim_end())
    }
}

/// Makes `text` one word for the shell.
pub fn quote(text: &str) -> String {
    shlex::try_quote(text).expect("no argument holds a NUL").into_owned()
}

fn search_path() -> OsString {
    let ruby = env::var_os("IMPACT_TEST_RUBY").filter(|folder| !folder.is_empty());
    let inherited = env::var_os("PATH").unwrap_or_default();
    let folders = (ruby.map(PathBuf::from).into_iter())
        .chain(Path::new(IMPACT).parent().map(PathBuf::from))
        .chain(env::split_paths(&inherited));
    env::join_paths(folders).expect("no folder on PATH has a colon in its name")
}

fn copy_tree(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            copy_tree(&source, &target)?;
        } else {
            fs::copy(&source, &target)?;
            let mode = fs::metadata(&target)?.permissions().mode();
            fs::set_permissions(&target, fs::Permissions::from_mode(mode | 0o200))?;
        }
    }
    Ok(())
}
