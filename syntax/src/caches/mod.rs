//! The statements in Ruby source that may keep a value, such as `@all ||= load`.
//!
//! A later test that reuses the value runs none of the code that computed it, so the recorder follows what
//! runs under these statements. A wrong guess only adds dependencies; a missed one loses tests.

mod guards;
mod handed;
mod locals;
mod place;
mod stores;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::RangeInclusive;
use std::time::Duration;

use impact_model::conventions::MEMOIZERS;

pub use self::place::Kind;
use self::place::Places;
use self::tree::{Node, Tree};
use crate::ruby::endless;

/// The suite waits for the parse.
const LONGEST_PARSE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// The code that computes the value.
    pub lines: RangeInclusive<u32>,
    /// The lines that Ruby may report when that code begins. Which of a statement's it is depends on the version.
    pub starts: Vec<u32>,
    pub kind: Kind,
    /// The name of the method, if the lines are one that a macro memoizes.
    pub method: Option<String>,
}

#[derive(Debug, Default)]
pub struct Reading {
    pub sites: Vec<Site>,
    /// In order, the lines on which methods begin whose bodies are statements. An endless one's is an expression.
    pub plain_methods: Vec<u32>,
}

/// If some of the source is not understood, all of it may keep a value for anyone.
pub fn read(source: &[u8], is_test: bool) -> Reading {
    let parsed = endless::parse(source, LONGEST_PARSE);
    let mut reading = parsed.as_ref().map_or_else(Reading::default, |(parsed, source)| {
        let tree = Tree::new(parsed, source);
        Reading { sites: sites(&tree, is_test), plain_methods: plain_methods(&tree) }
    });
    if parsed.is_none_or(|(parsed, _)| parsed.root_node().has_error()) {
        let lines = 1..=memchr::memchr_iter(b'\n', source).count() as u32 + 1;
        reading.sites.iter_mut().for_each(|site| site.kind = Kind::Global);
        reading.sites.insert(0, Site { starts: lines.clone().collect(), lines, kind: Kind::Unknown, method: None });
        reading.plain_methods.clear();
    }
    reading
}

/// The constants that the code names, unless some of it is not understood.
pub fn constants(source: &[u8]) -> Option<Vec<String>> {
    let (parsed, source) =
        endless::parse(source, LONGEST_PARSE).filter(|(parsed, _)| !parsed.root_node().has_error())?;
    let tree = Tree::new(&parsed, &source);
    Some(tree.nodes().filter(|node| node.kind() == "constant").map(|node| node.text().to_owned()).collect())
}

/// What the calls on a line are made on: see [`handed::receivers`].
pub fn receivers(source: &[u8], line: u32) -> Vec<Vec<String>> {
    let parsed = endless::parse(source, LONGEST_PARSE);
    parsed.map_or(Vec::new(), |(parsed, source)| handed::receivers(Tree::new(&parsed, &source).nodes(), line))
}

fn site(statement: Node<'_>, last_line: u32, kind: Kind) -> Site {
    Site { lines: statement.first_line()..=last_line, starts: statement.own_lines(), kind, method: None }
}

/// Of those that begin on one line, the outermost is first.
fn sites(tree: &Tree<'_>, is_test: bool) -> Vec<Site> {
    let places = Places::new(tree);
    let mut sites = memoized_methods(tree);
    let mut add = |(statement, last_line, kind)| sites.push(site(statement, last_line, kind));
    let whole = |node, kind| (Node::statement(node), Node::statement(node).last_line(), kind);
    for node in tree.nodes() {
        guards::guard(&places, node).into_iter().for_each(&mut add);
        let stored = stores::stored(&places, node);
        if let Some(kind) = stores::lazy(&places, node).or_else(|| stored.clone()) {
            add(whole(node, kind));
        }
        // A test that defines a method mostly stubs it, for itself alone.
        if let Some(kind) = stored.or_else(|| (!is_test && stores::defines_late(node)).then_some(Kind::Global)) {
            places.locals.feeders(node).into_iter().for_each(|feeder| add(whole(feeder, kind.clone())));
        }
    }
    sites.extend(tree.nodes().filter_map(|node| handed::block(node, is_test)));
    let order = |site: &Site| (*site.lines.start(), u32::MAX - site.lines.end(), site.kind.clone());
    sites.sort_by_cached_key(order);
    sites.dedup();
    sites
}

/// `memoize :one, :other` or `memoize def one`
fn memoized_methods(tree: &Tree<'_>) -> Vec<Site> {
    let macros = tree.nodes().filter(|node| MEMOIZERS.contains(&node.method()));
    let names: Vec<&str> = macros.flat_map(Node::names_given).collect();
    let memoized = tree.nodes().filter(|node| node.is_method()).filter_map(|method| {
        let name = method.field("name").map(Node::text).filter(|name| names.contains(name))?;
        Some(Site { method: Some(name.to_owned()), ..site(method, method.last_line(), Kind::Write) })
    });
    memoized.collect()
}

fn plain_methods(tree: &Tree<'_>) -> Vec<u32> {
    let is_plain = |method: &Node<'_>| method.field("body").is_some_and(|body| body.kind() == "body_statement");
    let (plain, others): (Vec<_>, Vec<_>) = tree.nodes().filter(|node| node.is_method()).partition(is_plain);
    let others: Vec<u32> = others.into_iter().map(Node::first_line).collect();
    plain.into_iter().map(Node::first_line).filter(|line| others.binary_search(line).is_err()).collect()
}
