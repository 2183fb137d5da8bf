//! Where two versions of a method part ways: the lines of one that a call has to run before the other can behave
//! differently.
//!
//! Statements run in order. So if the first that differs in a list is not reached, nothing after it is, and all that
//! did run is the same in both versions. Any other difference, as in a condition or a `rescue` clause, belongs to the
//! statement around it. Ruby reports no line for some statements; for those an earlier or outer one stands in.

use std::ops::RangeInclusive;

use super::meaning::{self, Item};
use super::nodes::{first_line, last_line, starts_its_line};
use super::parser::parse_whole;
use super::tokens::{is_literal, text};

type Lines = RangeInclusive<u32>;

/// The kinds of node that are a list of statements.
pub(super) const LISTS: &[&str] = &["body_statement", "block_body", "then", "else", "ensure", "begin", "do"];

/// Statements that report their line on every way to them, if they do on any. Those that begin with a jump, such as
/// `while` and `next`, may not: Ruby's optimizer leads other jumps past them.
const REPORTING: &str = "array assignment binary call case conditional constant element_reference elsif false float \
    hash identifier if if_modifier instance_variable integer operator_assignment return scope_resolution \
    simple_symbol string super true unary unless unless_modifier yield";

/// Both texts are one method's lines. `was_run` says whether anything ran some lines of `known`, counted from 1.
/// None if any call may behave differently.
pub fn lines(known: &[u8], other: &[u8], was_run: &dyn Fn(Lines) -> bool) -> Option<Vec<Lines>> {
    let (known_tree, other_tree) = (parse_whole(known)?, parse_whole(other)?);
    let (one, another) = (meaning::of(known_tree.root_node(), known)?, meaning::of(other_tree.root_node(), other)?);
    let is_traceable = one.heredocs == another.heredocs && !fills_what_it_tests(&one.root, known);
    let mut search = Search { source: known, was_run, found: Vec::new() };
    (is_traceable && search.covers(&one.root, &another.root)).then_some(search.found)
}

/// `STORE.learn(key) unless STORE.knows?(key)`: which way a test goes there depends on the tests before it.
fn fills_what_it_tests(method: &Item<'_>, source: &[u8]) -> bool {
    let (mut tested, mut told) = (Vec::new(), Vec::new());
    let keeper = |call: &Item<'_>| {
        let receivers = std::iter::successors(call.child("receiver"), |it| it.child("receiver"));
        let first = receivers.last().filter(|it| matches!(it.kind, "constant" | "scope_resolution"));
        first.map(|it| text(it.node, source))
    };
    method.has(&mut |item| {
        if item.field == Some("condition") {
            item.has(&mut |inner| {
                tested.extend(keeper(inner));
                false
            });
        }
        // The last statement of a method is there for its value.
        let for_effect = statements(item).0.len().saturating_sub(usize::from(item.kind == "body_statement"));
        told.extend(statements(item).0.into_iter().take(for_effect).filter_map(keeper));
        false
    });
    told.iter().any(|constant| tested.contains(constant))
}

/// The statements of a list, and its `rescue`, `else` and `ensure` clauses.
fn statements<'i, 'a>(list: &'i Item<'a>) -> (Vec<&'i Item<'a>>, Vec<&'i Item<'a>>) {
    let named = list.children.iter().filter(|child| child.node.is_named() && LISTS.contains(&list.kind));
    named.partition(|child| !matches!(child.kind, "rescue" | "else" | "ensure"))
}

struct Search<'a> {
    source: &'a [u8],
    was_run: &'a dyn Fn(Lines) -> bool,
    found: Vec<Lines>,
}

