//! The kinds of fault, and the places in one file where each can go.

use std::ops::Range;

use impact_selector::symbols::syntax::parse_whole as parse;
use impact_selector::{conventions, text};
use tree_sitter::Node;

use crate::faults::{Failures, Fault};

/// The first kinds are in code that runs; the others are what no executed line shows.
pub const KINDS: [&str; 12] = [
    "comparison",
    "arithmetic",
    "logic",
    "condition",
    "boolean",
    "number",
    "string",
    "statement",
    "constant",
    "declaration",
    "template",
    "data",
];

/// Calls whose removal tells nothing: the file fails to load, or nothing changes.
const KEPT_CALLS: &[&str] = &["require", "require_relative", "autoload", "private", "protected", "public"];

pub struct Site {
    pub kind: &'static str,
    bytes: Range<usize>,
    replacement: String,
}

fn site(kind: &'static str, bytes: Range<usize>, replacement: impl Into<String>) -> Option<Site> {
    Some(Site { kind, bytes, replacement: replacement.into() })
}

impl Site {
    pub fn fault(&self, path: &str, source: &str) -> Fault {
        let line_start = source[..self.bytes.start].rfind('\n').map_or(0, |at| at + 1);
        // A fault takes the first match on its line, so it may need the text before the place too.
        let is_first = source[line_start..].find(&source[self.bytes.clone()]) == Some(self.bytes.start - line_start);
        let start = if is_first { self.bytes.start } else { line_start };
        let line = source[..line_start].matches('\n').count() + 1;
        Fault {
            id: format!("{}-{}-{line}", self.kind, text::stem(path)),
            kind: self.kind.to_owned(),
            path: path.to_owned(),
            line,
            find: source[start..self.bytes.end].to_owned(),
            replace: format!("{}{}", &source[start..self.bytes.start], self.replacement),
            fails: Failures::new(),
        }
    }
}

/// Whether a file of this name can have a fault of this kind.
pub fn fits(kind: &str, path: &str) -> bool {
    match kind {
        "template" => text::extension(path) == "erb",
        "data" => conventions::is_yaml(path),
        _ => conventions::is_ruby(path),
    }
}

pub fn sites(path: &str, source: &str) -> Vec<Site> {
    if fits("template", path) {
        source.match_indices("<%=").filter_map(|(at, tag)| site("template", at..at + tag.len(), "<%")).collect()
    } else if fits("data", path) {
        yaml_sites(source)
    } else {
        ruby_sites(source)
    }
}

/// The first letter of each value that is plain or quoted text.
fn yaml_sites(source: &str) -> Vec<Site> {
    let (mut sites, mut end) = (Vec::new(), 0);
    for line in source.split_inclusive('\n') {
        end += line.len();
        let Some((_, value)) = line.split_once(": ").filter(|(key, _)| !key.contains('#')) else { continue };
        let value = value.trim_start_matches([' ', '"', '\'']);
        let at = end - value.len();
        sites.extend(value.starts_with(char::is_alphabetic).then(|| site("data", at..at, "X")).flatten());
    }
    sites
}

pub fn parses(source: &[u8]) -> bool {
    parse(source).is_some()
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    File,
    Constant,
    Method,
}

fn ruby_sites(source: &str) -> Vec<Site> {
    let Some(tree) = parse(source.as_bytes()) else { return Vec::new() };
    let (mut sites, mut waiting) = (Vec::new(), vec![(tree.root_node(), "", Within::File)]);
    while let Some((node, parent, within)) = waiting.pop() {
        let is_constant = || node.child_by_field_name("left").is_some_and(|left| left.kind() == "constant");
        let within = match node.kind() {
            "method" | "singleton_method" => Within::Method,
            "assignment" if is_constant() => Within::Constant,
            _ => within,
        };
        sites.extend(match within {
            Within::Method => expression(node, parent, source).or_else(|| removal("statement", node, parent, source)),
            Within::Constant => expression(node, parent, source).map(|site| Site { kind: "constant", ..site }),
            Within::File => removal("declaration", node, parent, source),
        });
        waiting.extend(node.children(&mut node.walk()).map(|child| (child, node.kind(), within)));
    }
    sites
}

fn expression(node: Node<'_>, parent: &str, source: &str) -> Option<Site> {
    let bytes = node.byte_range();
    let own = source.get(bytes.clone())?;
    match (parent, node.kind()) {
        ("binary", "==") => site("comparison", bytes, "!="),
        ("binary", "!=") => site("comparison", bytes, "=="),
        ("binary", "<") => site("comparison", bytes, ">="),
        ("binary", ">") => site("comparison", bytes, "<="),
        ("binary", "<=") => site("comparison", bytes, ">"),
        ("binary", ">=") => site("comparison", bytes, "<"),
        ("binary", "+") => site("arithmetic", bytes, "-"),
        ("binary", "-" | "*") => site("arithmetic", bytes, "+"),
        ("binary", "/") => site("arithmetic", bytes, "*"),
        ("binary", "&&") => site("logic", bytes, "||"),
        ("binary", "||") => site("logic", bytes, "&&"),
        (_, "if") if !node.is_named() => site("condition", bytes, "unless"),
        (_, "unless") if !node.is_named() => site("condition", bytes, "if"),
        (_, "true") => site("boolean", bytes, "false"),
        (_, "false") => site("boolean", bytes, "true"),
        (_, "integer") => site("number", bytes, own.replace('_', "").parse::<u64>().ok()?.checked_add(1)?.to_string()),
        ("string", "string_content") if !own.contains('\n') => site("string", bytes, format!("X{own}")),
        _ => None,
    }
}

/// Comments out a statement that has a line to itself.
fn removal(kind: &'static str, node: Node<'_>, parent: &str, source: &str) -> Option<Site> {
    let is_statement = matches!(parent, "body_statement" | "then" | "else")
        && matches!(node.kind(), "call" | "assignment" | "operator_assignment" | "if_modifier" | "unless_modifier");
    let own = source.get(node.byte_range()).filter(|own| is_statement && !own.contains('\n'))?;
    let start = node.start_byte() - node.start_position().column;
    let is_alone = source.get(start..)?.lines().next()?.trim() == own;
    let is_kept = text::words(own).next().is_some_and(|name| KEPT_CALLS.contains(&name));
    site(kind, start..start, "# ").filter(|_| is_alone && !is_kept)
}
