//! A git remote. Each map is a commit without parents, under a ref that no clone fetches.
//!
//! git runs in the user's repository, for its remotes and credentials, but writes its objects to a
//! temporary folder: the repository gains no refs and no objects.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{IsTerminal, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use impact_selector::{Error, Project, Result};
use tempfile::TempDir;

use super::interface::Store;
use super::transfers::{Attempt, Failure, Transfers, progress};
use crate::Name;
use crate::address::{redact, shown};
use crate::name::is_object_id;

const FILE: &str = "map";
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const SETTINGS: [&str; 5] = [
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
    "fetch.unpackLimit=1",
    // A map shares no history with the project, so there is nothing to compare.
    "fetch.negotiationAlgorithm=noop",
];
const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "impact"),
    ("GIT_AUTHOR_EMAIL", "impact@example.invalid"),
    ("GIT_COMMITTER_NAME", "impact"),
    ("GIT_COMMITTER_EMAIL", "impact@example.invalid"),
];
const PUSH: [&str; 6] =
    ["push", "--progress", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"];
const FETCH: [&str; 8] = [
    "fetch",
    "--progress",
    "--no-tags",
    "--no-prune",
    "--no-filter",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--refmap=",
];
/// What git says when another try would end the same way.
const LASTING: [&str; 7] = [
    "Authentication failed",
    "could not read Username",
    "Permission denied",
    "returned error: 40",
    "not found",
    "does not appear to be a git repository",
    "declined",
];

pub struct Git<'a> {
    remote: String,
    /// Ends in a slash.
    namespace: String,
    top: &'a Path,
    own_objects: String,
    objects: TempDir,
    transfers: Transfers<'a>,
}

impl<'a> Git<'a> {
    pub fn new(remote: String, app: &str, project: &'a Project, transfers: Transfers<'a>) -> Result<Self> {
        let top = project.repo.top();
        let own = project.repo.git(&["rev-parse", "--git-path", "objects"])?;
        let own = top.join(String::from_utf8_lossy(&own).trim_end_matches('\n'));
        // Quoted, since a colon would end the path.
        let own_objects = format!("\"{}\"", own.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""));
        let objects = TempDir::with_prefix("impact-objects-").map_err(Error::io("write to", &std::env::temp_dir()))?;
        Ok(Self { remote, namespace: format!("refs/impact/{app}"), top, own_objects, objects, transfers })
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Attempt<Vec<u8>> {
        let cannot_run = |error| Failure::lasting(format!("cannot run git: {error}"), "install git 2.29 or later");
        let scratch = || tempfile::tempfile().map_err(Error::io("write to", &std::env::temp_dir()));
        let (mut stdin, stdout, stderr) = (scratch()?, scratch()?, scratch()?);
        stdin.write_all(input).and_then(|()| stdin.rewind()).map_err(cannot_run)?;
        let mut command = Command::new("git");
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .current_dir(self.top)
            .envs(IDENTITY)
            .env("GIT_OBJECT_DIRECTORY", self.objects.path())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &self.own_objects)
            .env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
            .env("GIT_HTTP_LOW_SPEED_TIME", self.transfers.silence.as_secs().to_string())
            .env("LC_ALL", "C")
            .stdin(stdin)
            .stdout(stdout.try_clone().map_err(cannot_run)?)
            .stderr(stderr.try_clone().map_err(cannot_run)?);
        if !std::io::stdin().is_terminal() {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        let mut child = command.spawn().map_err(cannot_run)?;
        let status = self.watch(&mut child, arguments[0], &stderr).inspect_err(|_| {
            // It may have ended by itself meanwhile.
            let _ = child.kill().and_then(|()| child.wait());
        })?;
        if status.success() {
            return contents(stdout).map_err(cannot_run);
        }
        Err(self.failure(arguments[0], &String::from_utf8_lossy(&contents(stderr).map_err(cannot_run)?)))
    }

