//! The renderers of a run. Each hears the same events.

pub mod junit;
mod progress;
mod text;

use std::path::Path;

use impact_run::Event;
use impact_selector::Result;

pub use self::progress::Progress;
use crate::terminal;

pub enum Renderer<'a> {
    Progress(Progress),
    Text,
    Json,
    Junit(&'a Path),
}

impl Renderer<'_> {
    pub fn hear(&mut self, event: Event<'_>) -> Result<()> {
        match (self, event) {
            (Self::Progress(progress), _) => progress.hear(event),
            (Self::Text, Event::Finished(report)) => terminal::print(&text::report(report))?,
            (Self::Json, Event::Finished(report)) => terminal::print_json(report)?,
            (Self::Junit(path), Event::Finished(report)) => junit::write(report, path)?,
            _ => {}
        }
        Ok(())
    }
}
