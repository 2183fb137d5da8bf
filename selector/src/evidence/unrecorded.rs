//! Code that no recorded test loads, and the test files that the recording left out, which may.

use impact_map_format::{Node, NodeSet, SymbolKind, Topic, symbols_of};

use super::{Trail, View, Walk};
use crate::symbols::names::Namespace;
use crate::symbols::reference::last_segment;
use crate::weights::Signal;
use crate::{Result, conventions};

impl Walk<'_> {
    /// Selects the unrecorded tests that name what a file defines. Any of them may use a file among the
    /// tests, such as `application_system_test_case.rb`, also by way of another that was not indexed.
    pub fn unrecorded_users(&mut self, view: &View<'_>, trail: Trail) -> Result<()> {
        let mut tests = Vec::new();
        if conventions::is_test_support(view.path) {
            for file in self.map.files() {
                let (_, entry) = file?;
                tests.extend((entry.is_test && entry.cases.is_empty()).then_some(entry.path.as_str()));
            }
        }
        let defines = |index: &usize| matches!(view.symbol(*index).kind, SymbolKind::Class | SymbolKind::Constant);
        for name in (0..view.outline.symbols.len()).filter(defines).filter_map(|index| view.names.defined(index)) {
            // A namespace that other files define too says nothing of this one.
            if !self.map.defines(name)? {
                let naming = self.in_unrecorded_tests(&self.map.lookup(Topic::LooseConstant, last_segment(name))?)?;
                tests.extend(self.symbols_in(&naming)?.iter().map(|(test, _)| test.path));
            }
        }
        tests.sort_unstable();
        tests.dedup();
        for test in tests {
            self.pick(test, None, Signal::Static, format!("may use {}, and was not recorded", view.path), trail)?;
        }
        Ok(())
    }

    /// The symbols among some nodes that lie in test files which the recording left out.
    pub fn in_unrecorded_tests(&self, nodes: &NodeSet) -> Result<NodeSet> {
        let mut found = NodeSet::new();
        for id in symbols_of(nodes) {
            let file = self.map.file(self.map.locate(id)?.0)?;
            found.extend((file.is_test && file.cases.is_empty()).then(|| Node::Symbol(id).number()));
        }
        Ok(found)
    }
}
