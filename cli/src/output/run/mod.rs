//! The renderers of a run. Each hears the same events.

pub mod junit;
mod lines;
mod live;
mod progress;
mod text;

use std::path::PathBuf;

use impact_run::Event;
use impact_selector::{Error, Result};

pub use self::live::Live;
pub use self::progress::Progress;
use crate::terminal;

pub enum Renderer {
    Progress(Progress),
    Text,
    Json,
    Junit(PathBuf),
    /// Text, with each failure as it comes.
    Live(Live),
    /// One JSON object an event.
    Lines,
    /// Lists the files that the suite wrote, in this file.
    Written(PathBuf),
}

impl Renderer {
    pub fn hear(&mut self, event: Event<'_>) -> Result<()> {
        match (self, event) {
            (Self::Progress(progress), _) => progress.hear(event),
            (Self::Text, Event::Finished(report)) => terminal::print(&text::report(report))?,
            (Self::Json, Event::Finished(report)) => terminal::print_json(report)?,
            (Self::Junit(path), Event::Finished(report)) => junit::write(report, path)?,
            (Self::Live(live), _) => live.hear(event)?,
            (Self::Lines, _) => lines::of(event).iter().try_for_each(terminal::print_json)?,
            (Self::Written(path), Event::Finished(report)) => {
                std::fs::write(&*path, report.written.join("\0")).map_err(Error::io("write", path))?
            }
            _ => {}
        }
        Ok(())
    }
}
