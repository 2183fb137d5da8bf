//! The statements in which a method names each constant. A call that ran none of their lines did not get to it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use impact_model::reference::is_constant;
use tree_sitter::Node;

use super::nodes::{first_line, last_line, starts_its_line};
use super::parser::kind;
use super::parting::LISTS;
use super::tokens::text;

type Lines = RangeInclusive<u32>;

/// Statements for which Ruby reports a line wherever they stand. It drops those of a lone value that is not used.
const ALWAYS_REPORTING: &[&str] =
    &["assignment", "binary", "call", "case", "if", "if_modifier", "operator_assignment", "unless", "unless_modifier"];

/// Each constant with the lines of a statement that names it. One that every call may get to is left out.
pub fn of_constants<'a>(method: Node<'_>, source: &'a [u8]) -> Vec<(&'a str, Lines)> {
    let mut found: BTreeMap<&str, Vec<Option<Lines>>> = BTreeMap::new();
    // Each node with the innermost statement around it that is sure to report, but for the method's first.
    let (mut waiting, mut cursor) = (vec![(method, None)], method.walk());
    let first = method.child_by_field_name("body").map(first_line);
    while let Some((node, statement)) = waiting.pop() {
        match kind(node) {
            // Its lines lie outside its statement.
            "heredoc_beginning" => return Vec::new(),
            "constant" | "scope_resolution" if is_constant(text(node, source)) => {
                found.entry(text(node, source)).or_default().push(statement);
            }
            parent => waiting.extend(node.named_children(&mut cursor).map(|child| {
                let is_statement = LISTS.contains(&parent) && ALWAYS_REPORTING.contains(&kind(child));
                let is_telling = is_statement && Some(first_line(child)) > first && starts_its_line(child, source);
                (child, if is_telling { Some(first_line(child)..=last_line(child)) } else { statement.clone() })
            })),
        }
    }
    let placed = found.into_iter().filter(|(_, statements)| statements.iter().all(Option::is_some));
    placed.flat_map(|(name, statements)| statements.into_iter().flatten().map(move |lines| (name, lines))).collect()
}

#[cfg(test)]
mod tests {
    fn places(body: &str) -> String {
        let outline = crate::ruby::outline(format!("\n\ndef link(kind = Default)\n{body}\nend\n").as_bytes());
        let method = &outline.symbols[1];
        let names = ["Default", "Board", "News", "Wiki::Page"].into_iter();
        let lines = names.flat_map(|name| method.lines_naming(name).map(move |lines| format!("{name} {lines:?}")));
        Vec::from_iter(lines).join(", ")
    }

    #[test]
    fn a_constant_belongs_to_the_innermost_statement_that_reports_its_line() {
        let body = "case kind\nwhen News\n  find(1,\n    Board)\n  Default.new\nelse\n  Wiki::Page.first\nend";
        assert_eq!(places(body), "Board 6..=7, Wiki::Page 10..=10");
        assert_eq!(places("return unless kind\nif kind\n  Board\nend"), "Board 5..=7");
        assert_eq!(places("return unless kind\nif kind then a else Board.new end"), "Board 5..=5");
    }

    #[test]
    fn a_heredoc_leaves_every_constant_to_the_whole_method() {
        assert_eq!(places("return unless kind\nputs <<~TEXT\n  #{Board.name}\nTEXT\nNews.new"), "");
    }
}
