//! The answers of `select` and `who`.

use impact_selector::text::{count, duration, number};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};

use super::{Few, line};

const MOST_CASES: usize = 3;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Confidence {
    High,
    Medium,
    Low,
}

/// As the commands print it.
#[derive(Deserialize)]
pub struct Selection {
    pub confidence: Confidence,
    pub whole_suite: bool,
    suite: Suite,
    tests: Vec<TestFile>,
    files: Vec<ChangedFile>,
    symbols: Vec<Named>,
    gaps: Vec<Gap>,
    warnings: Vec<String>,
    pub dropped: usize,
}

#[derive(Deserialize)]
struct Suite {
    cases: usize,
    seconds: f64,
}

#[derive(Deserialize)]
struct TestFile {
    test: String,
    seconds: f64,
    reasons: Vec<String>,
    whole_file: bool,
    cases: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct ChangedFile {
    path: String,
    how: String,
    note: Option<String>,
}

#[derive(Deserialize)]
struct Gap {
    path: String,
    symbol: Option<String>,
    reason: String,
}

impl Selection {
    /// What to say in place of a result, if there is no change.
    pub fn lack_of_change(&self) -> Option<&'static str> {
        (self.files.is_empty() && self.tests.is_empty())
            .then_some("Nothing has changed, so no test is selected. For a branch's commits, give `since`.")
    }

    /// "17 of 5,073 tests in 3 files, about 24 s"
    fn size(&self) -> String {
        let suite = count(self.suite.cases, "test");
        if self.whole_suite {
            return format!("the whole suite: {suite}, about {}", duration(self.suite.seconds));
        }
        let cases = number(self.tests.iter().map(|file| file.cases.len()).sum());
        let seconds = duration(self.tests.iter().fold(0.0, |sum, file| sum + file.seconds));
        format!("{cases} of {suite} in {}, about {seconds}", count(self.tests.len(), "file"))
    }

    fn tests(&self, limit: usize) -> Few<Tests> {
        Few::of(&self.tests, limit, |file| Tests {
            file: file.test.clone(),
            whole_file: file.whole_file,
            reason: file.reasons.first().map(|reason| line(reason)),
            cases: Few::of(&file.cases, MOST_CASES, |case| line(&case.name)),
        })
    }

    pub fn gaps(&self, limit: usize) -> Few<String> {
        let wide = self.files.iter().filter(|file| file.how == "whole_suite");
        let wide = wide.map(|file| (&file.path, file.note.as_deref().unwrap_or("it selects the whole suite")));
        let gaps = self.gaps.iter().map(|gap| (gap.symbol.as_ref().unwrap_or(&gap.path), gap.reason.as_str()));
        Few::of(wide.chain(gaps), limit, |(subject, reason)| line(&format!("{subject}: {reason}")))
    }

    pub fn warnings(&self, limit: usize) -> Vec<String> {
        self.warnings.iter().take(limit).map(|warning| line(warning)).collect()
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Tests {
    file: String,
    /// All of the file is needed, also cases that are not named.
    whole_file: bool,
    reason: Option<String>,
    cases: Few<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(transform = crate::schema::without_formats)]
pub struct Selected {
    summary: String,
    /// At `low`, tests that are not selected may fail too.
    confidence: Confidence,
    /// Everything has to run; `tests` are only those to run first.
    whole_suite: bool,
    /// The changed methods, classes and constants.
    changed: Few<String>,
    /// The likeliest to fail come first.
    tests: Few<Tests>,
    /// What no test exercises, or could not be traced.
    #[serde(skip_serializing_if = "Few::is_empty")]
    gaps: Few<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Selected {
    pub fn of(selection: &Selection, limit: usize) -> Self {
        Self {
            summary: selection.lack_of_change().map_or_else(|| format!("Selected {}.", selection.size()), Into::into),
            confidence: selection.confidence,
            whole_suite: selection.whole_suite,
            changed: Few::of(&selection.symbols, limit, |symbol| line(&symbol.name)),
            tests: selection.tests(limit),
            gaps: selection.gaps(limit),
            warnings: selection.warnings(limit),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(transform = crate::schema::without_formats)]
pub struct Users {
    summary: String,
    /// Every test depends on it.
    whole_suite: bool,
    /// The closest come first.
    tests: Few<Tests>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Users {
    pub fn of(selection: &Selection, limit: usize) -> Self {
        let summary = if selection.tests.is_empty() && !selection.whole_suite {
            "No recorded test exercises it.".to_owned()
        } else {
            format!("It is exercised by {}.", selection.size())
        };
        let (tests, warnings) = (selection.tests(limit), selection.warnings(limit));
        Self { summary, whole_suite: selection.whole_suite, tests, warnings }
    }
}
