//! A test that goes through a method without getting to the statements that name a class does not use that class.
//!
//! To use it there, the test would have to take another way through the method. Whatever makes it do so has changed,
//! and selects it. That does not hold where an earlier test may decide the way, so nobody passes by if the method uses
//! a shared variable, reads one that it sets, or got to those statements outside a test.

use std::ops::RangeInclusive;

use impact_map_format::FileData;
use impact_model::reference::{VARIABLE, WRITES};
use impact_model::{NodeSet, Symbol, cases_of, conventions, others_of};

/// The cases that ran lines of a method, and none that names the constant.
pub fn passing_by(file: &FileData, method: &Symbol, constant: &str) -> Option<NodeSet> {
    let naming = method.lines_naming(constant).map(|lines| runners(file, lines)).reduce(|all, it| all | it)?;
    let is_telling = others_of(&naming).next().is_none() && !has_memory(method) && !file.outline.doubtful;
    // The first line is credited with all who entered, also where no lines were traced.
    is_telling.then(|| cases_of(&runners(file, method.first_line + 1..=method.last_line)) - naming)
}

fn runners(file: &FileData, lines: RangeInclusive<u32>) -> NodeSet {
    let from = file.lines.partition_point(|(line, _)| line < lines.start());
    let within = file.lines[from..].iter().take_while(|(line, _)| lines.contains(line));
    within.fold(NodeSet::new(), |all, (_, nodes)| all | &**nodes)
}

fn has_memory(method: &Symbol) -> bool {
    let is_set = |name| method.words(WRITES).any(|target| target == name);
    conventions::shares_state(method) || method.words(VARIABLE).any(is_set)
}
