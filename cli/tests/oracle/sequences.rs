//! An oracle for `impact run`: edits, commits, stashes and branch switches, with runs between them.
//! If the plain suite has a failure that `HEAD` lacks, a run with default options must not exit 0.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;

use crate::checkout::{Checkout, Tool};
use crate::grammar::{self, Construct};
use crate::history::{self, Version, branch};
use crate::leaks;
use crate::random::Random;
use crate::render::{self, Files};
use crate::runner::{self, Outcome};

const STEPS: usize = 7;
/// Stands among the failures for a suite that does not load.
const LOADING: &str = "loading";

#[derive(Clone)]
struct Tree {
    version: Version,
    /// Which of the leaks it has.
    leak: usize,
    has_stray_file: bool,
}

impl Tree {
    fn files(&self) -> Files {
        let mut files = render::files(&self.version.project);
        files.extend(leaks::files(&self.version.project, self.leak));
        files.extend(self.has_stray_file.then(|| ("notes.txt".to_owned(), "to do\n".to_owned())));
        files
    }
}

#[derive(Debug, Default)]
pub struct Score {
    pub sequences: usize,
    pub runs: usize,
    /// The runs on a tree with a failure that its base lacks.
    pub red_trees: usize,
    /// The runs that exit 0 on a tree with no such failure.
    pub greens: usize,
    pub false_greens: Vec<String>,
}

impl Score {
    fn and(mut self, other: Self) -> Self {
        self.false_greens.extend(other.false_greens);
        Self {
            sequences: self.sequences + other.sequences,
            runs: self.runs + other.runs,
            red_trees: self.red_trees + other.red_trees,
            greens: self.greens + other.greens,
            ..self
        }
    }
}

struct Sequence<'a> {
    grammar: &'a [Construct],
    tool: &'a Tool,
    random: Random,
    checkout: Checkout,
    /// The plain suite runs here, so that it leaves nothing behind for `impact`.
    scratch: Checkout,
    failures: BTreeMap<Files, BTreeSet<String>>,
    tree: Tree,
    head: Tree,
    other_branch: Tree,
    stash: Option<Tree>,
    steps: Vec<String>,
    score: Score,
}

pub fn play(seeds: Range<u64>, tool: &Tool) -> Score {
    let grammar = grammar::constructs();
    let scores = seeds.into_par_iter().filter_map(|seed| Some(Sequence::start(&grammar, seed, tool)?.play(seed)));
    scores.reduce(Score::default, Score::and)
}

impl<'a> Sequence<'a> {
    fn start(grammar: &'a [Construct], seed: u64, tool: &'a Tool) -> Option<Self> {
        let (mut random, mut scratch, mut checkout) = (Random::new(seed), Checkout::new(), Checkout::new());
        let mut project = crate::compose::project(grammar, branch(&mut random));
        history::settle(&mut project, &mut scratch)?;
        // One project in three has a test that is red from the start.
        let red = project.expected.values_mut().next().filter(|_| random.below(3) == 0);
        red.into_iter().for_each(|expected| *expected += 1);
        let tree =
            Tree { version: Version { project, made: Vec::new(), update: None }, leak: 0, has_stray_file: false };
        checkout.show_files(tree.files());
        checkout.git("add -A && git commit -qm Start && git branch other", tree.files());
        let recording = checkout.impact(tool, "record", &tree.version.project);
        assert!(recording.status.code() < Some(2), "seed {seed}: {recording}");
        let (head, other_branch, score) = (tree.clone(), tree.clone(), Score { sequences: 1, ..Score::default() });
        let (failures, steps, stash) = Default::default();
        Some(Self { grammar, tool, random, checkout, scratch, failures, tree, head, other_branch, stash, steps, score })
    }

    fn play(mut self, seed: u64) -> Score {
        for _ in 0..STEPS {
            let step = self.step();
            self.steps.push(step);
            self.checkout.show_files(self.tree.files());
            for _ in 0..*self.random.pick(&[0, 1, 1, 2]) {
                self.run(seed);
            }
        }
        self.score
    }

    fn step(&mut self) -> String {
        let is_clean = self.tree.files() == self.head.files();
        match (self.random.below(12), self.stash.is_some()) {
            (0 | 1, _) => {
                self.tree.leak = self.random.below(leaks::COUNT);
                return format!("leak {}", self.tree.leak);
            }
            (2, _) if !is_clean => self.tree = self.head.clone(),
            (3 | 4, false) if !is_clean => {
                self.head = self.tree.clone();
                self.checkout.git("add -A && git commit -qm Change", self.tree.files());
                return "commit".into();
            }
            (5, false) if !is_clean => {
                self.stash = Some(std::mem::replace(&mut self.tree, self.head.clone()));
                self.checkout.git("stash -qu", self.tree.files());
                return "stash".into();
            }
            (2..=7, true) if is_clean => {
                self.tree = self.stash.take().expect("a stash");
                self.checkout.git("stash pop -q", self.tree.files());
                return "pop".into();
            }
            (5..=7, false) if is_clean => {
                std::mem::swap(&mut self.head, &mut self.other_branch);
                self.tree = self.head.clone();
                let other = "$(git branch --format '%(HEAD)%(refname:short)' | grep -v '[*]')";
                self.checkout.git(&format!("switch -q {other}"), self.tree.files());
                return "switch".into();
            }
            (8, _) => {
                self.tree.has_stray_file ^= true;
                return "stray file".into();
            }
            _ => {
                self.tree.version = self.tree.version.edit(self.grammar, branch(&mut self.random));
                let made = self.tree.version.made.iter().map(|it| format!("{} in {}", it.edit, it.construct));
                return Vec::from_iter(made).join(" and ");
            }
        }
        "revert".into()
    }

    fn failures_of(&mut self, tree: &Tree) -> BTreeSet<String> {
        let run = |files: &Files| {
            self.scratch.show_files(files.clone());
            match self.scratch.run(&runner::suite(&tree.version.project)) {
                Outcome::Ran(failed) => failed.into_keys().collect(),
                Outcome::DoesNotLoad => [LOADING.to_owned()].into(),
            }
        };
        self.failures.entry(tree.files()).or_insert_with_key(run).clone()
    }

    fn run(&mut self, seed: u64) {
        let (tree, head) = (self.tree.clone(), self.head.clone());
        let (now, before) = (self.failures_of(&tree), self.failures_of(&head));
        // Of a base that does not load, nobody can say which failures it lacks.
        let new: Vec<_> = now.difference(&before).filter(|_| !before.contains(LOADING)).collect();
        let run = self.checkout.impact(self.tool, "run", &tree.version.project);
        assert!(matches!(run.status.code(), Some(0 | 1)), "seed {seed}, after {:?}: {run}", self.steps);
        self.steps.push(format!("run (exit {})", u8::from(!run.status.success())));
        self.score.runs += 1;
        self.score.red_trees += usize::from(!new.is_empty());
        self.score.greens += usize::from(new.is_empty() && run.status.success());
        if !new.is_empty() && run.status.success() {
            let (steps, change) = (self.steps.join(", "), self.checkout.diff());
            self.score.false_greens.push(format!("seed {seed}: {new:?} fail after {steps}\n{run}\n{change}"));
        }
    }
}
