//! The commits of a generated project, from the recorded one to the base of the edit. The tests pass in each.

use crate::checkout::{Checkout, Tool};
use crate::compose::{self, Composer};
use crate::edits::{self, Made, Occasion};
use crate::grammar::Construct;
use crate::model::{Id, Project};
use crate::random::Random;
use crate::runner::{self, Outcome};

const TRIES_FOR_A_COMMIT: usize = 3;

#[derive(Clone)]
pub struct Version {
    pub project: Project,
    /// What led here from the version before.
    pub made: Vec<Made>,
    /// The test part that `impact record --update` runs after this commit.
    pub update: Option<Id>,
}

#[derive(Clone)]
pub struct History(pub Vec<Version>);

impl Version {
    fn edited(&self, grammar: &[Construct], random: Random, occasion: Occasion) -> Self {
        let mut composer = Composer { project: self.project.clone(), random, grammar };
        let made = edits::make(&mut composer, occasion);
        Self { project: composer.project, made, update: None }
    }

    pub fn edit(&self, grammar: &[Construct], random: Random) -> Self {
        self.edited(grammar, random, Occasion::Uncommitted)
    }

    /// A next commit, in which the tests pass; nothing if this try gave none.
    pub fn commit(&self, grammar: &[Construct], random: Random, scratch: &mut Checkout) -> Option<Self> {
        let mut version = self.edited(grammar, random, Occasion::Commit);
        settle(&mut version.project, scratch).map(|()| version)
    }

    pub fn update_command(&self) -> Option<String> {
        let test = self.project.tests().into_iter().find(|test| Some(test.part) == self.update)?;
        Some(runner::files(&self.project, &test.file))
    }
}

impl History {
    pub fn generate(grammar: &[Construct], seed: u64, scratch: &mut Checkout) -> Option<Self> {
        let mut random = Random::new(seed);
        let mut project = compose::project(grammar, branch(&mut random));
        settle(&mut project, scratch)?;
        let mut history = Self(vec![Version { project, made: Vec::new(), update: None }]);
        for _ in 0..random.below(4) {
            let commit =
                (0..TRIES_FOR_A_COMMIT).find_map(|_| history.base().commit(grammar, branch(&mut random), scratch));
            let Some(commit) = commit else { continue };
            let update = (random.below(4) == 0).then(|| random.pick(&commit.project.tests()).part);
            history.0.push(Version { update, ..commit });
        }
        // Else a failure after an edit might not be the edit's.
        scratch.run_suite(&history.base().project).is_green().then_some(history)
    }

    pub fn base(&self) -> &Version {
        self.0.last().expect("a history has a commit")
    }

    /// Each of a seed's edits has numbers of its own, so that one can be played without the others.
    pub fn edit(&self, grammar: &[Construct], seed: u64, number: usize) -> Version {
        let random = branch(&mut Random::new(seed ^ (number as u64 + 1) << 48));
        self.base().edit(grammar, random)
    }

    /// Records the first commit and makes the others. Gives nothing if a recorded test fails.
    pub fn play(&self, tool: &Tool) -> Option<Checkout> {
        let mut checkout = Checkout::new();
        checkout.commit(&self.0[0].project);
        checkout.record(tool, &[], &runner::suite(&self.0[0].project))?;
        for version in &self.0[1..] {
            checkout.commit(&version.project);
            if let Some(command) = version.update_command() {
                checkout.record(tool, &["--update"], &command)?;
            }
        }
        Some(checkout)
    }
}

pub fn branch(random: &mut Random) -> Random {
    Random::new(random.below(usize::MAX) as u64)
}

/// Makes the tests expect what the code gives. Gives nothing if that is not enough to make them pass.
pub fn settle(project: &mut Project, scratch: &mut Checkout) -> Option<()> {
    let Outcome::Ran(failed) = scratch.run_suite(project) else { return None };
    let tests = project.tests();
    for (name, result) in failed {
        project.expected.insert(tests.iter().find(|test| test.name == name)?.id, result?);
    }
    (!tests.is_empty()).then_some(())
}
