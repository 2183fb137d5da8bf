//! Parses only around the edits of a big file.
//!
//! Each untouched symbol is replaced by a one-word statement, and its outline is put back where the
//! parser meets that word. If any word turns up elsewhere than expected, the whole file is parsed.

use std::collections::VecDeque;

use impact_model::{Outline, SymbolKind};

use super::outline::{build, outline};
use super::reuse::{PLACEHOLDER, Reuse};
use crate::lines::{self, Hunk};

/// The same outline as [`outline`] gives for `new_text`. `old` is the outline of `old_text`.
pub fn outline_after_edit(old: &Outline, old_text: &[u8], new_text: &[u8]) -> Outline {
    let shortened = (!old.doubtful).then(|| shorten(old, old_text, new_text));
    shortened.flatten().and_then(|(text, reuse)| build(&text, Some(reuse))).unwrap_or_else(|| outline(new_text))
}

fn shorten<'a>(old: &'a Outline, old_text: &[u8], new_text: &[u8]) -> Option<(Vec<u8>, Reuse<'a>)> {
    let hunks = lines::hunks(old_text, new_text);
    let new_lines: Vec<&[u8]> = lines::split(new_text).collect();
    let mut reuse = Reuse { old, waiting: VecDeque::new() };
    let (mut text, mut copied, mut index) = (Vec::new(), 0, 1);
    while let Some(symbol) = old.symbols.get(index) {
        let Some(first) = line_if_untouched(old, index, &hunks, &new_lines).filter(|first| *first > copied) else {
            index += 1;
            continue;
        };
        // The outline may come from a map, so its lines count only if the text has them.
        let length = new_lines.get(first - 1..first + (symbol.last_line - symbol.first_line) as usize)?.len();
        text.extend(new_lines.get(copied..first - 1)?.concat());
        text.extend(PLACEHOLDER.bytes().chain(std::iter::repeat_n(b'\n', length)));
        reuse.waiting.push_back((first as u32, index));
        (copied, index) = (first - 1 + length, old.subtree(index).end);
    }
    text.extend(new_lines.get(copied..)?.concat());
    Some((text, reuse))
}

/// The new first line of a symbol that can be replaced.
fn line_if_untouched(old: &Outline, index: usize, hunks: &[Hunk], new_lines: &[&[u8]]) -> Option<usize> {
    let symbol = &old.symbols[index];
    let later = hunks.partition_point(|hunk| hunk.old.end <= symbol.first_line);
    let is_touched = hunks.get(later).is_some_and(|hunk| hunk.old.start <= symbol.last_line);
    let is_in_branch = old.symbols[symbol.parent as usize].kind == SymbolKind::Branch;
    let (old_start, new_start) = later.checked_sub(1).map_or((0, 0), |at| (hunks[at].old.end, hunks[at].new.end));
    let first = (symbol.first_line - old_start) as usize + new_start as usize;
    // `private def` has a visibility of its own, and a lone word may parse otherwise than what it replaces.
    let start = new_lines.get(first.checked_sub(1)?)?.trim_ascii_start();
    let is_wrapped = symbol.kind.is_method() && !start.starts_with(b"def ");
    let starts_plainly = start.first().is_some_and(u8::is_ascii_alphabetic);
    (symbol.whole_lines
        && symbol.last_line >= symbol.first_line
        && starts_plainly
        && !is_touched
        && !is_in_branch
        && !is_wrapped)
        .then_some(first)
}
