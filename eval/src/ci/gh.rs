//! GitHub, through its `gh` command.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use impact_selector::storage::write_atomically;
use impact_selector::{Error, Project, Result, text};
use serde::Deserialize;

use super::options::Options;

const FIELDS: &str =
    "databaseId,attempt,conclusion,status,createdAt,displayTitle,event,headBranch,headSha,url,workflowName";
const UPGRADE: &str = "upgrade the GitHub CLI to a release of April 2025 or later";
/// What `gh` says of a log that GitHub no longer keeps.
const SIGNS_OF_EXPIRY: [&str; 4] = ["http 410", "http 404", "log not found", "logs have expired"];

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub database_id: u64,
    pub head_sha: String,
    attempt: Option<u32>,
    conclusion: Option<String>,
    created_at: Option<String>,
    pub display_title: Option<String>,
    event: Option<String>,
    pub head_branch: Option<String>,
    pub url: Option<String>,
    pub workflow_name: Option<String>,
}

impl Run {
    /// Forks' branches may share a name, and `gh` does not list the fork. A pull request's runs all bear its title.
    pub fn pull_request(&self) -> Option<&str> {
        self.display_title.as_deref().filter(|_| self.event.as_deref().is_some_and(|it| it.starts_with("pull_request")))
    }

    pub fn has_passed(&self) -> bool {
        self.conclusion.as_deref() == Some("success")
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("failure" | "timed_out"))
    }
}

pub enum Log {
    Text(String),
    Expired,
    /// With what `gh` said.
    Failed(String),
}

fn gh(project: &Project, arguments: &[&str]) -> Result<Output> {
    let mut command = Command::new("gh");
    command.args(arguments).current_dir(&project.root).stdin(Stdio::null());
    command.env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
    command.output().map_err(|error| {
        Error::unable(format!("cannot run `gh`: {error}"), "install the GitHub CLI, then run `gh auth login`")
    })
}

fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    if said.is_empty() { format!("`gh` gave no answer ({})", output.status) } else { said }
}

/// The newest runs, oldest first.
pub fn runs(project: &Project, options: &Options) -> Result<Vec<Run>> {
    let limit = options.limit.to_string();
    let mut arguments = vec!["run", "list", "--limit", &limit, "--json", FIELDS];
    arguments.extend(options.workflow.iter().flat_map(|workflow| ["--workflow", workflow]));
    arguments.extend(options.branch.iter().flat_map(|branch| ["--branch", branch]));
    let output = gh(project, &arguments)?;
    if !output.status.success() {
        let is_old = complaint(&output).contains("Unknown JSON field");
        let hint = if is_old { UPGRADE } else { "check the workflow's name, and `gh auth status`" };
        return Err(Error::unable(format!("`gh run list` failed: {}", complaint(&output)), hint));
    }
    let mut runs: Vec<Run> = serde_json::from_slice(&text::normalize(&output.stdout))
        .map_err(|error| Error::unable(format!("`gh run list` did not give a list of runs: {error}"), UPGRADE))?;
    runs.reverse();
    runs.sort_by(|one, other| one.created_at.cmp(&other.created_at));
    Ok(runs)
}

/// The log of a run's failed jobs. Only a whole download is kept.
pub fn log(project: &Project, run: &Run, cache: &Path) -> Result<Log> {
    let kept = cache.join(format!("{}-{}.log", run.database_id, run.attempt.unwrap_or(1)));
    let as_text = |bytes: &[u8]| Log::Text(String::from_utf8_lossy(bytes).into_owned());
    if let Ok(bytes) = std::fs::read(&kept) {
        return Ok(as_text(&bytes));
    }
    let output = gh(project, &["run", "view", &run.database_id.to_string(), "--log-failed"])?;
    if output.status.success() && !output.stdout.trim_ascii().is_empty() {
        write_atomically(&kept, &output.stdout)?;
        return Ok(as_text(&output.stdout));
    }
    let is_empty = output.status.success() && output.stderr.trim_ascii().is_empty();
    let said = if is_empty { format!("it is empty; {UPGRADE}") } else { complaint(&output) };
    let has_expired = SIGNS_OF_EXPIRY.iter().any(|sign| said.to_lowercase().contains(sign));
    Ok(if has_expired { Log::Expired } else { Log::Failed(said) })
}
