//! Runs one `impact` command, and sees that it ends with the call that asked for it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use impact_selector::text::shortened;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

use crate::progress::Progress;

const KEPT_LINES: usize = 40;
const LONGEST_LINE: usize = 300;
/// A test may print without end, and never a newline.
const LONGEST_READ: u64 = 1 << 16;
/// A server that the suite leaves running may hold the pipe open.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// Many clients give up on a call that reports nothing for a while.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// Where and how the commands run.
pub struct Setting {
    pub binary: PathBuf,
    pub folder: PathBuf,
    /// What runs the suite; empty for the project's usual command.
    pub suite: Vec<String>,
    pub keeps_resident: bool,
}

pub struct Output<Document> {
    pub document: Document,
    /// The end of its standard error.
    pub last_lines: Vec<String>,
}

impl Setting {
    fn command(&self, words: &[String]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(words).current_dir(&self.folder).env_remove("CLICOLOR_FORCE").stdin(Stdio::null());
        command
    }

    /// The words with the suite's command after them.
    pub(crate) fn with_suite(&self, mut words: Vec<String>) -> Vec<String> {
        words.extend((!self.suite.is_empty()).then(|| "--".to_owned()).into_iter().chain(self.suite.clone()));
        words
    }

    /// Without a resident the tools are only slower, so nothing waits for one or minds its failure.
    pub(crate) fn start_resident(&self) {
        if self.keeps_resident {
            let mut serve = self.command(&self.with_suite(vec!["serve".into()]));
            let _ = serve.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        }
    }

    /// The error is for the agent to read.
    pub(crate) async fn ask<Document: DeserializeOwned>(
        &self,
        words: &[String],
        call: &RequestContext<RoleServer>,
    ) -> Result<Output<Document>, String> {
        let cannot_run = |error| {
            let (binary, folder) = (self.binary.display(), self.folder.display());
            format!("error: cannot run {binary} in {folder}: {error}\nhint: start `impact mcp` again")
        };
        let spawned = self.command(words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(cannot_run)?;
        let mut tether = Tether::to(&mut child).map_err(cannot_run)?;
        let (mut stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are pipes");
        let printed = tokio::spawn(async move {
            let mut bytes = Vec::new();
            stdout.read_to_end(&mut bytes).await.map(|_| bytes)
        });
        let (mut lines, mut tail, mut progress) = (lines_of(stderr), Tail::default(), Progress::of(call));
        let mut heartbeat = tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT, HEARTBEAT);
        let status = loop {
            tokio::select! {
                status = child.wait() => break status.map_err(cannot_run)?,
                () = call.ct.cancelled(), if !tether.is_cut() => tether.cut(),
                Some(line) = lines.recv() => {
                    progress.hear(&line).await;
                    tail.push(&line);
                }
                _ = heartbeat.tick() => progress.repeat().await,
            }
        };
        tether.release().await;
        let rest = async {
            while let Some(line) = lines.recv().await {
                tail.push(&line);
            }
        };
        let _ = tokio::time::timeout(LAST_WORDS, rest).await;
        let printed = printed.await.ok().and_then(Result::ok).unwrap_or_default();
        match serde_json::from_slice(&printed) {
            Ok(document) if matches!(status.code(), Some(0 | 1)) => Ok(Output { document, last_lines: tail.0.into() }),
            _ => Err(tail.complaint().unwrap_or_else(|| {
                format!("error: `impact {}` ended with {status}\nhint: run it in a terminal", words.join(" "))
            })),
        }
    }
}

fn lines_of(stream: impl AsyncRead + Unpin + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel(KEPT_LINES);
    tokio::spawn(async move {
        let (mut reader, mut line) = (BufReader::new(stream), Vec::new());
        while (&mut reader).take(LONGEST_READ).read_until(b'\n', &mut line).await.is_ok_and(|count| count > 0) {
            // It reads on when nobody listens, so that the writer is not ended by a broken pipe.
            let _ = sender.send(String::from_utf8_lossy(&line).trim_end().to_owned()).await;
            line.clear();
        }
    });
    receiver
}

#[derive(Default)]
struct Tail(VecDeque<String>);

impl Tail {
    fn push(&mut self, line: &str) {
        let line = crate::progress::without_count(line);
        if !line.is_empty() {
            self.0.push_back(shortened(line, LONGEST_LINE).into_owned());
            self.0.drain(..self.0.len().saturating_sub(KEPT_LINES));
        }
    }

    /// The command's own error, with its hint.
    fn complaint(&self) -> Option<String> {
        let start = self.0.iter().rposition(|line| line.starts_with("error: "))?;
        Some(Vec::from_iter(self.0.range(start..).map(String::as_str)).join("\n"))
    }
}

/// A shell that asks a command to wind up when its own input closes: on a cancellation, or if the server is killed.
struct Tether(Child);

impl Tether {
    fn to(child: &mut Child) -> std::io::Result<Self> {
        let id = child.id().expect("it has not been waited for").to_string();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"read -r _ || kill -TERM "$1""#, "impact-tether", &id]).process_group(0);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        shell.map(Self).inspect_err(|_| _ = child.start_kill())
    }

    fn cut(&mut self) {
        self.0.stdin = None;
    }

    fn is_cut(&self) -> bool {
        self.0.stdin.is_none()
    }

    async fn release(mut self) {
        if let Some(input) = &mut self.0.stdin {
            let _ = input.write_all(b"\n").await;
        }
        let _ = self.0.wait().await;
    }
}
