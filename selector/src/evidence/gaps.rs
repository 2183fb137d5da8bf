//! The changed symbols that no test exercises. New code has never been recorded, so it counts as
//! exercised if the change's other code refers to it, and that code is.

use impact_map_format::SymbolKind::{Block, Class, Constant, Method, SingletonMethod};
use rustc_hash::FxHashSet;

use super::{View, Walk};
use crate::selection::{Edit, Gap, How};
use crate::symbols::reference::last_segment;

/// An added symbol that led to no test by itself.
struct Newcomer {
    path: String,
    display: String,
    /// The word by which other code refers to it.
    name: String,
    refers_to: Vec<String>,
}

#[derive(Default)]
pub struct NewCode {
    /// What the changed symbols that have tests refer to.
    used: FxHashSet<String>,
    unused: Vec<Newcomer>,
}

fn words(view: &View<'_>, index: usize) -> Vec<String> {
    view.symbol(index).references().flat_map(|(_, word)| word.split("::")).map(str::to_owned).collect()
}

impl Walk<'_> {
    /// Takes in a changed symbol as it is now.
    pub fn note_gap(&mut self, (view, index): (&View<'_>, usize), edit: Edit, has_tests: bool) {
        if edit == Edit::Removed {
            return;
        }
        if has_tests || view.is_test() {
            return self.new_code.used.extend(words(view, index));
        }
        let (symbol, parent) = (view.symbol(index), view.parent(index));
        let (path, display) = (view.path.to_owned(), view.display(index));
        if edit == Edit::Added {
            let has_name = matches!(symbol.kind, Class | Constant | Method | SingletonMethod);
            let name = match view.owner(index) {
                Some(owner) if !has_name || symbol.name == "initialize" => owner,
                _ => &symbol.name,
            };
            let (name, refers_to) = (last_segment(name).to_owned(), words(view, index));
            self.new_code.unused.push(Newcomer { path: path.clone(), display: display.clone(), name, refers_to });
            // A new block is one gap, whatever is in it.
            if view.symbol(parent).kind == Block && view.counterpart(parent).is_none() {
                return;
            }
        }
        self.findings.gaps.push(Gap { path, symbol: Some(display), reason: "no test exercises it".to_owned() });
    }

    /// Gives the paths of the files whose new code turned out to be used.
    fn close_symbol_gaps(&mut self) -> FxHashSet<String> {
        let NewCode { used, unused } = &mut self.new_code;
        let mut closed = FxHashSet::default();
        loop {
            let found: Vec<Newcomer> = unused.extract_if(.., |newcomer| used.contains(&newcomer.name)).collect();
            if found.is_empty() {
                break;
            }
            for Newcomer { path, display, refers_to, .. } in found {
                used.extend(refers_to);
                closed.insert((path, Some(display)));
            }
        }
        self.findings.gaps.retain(|gap| !closed.contains(&(gap.path.clone(), gap.symbol.clone())));
        closed.into_iter().map(|(path, _)| path).collect()
    }

    /// Called once every file of the change has been traced.
    pub fn close_gaps(&mut self) {
        let used = self.close_symbol_gaps();
        for file in self.findings.files.iter_mut().filter(|file| file.how == How::Unresolved) {
            let is_new = self.change.file(&file.path).is_some_and(|file| file.old.is_none());
            if is_new && used.contains(&file.path) {
                (file.how, file.note) = (How::Convention, Some("it is new, and other changed code uses it".into()));
            }
            // A file that is a gap as a whole needs no list of its symbols.
            let is_whole = file.how == How::Unresolved;
            self.findings.gaps.retain(|gap| gap.path != file.path || gap.symbol.is_none() == is_whole);
        }
    }
}
