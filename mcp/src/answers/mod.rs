//! What each tool gives: a command's JSON, cut to fit a model's context. The comments on fields are what an agent reads.

pub mod run;
pub mod select;
pub mod why;

use impact_selector::text::{count, shortened};
use rmcp::schemars::{self, JsonSchema};
use serde::Serialize;

const LONGEST_LINE: usize = 240;
const LONGEST_MESSAGE: usize = 1000;
const MOST_LINES: usize = 12;

/// The first entries of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Few<Entry> {
    /// How many there are in all.
    total: usize,
    first: Vec<Entry>,
}

impl<Entry> Few<Entry> {
    fn of<Whole>(all: impl IntoIterator<Item = Whole>, limit: usize, cut: impl FnMut(Whole) -> Entry) -> Self {
        let mut all = all.into_iter();
        let first: Vec<_> = all.by_ref().take(limit).map(cut).collect();
        Self { total: first.len() + all.count(), first }
    }

    fn is_empty(&self) -> bool {
        self.total == 0
    }
}

pub fn line(text: &str) -> String {
    shortened(text, LONGEST_LINE).into_owned()
}

/// Keeps both ends of a long message.
fn message(text: &str) -> String {
    let mut lines: Vec<String> = text.lines().filter(|it| !it.trim().is_empty()).map(line).collect();
    if lines.len() > MOST_LINES + 1 {
        let middle = MOST_LINES / 2..lines.len() - MOST_LINES / 2;
        let gap = format!("... {} ...", count(middle.len(), "more line"));
        lines.splice(middle, [gap]);
    }
    shortened(&lines.join("\n"), LONGEST_MESSAGE).into_owned()
}
