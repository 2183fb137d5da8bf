//! The symbols of an earlier outline, waiting to be put back where the parser meets their placeholders.

use std::collections::VecDeque;

use impact_model::{Outline, Symbol, SymbolKind, Visibility};

pub const PLACEHOLDER: &str = "__impact_unchanged";

pub struct Reuse<'a> {
    pub old: &'a Outline,
    /// Each replaced symbol's line in the new text, and its index in the old outline.
    pub waiting: VecDeque<(u32, usize)>,
}

impl Reuse<'_> {
    pub fn is_spent(&self) -> bool {
        self.waiting.is_empty()
    }

    /// The symbols for the placeholder on `line`, if it lies in the same parents as they did.
    /// `place` is the index of their parent and the index that the first of them gets.
    pub fn take(
        &mut self,
        line: u32,
        around: &[&Symbol],
        visibility: Visibility,
        place: (usize, usize),
    ) -> Option<Vec<Symbol>> {
        let (_, index) = self.waiting.pop_front().filter(|(expected, _)| *expected == line)?;
        let (old, first) = (self.old, &self.old.symbols[index]);
        let is_alike =
            old.ancestors(index).map(|parent| old.symbols[parent].kind).eq(around.iter().map(|parent| parent.kind));
        let heeds_visibility =
            !matches!(first.kind, SymbolKind::Class | SymbolKind::SingletonClass | SymbolKind::Constant);
        let is_own_method = first.kind == SymbolKind::SingletonMethod && around[0].kind != SymbolKind::SingletonClass;
        if !is_alike || (heeds_visibility && !is_own_method && first.visibility != visibility) {
            return None;
        }
        let shifted = |old_line: u32| old_line.checked_sub(first.first_line)?.checked_add(line);
        let moved = |symbol: &Symbol| {
            Some(Symbol {
                parent: (symbol.parent as usize).checked_sub(index).map_or(place.0, |offset| place.1 + offset) as u32,
                first_line: shifted(symbol.first_line)?,
                last_line: shifted(symbol.last_line)?,
                ..symbol.clone()
            })
        };
        old.symbols[old.subtree(index)].iter().map(moved).collect()
    }
}
