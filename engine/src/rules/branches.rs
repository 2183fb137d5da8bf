//! Within a method or an ERB template: a test that did not get to the edited statements cannot see the edit.
//!
//! The recording shows which lines of *its* version each test ran. A test that ran none of those at which the old
//! or the new version parts ways with it does the same in all three. That holds only while its way through the method
//! is the recorded one, so nobody is spared whose footprint is outdated, or where an earlier test may decide the way.
//!
//! The edit reaches from the first statement that differs to the end of that statement's branch, block or method. A
//! change to a condition belongs to its `if` or `elsif`. A new local counts as a change wherever it hides a call. Ruby
//! reports no line for some statements, such as a lone `nil`; the statement before or around stands in for them.
//!
//! All who entered the method are selected, as with `--granularity method`, if:
//!
//! - its signature, a `rescue` clause's classes or a heredoc changes;
//! - it uses a global, a class's variable, or a variable of an object that outlives a test, or it tests a constant and
//!   then calls it for effect, since an earlier test may then decide the way through it;
//! - the changed lines ran outside a test, or one of its blocks ran in a test that did not call it;
//! - it has pattern matching, `binding`, `eval`, numbered parameters or another `def`;
//! - the repository lacks the text that was recorded.
//!
//! A template has lines in the map only if its compiled code kept each tag on its line. It is followed as the method
//! that `impact_syntax::erb` makes of it.

use std::ops::RangeInclusive;

use impact_map_format::SetRef;
use impact_model::{Edit, NodeSet, ScopeKind, Symbol, SymbolKind, Topic, cases_of, conventions, others_of, reference};
use impact_syntax::{erb, lines, ruby::parting};

use crate::cx::{Changed, Cx, SourceId};
use crate::settings::Granularity;
use crate::source::Cause;
use crate::view::Code;

type Parting = fn(&[u8], &[u8], &dyn Fn(RangeInclusive<u32>) -> bool) -> Option<Vec<RangeInclusive<u32>>>;

/// Those who ran an edited symbol, less those who cannot see the edit.
pub fn runners(cx: &Cx<'_>, changed: Changed<'_>) -> NodeSet {
    let ran = changed.code.ran();
    let is_in_body = changed.edit == Edit::Modified && !changed.head && changed.code.kind().is_method();
    let may_narrow = is_in_body && cx.settings.granularity == Granularity::Line && ran.len() > 1;
    let spared = may_narrow.then(|| passers_by(cx, changed, &ran)).flatten();
    ran - (spared.unwrap_or_default() - &cx.outdated)
}

/// The nodes that entered the method, and got to nothing that differs.
fn passers_by(cx: &Cx<'_>, changed: Changed<'_>, ran: &NodeSet) -> Option<NodeSet> {
    let (source, recorded) = (cx.source(changed.id.0), changed.code.view.recorded.as_ref()?);
    let (known, (old, new)) = (changed.code.counterpart()?, source.file.texts()?);
    if source.cause != Cause::Changed || [changed.code, changed.latest].iter().any(|it| has_memory(cx, *it)) {
        return None;
    }
    let known_text = text_of(known, source.text_of(recorded.entry.blob.as_ref()?)?)?;
    // The first line is credited with all who entered.
    let mut hits = cx.facts.lines(recorded.id);
    hits.retain(|(line, _)| *line > known.first_line && *line <= known.last_line);
    hits.iter_mut().for_each(|(line, _)| *line -= known.first_line - 1);
    let texts = [text_of(changed.code.symbol(), old)?, text_of(changed.latest.symbol(), new)?];
    let (reaching, entering) = (reaching(cx, &hits, known_text, texts, parting::lines)?, cx.facts.set(hits.first()?.1));
    // A block of the method may outlive the call that made it, with the locals that the edit set.
    cases_of(ran).is_subset(&entering).then(|| entering - reaching - own_caches(cx, changed.code, ran))
}

