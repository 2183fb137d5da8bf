//! Code that has come to write to shared state as a file loads. The recording saw no such write, so the
//! readers are found by name.

use impact_map_format::{Node, SymbolKind, Topic, others_of};

use super::{Reach, Trail, View, Walk};
use crate::Result;
use crate::symbols::names::Namespace;
use crate::symbols::reference;
use crate::weights::Signal;

impl Walk<'_> {
    /// `view` has the method as it is now.
    pub fn gained_writes(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let before = view.counterpart(index).map(|(recorded, at)| &recorded.symbols.outline.symbols[at]);
        let is_new = |word: &&str| !before.is_some_and(|it| it.words(reference::WRITES).any(|old| old == *word));
        let gained: Vec<&str> = view.symbol(index).words(reference::WRITES).filter(is_new).collect();
        if gained.is_empty() || view.is_test() || !self.runs_in_a_load(view, index)? {
            return Ok(());
        }
        for written in gained {
            let trail = self.via(trail, format!("{} now writes to {written} while a file loads", view.display(index)));
            self.written(view, index, written, trail)?;
        }
        Ok(())
    }

    fn runs_in_a_load(&self, view: &View<'_>, index: usize) -> Result<bool> {
        if view.counterpart(index).is_some() {
            return Ok(others_of(&view.ran(index)?).any(|node| matches!(node, Node::Symbol(_))));
        }
        let method = view.symbol(index);
        let name = if method.name == "initialize" { "new" } else { &method.name };
        let may_call = |symbol: &impact_map_format::Symbol| {
            matches!(symbol.kind, SymbolKind::Statement | SymbolKind::Constant)
                && !matches!(symbol.arguments.first(), Some(impact_map_format::Argument::Symbol(_)))
                && symbol.head.refs.iter().any(|(_, word)| word == name)
        };
        Ok(view.is_loaded && view.outline.symbols.iter().any(may_call))
    }

    fn written(&mut self, view: &View<'_>, index: usize, written: &str, trail: Trail) -> Result<()> {
        if written == "ENV" || written.starts_with('$') {
            self.whole_suite(trail, format!("any code may read {written}"));
        } else if written.starts_with("@@")
            || view.symbol(index).kind == SymbolKind::SingletonMethod && written.starts_with('@')
        {
            view.owner(index).map_or(Ok(()), |owner| self.users(owner, trail))?;
        } else if !written.starts_with('@') {
            let (constant, _) = written.split_once('.').unwrap_or((written, ""));
            match view.resolve(index, constant)? {
                Some(full) if self.map.class(&full)?.is_some() => self.declarations(&full, trail)?,
                Some(full) => self.constant(&full, trail)?,
                None => {}
            }
        }
        Ok(())
    }

    /// A class variable that a statement sets is the ancestor's, if that has one of the same name.
    pub fn inherited_class_variables(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let Some(owner) = view.owner(index) else { return Ok(()) };
        for name in view.symbol(index).words(reference::WRITES).filter(|name| name.starts_with("@@")) {
            for ancestor in self.map.lineage(owner)?.iter().filter(|ancestor| *ancestor != owner) {
                for (theirs, at) in self.symbols_in(&self.map.lookup(Topic::Definition, ancestor)?)? {
                    let has_it = |inner| theirs.symbol(inner).words(reference::VARIABLE).any(|it| it == name);
                    if theirs.outline.subtree(at).any(has_it) {
                        let did = format!("uses {ancestor}, which shares {name}");
                        self.reach_key((Topic::User, ancestor), Signal::Uses, Reach::Weak, did, trail)?;
                    }
                }
            }
        }
        Ok(())
    }
}
