//! tree-sitter-ruby cannot read `def show(cents) = format "%.2f", cents`, which Ruby has had since 3.1.
//! In parentheses the body means the same, stays on its lines, and is read.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use tree_sitter::{Node, Tree};

use super::parser;

/// A tree, and the text that it is of: `source`, with the bodies in parentheses if only that makes it parse.
pub fn parse(source: &[u8], limit: Duration) -> Option<(Tree, Cow<'_, [u8]>)> {
    let tree = parser::parse(source, limit)?;
    let mended = || {
        let text = parenthesized(source, &heads(&tree), limit)?;
        Some((parser::parse(&text, limit).filter(|tree| !tree.root_node().has_error())?, Cow::Owned(text)))
    };
    let mended = tree.root_node().has_error().then(mended).flatten();
    Some(mended.unwrap_or((tree, Cow::Borrowed(source))))
}

fn tokens(tree: &Tree) -> Vec<Node<'_>> {
    let (mut cursor, mut tokens) = (tree.walk(), Vec::new());
    loop {
        while cursor.goto_first_child() {}
        tokens.extend(Some(cursor.node()).filter(|token| !token.is_missing() && token.kind() != "comment"));
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return tokens;
            }
        }
    }
}

/// Each endless method from its `def` to its `=`, with the byte at which its body starts. The tokens of a tree
/// with errors are still sound, though its shape is not.
fn heads(tree: &Tree) -> Vec<(Range<usize>, usize)> {
    let tokens = tokens(tree);
    let kind = |at: usize| tokens.get(at).map_or("", |token| token.kind());
    let head = |def: usize| {
        let mut at = def + if matches!(kind(def + 2), "." | "::") { 4 } else { 2 };
        let mut depth = 0;
        while (kind(at) == "(" || depth > 0) && at < tokens.len() {
            depth += i32::from(kind(at) == "(") - i32::from(kind(at) == ")");
            at += 1;
        }
        let (equals, body) = (tokens.get(at).filter(|it| it.kind() == "=")?, tokens.get(at + 1)?);
        // `def name=(value)` is a writer.
        let is_writer = kind(at - 1) != ")" && tokens[at - 1].end_byte() == equals.start_byte();
        (!is_writer).then(|| (tokens[def].start_byte()..equals.end_byte(), body.start_byte()))
    };
    (0..tokens.len()).filter(|at| kind(*at) == "def").filter_map(head).collect()
}

/// Each head becomes an assignment, after which the grammar does allow such a call, to find where the body ends.
fn parenthesized(source: &[u8], heads: &[(Range<usize>, usize)], limit: Duration) -> Option<Vec<u8>> {
    let mut text = (!heads.is_empty()).then(|| source.to_vec())?;
    for (head, _) in heads {
        text[head.start..head.end - 1].fill(b' ');
        text[head.start] = b'_';
    }
    let assigned = parser::parse(&text, limit)?;
    let mut marks = Vec::new();
    for (head, start) in heads {
        let assignment = assigned.root_node().descendant_for_byte_range(head.start, *start + 1)?;
        let body = parser::field(assignment, "right")?;
        let call = parser::field(body, "body").filter(|_| body.kind() == "rescue_modifier").unwrap_or(body);
        if parser::field(call, "arguments").is_some_and(|list| list.child(0).is_some_and(|it| it.kind() != "(")) {
            marks.extend([(*start, b'('), (body.end_byte(), b')')]);
        }
    }
    marks.sort_unstable();
    let mut text = source.to_vec();
    marks.into_iter().rev().for_each(|(at, mark)| text.insert(at, mark));
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str) -> Option<String> {
        let (tree, text) = parse(source.as_bytes(), Duration::from_secs(10))?;
        (!tree.root_node().has_error()).then(|| String::from_utf8_lossy(&text).into_owned())
    }

    #[test]
    fn only_bodies_that_are_calls_without_parentheses_get_them() {
        for (source, mended) in [
            ("def a(x) = puts x, 1 # note\ndef b = f(1)\n", "def a(x) = (puts x, 1) # note\ndef b = f(1)\n"),
            ("def self.a = warn 'x',\n  y: 2\n", "def self.a = (warn 'x',\n  y: 2)\n"),
            ("private def a(x = (1)) =\n  log.info x\n", "private def a(x = (1)) =\n  (log.info x)\n"),
            ("def a=(x)\n  @a = x\nend\ndef b = raise 'no'\n", "def a=(x)\n  @a = x\nend\ndef b = (raise 'no')\n"),
            ("def a = log 1, <<~T\n  x\nT\n", "def a = (log 1, <<~T)\n  x\nT\n"),
        ] {
            let class = |body: &str| format!("class A\n{body}def z\n  1\nend\nend\n");
            assert_eq!(read(&class(source)), Some(class(mended)));
        }
    }

    #[test]
    fn source_that_is_broken_elsewhere_stays_broken() {
        assert_eq!(read("class A\n  def a = puts 1, 2\n  def b(\nend\n"), None);
    }
}
