//! Matches the symbols of two versions of a file by name, and says which differ.

use std::collections::VecDeque;
use std::hash::Hash;

use impact_model::conventions::{CAPTURES, METHOD_DEFINERS, declares_accessors, is_case, is_group};
use impact_model::{Outline, Symbol, SymbolKind, reference};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::lines;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference {
    Added(usize),
    Removed(usize),
    Modified { old: usize, new: usize, head: bool, body: bool },
}

fn children(outline: &Outline) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); outline.symbols.len()];
    outline.symbols.iter().enumerate().skip(1).for_each(|(index, symbol)| children[symbol.parent as usize].push(index));
    children
}

/// For each symbol, a hash of it and all within it.
fn deep_hashes(outline: &Outline) -> Vec<u64> {
    let mut hashes: Vec<u64> =
        outline.symbols.iter().map(|symbol| symbol.head.hash ^ symbol.body.hash.rotate_left(1)).collect();
    for (index, symbol) in outline.symbols.iter().enumerate().skip(1).rev() {
        hashes[symbol.parent as usize] =
            xxh3_64_with_seed(&hashes[index].to_le_bytes(), hashes[symbol.parent as usize]);
    }
    hashes
}

fn identity(symbol: &Symbol) -> impl Hash + Eq {
    // A class keeps its history when its superclass changes, and a statement when its options do.
    let arguments = if symbol.kind == SymbolKind::Class { &[] } else { &symbol.arguments[..] };
    let leading = if is_group(symbol) { arguments.len() } else { 1 };
    (symbol.kind, &symbol.name, &symbol.receiver, &arguments[..leading.min(arguments.len())])
}

/// Pairs off, in order, those of `olds` and `news` that have equal keys, and leaves the rest in the lists.
fn pair_off<Key: Hash + Eq>(
    (olds, news): (&mut Vec<usize>, &mut Vec<usize>),
    (old_key, new_key): (impl Fn(usize) -> Key, impl Fn(usize) -> Key),
    matched: &mut [Option<usize>],
) {
    let mut waiting: FxHashMap<Key, VecDeque<usize>> = FxHashMap::default();
    olds.iter().for_each(|old| waiting.entry(old_key(*old)).or_default().push_back(*old));
    news.retain(|new| {
        waiting.get_mut(&new_key(*new)).and_then(VecDeque::pop_front).map(|old| matched[old] = Some(*new)).is_none()
    });
    olds.retain(|old| matched[*old].is_none());
}

/// For each old symbol, the new one that is the same: alike in every way if there is one, else by name.
pub fn matches(old: &Outline, new: &Outline) -> Vec<Option<usize>> {
    let mut matched = vec![None; old.symbols.len()];
    if old.symbols.is_empty() || new.symbols.is_empty() {
        return matched;
    }
    let (old_children, mut new_children) = (children(old), children(new));
    let (old_hashes, new_hashes) = (deep_hashes(old), deep_hashes(new));
    matched[0] = Some(0);
    for (parent, mut olds) in old_children.into_iter().enumerate().filter(|(_, olds)| !olds.is_empty()) {
        let Some(news) = matched[parent].map(|counterpart| &mut new_children[counterpart]) else { continue };
        let (old_name, new_name) =
            (|index: usize| identity(&old.symbols[index]), |index: usize| identity(&new.symbols[index]));
        pair_off(
            (&mut olds, news),
            (|it| (old_name(it), old_hashes[it]), |it| (new_name(it), new_hashes[it])),
            &mut matched,
        );
        pair_off((&mut olds, news), (old_name, new_name), &mut matched);
    }
    matched
}

/// The other way round: for each of `count` new symbols, the old one.
pub fn inverse(matched: &[Option<usize>], count: usize) -> Vec<Option<usize>> {
    let mut olds = vec![None; count];
    for (old, new) in matched.iter().enumerate() {
        if let Some(new) = new {
            olds[*new] = Some(old);
        }
    }
    olds
}

/// `matched` is from [`matches`].
pub fn differences(old: &Outline, new: &Outline, matched: &[Option<usize>]) -> Vec<Difference> {
    let olds = inverse(matched, new.symbols.len());
    let mut changed_heads = moved(new, &olds);
    let mut found: Vec<_> =
        (0..old.symbols.len()).filter(|index| matched[*index].is_none()).map(Difference::Removed).collect();
    for (index, symbol) in new.symbols.iter().enumerate() {
        let Some(before) = olds[index] else {
            found.push(Difference::Added(index));
            continue;
        };
        let was = &old.symbols[before];
        let body = was.body.hash != symbol.body.hash;
        let is_edited = was.head.hash != symbol.head.hash || was.visibility != symbol.visibility;
        // A new condition may switch anything within it on or off.
        if symbol.kind == SymbolKind::Branch && (is_edited || body || changed_heads[index]) {
            changed_heads[new.subtree(index)].fill(true);
        }
        if is_edited || changed_heads[index] || body {
            found.push(Difference::Modified { old: before, new: index, head: is_edited || changed_heads[index], body });
        }
    }
    found
}

/// Whether a statement may call a method beside it, which then has to stand before it.
fn calls_as_it_loads(statement: &Symbol, method: &Symbol) -> bool {
    let names_it = || statement.head.refs.iter().any(|(_, word)| word == method.name);
    !statement.kind.is_method()
        && (statement.name == method.name || (method.kind == SymbolKind::SingletonMethod && names_it()))
}

/// Whether one of these statements, or one in their blocks, defines methods of any name. The last definition wins.
fn generates_methods(outline: &Outline, siblings: &[usize]) -> bool {
    let is_statement = |index: &usize| siblings.contains(index) && outline.symbols[*index].kind != SymbolKind::Class;
    outline.symbols.iter().enumerate().any(|(index, symbol)| {
        !symbol.kind.is_method()
            && symbol.words(reference::NAME).any(|word| METHOD_DEFINERS.contains(&word))
            && outline.ancestors(index).chain([index]).any(|it| is_statement(&it))
    })
}

/// For each new symbol, whether it changed places with siblings where order matters.
fn moved(new: &Outline, olds: &[Option<usize>]) -> Vec<bool> {
    let mut moved = vec![false; new.symbols.len()];
    for siblings in children(new) {
        if siblings.iter().filter_map(|index| olds[*index]).is_sorted() {
            continue;
        }
        let symbols = || siblings.iter().map(|index| &new.symbols[*index]);
        let captures = symbols().filter(|it| CAPTURES.contains(&it.name.as_str()) || declares_accessors(&it.name));
        let captured: Vec<&str> = captures.flat_map(|symbol| symbol.words(reference::NAME)).collect();
        let may_be_replaced = generates_methods(new, &siblings);
        let order_matters = |symbol: &Symbol| match symbol.kind {
            SymbolKind::Method | SymbolKind::SingletonMethod => {
                may_be_replaced
                    || captured.contains(&symbol.name.as_str())
                    || symbols().any(|other| calls_as_it_loads(other, symbol))
                    || symbols().filter(|other| identity(other) == identity(symbol)).count() > 1
            }
            _ => !is_case(symbol) && !is_group(symbol),
        };
        let ordered = siblings.iter().filter(|index| order_matters(&new.symbols[**index]));
        let (kept, order): (Vec<usize>, Vec<usize>) = ordered.filter_map(|index| Some((*index, olds[*index]?))).unzip();
        lines::out_of_order(&order).into_iter().for_each(|position| moved[kept[position]] = true);
    }
    moved
}
