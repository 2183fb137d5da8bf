//! One method as a tree of hashes, in which a name's hash also says whether it is a local, and of which block.
//! Two nodes with equal hashes then do the same, wherever else the method differs.

use std::ops::RangeInclusive;

use impact_model::conventions::SEES_LOCALS;
use tree_sitter::{Node, TreeCursor};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::nodes::{first_line, last_line};
use super::parser::{self, DEEPEST};
use super::tokens::{is_literal, text};

const RESCUING: [&str; 2] = ["begin", "body_statement"];
const LOOPS: &str = "block do_block for lambda until until_modifier while while_modifier";
/// Where one of these is out of place, the parser takes it for a name.
const KEYWORDS: &str = "and do else elsif end ensure in or rescue then when";

pub struct Item<'a> {
    pub node: Node<'a>,
    pub kind: &'a str,
    pub field: Option<&'a str>,
    pub hash: u64,
    /// Without comments and the text of heredocs.
    pub children: Vec<Self>,
}

impl<'a> Item<'a> {
    pub fn child(&self, field: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.field == Some(field))
    }

    pub fn lines(&self) -> RangeInclusive<u32> {
        first_line(self.node)..=last_line(self.node)
    }

    /// Whether it, or anything within it, passes a test.
    pub fn has(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.has(test))
    }
}

pub struct Meaning<'a> {
    pub root: Item<'a>,
    /// A hash of the text of all heredocs, which lies outside their statements.
    pub heredocs: u64,
}

/// None if the method binds or reads its locals in a way that is not followed here, or Ruby would not compile it.
pub fn of<'a>(root: Node<'a>, source: &'a [u8]) -> Option<Meaning<'a>> {
    let mut reader = Reader { source, scopes: vec![Vec::new()], heredocs: 0, methods: 0 };
    let root = reader.item(&mut root.walk(), None, 0)?;
    (reader.methods == 1).then_some(Meaning { root, heredocs: reader.heredocs })
}

/// What the parser accepts and Ruby does not, so that no call gets anywhere.
fn is_refused(node: Node<'_>, field: Option<&str>, text: &[u8]) -> bool {
    let mut around = std::iter::successors(Some(node), Node::parent).skip(1);
    let has_child = |outer: Node<'_>, kind| outer.children(&mut outer.walk()).any(|it| parser::kind(it) == kind);
    match parser::kind(node) {
        "else" => around.next().is_some_and(|it| RESCUING.contains(&parser::kind(it)) && !has_child(it, "rescue")),
        "break" | "next" | "redo" => !around.any(|it| LOOPS.split(' ').any(|kind| kind == parser::kind(it))),
        "retry" => !around.any(|it| parser::kind(it).starts_with("rescue")),
        "constant" if field == Some("left") => around.next().is_some_and(|it| parser::kind(it) == "assignment"),
        "identifier" if KEYWORDS.split(' ').any(|word| word.as_bytes() == text) => match field {
            Some("method") => around.next().is_some_and(|call| parser::field(call, "receiver").is_none()),
            field => field != Some("name"),
        },
        _ => false,
    }
}

struct Reader<'a> {
    source: &'a [u8],
    /// The locals so far, of the method and of each open block.
    scopes: Vec<Vec<&'a str>>,
    heredocs: u64,
    methods: u32,
}

impl<'a> Reader<'a> {
    fn item(&mut self, cursor: &mut TreeCursor<'a>, parent: Option<Node<'a>>, depth: u32) -> Option<Item<'a>> {
        let (node, field) = (cursor.node(), cursor.field_name());
        let (kind, own) = (parser::kind(node), &self.source[node.byte_range()]);
        let mut item = Item { node, kind, field, hash: xxh3_64(kind.as_bytes()), children: Vec::new() };
        match kind {
            _ if depth > DEEPEST => return None,
            _ if !node.is_named() => {}
            _ if is_refused(node, field, own) => return None,
            "in_clause" | "match_pattern" | "test_pattern" | "class" | "module" | "singleton_class" => return None,
            // `/(?<year>\d+)/ =~ text` makes a local.
            "regex" if ["(?<", "(?'"].iter().any(|it| text(node, self.source).contains(it)) => {
                parent.filter(|it| parser::kind(*it) != "binary")?;
            }
            "method" | "singleton_method" => self.methods += 1,
            "identifier" | "hash_key_symbol" => item.hash ^= self.name(&item, parent?)?,
            _ => {}
        }
        let opens_scope = node.is_named() && matches!(kind, "block" | "do_block" | "lambda");
        self.scopes.extend(opens_scope.then(Vec::new));
        let mut more = cursor.goto_first_child();
        if !more || is_literal(kind) {
            item.hash = xxh3_64_with_seed(own, item.hash);
        }
        while more {
            let child = self.item(cursor, Some(node), depth + 1)?;
            match child.kind {
                "comment" | ";" | "empty_statement" => {}
                "heredoc_body" => self.heredocs = xxh3_64_with_seed(&child.hash.to_le_bytes(), self.heredocs),
                _ => {
                    item.hash = xxh3_64_with_seed(&child.hash.to_le_bytes(), item.hash);
                    item.children.push(child);
                }
            }
            more = cursor.goto_next_sibling();
            if !more {
                cursor.goto_parent();
            }
        }
        self.scopes.truncate(self.scopes.len() - usize::from(opens_scope));
        Some(item)
    }

    /// Binds a name if this is where it is bound. Gives 0 for a call, and else the depth of the local's scope.
    fn name(&mut self, item: &Item<'a>, parent: Node<'a>) -> Option<u64> {
        let (name, around) = (text(item.node, self.source), parser::kind(parent));
        let is_key = item.kind == "hash_key_symbol";
        if !is_key && SEES_LOCALS.contains(&name) {
            return None;
        }
        let is_qualified = item.field == Some("method") && parser::field(parent, "receiver").is_some();
        if is_qualified || (is_key && parser::field(parent, "value").is_some()) {
            return Some(0);
        }
        let is_parameter = around.ends_with("_parameters")
            || around == "destructured_parameter"
            || (around.ends_with("_parameter") && item.field == Some("name"));
        let is_assigned = match around {
            "assignment" | "operator_assignment" => item.field == Some("left"),
            "for" => item.field == Some("pattern"),
            _ => matches!(
                around,
                "left_assignment_list" | "destructured_left_assignment" | "rest_assignment" | "exception_variable"
            ),
        };
        let depth = |scopes: &[Vec<&str>]| scopes.iter().rposition(|names| names.contains(&name));
        if is_parameter || (is_assigned && depth(&self.scopes).is_none()) {
            self.scopes.last_mut()?.push(name);
        }
        // Unless it is a local, `it` is the parameter of its block.
        depth(&self.scopes).map(|depth| depth as u64 + 1).or((name != "it").then_some(0))
    }
}
