//! Holds a map that was only ever refreshed to one that was recorded afresh: it has to catch all that the other does.

use std::ops::Range;

use rayon::prelude::*;
use serde_json::Value;

use crate::checkout::{Checkout, Tool};
use crate::grammar::{self, Construct};
use crate::history::{self, Version, branch};
use crate::model::Test;
use crate::player::is_selected;
use crate::random::Random;
use crate::runner::{self, Outcome};

const FRESH: &str = "../fresh.bin";
const EDITS: usize = 12;
const MOST_TRIES: usize = 50;

#[derive(Debug, Default)]
pub struct Score {
    pub histories: usize,
    pub refreshes: usize,
    pub edits: usize,
    /// How many tests the refreshed maps selected in all, and how many the fresh ones did.
    pub selected: [usize; 2],
    pub misses: Vec<String>,
}

impl Score {
    fn and(mut self, other: Self) -> Self {
        self.misses.extend(other.misses);
        Self {
            histories: self.histories + other.histories,
            refreshes: self.refreshes + other.refreshes,
            edits: self.edits + other.edits,
            selected: [0, 1].map(|side| self.selected[side] + other.selected[side]),
            misses: self.misses,
        }
    }
}

pub fn play(seeds: Range<u64>, commits: usize, tool: &Tool) -> Score {
    let grammar = grammar::constructs();
    seeds.into_par_iter().filter_map(|seed| history(&grammar, seed, commits, tool)).reduce(Score::default, Score::and)
}

/// The maps are compared after a commit that the seed chooses, and after the last.
fn history(grammar: &[Construct], seed: u64, commits: usize, tool: &Tool) -> Option<Score> {
    let (mut random, mut scratch, mut checkout) = (Random::new(seed), Checkout::new(), Checkout::new());
    let mut project = crate::compose::project(grammar, branch(&mut random));
    history::settle(&mut project, &mut scratch)?;
    let (mut version, midway) = (Version { project, made: Vec::new(), update: None }, 1 + random.below(commits));
    checkout.commit(&version.project);
    checkout.impact(tool, "record", &version.project).success();
    let mut score = Score { histories: 1, ..Score::default() };
    for number in 1..=commits {
        version = std::iter::repeat_with(|| version.commit(grammar, branch(&mut random), &mut scratch))
            .take(MOST_TRIES)
            .flatten()
            .next()?;
        checkout.commit(&version.project);
        // A test that needs another to have run before it may fail here.
        let refresh = checkout.impact(tool, "run --refresh --retries 0", &version.project);
        assert!(matches!(refresh.status.code(), Some(0 | 1)), "seed {seed}, commit {number}: {refresh}");
        score.refreshes += 1;
        if number == midway || number == commits {
            let _ = checkout.impact(tool, &format!("record --force --map {FRESH}"), &version.project);
            for nth in 0..EDITS {
                let edited = version.edit(grammar, branch(&mut random));
                let miss = compare(&mut checkout, tool, &edited, &mut score);
                score.misses.extend(miss.map(|it| format!("seed {seed}, commit {number}, edit {nth}: {it}")));
            }
            checkout.show(&version.project);
        }
    }
    Some(score)
}

/// The suite runs only if the fresh map selects a test that the refreshed one does not.
fn compare(checkout: &mut Checkout, tool: &Tool, edited: &Version, score: &mut Score) -> Option<String> {
    checkout.show(&edited.project);
    let (tests, selections) = (edited.project.tests(), [checkout.select(tool), checkout.select_by(tool, FRESH)]);
    let has = |selection: &Value, test: &Test| is_selected(selection, &test.file, &test.name);
    score.edits += 1;
    score.selected =
        [0, 1].map(|side| score.selected[side] + tests.iter().filter(|it| has(&selections[side], it)).count());
    let lacking = Vec::from_iter(tests.iter().filter(|test| has(&selections[1], test) && !has(&selections[0], test)));
    let missed = match (!lacking.is_empty()).then(|| checkout.run_suite(&edited.project))? {
        Outcome::Ran(failed) => lacking.into_iter().find(|test| failed.contains_key(&test.name))?.name.clone(),
        Outcome::DoesNotLoad => {
            let loads = |selection: &Value| {
                let files = crate::support::answers::column(&selection["tests"], "test").join(" ");
                files.is_empty() || checkout.run(&runner::files(&edited.project, &files)).is_green()
            };
            (loads(&selections[0]) && !loads(&selections[1])).then(|| "that the suite does not load".to_owned())?
        }
    };
    let reasons =
        selections[1]["tests"].as_array()?.iter().flat_map(|file| file["cases"].as_array().into_iter().flatten());
    let why = reasons.filter(|case| case["name"] == *missed).map(|case| case["reasons"].to_string()).next();
    Some(format!("it misses {missed}, which {}\n{}", why.unwrap_or_default(), checkout.diff()))
}
