//! `impact who`, for a name that no `def` has: a scope, an enum's method, a delegate or a column, or else a typo.

use std::collections::BTreeSet;

use impact_engine::{Code, Evidence, Facts, Findings, Reason, Signal, View};
use impact_model::names::Namespace;
use impact_model::{Node, NodeSet, SymbolKind, Topic, cases_of, others_of, reference, symbols_of};

use crate::{Error, ErrorKind, Request, Result, Selection, Selector};

const MOST_SUGGESTIONS: usize = 3;

impl Selector {
    /// As [`Self::who`], which knows only what the project's own text defines.
    pub fn who_or_near(&self, target: &str) -> Result<Selection> {
        let error = match self.who(target) {
            Err(error) if error.kind == ErrorKind::Usage && !target.is_empty() && !target.contains('/') => error,
            answer => return answer,
        };
        if let Some(findings) = Facts::consult(&self.map, |facts| callers(facts, target))? {
            return self.rank_offline(&findings, &Request::default());
        }
        let near = Facts::consult(&self.map, |facts| near_names(facts, target))?;
        let hint = format!("did you mean `{}`?", near.join("` or `"));
        Err(if near.is_empty() { error } else { Error { hint, ..error } })
    }
}

/// The class and the method of `Invoice#paid?` or `Invoice.unpaid`.
fn split<'t>(facts: &Facts<'_>, target: &'t str) -> Option<(String, &'t str)> {
    let (written, method) = target.rsplit_once(['#', '.'])?;
    let ending = format!("::{written}");
    let nested = || facts.classes().find(|class| !class.foreign && class.name.ends_with(&ending));
    Some((facts.class(written).or_else(nested)?.name.clone(), method))
}

/// Visits the statements in the bodies of a class and of what it inherits or mixes in.
fn each_statement(facts: &Facts<'_>, class: &str, mut visit: impl FnMut(Code<'_>)) {
    let lineage = facts.lineage(class);
    let definitions = facts.lookup_any(Topic::Definition, &lineage);
    for file in BTreeSet::from_iter(symbols_of(&definitions).filter_map(|id| Some(facts.locate(id)?.0))) {
        let is_own = |code: &Code<'_>| code.owner().is_some_and(|owner| lineage.contains(&owner));
        let is_statement = |code: &Code<'_>| matches!(code.kind(), SymbolKind::Statement | SymbolKind::Block);
        View::recorded(facts, file).all().filter(is_statement).filter(is_own).for_each(&mut visit);
    }
}

fn tests_behind(facts: &Facts<'_>, nodes: &NodeSet) -> NodeSet {
    let scopes = others_of(nodes).filter_map(|node| if let Node::Scope(id) = node { facts.scope(id) } else { None });
    scopes.fold(cases_of(nodes), |all, (_, reached)| all | cases_of(&reached))
}

/// Such a method has no lines of its own. Its tests run the block that it was given, or use its class and run code
/// that names it. None if the class has no such method.
fn callers(facts: &Facts<'_>, target: &str) -> Option<Findings> {
    let (class, method) = split(facts, target)?;
    let stem = method.trim_end_matches(['?', '!', '=']);
    let (mut is_declared, mut ran) = (facts.inherits_foreign_method(&class, method), NodeSet::new());
    each_statement(facts, &class, |code| {
        let symbol = code.symbol();
        is_declared |= symbol.head.refs.iter().any(|word| word == (reference::NAME, stem) && symbol.name != stem);
        if symbol.literal() == Some(method) {
            ran |= code.ran();
        }
    });
    let naming = facts.lookup_any(Topic::Name, [method].into_iter().chain(method.strip_suffix('=')));
    let naming = tests_behind(facts, &naming) & tests_behind(facts, &facts.lookup(Topic::User, &class));
    let mut findings = Findings::default();
    for (cases, signal, reason) in [
        (tests_behind(facts, &ran), Signal::Runs, Reason::Runs(target.to_owned())),
        (naming, Signal::Names, Reason::RunsCodeNaming(method.to_owned())),
    ] {
        let link = findings.add_link(None, reason);
        findings.evidence.push(Evidence { cases, signal, link });
    }
    is_declared.then_some(findings)
}

/// The nearest first.
fn near_names(facts: &Facts<'_>, target: &str) -> Vec<String> {
    let last = |name: &str| name.rsplit(['#', '.', ':']).next().unwrap_or(name).to_lowercase();
    let (wanted, mut names) = (last(target), BTreeSet::new());
    let is_near = |name: &str| strsim::osa_distance(&last(name), &wanted) <= wanted.chars().count().div_ceil(4);
    for (_, set) in facts.keys_under(Topic::Definition, "").into_iter().filter(|(name, _)| is_near(name)) {
        let places = Vec::from_iter(symbols_of(&facts.set(set)).filter_map(|id| facts.locate(id)));
        for alike in places.chunk_by(|one, next| one.0 == next.0) {
            let view = View::recorded(facts, alike[0].0);
            names.extend(alike.iter().filter(|it| it.1 < view.outline.symbols.len()).map(|it| view.at(it.1).name()));
        }
    }
    if let Some((class, method)) = split(facts, target) {
        let start = &target[..target.len() - method.len()];
        let mut add = |name: &str| names.extend(is_near(name).then(|| format!("{start}{name}")));
        facts
            .lineage(&class)
            .into_iter()
            .filter_map(|it| facts.class(it))
            .flat_map(|it| &it.methods)
            .for_each(|it| add(it));
        each_statement(facts, &class, |code| code.symbol().literal().into_iter().for_each(&mut add));
    }
    let mut names = Vec::from_iter(names);
    names.sort_by_cached_key(|name| strsim::osa_distance(name, target));
    names.truncate(MOST_SUGGESTIONS);
    names
}
