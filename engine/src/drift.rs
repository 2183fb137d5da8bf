//! What has changed between the recording and the base of the change, and so is not in the map.

use std::collections::BTreeSet;

use impact_model::{BlobId, CaseId, NodeSet, SymbolId, SymbolKind, Topic, cases_of, conventions};
use serde::{Deserialize, Serialize};

use crate::view::Code;
use crate::{calls, case_names};

/// A symbol that is not as it was recorded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DriftedSymbol {
    pub path: String,
    pub name: String,
    /// The words by which other code refers to it.
    pub words: Vec<String>,
    pub owner: Option<String>,
    pub recorded: Option<SymbolId>,
    /// Its place in its file's outline, unless it is gone.
    pub index: Option<usize>,
    pub is_in_test: bool,
    /// Its head differs, and it runs as its file loads.
    pub loads_differently: bool,
    /// For a test case: its name, where the source tells it.
    pub case: Option<Option<String>>,
    /// The other test files that get this case, from its module, parent class or shared group.
    pub hosts: Vec<String>,
    /// The names that it has come to refer to.
    pub gained: Vec<String>,
}

impl DriftedSymbol {
    /// As much as one version of a symbol tells.
    pub(crate) fn of(code: Code<'_>) -> Self {
        let is_in_test = code.view.is_test();
        Self {
            path: code.path().to_owned(),
            name: code.name(),
            words: calls::words(code).into_iter().map(str::to_owned).collect(),
            owner: code.owner().map(str::to_owned),
            recorded: code.id(),
            index: Some(code.index),
            is_in_test,
            loads_differently: !code.kind().is_method() && code.index > 0,
            case: (is_in_test && conventions::is_case(code.symbol())).then(|| case_names::of(code)),
            hosts: if conventions::is_case(code.symbol()) && code.ran().is_empty() { hosts(code) } else { Vec::new() },
            gained: Vec::new(),
        }
    }
}

fn hosts(case: Code<'_>) -> Vec<String> {
    let facts = case.view.facts;
    let named = facts.lookup_any(Topic::Name, calls::shared_groups(case));
    let blocks = case.ancestors().filter(|it| it.kind() == SymbolKind::Block);
    let nodes = blocks.fold(named | facts.lookup_any(Topic::User, case.owner()), |all, it| all | it.ran());
    let of_cases = cases_of(&nodes).into_iter().map(|number| facts.entry(facts.case(CaseId(number)).file));
    let files = of_cases.chain(facts.files_of(&nodes).map(|(_, file)| file));
    let others = files.filter(|file| file.is_test && file.path != case.path()).map(|file| &file.path);
    others.collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Drift {
    pub symbols: Vec<DriftedSymbol>,
    /// The nodes that the drift reaches. They may now run code that they did not run when they were recorded.
    pub outdated: NodeSet,
    /// Test files whose recorded cases may go by other names now.
    pub renumbered_tests: Vec<String>,
    /// Recorded test files that are gone.
    pub deleted_tests: Vec<String>,
    /// Ruby files that the map does not have, each with its git id.
    pub new_files: Vec<(String, BlobId)>,
    /// How many source files differ.
    pub source_files: usize,
}

impl Drift {
    /// Adds what changed later still.
    pub fn extend(&mut self, later: Self) {
        self.symbols.extend(later.symbols);
        self.outdated |= later.outdated;
        self.renumbered_tests.extend(later.renumbered_tests);
        self.deleted_tests.extend(later.deleted_tests);
        self.new_files.extend(later.new_files);
        self.source_files += later.source_files;
    }
}
