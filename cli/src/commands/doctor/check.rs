//! One finding, with its cure.

use std::fmt::Display;

use impact_selector::Error;
use impact_selector::text::printable;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    /// Recording or selecting cannot work.
    Problem,
}

#[derive(Serialize)]
pub struct Check {
    name: &'static str,
    pub status: Status,
    finding: String,
    cure: Option<String>,
}

impl Check {
    pub fn ok(name: &'static str, finding: impl Display) -> Self {
        Self { name, status: Status::Ok, finding: finding.to_string(), cure: None }
    }

    pub fn warning(name: &'static str, finding: impl Display, cure: impl Display) -> Self {
        Self { name, status: Status::Warning, finding: finding.to_string(), cure: Some(cure.to_string()) }
    }

    pub fn problem(name: &'static str, finding: impl Display, cure: impl Display) -> Self {
        Self { status: Status::Problem, ..Self::warning(name, finding, cure) }
    }

    pub fn failed(name: &'static str, error: &Error) -> Self {
        Self::problem(name, &error.cause, &error.hint)
    }

    pub fn as_text(&self) -> String {
        let status = match self.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Problem => "problem",
        };
        let cure = self.cure.as_ref().map_or(String::new(), |cure| format!("{:20}cure: {}\n", "", printable(cure)));
        format!("{status:9}{:11}{}\n{cure}", self.name, printable(&self.finding))
    }
}
