//! Reads the drift off the solution for the change from the recording to some later version.

use impact_map_format::{Map, Result};
use impact_model::{Edit, Node, NodeSet, Symbol, SymbolKind, cases_of, conventions};
use impact_syntax::lines;
use rustc_hash::FxHashSet;

use crate::cx::{Changed, Cx, Question, SourceId};
use crate::drift::{Drift, DriftedSymbol};
use crate::facts::Facts;
use crate::index::callers;
use crate::signal::Signal;
use crate::solver::{self, Graph};
use crate::step::{Step, Tests};
use crate::suspect::{Force, Suspect};
use crate::view::View;

/// What the map does not know of some later version, given the change from the recording to that.
pub fn drift(map: &Map, question: &Question<'_>) -> Result<Drift> {
    Facts::consult(map, |facts| {
        let mut cx = Cx::new(facts, question);
        cx.is_wary = true;
        describe(&cx, &solver::solve(&cx, crate::rules::ALL))
    })
}

fn describe(cx: &Cx<'_>, graph: &Graph) -> Drift {
    let mut drift = Drift { outdated: outdated_nodes(cx, graph), ..Drift::default() };
    for (id, source) in cx.sources() {
        let (path, now) = (source.path(), cx.now(id));
        let is_code = conventions::has_symbols(path) || conventions::is_template(path);
        if !is_code || conventions::is_migration(path) || conventions::is_schema(path) {
            continue;
        }
        match &source.file.new {
            None if cx.was(id).is_test() => drift.deleted_tests.push(path.to_owned()),
            Some(new) if source.file.old.is_none() => drift.new_files.push((path.to_owned(), new.entry.id.clone())),
            _ => {}
        }
        drift.outdated |= runners_of_shifted_lines(cx, id);
        let before = drift.symbols.len();
        if conventions::is_template(path) {
            drift.symbols.extend(now.all().map(gaining));
        } else {
            drift.symbols.extend(cx.edits(id).filter_map(drifted));
        }
        drift.source_files += usize::from(drift.symbols.len() > before);
        let is_shifted = cx.edits(id).any(|changed| changed.edit != Edit::Modified);
        if now.is_test() && (now.outline.doubtful || (is_shifted && numbers_its_cases(now))) {
            drift.renumbered_tests.push(path.to_owned());
        }
    }
    drift
}

/// A refresh keeps the lines of a method that has the same code and length. If a comment has moved within it, they are
/// the wrong ones until its tests have run again.
fn runners_of_shifted_lines(cx: &Cx<'_>, id: SourceId) -> NodeSet {
    let (source, was, mut runners) = (cx.source(id), cx.was(id), NodeSet::new());
    let Some((old, new)) = source.file.texts().filter(|_| !was.is_test() && was.recorded.is_some()) else {
        return runners;
    };
    for hunk in lines::hunks(old, new).into_iter().filter(|hunk| hunk.old.len() != hunk.new.len()) {
        for method in was.at_line(hunk.old.start).into_iter().filter(|it| it.kind().is_method()) {
            let shape = |it: &Symbol| (it.body.hash, it.last_line.wrapping_sub(it.first_line));
            let (own, now) = (method.symbol(), source.matched[method.index].map(|at| &source.new.symbols[at]));
            if hunk.old.start > own.first_line && now.is_some_and(|now| shape(now) == shape(own)) {
                runners |= cases_of(&method.ran());
            }
        }
    }
    runners
}

fn numbers_its_cases(test: &View<'_>) -> bool {
    conventions::framework_by_name(test.path).is_none_or(impact_model::Framework::has_classes)
        && test.outline.symbols.iter().any(conventions::is_group)
}

fn drifted(changed: Changed<'_>) -> Option<DriftedSymbol> {
    let (code, symbol) = (changed.latest, changed.latest.symbol());
    if changed.edit == Edit::Removed {
        // Its callers get whatever else has that name.
        let is_overriding = symbol.kind.is_method() && !conventions::is_case(symbol) && !code.view.is_test();
        return is_overriding.then(|| DriftedSymbol {
            gained: vec![symbol.name.clone()],
            index: None,
            ..DriftedSymbol::of(code)
        });
    }
    let mut drifted = (symbol.kind != SymbolKind::File).then(|| gaining(code))?;
    drifted.loads_differently &= changed.head;
    Some(drifted)
}

fn gaining(code: crate::view::Code<'_>) -> DriftedSymbol {
    let known: FxHashSet<&str> = code.counterpart().into_iter().flat_map(callers::named).collect();
    // `Fee::RATE` in the place of `Tax::RATE` is another `RATE`.
    let had: FxHashSet<_> = code.counterpart().into_iter().flat_map(|it| it.references()).collect();
    let paths =
        code.symbol().references().filter(|it| !had.contains(it)).filter_map(|(_, word)| word.rsplit_once("::"));
    let named = callers::named(code.symbol()).filter(|it| !known.contains(it));
    let mut gained: Vec<_> = named.chain(paths.map(|(_, last)| last)).map(str::to_owned).collect();
    gained.sort_unstable();
    gained.dedup();
    DriftedSymbol { gained, ..DriftedSymbol::of(code) }
}

fn outdated_nodes(cx: &Cx<'_>, graph: &Graph) -> NodeSet {
    let mut nodes = NodeSet::new();
    for vertex in &graph.vertices {
        match vertex.suspect {
            Suspect::Statement(id, Force::Computed) => _ = nodes.insert(Node::Symbol(id).number()),
            Suspect::Scope(id, Force::Computed, _) => _ = nodes.insert(Node::Scope(id).number()),
            Suspect::Effects(place) => nodes.extend(cx.code(place).node()),
            _ => {}
        }
        for step in &vertex.steps {
            match step {
                Step::Reaches(Tests::Recorded(reached, ..), _) => nodes |= cases_of(reached),
                Step::Reaches(Tests::InSource(path, None, Signal::Edited), _) => {
                    nodes.extend(cx.facts.file(path).into_iter().flat_map(|(_, entry)| entry.cases.clone()));
                }
                Step::Reaches(Tests::All, _) => nodes |= cx.facts.all_cases(),
                _ => {}
            }
        }
    }
    nodes
}
