//! Cuts a miss down: takes things out of all its versions at once, and keeps each cut after which it still misses.

use std::collections::BTreeSet;
use std::mem::discriminant;

use crate::checkout::{Checkout, Tool};
use crate::history::{History, Version, settle};
use crate::judge::{Miss, Verdict, judge};
use crate::model::{Id, Part, Project, Role, Value};

pub struct Finding {
    pub history: History,
    pub edit: Version,
    pub verdict: Verdict,
}

#[derive(Clone, Copy)]
enum Cut {
    /// Records a commit later.
    FirstCommit,
    Updates,
    Layout,
    /// Leaves a part as the last commit has it.
    Edit(Id),
    /// With the parts that build on it. Calls to them become numbers.
    Part(Id),
    /// A node or a file.
    Text(Id),
}

impl Finding {
    /// The confidence, how far the map is behind, the family that was edited, and how.
    pub fn kind(&self) -> String {
        let map = match &self.history.0[1..] {
            [] => "fresh",
            later if later.iter().any(|version| version.update_command().is_some()) => "updated",
            _ => "behind",
        };
        let made = &self.edit.made[0];
        let family = made.construct.split('/').next().unwrap_or_default();
        format!("{}-{map}-{family}-{}", self.verdict.confidence, made.edit)
    }
}

struct Shrinker<'a> {
    best: Finding,
    attempts_left: usize,
    tool: &'a Tool,
    scratch: Checkout,
}

/// An attempt costs a recording and a few runs of the suite at most.
pub fn shrink(finding: Finding, tool: &Tool, attempts: usize) -> Finding {
    let mut shrinker = Shrinker { best: finding, attempts_left: attempts, tool, scratch: Checkout::new() };
    // The cuts that gain most come first, and the later ones are chosen from what is left.
    let rounds: [fn(&Finding) -> Vec<Cut>; 9] = [
        commits,
        edits,
        passing_test_files,
        other_test_files,
        unused_parts,
        other_cases,
        other_parts,
        |_| vec![Cut::Layout],
        statements,
    ];
    for round in rounds {
        shrinker.cut(&round(&shrinker.best));
    }
    shrinker.best
}

impl Shrinker<'_> {
    /// Tries all the cuts together, and failing that each half.
    fn cut(&mut self, cuts: &[Cut]) {
        if cuts.is_empty() || self.attempts_left == 0 {
            return;
        }
        self.attempts_left -= 1;
        match self.attempt(cuts) {
            Some(smaller) => self.best = smaller,
            None if cuts.len() > 1 => cuts.chunks(cuts.len().div_ceil(2)).for_each(|half| self.cut(half)),
            None => {}
        }
    }

    fn attempt(&mut self, cuts: &[Cut]) -> Option<Finding> {
        let (mut history, mut edit) = (self.best.history.clone(), self.best.edit.clone());
        for &cut in cuts {
            match cut {
                Cut::FirstCommit => _ = history.0.remove(0),
                Cut::Edit(part) => undo(&mut edit, part, &history.base().project)?,
                _ => {}
            }
            history.0.iter_mut().chain([&mut edit]).for_each(|version| apply(cut, version));
        }
        edit.made.first()?;
        // A commit goes with the last of its parts.
        history.0.dedup_by(|later, _| later.made.is_empty() && later.update.is_none());
        for version in &mut history.0 {
            settle(&mut version.project, &mut self.scratch)?;
        }
        edit.project.expected = history.base().project.expected.clone();
        let verdict = judge(&mut history.play(self.tool)?, self.tool, &edit.project)?;
        let is_alike = verdict.miss.as_ref().map(discriminant) == self.best.verdict.miss.as_ref().map(discriminant);
        (is_alike && verdict.confidence == self.best.verdict.confidence).then_some(Finding { history, edit, verdict })
    }
}

fn apply(cut: Cut, version: &mut Version) {
    let project = &mut version.project;
    match cut {
        Cut::FirstCommit | Cut::Edit(_) => {}
        Cut::Updates => version.update = None,
        Cut::Part(id) => remove_part(project, id),
        Cut::Layout => project.parts.iter_mut().for_each(|part| {
            part.files.iter_mut().for_each(|file| file.layout = 0);
            part.each_node(|node| node.layout = 0);
        }),
        Cut::Text(id) => project.parts.iter_mut().for_each(|part| {
            part.files.iter_mut().for_each(|file| file.present &= file.id != id);
            part.each_node(|node| node.present &= node.id != id);
        }),
    }
    version.made.retain(|made| project.position(made.part).is_some());
}

