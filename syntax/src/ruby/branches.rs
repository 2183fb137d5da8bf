//! The branches whose arms line events cannot tell apart.

use tree_sitter::Node;

use super::nodes::{children, descendants, field, first_line, last_line};
use super::parser::parse_whole as parse;

/// The lines that hold such a branch; None if the source is not understood.
pub fn hidden(source: &[u8], was_recorded: impl Fn(u32) -> bool) -> Option<Vec<u32>> {
    let tree = parse(source)?;
    let is_hidden = |node: &Node<'_>| match node.kind() {
        "conditional" | "if_modifier" | "unless_modifier" | "while_modifier" | "until_modifier" => true,
        "if_guard" | "unless_guard" | "test_pattern" | "match_pattern" => true,
        "call" => field(*node, "operator", source) == "&.",
        "if" | "unless" | "case" | "case_match" | "while" | "until" => {
            arms(*node).is_none_or(|arms| !arms.into_iter().all(|arm| shows(arm, *node, &was_recorded)))
        }
        _ => false,
    };
    Some(descendants(tree.root_node())?.into_iter().filter(is_hidden).map(first_line).collect())
}

/// Whether a template may have a branch. The map has no lines for templates, so any branch is hidden.
pub fn may_branch(template: &[u8]) -> bool {
    let template = String::from_utf8_lossy(template);
    let is_keyword = |word| matches!(word, "if" | "unless" | "case" | "while" | "until");
    template.contains("&.") || template.contains(" ?") || impact_model::text::words(&template).any(is_keyword)
}

/// The first statement of each arm. None if an arm is missing, empty, or shares a line with what is outside it:
/// an `if` without `else` has an arm that no line shows.
fn arms(branch: Node<'_>) -> Option<Vec<Node<'_>>> {
    let mut clauses = Vec::new();
    match branch.kind() {
        "while" | "until" => clauses.push((branch, branch.child_by_field_name("body")?)),
        "if" | "unless" => {
            let mut clause = branch;
            while clause.kind() != "else" {
                clauses.push((clause, clause.child_by_field_name("consequence")?));
                clause = clause.child_by_field_name("alternative")?;
            }
            clauses.push((clause, clause));
        }
        _ => {
            for clause in children(branch) {
                match clause.kind() {
                    "when" | "in_clause" => clauses.push((clause, clause.child_by_field_name("body")?)),
                    "else" => clauses.push((clause, clause)),
                    _ => {}
                }
            }
            clauses.last().filter(|(clause, _)| clause.kind() == "else")?;
        }
    }
    let mut arms = Vec::new();
    let mut previous_end = 0;
    for (clause, body) in clauses {
        let statements = children(body);
        let first = *statements.first()?;
        let head = children(clause).into_iter().filter(|part| part.end_byte() <= body.start_byte());
        if first_line(clause) <= previous_end
            || first_line(first) <= head.map(last_line).fold(first_line(clause), u32::max)
        {
            return None;
        }
        previous_end = last_line(*statements.last()?);
        arms.push(first);
    }
    (previous_end < last_line(branch)).then_some(arms)
}

/// Whether a test that takes the arm leaves a line event. Ruby drops those of some statements without effect.
fn shows(arm: Node<'_>, branch: Node<'_>, was_recorded: impl Fn(u32) -> bool) -> bool {
    let is_result = || {
        let body = branch.parent().filter(|body| body.kind() == "body_statement");
        body.is_some_and(|body| children(body).last() == Some(&branch))
    };
    (first_line(arm)..=last_line(arm)).any(was_recorded)
        || match arm.kind() {
            "call" | "assignment" | "operator_assignment" | "binary" | "yield" | "return" => true,
            "string" | "simple_symbol" | "integer" | "float" | "constant" | "identifier" => is_result(),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_hidden(code: &str) -> bool {
        !hidden(format!("def m\n{code}\nend\n").as_bytes(), |_| false).unwrap().is_empty()
    }

    #[test]
    fn arms_without_a_line_of_their_own_are_hidden() {
        for code in [
            "a ? b : c",
            "x if y",
            "a&.b",
            "x while y",
            "a in [b]",
            "if a\n b()\nend",
            "if a then b() else c() end",
            "if a\n b()\nelsif c\n d()\nend",
            "if a\nelse\n b()\nend",
            "if a\n nil\nelse\n b()\nend",
            "case a\nwhen 1\n b()\nend",
            "case a\nwhen 1 then b()\nelse\n c()\nend",
        ] {
            assert!(is_hidden(code), "{code}");
        }
    }

    #[test]
    fn arms_on_their_own_lines_are_not() {
        for code in [
            "a.b(c)",
            "if a\n :b\nelsif c # why\n d()\nelse\n e = 1\nend",
            "case a\nwhen 1, 2\n b()\nelse\n c()\nend",
            "while a\n b()\nend",
        ] {
            assert!(!is_hidden(code), "{code}");
        }
    }
}
