//! A stored set, as its runs of consecutive numbers. The tests of one file tend to run the same code,
//! so this takes two fifths of the room that roaring's own form does.
//!
//! A run is a LEB128 number: twice its distance from the end of the last run, plus one if it is longer
//! than a single node. Only then a second number follows, its length less two.

use std::ops::Range;

use crate::{Error, NodeSet, Result};

const DAMAGED: Error = Error::Damaged("a set does not decode");
/// Enough for 33 bits.
const LONGEST_NUMBER: usize = 5;
/// A longer run is quicker to add as a range than node by node.
const LONG_RUN: usize = 32;

/// Most runs are short, and roaring's `next_range` searches for the end of each.
pub(crate) fn each(set: &NodeSet, mut visit: impl FnMut(Range<u32>)) {
    let last = set.iter().fold(0..0, |run, node| {
        if node == run.end {
            return run.start..node + 1;
        }
        if !run.is_empty() {
            visit(run);
        }
        node..node + 1
    });
    if !last.is_empty() {
        visit(last);
    }
}

/// Equal sets have equal bytes.
pub(crate) fn encode(set: &NodeSet) -> Vec<u8> {
    let (mut bytes, mut written_to) = (Vec::new(), 0);
    each(set, |run| {
        let length = run.len() as u64;
        push_number(&mut bytes, u64::from(run.start - written_to) << 1 | u64::from(length > 1));
        written_to = run.end;
        if length > 1 {
            push_number(&mut bytes, length - 2);
        }
    });
    bytes
}

/// Refuses a run that does not lie within one of the `known` ranges.
pub(crate) fn decode(mut bytes: &[u8], known: &[Range<u32>], mut visit: impl FnMut(Range<u32>)) -> Result<()> {
    let mut end = 0;
    while !bytes.is_empty() {
        let head = take_number(&mut bytes)?;
        let first = end + (head >> 1);
        end = first + if head & 1 == 1 { take_number(&mut bytes)? + 2 } else { 1 };
        if !known.iter().any(|range| u64::from(range.start) <= first && end <= u64::from(range.end)) {
            return Err(Error::Damaged("a set names nodes that are not there"));
        }
        visit(first as u32..end as u32);
    }
    Ok(())
}

/// Makes a set of runs, in any order.
#[derive(Default)]
pub(crate) struct SetBuilder {
    of_short_runs: Vec<u32>,
    of_long_runs: NodeSet,
}

impl SetBuilder {
    pub fn add(&mut self, run: Range<u32>) {
        if run.len() > LONG_RUN {
            self.of_long_runs.insert_range(run);
        } else {
            self.of_short_runs.extend(run);
        }
    }

    pub fn finish(mut self) -> NodeSet {
        if !self.of_short_runs.is_sorted_by(|a, b| a < b) {
            self.of_short_runs.sort();
            self.of_short_runs.dedup();
        }
        NodeSet::from_sorted_iter(self.of_short_runs).expect("the nodes ascend") | self.of_long_runs
    }
}

fn push_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number > 0x7f {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take_number(bytes: &mut &[u8]) -> Result<u64> {
    let length = bytes.iter().take(LONGEST_NUMBER).position(|byte| *byte < 0x80).ok_or(DAMAGED)? + 1;
    let (digits, rest) = bytes.split_at(length);
    *bytes = rest;
    Ok(digits.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: [Range<u32>; 2] = [0..200_000, 1 << 25..1 << 31];

    fn decode(bytes: &[u8], known: &[Range<u32>]) -> Result<NodeSet> {
        let mut set = SetBuilder::default();
        super::decode(bytes, known, |run| set.add(run)).map(|()| set.finish())
    }

    #[test]
    fn runs_of_every_length_come_back_also_across_containers() {
        let set: NodeSet = [0, 2, 3, (1 << 31) - 1].into_iter().chain(10..13).chain(65_000..140_000).collect();
        assert_eq!(decode(&encode(&set), &KNOWN).unwrap(), set);
        assert_eq!(encode(&(65_530..65_540).collect()), [0xf5, 0xff, 0x07, 8]);
    }

    #[test]
    fn a_cut_number_and_a_run_past_the_known_nodes_are_refused() {
        assert!(decode(&[0x80], &KNOWN).is_err() && decode(&[1], &KNOWN).is_err());
        assert!(decode(&encode(&(199_999..200_001).collect()), &KNOWN).is_err());
    }
}
