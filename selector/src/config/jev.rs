//! The `[jev]` table: every question that Jev is asked, and every threshold on its answers.
//! The thresholds are untuned.

use std::time::Duration;

use serde::Deserialize;

use impact_engine::globs::Globs;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: String,
    /// From this probability a candidate is kept or added.
    pub keep: Threshold,
    /// From this probability the most direct candidate goes first.
    pub most_direct: Threshold,
    /// From this probability the whole suite runs.
    pub whole_suite: Threshold,
    /// Whether weak picks may be dropped from a large selection.
    pub may_drop: bool,
    /// For all tries together.
    pub deadline: Deadline,
    /// Further files whose contents are never sent.
    pub withhold: Globs,
    pub questions: Questions,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: "jev-1.13.0".into(),
            keep: Threshold(0.5),
            most_direct: Threshold(0.5),
            whole_suite: Threshold(0.8),
            may_drop: true,
            deadline: Deadline(Duration::from_secs(10)),
            withhold: Globs::default(),
            questions: Questions::default(),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Questions {
    /// Yes or no, for each candidate. `{test}` stands for its path.
    exercises: String,
    /// A choice among the candidates.
    pub most_direct: String,
    /// What the choice's `none` means.
    pub none: String,
    /// Yes or no.
    pub whole_suite: String,
}

impl Default for Questions {
    fn default() -> Self {
        Self {
            exercises: "Does the test file {test} exercise what the change modifies?".into(),
            most_direct: "Which candidate test file is most directly written for what the change modifies?".into(),
            none: "No candidate is written for what the change modifies.".into(),
            whole_suite: "Does every test in the project depend on what the change modifies?".into(),
        }
    }
}

impl Questions {
    /// The model never sees a question's key, so the path has to be in its text.
    pub fn exercises(&self, test: &str) -> String {
        if self.exercises.contains("{test}") {
            self.exercises.replace("{test}", test)
        } else {
            format!("{} The test file is {test}", self.exercises)
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Threshold(pub f64);

impl TryFrom<f64> for Threshold {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        if (0.0..=1.0).contains(&value) { Ok(Self(value)) } else { Err("a threshold is a number from 0 to 1") }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Deadline(pub Duration);

impl TryFrom<f64> for Deadline {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let is_sensible = (0.1..=60.0).contains(&seconds);
        is_sensible.then(|| Self(Duration::from_secs_f64(seconds))).ok_or("the deadline is from 0.1 to 60 seconds")
    }
}
