//! What a run is doing, on standard error.

use std::time::{Duration, Instant};

use impact_run::{Event, Round};
use impact_selector::record::progress_bar;
use impact_selector::text::{count, printable};
use indicatif::ProgressBar;

use crate::terminal::{tell, warn};

const MOST_FAILURES: usize = 3;
const COUNT_INTERVAL: Duration = Duration::from_secs(1);

pub struct Progress {
    has_bar: bool,
    /// While the runner runs.
    bar: Option<ProgressBar>,
    failures: usize,
    /// When the count was last given in words, if it is wanted so.
    counted_at: Option<Instant>,
}

impl Progress {
    pub fn new(has_bar: bool) -> Self {
        Self { has_bar, bar: None, failures: 0, counted_at: None }
    }

    pub fn counting(self, is_wanted: bool) -> Self {
        Self { has_bar: self.has_bar && !is_wanted, counted_at: is_wanted.then(Instant::now), ..self }
    }

    pub fn hear(&mut self, event: Event<'_>) {
        match event {
            Event::RoundBegan(round) => tell(&heading(round)),
            Event::Progress { done, total } if self.has_bar => {
                let bar = self.bar.get_or_insert_with(|| progress_bar().with_message("Running tests"));
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            }
            // `impact mcp` reads these words.
            Event::Progress { done, total }
                if self.counted_at.is_some_and(|at| done == 0 || done == total || at.elapsed() >= COUNT_INTERVAL) =>
            {
                self.counted_at = Some(Instant::now());
                tell(&format!("done with {done} of {total}"));
            }
            Event::Failed { name, path, .. } if self.failures < MOST_FAILURES => {
                self.failures += 1;
                self.aside(|| tell(&format!("failed: {} ({path})", printable(name))));
            }
            Event::BootEnded => self.bar.take().iter().for_each(ProgressBar::finish_and_clear),
            _ => warning(event).iter().for_each(|warning| warn(warning)),
        }
    }

    /// Takes the bar out of the way of some output.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

pub fn warning(event: Event<'_>) -> Option<String> {
    Some(match event {
        Event::RecordingFlawed(words) | Event::ResidentSays(words) => words.to_owned(),
        Event::BaseUnchecked(error) => format!("cannot check the base: {error}; {}", error.hint),
        Event::SavedMeanwhile(path) => {
            format!("{path} was saved while the tests ran, so those that use it will run again")
        }
        Event::NotRemembered(error) => format!("{error}; what this run learnt is not kept"),
        Event::RoundBegan(_)
        | Event::Progress { .. }
        | Event::Failed { .. }
        | Event::BootEnded
        | Event::Finished(_) => {
            return None;
        }
    })
}

fn heading(round: Round) -> String {
    match round {
        Round::WholeSuite => "running the whole suite".into(),
        Round::UnrecordedFiles => "running test files that are not recorded".into(),
        Round::Selected(tests) => format!("running {}", count(tests, "test")),
        Round::Retry(failures) => format!("retrying {}", count(failures, "failure")),
        Round::Replay(tests) => format!("running {} again in the same order", count(tests, "test")),
        Round::WithNeighbours(failures) => format!("running {} after the other tests", count(failures, "failure")),
        Round::WithoutFailures => "running the command without its failing tests, to explain its exit status".into(),
        Round::InFreshProcess => {
            "running them again in a fresh process, in case the resident's fork was at fault".into()
        }
        Round::AtBase(failures) => format!("running {} at the base", count(failures, "failure")),
    }
}