/// The cases that rendered an edited template, and got to nothing that differs.
pub fn passers_through_template(cx: &Cx<'_>, id: SourceId) -> Option<NodeSet> {
    let (source, recorded) = (cx.source(id), cx.was(id).recorded.as_ref()?);
    let may_narrow = source.cause == Cause::Changed && cx.settings.granularity == Granularity::Line;
    let (old, new) = source.file.texts().filter(|_| may_narrow && !source.file.is_added_or_deleted())?;
    let (known, hits) = (source.text_of(recorded.entry.blob.as_ref()?)?, cx.facts.lines(recorded.id));
    let mut variables =
        source.old.symbols.iter().chain(&source.new.symbols).flat_map(|it| it.words(reference::VARIABLE));
    if hits.is_empty() || variables.any(|name| conventions::is_shared(name, SymbolKind::File)) {
        return None;
    }
    let reaching = reaching(cx, &hits, known, [old, new], erb::parting)?;
    // One that ran it in a way that shows no lines has compiled it.
    let (entering, unseen) = (cx.facts.set(hits[0].1), cx.facts.lookup(Topic::Loaded, source.path()));
    let has_left_blocks = !runners_of(cx, &hits, &[0..=u32::MAX]).is_subset(&entering);
    (!has_left_blocks).then(|| cases_of(&entering) - reaching - unseen - &cx.outdated)
}

/// The cases that ran a line at which either of `texts` parts ways with the recorded one. None if none did, or if
/// something other than a case did.
fn reaching(cx: &Cx<'_>, hits: &[(u32, SetRef)], known: &[u8], texts: [&[u8]; 2], parting: Parting) -> Option<NodeSet> {
    let was_run = |lines: RangeInclusive<u32>| hits.iter().any(|(line, _)| lines.contains(line));
    let differing = texts.into_iter().filter(|text| *text != known).map(|text| parting(known, text, &was_run));
    let nodes = runners_of(cx, hits, &differing.collect::<Option<Vec<_>>>()?.concat());
    (!nodes.is_empty() && others_of(&nodes).next().is_none()).then_some(nodes)
}

fn runners_of(cx: &Cx<'_>, hits: &[(u32, SetRef)], lines: &[RangeInclusive<u32>]) -> NodeSet {
    let there = hits.iter().filter(|(line, _)| lines.iter().any(|lines| lines.contains(line)));
    there.fold(NodeSet::new(), |all, (_, nodes)| all | cx.facts.set(*nodes))
}

/// The whole lines of a symbol.
fn text_of<'a>(symbol: &Symbol, file: &'a [u8]) -> Option<&'a [u8]> {
    let start_of = |line: u32| lines::split(file).take(line as usize).map(<[u8]>::len).sum::<usize>();
    file.get(start_of(symbol.first_line.checked_sub(1)?)..start_of(symbol.last_line)).filter(|_| symbol.whole_lines)
}

/// Whether a method uses a variable that outlives a test, and so may skip what an earlier test has done.
fn has_memory(cx: &Cx<'_>, method: Code<'_>) -> bool {
    let (symbol, is_kept) = (method.symbol(), !cx.facts.lookup_any(Topic::Kept, method.owner()).is_empty());
    let mut variables = symbol.words(reference::VARIABLE).filter(|name| !conventions::is_of_last_match(name));
    conventions::shares_state(symbol) || (is_kept && variables.next().is_some())
}

/// The caches that are filled in the method's own file. Their fills begin in the middle of a call.
fn own_caches(cx: &Cx<'_>, method: Code<'_>, ran: &NodeSet) -> NodeSet {
    let is_own = |node: &impact_model::Node| {
        let impact_model::Node::Scope(id) = node else { return false };
        cx.facts.scope(*id).is_some_and(|(it, _)| it.kind == ScopeKind::Fill && it.label.starts_with(method.path()))
    };
    others_of(ran).filter(is_own).map(impact_model::Node::number).collect()
}
