//! A run under `impact watch`: the first failures in full as they come, and then what is left to say.

use anstyle::AnsiColor;
use impact_run::{Conclusion, Event};
use impact_selector::Result;

use super::progress::Progress;
use super::text;
use crate::terminal;

const MOST_AS_THEY_COME: usize = 3;

pub struct Live {
    progress: Progress,
    shown: Vec<(String, Vec<String>)>,
}

impl Live {
    pub fn new(progress: Progress) -> Self {
        Self { progress, shown: Vec::new() }
    }

    pub fn hear(&mut self, event: Event<'_>) -> Result<()> {
        let (red, green) = (AnsiColor::Red.on_default().bold(), AnsiColor::Green.on_default().bold());
        match event {
            Event::Failed { name, path, message, location, implicated } => {
                if self.shown.len() < MOST_AS_THEY_COME && self.shown.iter().all(|(other, _)| other != name) {
                    self.shown.push((name.to_owned(), implicated.to_vec()));
                    let failure = text::failure(name, location.unwrap_or(path), message, implicated);
                    self.progress.aside(|| terminal::print_styled(&format!("{red}Failed:{red:#} {failure}")))?;
                }
            }
            // The watcher tells of both.
            Event::SavedMeanwhile(_) => {}
            Event::Finished(report) if report.interrupted => {}
            Event::Finished(report) if report.conclusion() == Conclusion::NothingChanged => {
                terminal::print("Nothing has changed, so no test ran.\n")?
            }
            Event::Finished(report) => {
                let (all, style) =
                    (text::report_after(report, &self.shown), if report.has_failed() { red } else { green });
                let (details, summary) = all.split_at(all.trim_end().rfind('\n').map_or(0, |at| at + 1));
                terminal::print_styled(&format!("{details}{style}{}{style:#}\n", summary.trim_end()))?
            }
            _ => self.progress.hear(event),
        }
        Ok(())
    }
}
