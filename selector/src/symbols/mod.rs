//! Source text to symbols, and two versions of a file to the symbols that differ. Nothing here does I/O,
//! and broken source is normal input.

pub mod cases;
pub mod diff;
pub mod lines;
pub mod names;
pub mod reference;
pub mod ruby;
mod shortcut;
pub mod syntax;
pub mod template;
mod tokens;
pub mod yaml;

use impact_map_format::{Outline, Symbol};

pub use shortcut::outline_after_edit;

/// The outline of a file that is not looked into.
pub fn opaque() -> Outline {
    Outline { symbols: vec![Symbol { first_line: 1, last_line: u32::MAX, ..Symbol::default() }], doubtful: true }
}

/// Parses a template, the ERB in YAML or, failing those, Ruby. `text` is None for a huge or binary file.
pub fn outline(path: &str, text: Option<&[u8]>) -> Outline {
    match text {
        Some(text) if crate::conventions::is_template(path) => template::outline(path, text),
        Some(text) if crate::conventions::is_yaml(path) => template::outline_of_yaml(text),
        Some(text) => ruby::outline(text),
        None => opaque(),
    }
}

/// Moving about in an outline by index.
pub trait Tree {
    /// The enclosing symbols, innermost first, ending with the file.
    fn ancestors(&self, index: usize) -> impl Iterator<Item = usize>;
    /// The symbol and all within it.
    fn subtree(&self, index: usize) -> std::ops::Range<usize>;
    /// The innermost symbols that hold a line: one, unless several share it.
    fn at_line(&self, line: u32) -> Vec<usize>;
}

impl Tree for Outline {
    fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |index| (*index > 0).then(|| self.symbols[*index].parent as usize)).skip(1)
    }

    fn subtree(&self, index: usize) -> std::ops::Range<usize> {
        index..index + 1 + self.symbols[index + 1..].iter().take_while(|later| later.parent as usize >= index).count()
    }

    fn at_line(&self, line: u32) -> Vec<usize> {
        // Symbols start in order, so a holder is the last to start, an ancestor of it, or shares the line.
        let started = self.symbols.partition_point(|symbol| symbol.first_line <= line).max(1) - 1;
        let holds = |index: &usize| self.symbols[*index].last_line >= line;
        let innermost = std::iter::once(started).chain(self.ancestors(started)).find(holds).unwrap_or(0);
        let neighbours = (1..innermost).rev().take_while(|_| !self.symbols[innermost].whole_lines).take(32);
        let shares = |index: &usize| holds(index) && !self.subtree(*index).contains(&innermost);
        std::iter::once(innermost).chain(neighbours.filter(shares)).collect()
    }
}
