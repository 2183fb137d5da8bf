//! What each tool takes, and the command that it stands for. The comments on fields are what an agent reads.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

const USUAL_LIMIT: usize = 10;
const HIGHEST_LIMIT: usize = 100;

/// A command's words. A value is joined to its option, so that none can pass for an option itself.
struct Words(Vec<String>);

impl Words {
    fn of(command: &str) -> Self {
        Self(vec![command.to_owned(), "--format=json".to_owned()])
    }

    fn values<'a>(mut self, option: &str, values: impl IntoIterator<Item = &'a String>) -> Self {
        self.0.extend(values.into_iter().map(|value| format!("--{option}={value}")));
        self
    }

    fn switch(mut self, option: &str, is_on: bool) -> Self {
        self.0.extend(is_on.then(|| format!("--{option}")));
        self
    }

    fn ending_with(mut self, subject: &str) -> Vec<String> {
        self.0.extend(["--".to_owned(), subject.to_owned()]);
        self.0
    }
}

pub fn limit(asked: Option<usize>) -> usize {
    asked.unwrap_or(USUAL_LIMIT).clamp(1, HIGHEST_LIMIT)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = crate::schema::without_formats)]
pub struct Select {
    /// A branch or commit, such as "main": the change is all since the merge base. Default: the uncommitted edits.
    since: Option<String>,
    /// Look for changes only in these paths.
    #[serde(default)]
    files: Vec<String>,
    /// Paths or symbols, such as "Invoice#total", to treat as changed: for an edit that is only planned.
    #[serde(default)]
    assume: Vec<String>,
    /// The most entries in each list of the answer. Default: 10.
    #[schemars(range(min = 1, max = HIGHEST_LIMIT))]
    pub limit: Option<usize>,
}

impl Select {
    pub fn words(&self) -> Vec<String> {
        Words::of("select").values("since", &self.since).values("files", &self.files).values("assume", &self.assume).0
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = crate::schema::without_formats)]
pub struct Run {
    /// A branch or commit, such as "main": the change is all since the merge base. Default: the uncommitted edits.
    since: Option<String>,
    /// Look for changes only in these paths.
    #[serde(default)]
    files: Vec<String>,
    /// Stop at the first failure that the change caused.
    #[serde(default)]
    fail_fast: bool,
    /// Run only the likeliest tests that fit in this time, such as "30s" or "2m". The next call goes on from there.
    budget: Option<String>,
    /// Also run the tests that have passed on the same code.
    #[serde(default)]
    rerun: bool,
    /// Run the failures without the change too, to see whether it caused them.
    #[serde(default)]
    check_base: bool,
    /// Add the last lines that the tests printed.
    #[serde(default)]
    pub show_output: bool,
    /// The most entries in each list of the answer. Default: 10.
    #[schemars(range(min = 1, max = HIGHEST_LIMIT))]
    pub limit: Option<usize>,
}

impl Run {
    pub fn words(&self) -> Vec<String> {
        let words = Words::of("run").switch("progress", true).values("since", &self.since);
        let words = words.values("files", &self.files).values("budget", &self.budget);
        words.switch("fail-fast", self.fail_fast).switch("rerun", self.rerun).switch("check-base", self.check_base).0
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = crate::schema::without_formats)]
pub struct Why {
    /// A test file, "file:line", or all or part of a test's name.
    test: String,
    /// A branch or commit, such as "main": the change is all since the merge base. Default: the uncommitted edits.
    since: Option<String>,
    /// Paths or symbols to treat as changed.
    #[serde(default)]
    assume: Vec<String>,
    /// The most entries in each list of the answer. Default: 10.
    #[schemars(range(min = 1, max = HIGHEST_LIMIT))]
    pub limit: Option<usize>,
}

impl Why {
    pub fn words(&self) -> Vec<String> {
        Words::of("why").values("since", &self.since).values("assume", &self.assume).ending_with(&self.test)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = crate::schema::without_formats)]
pub struct Who {
    /// A file, "file:line", or a method, class or constant, such as "Invoice#total".
    target: String,
    /// The most entries in each list of the answer. Default: 10.
    #[schemars(range(min = 1, max = HIGHEST_LIMIT))]
    pub limit: Option<usize>,
}

impl Who {
    pub fn words(&self) -> Vec<String> {
        Words::of("who").ending_with(&self.target)
    }
}
