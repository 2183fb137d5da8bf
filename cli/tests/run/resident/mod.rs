//! `impact serve`, and the commands that attach to it.

mod databases;
mod lifetime;
mod selection;
mod staleness;

use std::ops::Deref;

use serde_json::Value;

use crate::support::Project;
use crate::support::answers::items;

/// A project with a resident, which ends with it.
pub struct Served(Project);

impl Served {
    #[track_caller]
    pub fn new(project: Project) -> Self {
        project.impact(&["serve"]).success();
        Self(project)
    }

    /// One class with one method, `App.value`, which has to give 1. The helper ends with `boot`.
    fn app(boot: &str, value: &str) -> Project {
        let source = format!("module App\n  def self.value\n    {value}\n  end\nend\n");
        let project = Project::app(&source, &[("value", "assert_equal 1, App.value")]);
        project.write("test/test_helper.rb", project.read("test/test_helper.rb") + boot);
        project
    }

    fn recorded(project: Project) -> Self {
        project.commit_and_record();
        Self::new(project)
    }

    #[track_caller]
    fn status(&self) -> Value {
        self.impact(&["serve", "--status", "--format", "json"]).success().json()["resident"].take()
    }

    fn forks(&self) -> u64 {
        self.status()["forks"].as_u64().unwrap()
    }

    /// The resident's pid, then those of its checkpoints.
    fn pids(&self) -> Vec<u64> {
        let status = self.status();
        [&status].into_iter().chain(items(&status["checkpoints"])).map(|it| it["pid"].as_u64().unwrap()).collect()
    }

    #[track_caller]
    fn settle(&self) {
        self.impact(&["serve"]).success();
    }

    /// Runs the whole suite, and says whether a fork did it.
    #[track_caller]
    fn runs_all(&self, settings: &str, status: i32) -> bool {
        let before = self.forks();
        self.shell(&format!("{settings} impact run --rerun --retries 0 --assume test/app_test.rb")).exits(status);
        self.forks() > before
    }
}

impl Deref for Served {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.impact(&["serve", "--stop"]);
    }
}

/// Waits until none of these runs. One that nobody has reaped counts as gone.
#[track_caller]
pub fn await_end(project: &Project, pids: &[u64]) {
    let list = Vec::from_iter(pids.iter().map(u64::to_string)).join(",");
    project.shell(&format!("while ps -o stat= -p {list} | grep -qv Z; do sleep 0.02; done")).success();
}
