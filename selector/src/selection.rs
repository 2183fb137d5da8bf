//! The result of `select`. It serializes as the JSON that `docs/commands.md` describes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use impact_engine::rank::seconds;
pub use impact_engine::{Confidence, How, SymbolReport};
use impact_engine::{Findings, Reason, rank};
use impact_map_format::Map;
pub use impact_model::Edit;
use serde::Serialize;

use crate::storage::seconds_now;
use crate::{text, wording};

const OLD_AFTER_DAYS: u64 = 90;
/// A map is far behind once this share of its source files, and this many, have changed.
const FAR_DRIFT: (f64, usize) = (0.25, 20);

/// Starts the warning that says the same for every change.
pub const LEFT_OUT: &str = "the recording left out";

pub type TestFile = rank::TestFile<Arc<str>>;
pub type TestCase = rank::TestCase<Arc<str>>;

#[derive(Clone, Debug, Serialize)]
pub struct Selection {
    pub schema: u32,
    pub confidence: Confidence,
    pub whole_suite: bool,
    pub suite: Suite,
    /// Best first. With `whole_suite` these are the tests to run first, not all that are needed.
    pub tests: Vec<TestFile>,
    pub files: Vec<FileReport>,
    pub symbols: Vec<SymbolReport>,
    pub gaps: Vec<Gap>,
    pub jev: Option<serde_json::Value>,
    pub warnings: Vec<String>,
    /// How many selected cases a limit left out.
    pub dropped: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<Plan>,
    /// What Jev said in favour of each test file that it did.
    #[serde(skip)]
    pub endorsed: BTreeMap<String, Arc<str>>,
}

impl Selection {
    pub(crate) fn new(map: &Map, findings: &Findings, tests: Vec<TestFile>) -> Self {
        let files = findings.files.iter().map(|it| FileReport {
            path: it.path.clone(),
            how: it.how,
            note: it.note.as_ref().map(wording::of),
        });
        let gaps = findings.gaps.iter().map(|it| Gap {
            path: it.path.clone(),
            symbol: it.symbol.clone(),
            reason: wording::of(&it.reason),
            is_untested: !matches!(
                it.reason,
                Reason::OutdatedTestsLeftOut(_)
                    | Reason::ReadersLeftOut(_)
                    | Reason::HoldersLeftOut(_)
                    | Reason::KeptByLibrary
            ),
        });
        let mut selection = Self {
            schema: 1,
            confidence: findings.confidence(),
            whole_suite: !findings.whole_suite.is_empty(),
            suite: Suite {
                files: map.info().test_files as usize,
                cases: map.case_count(),
                seconds: map.suite_seconds(),
            },
            tests,
            files: files.collect(),
            symbols: findings.symbols.clone(),
            gaps: gaps.collect(),
            jev: None,
            warnings: findings.warnings.clone(),
            dropped: 0,
            split: None,
            endorsed: BTreeMap::new(),
        };
        selection.judge_map(map, findings);
        selection
    }

    /// An old or partial map lowers the confidence.
    fn judge_map(&mut self, map: &Map, findings: &Findings) {
        let info = map.info();
        let days = seconds_now().saturating_sub(info.recorded_at) / 86_400;
        let is_far = findings.drifted_files >= FAR_DRIFT.1
            && findings.drifted_files as f64 >= FAR_DRIFT.0 * f64::from(info.source_files);
        let doubts = [
            (!info.partial.is_empty()).then(|| format!("the map is partial: {}", info.partial.join("; "))),
            (days > OLD_AFTER_DAYS).then(|| format!("the map is {days} days old")),
            is_far
                .then(|| format!("{} changed since the recording", text::count(findings.drifted_files, "source file"))),
        ];
        for doubt in doubts.into_iter().flatten() {
            self.confidence = Confidence::Low;
            self.warnings.push(format!("{doubt}; run `impact record` for a fresh one"));
        }
        if info.unrecorded_test_files > 0 && !self.files.is_empty() {
            let count = text::count(info.unrecorded_test_files as usize, "test file");
            self.warnings.push(format!("{LEFT_OUT} {count}, selected only by names and conventions"));
        }
        for (probe, hook) in info.lost_hooks().filter(|_| !self.files.is_empty()) {
            self.confidence = self.confidence.min(Confidence::Medium);
            self.warnings
                .push(format!("the recorder found no {hook}, so its `{probe}` probe saw too little; upgrade impact"));
        }
        let missing = |probe| format!("the map has no `{probe}` signal, so a wider rule stood in for it");
        self.warnings.extend(findings.unavailable.iter().map(missing));
    }

    pub fn cases(&self) -> impl Iterator<Item = &TestCase> {
        self.tests.iter().flat_map(|file| &file.cases)
    }

    pub fn seconds(&self) -> f64 {
        if self.whole_suite { self.suite.seconds } else { self.tests.iter().map(|file| file.seconds).sum() }
    }

    /// How many cases each tier has.
    pub fn tiers(&self) -> [usize; 3] {
        [1, 2, 3].map(|tier| self.cases().filter(|case| case.tier == tier).count())
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Suite {
    pub files: usize,
    pub cases: usize,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileReport {
    pub path: String,
    pub how: How,
    pub note: Option<String>,
}

/// Something changed, or calls what changed, and no test exercises it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gap {
    pub path: String,
    pub symbol: Option<String>,
    pub reason: String,
    /// It says that no test runs the code, which a run may prove wrong.
    #[serde(skip)]
    pub is_untested: bool,
}

/// How `--split` has divided a selection.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub part: usize,
    pub parts: usize,
    /// Of all parts together. Nodes that print different digests may lose tests between them.
    pub digest: String,
    /// The parts together are the whole suite.
    pub whole_suite: bool,
    /// The test files of all parts.
    pub files: usize,
    /// Those of the other parts.
    #[serde(skip)]
    pub others: Vec<String>,
    /// The expected time of each part.
    pub seconds: Vec<f64>,
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = if self.whole_suite { "the whole suite's " } else { "" };
        let files = text::count(self.files, "test file");
        write!(out, "this is only part {}/{} of {whole}{files}; plan digest {}", self.part, self.parts, self.digest)
    }
}