impl Search<'_> {
    /// Says whether lines within `known` stand for all that differs, and adds them.
    fn covers(&mut self, known: &Item<'_>, other: &Item<'_>) -> bool {
        match known.kind {
            _ if known.hash == other.hash => true,
            kind if kind != other.kind || known.children.is_empty() || is_literal(kind) => false,
            kind if LISTS.contains(&kind) => self.covers_list(known, other),
            "if" | "unless" | "elsif" => self.covers_branch(known, other),
            _ => self.covers_all(&Vec::from_iter(&known.children), &Vec::from_iter(&other.children)),
        }
    }

    fn covers_all(&mut self, known: &[&Item<'_>], other: &[&Item<'_>]) -> bool {
        known.len() == other.len() && known.iter().zip(other).all(|(one, another)| self.covers(one, another))
    }

    fn covers_list(&mut self, known: &Item<'_>, other: &Item<'_>) -> bool {
        let ((own, own_clauses), (others, other_clauses)) = (statements(known), statements(other));
        let alike = own.iter().zip(&others).take_while(|(one, another)| self.covers(one, another)).count();
        let is_covered = (alike == own.len() && alike == others.len()) || self.covers_from(&own, alike);
        is_covered && self.covers_all(&own_clauses, &other_clauses)
    }

    /// Adds the lines from a place in a list, or from the nearest statement before it that reports its line.
    fn covers_from(&mut self, list: &[&Item<'_>], place: usize) -> bool {
        let start = list.iter().take(place + 1).rfind(|statement| self.reports(statement));
        let lines = start.zip(list.last()).map(|(start, end)| first_line(start.node)..=last_line(end.node));
        lines.map(|lines| self.found.push(lines)).is_some()
    }

    /// Only those who fail a condition get to what follows it.
    fn covers_branch(&mut self, known: &Item<'_>, other: &Item<'_>) -> bool {
        let [condition, consequence, alternative] = ["condition", "consequence", "alternative"];
        let mut covers =
            |field| self.covers_all(&Vec::from_iter(known.child(field)), &Vec::from_iter(other.child(field)));
        if !covers(condition) || !covers(consequence) {
            return false;
        }
        covers(alternative)
            || known.child(alternative).is_some_and(|rest| match rest.kind {
                "elsif" => self.covers_from(&[rest], 0),
                _ => self.covers_from(&statements(rest).0, 0),
            })
    }

    /// Whether all who get to a statement leave a hit on one of its lines.
    fn reports(&self, statement: &Item<'_>) -> bool {
        let head = match statement.kind {
            "if" | "unless" | "elsif" => statement.child("condition"),
            "case" => statement.child("value"),
            _ => Some(statement),
        };
        REPORTING.split_whitespace().any(|kind| kind == statement.kind)
            && starts_its_line(statement.node, self.source)
            && head.is_some_and(|head| {
                // The line of a statement that starts with a heredoc may be one of the heredoc's.
                !head.has(&mut |it| it.kind == "heredoc_beginning")
                    && (self.was_run)(first_line(statement.node)..=*head.lines().end())
            })
    }
}

#[cfg(test)]
mod tests {
    const METHOD: &str = "def price(kind)
        base = 10
        if kind == :gift
          wrap
          base + 1
        elsif kind == :bulk
          base - rebate
        else
          nil
        end
      rescue KeyError
        log
        0
      end";

    /// The first lines of what stands for an edit. Ruby reports none for the `nil`.
    fn starts(method: &str, old: &str, new: &str) -> Option<Vec<u32>> {
        assert!(method.contains(old));
        let was_run = |lines: super::Lines| lines != (9..=9);
        let found = super::lines(method.as_bytes(), method.replacen(old, new, 1).as_bytes(), &was_run)?;
        Some(found.iter().map(|lines| *lines.start()).collect())
    }

    #[test]
    fn an_edit_belongs_to_its_statement_or_to_the_nearest_that_reports_a_line() {
        for (old, new, line) in [
            ("base + 1", "base + 2", 5),
            ("wrap", "wrap\nseal", 5),
            ("base + 1", "base + 1\nseal", 5),
            ("wrap", "", 4),
            (":gift", ":present", 3),
            (":bulk", ":heap", 6),
            ("elsif", "elsif kind.nil?\n2\nelsif", 6),
            ("nil", "3", 6),
            ("0\n      end", "1\nend", 13),
        ] {
            assert_eq!(starts(METHOD, old, new), Some(vec![line]), "{old} to {new}");
        }
        assert_eq!(starts(METHOD, "wrap", "wrap # twice"), Some(vec![]));
    }

    #[test]
    fn a_new_local_changes_the_calls_that_it_hides() {
        assert_eq!(starts(METHOD, "wrap", "rebate = wrap"), Some(vec![4, 7]));
        assert_eq!(starts(METHOD, "wrap", "base = wrap"), Some(vec![4]));
        let block = "def f(a)\nif a\ng\nend\nh { x = 1 }\nend";
        assert_eq!(starts(block, "g", "x = g"), Some(vec![3, 5]));
    }

    #[test]
    fn some_edits_reach_every_call() {
        for (old, new) in [
            ("(kind)", "(kind = 1)"),
            ("KeyError", "IndexError"),
            ("rescue KeyError", "ensure"),
            ("wrap", "wrap(binding)"),
            ("wrap", "wrap { _1 }"),
            ("wrap", "/(?<rebate>.)/ =~ kind"),
            ("wrap", "kind => {rebate:}"),
            ("wrap", "wrap(<<~A)\ntext\nA"),
        ] {
            assert_eq!(starts(METHOD, old, new), None, "{old} to {new}");
        }
        assert_eq!(starts("def f\nunless S.knows?\nS.learn(1)\nend\nS.get\nend", "1", "2"), None);
    }
}
