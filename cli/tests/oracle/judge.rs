//! Compares what an edit broke with what was selected for it.

use serde_json::{Value, json};

use crate::checkout::{Checkout, Tool};
use crate::model::{Project, Test};
use crate::player::is_selected;
use crate::runner::{self, Outcome};
use crate::support::answers::column;

/// Of an edit that broke something.
pub struct Verdict {
    /// Empty if the suite does not load.
    pub failed: Vec<Test>,
    pub miss: Option<Miss>,
    /// A test was left out that fails only after other tests, which is a limit that the manual states.
    pub depends_on_order: bool,
    pub confidence: String,
    pub is_whole_suite: bool,
    /// Of the test cases.
    pub share: f64,
}

#[derive(Clone, PartialEq)]
pub enum Miss {
    /// The first test that fails and is not selected.
    Test(String),
    /// The suite does not load, yet the selected files pass.
    Load,
}

/// Gives nothing if the edited project's tests pass.
pub fn judge(checkout: &mut Checkout, tool: &Tool, edited: &Project) -> Option<Verdict> {
    let outcome = checkout.run_suite(edited);
    (!outcome.is_green())
        .then(|| compare(edited, &outcome, &checkout.select(tool), |command| !checkout.run(command).is_green()))
}

fn compare(edited: &Project, outcome: &Outcome, selection: &Value, fails: impl Fn(&str) -> bool) -> Verdict {
    let tests = edited.tests();
    let is_in = |test: &&Test| is_selected(selection, &test.file, &test.name);
    let mut verdict = Verdict {
        failed: Vec::new(),
        miss: None,
        depends_on_order: false,
        confidence: selection["confidence"].as_str().expect("a selection has a confidence").into(),
        is_whole_suite: selection["whole_suite"] == true,
        share: tests.iter().filter(is_in).count() as f64 / tests.len().max(1) as f64,
    };
    match outcome {
        Outcome::DoesNotLoad => {
            let files = column(&selection["tests"], "test").join(" ");
            let is_caught = verdict.is_whole_suite || !files.is_empty() && fails(&runner::files(edited, &files));
            verdict.miss = (!is_caught).then_some(Miss::Load);
        }
        Outcome::Ran(failed) => {
            verdict.failed = tests.into_iter().filter(|test| failed.contains_key(&test.name)).collect();
            assert_eq!(verdict.failed.len(), failed.len(), "the model lacks one of {failed:?}");
            let left_out: Vec<&Test> = verdict.failed.iter().filter(|test| !is_in(test)).collect();
            let missed = left_out.iter().find(|test| fails(&runner::alone(edited, &test.name)));
            verdict.miss = missed.map(|test| Miss::Test(test.name.clone()));
            verdict.depends_on_order = missed.is_none() && !left_out.is_empty();
        }
    }
    verdict
}

#[test]
fn a_failure_is_caught_only_by_a_selection_that_shows_it() {
    let project = crate::compose::project(&crate::grammar::constructs(), crate::random::Random::new(1));
    let Test { file, name, .. } = &project.tests()[0];
    let with = |case: &str| json!({"confidence": "high", "tests": [{"test": file, "cases": [{"name": case}]}]});
    let miss = |outcome: &Outcome, selection: Value, fails| compare(&project, outcome, &selection, |_| fails).miss;

    let failure = Outcome::Ran([(name.clone(), None)].into());
    assert!(miss(&failure, with(name), true).is_none());
    assert!(miss(&failure, with("another"), true) == Some(Miss::Test(name.clone())));
    assert!(compare(&project, &failure, &with("another"), |_| false).depends_on_order);

    assert!(miss(&Outcome::DoesNotLoad, with(name), true).is_none());
    assert!(miss(&Outcome::DoesNotLoad, with(name), false) == Some(Miss::Load));
    assert!(miss(&Outcome::DoesNotLoad, json!({"confidence": "high", "tests": []}), true) == Some(Miss::Load));
}