    /// Waits for git, for as long as it shows signs of life and stays within the limits.
    fn watch(&self, child: &mut Child, action: &str, stderr: &File) -> Attempt<ExitStatus> {
        let bar = (action == "fetch").then(|| progress("Downloading", None));
        // Someone at a terminal may be typing a passphrase.
        let silence = if std::io::stdin().is_terminal() { self.transfers.longest() } else { self.transfers.silence };
        let (started, stored) = (Instant::now(), size_of_folder(self.objects.path()));
        let (mut heard_at, mut heard) = (started, (0, 0));
        loop {
            let ended = child.try_wait().map_err(Error::io("wait for", Path::new("git")))?;
            let received = size_of_folder(self.objects.path()).saturating_sub(stored);
            if let Some(bar) = &bar {
                bar.set_position(received);
                self.transfers.check_size(received)?;
            }
            if let Some(status) = ended {
                return Ok(status);
            }
            let signs = (received, stderr.metadata().map_or(0, |it| it.len()));
            if std::mem::replace(&mut heard, signs) != signs {
                heard_at = Instant::now();
            }
            if heard_at.elapsed() > silence || started.elapsed() > self.transfers.longest() {
                return Err(Failure::passing(
                    format!("`git {action}` timed out on {}", shown(&self.remote)),
                    "check the network, or raise `timeout` under [remote] in impact.toml",
                ));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn failure(&self, action: &str, said: &str) -> Failure {
        let is_progress = |line: &&str| line.trim().is_empty() || line.contains('\r') || line.ends_with("done.");
        let lines: Vec<&str> = said.lines().filter(|line| !is_progress(line)).collect();
        let said = redact(&lines[lines.len().saturating_sub(6)..].join("\n"));
        let cause = format!("`git {action}` failed on {}: {said}", shown(&self.remote));
        let hint = "see that `git ls-remote` reaches it, and that a push may write to refs/impact/";
        if LASTING.iter().any(|sign| said.contains(sign)) {
            Failure::lasting(cause, hint)
        } else {
            Failure::passing(cause, hint)
        }
    }

    fn line(&self, arguments: &[&str], input: &[u8]) -> Attempt<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, input)?).trim_end().to_owned())
    }

    /// Each map whose name matches, with the id of its commit.
    fn refs(&self, pattern: &str) -> Attempt<BTreeMap<Name, String>> {
        let listed = self.line(&["ls-remote", "--", &self.remote, &format!("{}{pattern}", self.namespace)], b"")?;
        let parse = |line: &str| {
            let (id, reference) = line.split_once('\t').filter(|(id, _)| is_object_id(id))?;
            Some((Name::parse(reference.strip_prefix(&self.namespace)?)?, id.to_owned()))
        };
        Ok(listed.lines().filter_map(parse).collect())
    }

    fn push(&self, refspecs: &[String]) -> Attempt<()> {
        let refspecs: Vec<&str> = refspecs.iter().map(String::as_str).collect();
        self.run(&[&PUSH[..], &["--", &self.remote], &refspecs].concat(), b"").map(drop)
    }
}

impl Store for Git<'_> {
    fn list(&self, _: &[String]) -> Attempt<Vec<Name>> {
        Ok(self.refs("*")?.into_keys().collect())
    }

    fn get(&self, name: &Name) -> Attempt<Option<Vec<u8>>> {
        let Some(commit) = self.refs(&name.to_string())?.remove(name) else { return Ok(None) };
        self.run(&[&FETCH[..], &["--", &self.remote, &format!("{}{name}", self.namespace)]].concat(), b"")?;
        let blob = format!("{commit}:{FILE}");
        self.transfers.check_size(self.line(&["cat-file", "-s", &blob], b"")?.parse().unwrap_or(u64::MAX))?;
        self.run(&["cat-file", "blob", &blob], b"").map(Some)
    }

    fn put(&self, name: &Name, packed: &[u8]) -> Attempt<()> {
        let blob = self.line(&["hash-object", "-w", "--no-filters", "--stdin"], packed)?;
        let tree = self.line(&["mktree"], format!("100644 blob {blob}\t{FILE}\n").as_bytes())?;
        let message = format!("Test map of {}", name.commit);
        let commit = self.line(&["commit-tree", "--no-gpg-sign", "-m", &message, &tree], b"")?;
        // Forced, since an attempt whose answer was lost may have made the ref.
        self.push(&[format!("+{commit}:{}{name}", self.namespace)])
    }

    fn remove(&self, names: &[Name]) -> Attempt<()> {
        let refspecs: Vec<String> = names.iter().map(|name| format!(":{}{name}", self.namespace)).collect();
        refspecs.chunks(200).try_for_each(|some| self.push(some))
    }
}

fn contents(mut file: File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn size_of_folder(folder: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => size_of_folder(&entry.path()),
        found => found.map_or(0, |it| it.len()),
    };
    folder.read_dir().into_iter().flatten().flatten().map(size).sum()
}
