//! Line diffs.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// Lines, counted from 1, that were replaced by others. Either range may be empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

pub fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    imara_diff::sources::byte_lines(text)
}

pub fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    // Most edits are small: hashing the lines that both share at either end would be most of the work.
    let same = |(one, other): &(&[u8], &[u8])| one == other;
    let (skipped, start) = split(old)
        .zip(split(new))
        .take_while(same)
        .fold((0, 0), |(lines, bytes), (line, _)| (lines + 1, bytes + line.len()));
    let (old, new) = (&old[start..], &new[start..]);
    let shared_end = old.iter().rev().zip(new.iter().rev()).take_while(|(one, other)| one == other).count();
    let whole_lines =
        memchr::memchr(b'\n', &old[old.len() - shared_end..]).map_or(0, |newline| shared_end - newline - 1);
    let input = InternedInput::new(&old[..old.len() - whole_lines], &new[..new.len() - whole_lines]);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let from_one = |range: Range<u32>| range.start + skipped + 1..range.end + skipped + 1;
    diff.hunks().map(|hunk| Hunk { old: from_one(hunk.before), new: from_one(hunk.after) }).collect()
}

/// The positions in `order` that have to move for it to be ascending.
pub fn out_of_order(order: &[usize]) -> Vec<usize> {
    if order.is_sorted() {
        return Vec::new();
    }
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    let mut input = InternedInput::default();
    input.update_before(sorted.into_iter());
    input.update_after(order.iter().copied());
    let diff = Diff::compute(Algorithm::Myers, &input);
    (0..order.len()).filter(|position| diff.is_added(*position as u32)).collect()
}
