//! What changed and no test exercises. New code has never been recorded, so it counts as exercised if the change's
//! other code refers to it, and that code is.

use impact_model::reference::last_segment;
use impact_model::{Edit, SymbolKind, conventions};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cx::{Changed, Cx};
use crate::findings::{Findings, Gap, How};
use crate::index::callers;
use crate::learnt::Used;
use crate::reason::Reason;
use crate::solver::Graph;
use crate::source::Cause;
use crate::step::Note;
use crate::suspect::Suspect;
use crate::view::Code;

/// A new locale has every key; listing more of them helps nobody.
const MOST_KEYS_A_FILE: usize = 10;

pub fn find(cx: &Cx<'_>, graph: &Graph, notes: &[&Note], findings: &mut Findings) {
    let real = cx.sources().filter(|(_, source)| source.cause <= Cause::NewlyLoaded && !source.differences.is_empty());
    let traced = real.filter(|(id, _)| graph.has(&Suspect::File(*id, crate::suspect::Aspect::Symbols)));
    let is_exercised = |it: &Changed<'_>| it.latest.view.is_test() || graph.leads_to_tests(&Suspect::Edit(it.id));
    let (exercised, mut others): (Vec<_>, Vec<_>) = traced.flat_map(|(id, _)| cx.edits(id)).partition(is_exercised);
    others.retain(|changed| changed.edit != Edit::Removed);
    let used_files = take_used_newcomers(&exercised, &mut others);

    // A new block is one gap, whatever is in it.
    others.retain(|it| {
        it.edit != Edit::Added
            || it.latest.parent().kind() != SymbolKind::Block
            || it.latest.parent().counterpart().is_some()
    });
    let untested =
        |code: Code<'_>| Gap { path: code.path().to_owned(), symbol: Some(code.name()), reason: Reason::NotExercised };
    let mut gaps: Vec<Gap> = others.into_iter().map(|changed| untested(changed.latest)).collect();
    gaps.extend(noted(graph, notes, &gaps));

    for file in findings.files.iter_mut().filter(|file| file.how == How::Unresolved) {
        if cx.changed(&file.path).is_some_and(|it| it.old.is_none()) && used_files.contains(file.path.as_str()) {
            (file.how, file.note) = (How::Convention, Some(Reason::NewAndUsed));
        } else {
            // A file that is a gap as a whole needs no list of its symbols.
            gaps.retain(|gap| gap.path != file.path);
            gaps.push(Gap {
                path: file.path.clone(),
                symbol: None,
                reason: file.note.clone().unwrap_or(Reason::NotExercised),
            });
        }
    }
    let has_run = |gap: &Gap| {
        cx.learnt.edges.is_some_and(|it| !it.lookup(Used::closing(&gap.path, gap.symbol.as_deref()).key()).is_empty())
    };
    gaps.retain(|gap| gap.symbol.is_none() || !has_run(gap));
    findings.gaps = gaps;
}

fn noted(graph: &Graph, notes: &[&Note], known: &[Gap]) -> Vec<Gap> {
    let mut seen: FxHashSet<_> = known.iter().map(|gap| (&gap.path, &gap.symbol)).collect();
    let (mut keys, mut gaps) = (FxHashMap::<&str, usize>::default(), Vec::new());
    for note in notes {
        let Note::Gap(gap, unless) = note else { continue };
        if !unless.as_ref().is_some_and(|it| graph.leads_to_tests(it)) && seen.insert((&gap.path, &gap.symbol)) {
            let count = keys.entry(&gap.path).or_default();
            *count += usize::from(gap.reason == Reason::NotLookedUp);
            gaps.extend((*count <= MOST_KEYS_A_FILE).then(|| gap.clone()));
        }
    }
    gaps
}

/// The word by which other code refers to a new symbol.
fn word(code: Code<'_>) -> &str {
    let has_name = (code.is_definition() || code.kind().is_method()) && code.symbol().name != conventions::CONSTRUCTOR;
    last_segment(code.owner().filter(|_| !has_name).unwrap_or(&code.symbol().name))
}

/// Takes out of `others` the new symbols that exercised code refers to, and gives their files.
fn take_used_newcomers<'a>(exercised: &[Changed<'a>], others: &mut Vec<Changed<'a>>) -> FxHashSet<&'a str> {
    // A method that has moved is called by whoever called it before.
    let words = |it: &Changed<'a>| -> Vec<&'a str> {
        if it.edit == Edit::Removed { vec![word(it.code)] } else { callers::named(it.latest.symbol()).collect() }
    };
    let (mut used, mut files) = (exercised.iter().flat_map(words).collect::<FxHashSet<_>>(), FxHashSet::default());
    loop {
        let found: Vec<_> =
            others.extract_if(.., |it| it.edit == Edit::Added && used.contains(word(it.latest))).collect();
        if found.is_empty() {
            return files;
        }
        used.extend(found.iter().flat_map(words));
        files.extend(found.iter().map(|changed| changed.latest.path()));
    }
}
