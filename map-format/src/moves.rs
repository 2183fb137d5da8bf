//! How nodes are renumbered from one version of a map to the next. Most move in long stretches.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::NodeSet;
use crate::lines::map_lines;
use crate::runs::{self, SetBuilder};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub from: u32,
    pub to: u32,
    pub count: u32,
}

/// Sorted by where they start. A node that none covers is gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Moves(Vec<Move>);

impl FromIterator<Move> for Moves {
    fn from_iter<All: IntoIterator<Item = Move>>(moves: All) -> Self {
        let mut moves = Vec::from_iter(moves.into_iter().filter(|it| it.count > 0));
        moves.sort_by_key(|it| it.from);
        moves.dedup_by(|next, last| {
            let goes_on = (last.from + last.count, last.to + last.count) == (next.from, next.to);
            last.count += if goes_on { next.count } else { 0 };
            goes_on
        });
        Self(moves)
    }
}

impl Moves {
    /// Whether no two start from one node, and all end within the `known` ranges. Nothing else here checks that.
    pub fn is_sound(&self, known: &[Range<u32>]) -> bool {
        let end = |first: u32, count: u32| u64::from(first) + u64::from(count);
        let is_known =
            |it: &Move| known.iter().any(|range| range.start <= it.to && end(it.to, it.count) <= range.end.into());
        self.0.iter().all(|it| is_known(it) && end(it.from, it.count) <= u32::MAX.into())
            && self.0.windows(2).all(|pair| end(pair[0].from, pair[0].count) <= pair[1].from.into())
    }

    /// The parts of the moves that start within a run.
    pub fn within(&self, run: Range<u32>) -> impl Iterator<Item = Move> {
        let first =
            if run.is_empty() { self.0.len() } else { self.0.partition_point(|it| it.from + it.count <= run.start) };
        self.0[first..].iter().take_while(move |it| it.from < run.end).map(move |it| {
            let from = it.from.max(run.start);
            Move { from, to: it.to + (from - it.from), count: (it.from + it.count).min(run.end) - from }
        })
    }

    pub fn apply(&self, set: &NodeSet) -> NodeSet {
        let mut moved = SetBuilder::default();
        runs::each(set, |run| self.within(run).for_each(|it| moved.add(it.to..it.to + it.count)));
        moved.finish()
    }

    pub fn apply_to_lines(&self, lines: &[(u32, Arc<NodeSet>)]) -> Vec<(u32, Arc<NodeSet>)> {
        map_lines(lines.iter().cloned(), |set| Ok(self.apply(set))).expect("moving never fails")
    }

    pub fn targets(&self) -> NodeSet {
        let mut all = SetBuilder::default();
        self.0.iter().for_each(|it| all.add(it.to..it.to + it.count));
        all.finish()
    }

    pub fn forward(&self, node: u32) -> Option<u32> {
        self.within(node..node.checked_add(1)?).next().map(|it| it.to)
    }

    pub fn back(&self, node: u32) -> Option<u32> {
        self.0.iter().find(|it| (it.to..it.to + it.count).contains(&node)).map(|it| it.from + (node - it.to))
    }

    /// These, and then the later ones.
    pub fn then(&self, later: &Self) -> Self {
        let onwards = |first: Move| {
            later
                .within(first.to..first.to + first.count)
                .map(move |it| Move { from: first.from + (it.from - first.to), ..it })
        };
        self.0.iter().copied().flat_map(onwards).collect()
    }

    /// With some nodes gone.
    pub fn without(&self, gone: &NodeSet) -> Self {
        let (mut kept, mut start) = (Vec::new(), 0);
        runs::each(gone, |run| kept.extend(self.within(std::mem::replace(&mut start, run.end)..run.start)));
        kept.into_iter().chain(self.within(start..u32::MAX)).filter(|it| it.count > 0).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moves(all: &[(u32, u32, u32)]) -> Moves {
        all.iter().map(|&(from, to, count)| Move { from, to, count }).collect()
    }

    #[test]
    fn moves_in_a_row_are_one_move() {
        let (first, second) = (moves(&[(0, 5, 3), (4, 0, 4)]), moves(&[(0, 1, 6), (7, 0, 1)]));
        let all: NodeSet = (0..9).collect();
        for node in &all {
            let twice = first.forward(node).and_then(|it| second.forward(it));
            assert_eq!(first.then(&second).forward(node), twice);
            assert!(twice.is_none_or(|it| first.then(&second).back(it) == Some(node)));
        }
        assert_eq!(Vec::from_iter(first.without(&[0, 5, 6].into()).apply(&all)), [0, 3, 6, 7]);
    }
}
