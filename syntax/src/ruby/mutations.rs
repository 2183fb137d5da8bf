//! The places in Ruby source where a small fault can go.

use std::ops::Range;

use impact_model::text;
use tree_sitter::Node;

use super::parser::parse_whole as parse;

/// Calls whose removal tells nothing: the file fails to load, or nothing changes.
const KEPT_CALLS: &[&str] = &["require", "require_relative", "autoload", "private", "protected", "public"];

pub struct Site {
    pub kind: &'static str,
    pub bytes: Range<usize>,
    pub replacement: String,
}

pub fn site(kind: &'static str, bytes: Range<usize>, replacement: impl Into<String>) -> Option<Site> {
    Some(Site { kind, bytes, replacement: replacement.into() })
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    File,
    Constant,
    Method,
}

pub fn sites(source: &str) -> Vec<Site> {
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
