//! Follows lines from an earlier version of a file to the present one.

use std::ops::Range;

use impact_model::Outline;
use impact_syntax::diff;
use impact_syntax::lines::{self, Hunk};

pub enum Follower {
    Same,
    Edited(Box<Edit>),
}

pub struct Edit {
    old: Outline,
    new: Outline,
    matched: Vec<Option<usize>>,
    /// None if the earlier text is lost.
    hunks: Option<Vec<Hunk>>,
}

/// Wrapping code in a block moves no line.
fn without_margins(text: &[u8]) -> Vec<u8> {
    lines::split(text).flat_map(|line| line.trim_ascii().iter().chain(b"\n")).copied().collect()
}

impl Follower {
    pub fn new(path: &str, old: Outline, then: Option<&[u8]>, now: &[u8]) -> Self {
        let new = impact_syntax::outline(path, Some(now));
        let matched = if old.doubtful || new.doubtful { Vec::new() } else { diff::matches(&old, &new) };
        let hunks = then.map(|then| lines::hunks(&without_margins(then), &without_margins(now)));
        Self::Edited(Box::new(Edit { old, new, matched, hunks }))
    }

    /// Where the code of a line is now: nowhere if it was changed, and on several lines if it was laid out anew.
    pub fn places(&self, line: u32) -> Range<u32> {
        match self {
            Self::Same => only(line),
            Self::Edited(edit) => edit.places(line).unwrap_or_default(),
        }
    }
}

fn only(line: u32) -> Range<u32> {
    line..line.saturating_add(1)
}

impl Edit {
    fn places(&self, line: u32) -> Option<Range<u32>> {
        let index = (!self.matched.is_empty()).then(|| self.old.at_line(line)[0]).filter(|index| *index > 0);
        let pair = index.and_then(|index| Some((&self.old.symbols[index], &self.new.symbols[self.matched[index]?])));
        let same = pair.filter(|(old, new)| (old.head.hash, old.body.hash) == (new.head.hash, new.body.hash));
        // A method that is the same may have moved, which a diff of lines takes for a removal.
        let by_symbol = same.and_then(|(old, new)| {
            let is_as_long = old.last_line.wrapping_sub(old.first_line) == new.last_line.wrapping_sub(new.first_line);
            let offset = line.checked_sub(old.first_line).filter(|offset| *offset == 0 || is_as_long)?;
            Some(only(new.first_line.saturating_add(offset)))
        });
        let (Some(hunks), None) = (&self.hunks, &by_symbol) else { return by_symbol };
        let Some(hunk) = hunks[..hunks.partition_point(|hunk| hunk.old.start <= line)].last() else {
            return Some(only(line));
        };
        if !hunk.old.contains(&line) {
            return Some(only((line - hunk.old.end).saturating_add(hunk.new.end)));
        }
        same.map(|(_, new)| hunk.new.start.max(new.first_line)..hunk.new.end.min(new.last_line.saturating_add(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "class A\n  def one\n    a\n    b(1, 2)\n  end\n\n  def two\n    c\n  end\nend\n";

    fn places(new: &str, has_text: bool, lines: [u32; 3]) -> [Vec<u32>; 3] {
        let old = impact_syntax::outline("a.rb", Some(OLD.as_bytes()));
        let follower = Follower::new("a.rb", old, has_text.then_some(OLD.as_bytes()), new.as_bytes());
        lines.map(|line| follower.places(line).collect())
    }

    #[test]
    fn a_changed_line_is_lost_and_its_neighbours_move() {
        let new = OLD.replace("    a\n", "    x\n    y\n");
        assert_eq!(places(&new, true, [3, 4, 8]), [vec![], vec![5], vec![9]]);
        assert_eq!(places(&new, false, [3, 4, 8]), [vec![], vec![], vec![9]]);
    }

    #[test]
    fn a_new_layout_or_order_loses_nothing() {
        assert_eq!(places(&OLD.replace("1, 2", "1,\n 2"), true, [3, 4, 8]), [vec![3], vec![4, 5], vec![9]]);
        let swapped = "class A\n  def two\n    c\n  end\n\n  def one\n    a\n    b(1, 2)\n  end\nend\n";
        assert_eq!(places(swapped, true, [3, 4, 8]), [vec![7], vec![8], vec![3]]);
    }
}
