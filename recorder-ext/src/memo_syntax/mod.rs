//! The ways in which Ruby code keeps a value. They are found by their text, since a parser would
//! cost more than the rest of a load; a wrong guess only adds edges.

mod guards;
mod layout;
mod stores;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use layout::{Extent, Lines, defined_name, method_name};

/// The macros of gems that keep a method's result where the recorder cannot see it.
const MEMOIZERS: [&str; 2] = ["memoize ", "memo_wise "];
/// Calls that leave a method behind, with the values that it closes over.
const DEFINERS: [&str; 4] = ["define_method", "define_singleton_method", "class_eval", "instance_eval"];

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Computes only while this instance variable is not set.
    Guarded(String),
    /// `@cache[key] ||= ...`
    Keyed,
    /// `@x = ...`, which matters only on a class or module.
    Write,
    /// A class variable, global, constant or cache store, whoever runs the line.
    Global,
}

pub struct Memo {
    pub lines: RangeInclusive<u32>,
    pub kind: Kind,
    /// The name of the method, if the lines are one that a macro memoizes.
    pub method: Option<String>,
}

/// In the order of their first lines, of which no two are the same.
pub fn find(text: &str, is_test: bool) -> Vec<Memo> {
    let lines = Lines::new(text);
    let memoized: Vec<&str> = lines.all_code().flat_map(|(_, code)| memoized_names(code)).collect();
    let mut found: BTreeMap<usize, Memo> = BTreeMap::new();
    let mut add = |first: usize, last: usize, kind: &Kind, method: Option<&str>| {
        let lines = first as u32 + 1..=last as u32 + 1;
        let memo = Memo { lines, kind: kind.clone(), method: method.map(str::to_owned) };
        if found
            .get(&first)
            .is_none_or(|known| known.kind == Kind::Write && known.method.is_none() && *kind != Kind::Write)
        {
            found.insert(first, memo);
        }
    };
    for (index, code) in lines.all_code() {
        let end = |extent| lines.end_of(index, extent);
        if let Some(method) = memoized.first().and_then(|_| defined_name(code)).filter(|it| memoized.contains(it)) {
            add(index, end(Extent::Statement), &Kind::Write, Some(method));
            continue;
        }
        let guarded = || guards::guard(&lines, index);
        let lazy = stores::lazy(&lines, index).map(|kind| (kind, Extent::Statement)).or_else(guarded);
        let stored = stores::anywhere(&lines, index);
        if let Some((kind, extent)) = lazy.or_else(|| Some((stored.clone()?, Extent::Statement))) {
            // Which line of a long statement Ruby reports depends on its version.
            [index, lines.start_of(index)].into_iter().for_each(|first| add(first, end(extent), &kind, None));
        }
        // A test that defines a method mostly stubs it, for itself alone.
        let defines = || !is_test && DEFINERS.iter().any(|name| code.contains(name)) && lines.is_in_method(index);
        if let Some(kind) = stored.or_else(|| defines().then_some(Kind::Global)) {
            for feeder in lines.feeders(index) {
                add(feeder, lines.end_of(feeder, Extent::Statement), &kind, None);
            }
        }
    }
    found.into_values().collect()
}

/// `memoize :one, :other` or `memoize def one`
fn memoized_names(line: &str) -> Vec<&str> {
    let Some(arguments) = MEMOIZERS.iter().find_map(|name| line.strip_prefix(name)) else { return Vec::new() };
    arguments.split(':').skip(1).map(method_name).chain(defined_name(arguments)).collect()
}
