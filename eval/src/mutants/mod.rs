//! Makes faults, and runs the real suite on each in a scratch copy to learn what it breaks.

mod kinds;
mod sample;

use std::path::PathBuf;
use std::time::Duration;

use impact_selector::text::{count, duration};
use impact_selector::{Error, Result, Selector};

use crate::entries;
use crate::faults::Fault;
use crate::scratch::Scratch;
use crate::trial::{Skipped, skip};

pub struct Options {
    pub count: usize,
    pub seed: u64,
    /// Empty for the command in the settings, or else the usual one.
    pub command: Vec<String>,
    /// The files and folders to mutate; none means all.
    pub paths: Vec<String>,
    pub time_limit: Option<Duration>,
    pub out: Option<PathBuf>,
}

/// The mutants that some test failed on, which are also written to a faults file, and the others.
pub fn run(selector: &Selector, options: &Options, tell: &mut dyn FnMut(String)) -> Result<(Vec<Fault>, Vec<Skipped>)> {
    let project = &selector.project;
    let mutants = sample::mutants(selector, &options.paths, options.count, options.seed)?;
    if mutants.is_empty() {
        let hint = "record a suite that runs the project's code, and check `--files`";
        return Err(Error::unable("found no code to mutate", hint));
    }
    let out = match &options.out {
        Some(path) => path.clone(),
        None => project.state_folder()?.join("faults.json"),
    };
    entries::check_place(&out)?;
    let mut scratch = Scratch::new(
        selector,
        &options.command,
        None,
        "any faults found so far are in the faults file, for `--faults`",
    )?;
    tell(format!("running the suite without a fault, then with each of {}", count(mutants.len(), "mutant")));
    let clean = scratch.run_clean()?;
    let limit = options.time_limit.unwrap_or(clean.patience());
    tell(format!("{} ran; a mutant may take {}", count(clean.cases, "test"), duration(limit.as_secs_f64())));

    let (total, mut faults, mut skipped) = (mutants.len(), Vec::new(), Vec::new());
    for (index, mut mutant) in mutants.into_iter().enumerate() {
        let place = format!("mutant {}/{total}, {} at {}:{}", index + 1, mutant.kind, mutant.path, mutant.line);
        match scratch.run_with(&mutant, limit)?.new_failures(&clean) {
            Ok(fails) => {
                tell(format!("{place}: {} failed", count(fails.values().map(|names| names.len()).sum(), "test")));
                mutant.fails = fails;
                faults.push(mutant);
                // Hours of runs should survive an interruption.
                entries::write(&out, &faults)?;
            }
            Err(reason) => {
                tell(format!("{place}: {reason}"));
                skipped.push(skip(&mutant.id, reason));
            }
        }
    }
    entries::write(&out, &faults)?;
    let out = out.strip_prefix(&project.folder).unwrap_or(&out).display();
    tell(format!("{out} holds {}; `--faults` scores them again", count(faults.len(), "fault")));
    Ok((faults, skipped))
}
