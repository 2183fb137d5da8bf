//! What cuts a ranking short, or divides it.

pub mod budget;
pub mod split;

use std::time::Duration;

use crate::change::Change;
use crate::selection::{Confidence, seconds};
use crate::{Mapped, Result, Selection, text};

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub most_files: Option<usize>,
    pub least_score: Option<f64>,
    pub budget: Option<Duration>,
    pub split: Option<split::Part>,
}

impl Limits {
    pub fn apply(&self, mapped: Mapped<'_>, change: &Change, selection: &mut Selection) -> Result<()> {
        // These do not shorten the whole suite.
        if !selection.whole_suite {
            self.cut(selection);
        }
        if let Some(budget) = self.budget {
            budget::apply(mapped, change, budget, selection)?;
        }
        self.split.map_or(Ok(()), |part| split::apply(mapped, change, part, selection))
    }

    fn cut(&self, selection: &mut Selection) {
        let size = |selection: &Selection| selection.tests.iter().map(|file| file.cases.len().max(1)).sum::<usize>();
        let before = size(selection);
        if let Some(least) = self.least_score {
            selection.tests.retain(|file| file.score >= least);
            for file in &mut selection.tests {
                let count = file.cases.len();
                file.cases.retain(|case| case.score >= least);
                file.whole_file &= file.cases.len() == count;
                file.seconds = seconds(&file.cases);
            }
        }
        selection.tests.truncate(self.most_files.unwrap_or(usize::MAX));
        selection.dropped = before - size(selection);
        if selection.dropped > 0 {
            selection.confidence = selection.confidence.min(Confidence::Medium);
            selection
                .warnings
                .push(format!("a limit left out {} that the change may break", text::count(selection.dropped, "test")));
        }
    }
}
