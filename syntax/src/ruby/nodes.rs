//! Getting about in a syntax tree.

use tree_sitter::Node;

use super::parser::DEEPEST;

/// The named children, comments left out.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

/// Every named node in source order; None if they are nested too deeply.
pub fn descendants(root: Node<'_>) -> Option<Vec<Node<'_>>> {
    let (mut cursor, mut nodes, mut depth) = (root.walk(), Vec::new(), 0);
    loop {
        nodes.extend(Some(cursor.node()).filter(Node::is_named));
        if cursor.goto_first_child() {
            depth += 1;
        } else {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(nodes);
                }
                depth -= 1;
            }
        }
        if depth > DEEPEST {
            return None;
        }
    }
}

pub fn text<'a>(node: Node<'_>, source: &'a [u8]) -> &'a [u8] {
    &source[node.byte_range()]
}

pub fn field<'a>(node: Node<'_>, name: &str, source: &'a [u8]) -> &'a str {
    node.child_by_field_name(name).and_then(|child| child.utf8_text(source).ok()).unwrap_or_default()
}

pub fn first_line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

pub fn last_line(node: Node<'_>) -> u32 {
    node.end_position().row as u32 + 1
}

pub fn starts_its_line(node: Node<'_>, source: &[u8]) -> bool {
    source[..node.start_byte()].iter().rev().take_while(|byte| **byte != b'\n').all(u8::is_ascii_whitespace)
}

pub fn hash(value: impl std::hash::Hash) -> u64 {
    use std::hash::Hasher;
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
