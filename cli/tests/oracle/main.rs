//! An oracle for selection: it generates Ruby projects and edits, runs every test, and compares the failures with
//! what `impact select` chose. It knows `impact` only by its command line. `README.md` here says how to add to it.
//!
//!     generate   families/ -> grammar -> compose, edits -> model -> render
//!     play       history, in a checkout
//!     judge      judge; a miss goes on to shrink and scenario
//!
//! `sequences` holds `impact run` to the same projects, and `refreshes` a map that refreshes itself.
//!
//! As a test it plays a few fixed seeds; `benches/oracle` plays any number.

mod campaign;
mod checkout;
mod compose;
mod edits;
#[path = "../scenarios/failures.rs"]
mod failures;
mod grammar;
mod history;
mod judge;
mod leaks;
mod model;
#[path = "../scenarios/player.rs"]
mod player;
#[path = "../fuzz/mutate.rs"]
#[allow(dead_code, reason = "only its numbers are needed here")]
mod random;
mod refreshes;
mod render;
#[path = "../scenarios/resident.rs"]
mod resident;
mod runner;
mod scenario;
#[path = "../scenarios/script.rs"]
mod script;
mod sequences;
mod shrink;
#[path = "../support/mod.rs"]
mod support;
mod tally;

use std::fs;
use std::io::Write;
use std::path::Path;

use campaign::{Plan, Seeds};
use checkout::Tool;

/// Minitest with a fresh map, Minitest after three commits, and RSpec after an update.
const FIXED_SEEDS: &[u64] = &[7, 12, 20];

fn setting(name: &str) -> Option<usize> {
    let text = std::env::var(format!("IMPACT_ORACLE_{name}")).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is not a whole number: {text}")))
}

fn plan(seeds: Seeds, folder: &Path) -> Plan {
    let tool = Tool { binary: support::IMPACT.into(), select_options: &[] };
    Plan { seeds, edits: 0..12, jobs: 1, shrinks_of_a_kind: 1, shrink_attempts: 50, tool, folder: folder.into() }
}

/// The plan that `benches/oracle` asks for, if it is the caller.
fn bench_plan(folder: &Path) -> Option<Plan> {
    let (breaking_edits, first) = (setting("COUNT")?, setting("SEED")? as u64);
    let usual = plan(Seeds::From { first, breaking_edits }, &folder.join(first.to_string()));
    Some(Plan {
        edits: setting("EDIT").map_or(0..40, |edit| edit..edit + 1),
        jobs: setting("JOBS").unwrap_or(usual.jobs).max(1),
        shrinks_of_a_kind: setting("SHRINK").unwrap_or(usual.shrinks_of_a_kind),
        tool: Tool { binary: std::env::var("IMPACT_ORACLE_BINARY").unwrap_or(usual.tool.binary), ..usual.tool },
        ..usual
    })
}

#[test]
fn no_failing_test_is_missed_at_high_confidence() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("oracle");
    let bench = bench_plan(&folder);
    let is_bench = bench.is_some();
    let tally = campaign::run(&bench.unwrap_or_else(|| plan(Seeds::These(FIXED_SEEDS), &folder)));
    if is_bench {
        // Past the harness, which hides what a passing test prints.
        let _ = writeln!(std::io::stderr(), "{tally}");
    } else {
        assert!(tally.unusable_seeds.is_empty() && tally.breaking * 2 > tally.edits, "too little was tried\n{tally}");
        assert!(tally.high * 2 > tally.breaking && tally.mean_share() < 0.7, "too much was selected\n{tally}");
    }
    assert!(tally.passes(), "{}", if is_bench { "see above".into() } else { tally.to_string() });
}

#[test]
fn no_run_is_green_on_a_change_that_breaks_the_suite() {
    let (first, count) = (setting("SEED").unwrap_or(1) as u64, setting("SEQUENCES"));
    let binary = std::env::var("IMPACT_ORACLE_BINARY").unwrap_or(support::IMPACT.into());
    let mut score = sequences::play(first..first + count.unwrap_or(6) as u64, &Tool { binary, select_options: &[] });
    let false_greens = std::mem::take(&mut score.false_greens);
    if count.is_some() {
        let sequences::Score { sequences, runs, red_trees, greens, .. } = score;
        let _ = writeln!(
            std::io::stderr(),
            "{sequences} sequences, {runs} runs: {red_trees} on a broken tree, of which {} exited 0; {greens} others exited 0",
            false_greens.len()
        );
    }
    assert!(false_greens.is_empty(), "{}", false_greens.join("\n\n"));
    assert!(count.is_some() || (score.red_trees > 3 && score.greens > 3), "too little was tried: {score:?}");
}

#[test]
fn a_refreshed_map_catches_all_that_a_fresh_one_does() {
    let (first, count) = (setting("SEED").unwrap_or(1) as u64, setting("HISTORIES"));
    let binary = std::env::var("IMPACT_ORACLE_BINARY").unwrap_or(support::IMPACT.into());
    let (seeds, commits) = (first..first + count.unwrap_or(2) as u64, count.map_or(5, |_| 20));
    let mut score = refreshes::play(seeds, commits, &Tool { binary, select_options: &[] });
    let misses = std::mem::take(&mut score.misses);
    if count.is_some() {
        let _ = writeln!(std::io::stderr(), "{score:?}: {} missed", misses.len());
    }
    assert!(misses.is_empty(), "{}", misses.join("\n\n"));
    assert!(score.selected[1] > 0, "too little was tried: {score:?}");
}

#[test]
fn a_selection_that_was_cut_short_is_a_miss_and_shrinks_to_a_scenario() {
    let first_miss = |edits, shrink_attempts| {
        let folder = tempfile::tempdir().unwrap();
        let tool = Tool { binary: support::IMPACT.into(), select_options: &["--max", "1"] };
        let plan = Plan { edits, shrink_attempts, tool, ..plan(Seeds::These(&FIXED_SEEDS[..1]), folder.path()) };
        let tally = campaign::run(&plan);
        let miss = tally.misses.first().unwrap_or_else(|| panic!("nothing was missed\n{tally}"));
        (miss.edit, fs::read_to_string(&miss.scenario).unwrap())
    };
    let (edit, whole) = first_miss(0..6, 0);
    let (_, shrunk) = first_miss(edit..edit + 1, 12);
    assert!(shrunk.len() * 4 < whole.len() * 3, "from {} bytes to {}", whole.len(), shrunk.len());

    let play = |text: &str| player::play(&script::steps(text), Path::new("no bases"));
    let complaint = play(&shrunk).unwrap_err();
    assert!(complaint.contains("MISSED"), "{complaint}");
    assert_eq!(play(&shrunk.replace(" --max 1", "")), Ok(()));
}
