//! What two versions of a file have in common. A line counts from the start of its symbol.

use std::sync::Arc;

use impact_model::{NodeSet, Outline};

use crate::{FileData, SymbolMatcher};

pub struct Versions {
    old: Outline,
    new: Outline,
    matched: Vec<Option<usize>>,
}

impl Versions {
    pub fn new(old: &Outline, new: &Outline, matcher: SymbolMatcher<'_>) -> Self {
        Self { matched: matcher(old, new), old: old.clone(), new: new.clone() }
    }

    /// The index of each symbol that is still there, in the old outline and in the new.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.matched.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?)))
    }

    /// The symbol that an old line is now in, and the line itself if the symbol is as it was.
    fn follow(&self, line: u32) -> Option<(usize, Option<u32>)> {
        let index = *self.old.at_line(line).first()?;
        let place = (*self.matched.get(index)?)?;
        let (old, new) = (&self.old.symbols[index], &self.new.symbols[place]);
        let shape = |it: &impact_model::Symbol| (it.head.hash, it.body.hash, it.last_line.wrapping_sub(it.first_line));
        let exactly = line.checked_sub(old.first_line).filter(|_| shape(old) == shape(new));
        Some((place, exactly.map(|offset| new.first_line.saturating_add(offset))))
    }

    pub fn line_now(&self, line: u32) -> Option<u32> {
        self.follow(line).map(|(place, exactly)| exactly.unwrap_or(self.new.symbols[place].first_line))
    }

    /// Adds the old version's sets to the new one. Who ran a line of a method that differs may have run any.
    pub fn carry(&self, ran: Vec<NodeSet>, lines: Vec<(u32, NodeSet)>, file: &mut FileData) {
        self.pairs().for_each(|(old, new)| file.ran[new] |= &ran[old]);
        if self.new.doubtful {
            let anyone = ran.iter().chain(&file.ran).fold(NodeSet::new(), |all, nodes| all | nodes);
            file.ran.fill(anyone);
        }
        let mut all = Vec::new();
        for (line, nodes) in lines.into_iter().filter(|(_, nodes)| !nodes.is_empty()) {
            let Some((place, exactly)) = self.follow(line) else { continue };
            // A template is one symbol without an end. Who has none of its lines counts as having run any.
            if exactly.is_none() && self.new.symbols.len() == 1 {
                continue;
            }
            let symbol = &self.new.symbols[place];
            let last = if symbol.kind.is_method() { symbol.last_line } else { symbol.first_line };
            all.extend(exactly.map_or(symbol.first_line..=last, |it| it..=it).zip(std::iter::repeat(Arc::new(nodes))));
        }
        file.add_lines(all);
    }
}
