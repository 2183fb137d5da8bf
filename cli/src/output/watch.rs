//! What `impact watch` shows around the output of its runs.

use std::collections::BTreeSet;

use anstyle::Style;
use impact_run::watch::{Cause, Event};
use impact_selector::Result;
use impact_selector::text::{number, printable};

use crate::terminal;

const MOST_FILES: usize = 3;

pub fn show(event: &Event<'_>) -> Result<()> {
    let words = match event {
        Event::Warning { message } => {
            terminal::warn(message);
            return Ok(());
        }
        Event::Started(cause) => return line(Style::new().bold(), &format!("\n== {}", heading(cause))),
        Event::Booting => "Booting the suite...",
        Event::Cancelled => "Cancelled.",
        Event::Waiting { has_keys: true } => "Waiting for a save. f: the failures again, a: everything, q: quit",
        Event::Waiting { has_keys: false } => "Waiting for a save.",
    };
    line(Style::new().dimmed(), words)
}

fn line(style: Style, words: &str) -> Result<()> {
    terminal::print_styled(&format!("{style}{words}{style:#}\n"))
}

fn heading(cause: &Cause) -> String {
    match cause {
        Cause::Start => "What has changed so far".to_owned(),
        Cause::Saved(files) => format!("Changed: {}", listed(files)),
        Cause::Again => "The failures again".to_owned(),
        Cause::Everything => "The whole suite".to_owned(),
    }
}

fn listed(files: &BTreeSet<String>) -> String {
    let mut names = Vec::from_iter(files.iter().take(MOST_FILES).map(|path| printable(path).into_owned()));
    names.extend((files.len() > MOST_FILES).then(|| format!("and {} more", number(files.len() - MOST_FILES))));
    names.join(", ")
}
