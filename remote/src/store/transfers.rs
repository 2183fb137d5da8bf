//! What all transfers share: limits, retries and progress.

use std::fmt::Display;
use std::time::Duration;

use impact_selector::config::remote::Settings;
use impact_selector::{Error, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Warn;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A transfer that trickles ends after this many time-outs' worth of time.
const TIMEOUTS_A_TRANSFER: u32 = 40;

pub type Attempt<T> = std::result::Result<T, Failure>;

pub struct Failure {
    error: Error,
    is_passing: bool,
}

impl Failure {
    /// One that another try may not meet.
    pub fn passing(cause: impl Display, hint: impl Display) -> Self {
        Self { error: Error::unable(cause, hint), is_passing: true }
    }

    pub fn lasting(cause: impl Display, hint: impl Display) -> Self {
        Error::unable(cause, hint).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, is_passing: false }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

#[derive(Clone, Copy)]
pub struct Transfers<'a> {
    /// For how long a server may be silent.
    pub silence: Duration,
    pub most_bytes: u64,
    pub warn: Warn<'a>,
    retries: u8,
}

impl<'a> Transfers<'a> {
    pub fn new(settings: &Settings, warn: Warn<'a>) -> Self {
        Self {
            silence: Duration::from_secs(settings.timeout.get().into()),
            most_bytes: u64::from(settings.max_megabytes.get()) * 1_000_000,
            retries: settings.retries,
            warn,
        }
    }

    pub fn longest(&self) -> Duration {
        self.silence * TIMEOUTS_A_TRANSFER
    }

    pub fn persist<T>(&self, attempt: impl Fn() -> Attempt<T>) -> Result<T> {
        let mut pause = FIRST_PAUSE;
        for _ in 0..self.retries {
            match attempt() {
                Err(Failure { error, is_passing: true }) => (self.warn)(format!("{error}; trying again")),
                outcome => return Ok(outcome?),
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(attempt()?)
    }

    pub fn check_size(&self, bytes: u64) -> Attempt<()> {
        if bytes <= self.most_bytes {
            return Ok(());
        }
        Err(Failure::lasting(
            format!("the transfer is over the size limit of {} MB", self.most_bytes / 1_000_000),
            "if a map can be that large, raise `max_megabytes` under [remote] in impact.toml",
        ))
    }
}

/// Shown only on a terminal, and only while it lives.
pub fn progress(action: &'static str, bytes: Option<u64>) -> ProgressBar {
    let template = if bytes.is_some() { "{msg} {bar:30} {bytes}/{total_bytes}" } else { "{msg} {spinner} {bytes}" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = bytes.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_message(action).with_finish(ProgressFinish::AndClear)
}