fn undo(edit: &mut Version, part: Id, base: &Project) -> Option<()> {
    let position = edit.project.position(part)?;
    edit.project.parts[position] = base.parts[base.position(part)?].clone();
    edit.made.retain(|made| made.part != part);
    Some(())
}

fn remove_part(project: &mut Project, id: Id) {
    project.parts.retain(|part| part.id != id);
    project.each_leaf(|leaf| {
        if matches!(leaf, Value::Call(callee, _) if *callee == id) {
            *leaf = Value::Number(1);
        }
    });
    while let Some(borrower) = project.parts.iter().find(|part| part.lenders.contains(&id)) {
        remove_part(project, borrower.id);
    }
}

fn commits(finding: &Finding) -> Vec<Cut> {
    let later = &finding.history.0[1..];
    let updates = later.iter().any(|version| version.update.is_some()).then_some(Cut::Updates);
    later.iter().map(|_| Cut::FirstCommit).chain(updates).collect()
}

fn edits(finding: &Finding) -> Vec<Cut> {
    let parts: BTreeSet<Id> = finding.edit.made.iter().map(|made| made.part).collect();
    parts.iter().filter(|_| parts.len() > 1).map(|part| Cut::Edit(*part)).collect()
}

/// The missed test's case and part.
fn missed(finding: &Finding) -> Option<(Id, Id)> {
    let is_missed = |name: &String| finding.verdict.miss == Some(Miss::Test(name.clone()));
    finding.verdict.failed.iter().find(|test| is_missed(&test.name)).map(|test| (test.id, test.part))
}

/// Cuts the parts that fit, but for the missed test's and a lone edit's.
fn parts(finding: &Finding, fits: impl Fn(&Part) -> bool) -> Vec<Cut> {
    let edited = if let [made] = &finding.edit.made[..] { Some(made.part) } else { None };
    let needed = [edited, missed(finding).map(|(_, part)| part)];
    let parts = finding.edit.project.parts.iter().rev().filter(|part| fits(part) && !needed.contains(&Some(part.id)));
    parts.map(|part| Cut::Part(part.id)).collect()
}

fn passing_test_files(finding: &Finding) -> Vec<Cut> {
    parts(finding, |part| part.is_tests() && finding.verdict.failed.iter().all(|test| test.part != part.id))
}

fn other_test_files(finding: &Finding) -> Vec<Cut> {
    parts(finding, Part::is_tests)
}

fn unused_parts(finding: &Finding) -> Vec<Cut> {
    let mut used: BTreeSet<Id> = finding.edit.made.iter().map(|made| made.part).collect();
    for part in finding.edit.project.parts.iter().rev() {
        if part.is_tests() || used.contains(&part.id) || part.role == Role::Booted && !part.lenders.is_empty() {
            used.extend(part.uses().into_iter().chain([part.id]));
        }
    }
    parts(finding, |part| !used.contains(&part.id))
}

fn other_parts(finding: &Finding) -> Vec<Cut> {
    parts(finding, |part| !part.is_tests())
}

fn other_cases(finding: &Finding) -> Vec<Cut> {
    let missed = missed(finding).map(|(case, _)| case);
    finding.edit.project.tests().iter().filter(|test| Some(test.id) != missed).map(|test| Cut::Text(test.id)).collect()
}

fn statements(finding: &Finding) -> Vec<Cut> {
    let parts = &finding.edit.project.parts;
    let files = parts.iter().flat_map(|part| &part.files[1..]).filter(|file| file.present).map(|file| file.id);
    let nodes = parts.iter().flat_map(Part::nodes).filter(|node| node.present && node.case.is_none());
    let blocks = nodes.filter(|node| node.clauses.len() > 1 && !node.is_class_or_module()).map(|node| node.id);
    blocks.chain(files).map(Cut::Text).collect()
}
