//! Runs a target on one seed after another, under limits on time and memory.
//!
//! `IMPACT_FUZZ_SEED` is the first seed, and `IMPACT_FUZZ_SECONDS` replaces the number of inputs by a time.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::mutate::Random;

const MOST_MEMORY: u64 = 1 << 30;
/// An input takes milliseconds. This leaves room for a loaded machine.
const HANG: Duration = Duration::from_secs(60);
const MOST_FAILURES: usize = 20;

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().unwrap_or_else(|_| panic!("{name} is not a whole number")))
}

/// Past the harness, which hides what a passing test prints and loses what an aborted one does.
fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Ends the process if the sender is silent for too long.
fn watchdog(target: &'static str) -> mpsc::Sender<u64> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut seed = 0;
        loop {
            match receiver.recv_timeout(HANG) {
                Ok(next) => seed = next,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    say(&format!("{target}: seed {seed} hangs"));
                    std::process::abort();
                }
            }
        }
    });
    sender
}

/// `attempt` panics at a fault, and otherwise says whether the reader took its input. Both answers have to
/// occur: a target whose inputs are all refused at the door tests little.
pub fn run(target: &'static str, inputs: u64, mut attempt: impl FnMut(&mut Random) -> bool) {
    let maximum = getrlimit(Resource::Data).maximum;
    setrlimit(Resource::Data, Rlimit { current: Some(MOST_MEMORY.min(maximum.unwrap_or(u64::MAX))), maximum }).unwrap();
    // A failed allocation or a stack overflow ends the process, and leaves only this note.
    let note = File::create(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{target}.seed"))).unwrap();
    let (first, seconds) = (setting("IMPACT_FUZZ_SEED").unwrap_or(0), setting("IMPACT_FUZZ_SECONDS"));
    let (started, alive) = (Instant::now(), watchdog(target));
    let goes_on = |seed: &u64| {
        seconds.map_or(seed - first < inputs, |seconds| *seed == first || started.elapsed().as_secs() < seconds)
    };
    let (mut counts, mut failures) = (BTreeMap::from([(false, 0), (true, 0)]), Vec::new());
    for seed in (first..).take_while(goes_on) {
        note.write_all_at(format!("{seed:<20}\n").as_bytes(), 0).unwrap();
        alive.send(seed).unwrap();
        match catch_unwind(AssertUnwindSafe(|| attempt(&mut Random::new(seed)))) {
            Ok(was_taken) => *counts.entry(was_taken).or_default() += 1,
            Err(_) => failures.push(seed),
        }
        if failures.len() == MOST_FAILURES {
            break;
        }
    }
    assert!(failures.is_empty(), "{target} fails on the seeds {failures:?}");
    match seconds {
        Some(_) => say(&format!("{target}: from seed {first}, {} taken and {} refused", counts[&true], counts[&false])),
        None => assert!(counts.values().all(|count| *count > 0), "{target} took all or nothing: {counts:?}"),
    }
}
