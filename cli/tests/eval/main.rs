//! `impact eval`. GitHub and Jev are stand-ins; git, Ruby and the suites are real.

#[allow(dead_code, reason = "the tests of Jev use the rest")]
#[path = "../jev/stand_in.rs"]
mod stand_in;
#[path = "../support/mod.rs"]
mod support;

mod ci;
mod files;
mod history;
mod mutants;
mod reverts;

use serde_json::Value;
use support::Project;

impl Project {
    #[track_caller]
    fn eval(&self, arguments: &[&str]) -> Value {
        self.impact(&[&["eval", "--format", "json"], arguments].concat()).success().json()
    }

    #[track_caller]
    fn head(&self) -> String {
        self.shell("git rev-parse HEAD").success().stdout.trim().to_owned()
    }

    #[track_caller]
    fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).expect("the file is JSON")
    }

    /// Every file outside git's and `impact`'s own folders, with its content's hash and its time.
    fn snapshot(&self) -> String {
        let list = r"find . \( -name .git -o -name tmp \) -prune -o -type f -printf '%T@ ' -exec cksum {} \; | sort";
        self.shell(&format!("{list}; git rev-parse HEAD; git ls-files --stage")).success().stdout.clone()
    }
}
