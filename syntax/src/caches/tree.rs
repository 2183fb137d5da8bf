//! A syntax tree as one list in source order, without comments or punctuation.
//!
//! The rules look up as often as down, which tree-sitter's own nodes do slowly. Nothing here recurses, since
//! the recorder may call it on a fiber's small stack.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use crate::ruby::parser;

struct Entry<'a> {
    kind: &'a str,
    field: &'a str,
    operator: &'a str,
    /// The root is its own parent. The parent of a heredoc's body is the mark that opened it.
    parent: usize,
    /// The index after its last descendant.
    end: usize,
    /// For the mark that opens a heredoc.
    body: Option<usize>,
    bytes: Range<usize>,
    first_line: u32,
    last_line: u32,
}

pub struct Tree<'a> {
    source: &'a [u8],
    entries: Vec<Entry<'a>>,
}

impl<'a> Tree<'a> {
    pub fn new(parsed: &'a tree_sitter::Tree, source: &'a [u8]) -> Self {
        let mut entries: Vec<Entry<'a>> = Vec::with_capacity(source.len() / 16);
        // For each node above the cursor, the nearest entry.
        let (mut cursor, mut above) = (parsed.walk(), vec![0]);
        loop {
            let (node, parent, index) = (cursor.node(), above[above.len() - 1], entries.len());
            let kind = parser::kind(node);
            if node.is_named() && kind != "comment" {
                entries.push(Entry {
                    kind,
                    field: cursor.field_name().unwrap_or_default(),
                    operator: "",
                    parent,
                    end: index + 1,
                    body: None,
                    bytes: node.byte_range(),
                    first_line: node.start_position().row as u32 + 1,
                    last_line: node.end_position().row as u32 + 1,
                });
            } else if !node.is_named() && matches!(entries[parent].kind, "binary" | "unary" | "operator_assignment") {
                entries[parent].operator = kind;
            }
            if cursor.goto_first_child() {
                above.push(if entries.len() > index { index } else { parent });
                continue;
            }
            while !cursor.goto_next_sibling() {
                let (Some(closed), true) = (above.pop(), cursor.goto_parent()) else {
                    return Self { source, entries }.with_heredocs_joined();
                };
                entries[closed].end = entries.len();
            }
        }
    }

    /// A heredoc's body comes after the statement that it belongs to.
    fn with_heredocs_joined(mut self) -> Self {
        let mut marks = VecDeque::new();
        for index in 0..self.entries.len() {
            if self.entries[index].kind == "heredoc_beginning" {
                marks.push_back(index);
            } else if self.entries[index].kind == "heredoc_body"
                && let Some(mut outer) = marks.pop_front()
            {
                (self.entries[index].parent, self.entries[outer].body) = (outer, Some(index));
                let last_line = self.entries[index].last_line;
                while self.entries[outer].last_line < last_line {
                    self.entries[outer].last_line = last_line;
                    outer = self.entries[outer].parent;
                }
            }
        }
        self
    }

    pub fn nodes(&'a self) -> impl Iterator<Item = Node<'a>> {
        (0..self.entries.len()).map(move |index| Node { tree: self, index })
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    pub index: usize,
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry<'a> {
        &self.tree.entries[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn kind(self) -> &'a str {
        self.entry().kind
    }

    /// The name of the field that it fills in its parent.
    pub fn role(self) -> &'a str {
        self.entry().field
    }

    pub fn operator(self) -> &'a str {
        self.entry().operator
    }

    pub fn text(self) -> &'a str {
        self.tree.source.get(self.entry().bytes.clone()).and_then(|it| str::from_utf8(it).ok()).unwrap_or("?")
    }

    pub fn first_line(self) -> u32 {
        self.entry().first_line
    }

    pub fn last_line(self) -> u32 {
        self.entry().last_line
    }

    pub fn end(self) -> usize {
        self.entry().end
    }

    pub fn contains(self, other: Self) -> bool {
        (self.index..self.end()).contains(&other.index)
    }

    pub fn parent(self) -> Self {
        self.at(self.entry().parent)
    }

    /// Itself first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| (node.index > 0).then(|| node.parent()))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |index: usize| (index < self.end()).then(|| self.at(index));
        std::iter::successors(within(self.index + 1), move |child| within(child.end()))
            .filter(|child| !matches!(child.kind(), "heredoc_body" | "empty_statement"))
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.role() == name)
    }

    /// The nodes in a range of indexes, with the bodies of their heredocs.
    pub fn span(self, indexes: Range<usize>) -> impl Iterator<Item = Self> {
        let with_body = move |index: usize| {
            let body = self.at(index).entry().body.map_or(0..0, |body| body..self.at(body).end());
            std::iter::once(index).chain(body)
        };
        indexes.flat_map(with_body).map(move |index| self.at(index))
    }

    /// Itself first.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.span(self.index..self.end())
    }

    /// What is inside any parentheses around it.
    pub fn bare(mut self) -> Self {
        while let Some(inner) = self.children().last().filter(|_| self.kind() == "parenthesized_statements") {
            self = inner;
        }
        self
    }

    pub fn is_method(self) -> bool {
        matches!(self.kind(), "method" | "singleton_method")
    }

    pub fn is_block(self) -> bool {
        matches!(self.kind(), "block" | "do_block")
    }

    fn holds_statements(self) -> bool {
        matches!(self.kind(), "program" | "body_statement" | "block_body" | "then" | "else" | "do" | "begin" | "ensure")
    }

    pub fn statement(self) -> Self {
        self.ancestors().find(|node| node.parent().holds_statements()).unwrap_or(self)
    }

    /// A statement's lines, but for those that hold only statements nested in it.
    pub fn own_lines(self) -> Vec<u32> {
        let (mut lines, mut own): (BTreeSet<u32>, _) = ((self.first_line()..=self.last_line()).collect(), Vec::new());
        let mut index = self.index;
        while index < self.end() {
            let node = self.at(index);
            // Ruby may report the first statement of a `begin` in place of the one around it.
            let is_first_in_begin = node.parent().kind() == "begin" && node.parent().index + 1 == index;
            if index > self.index && node.parent().holds_statements() && !is_first_in_begin {
                (node.first_line()..=node.last_line()).for_each(|line| _ = lines.remove(&line));
                index = node.end();
            } else {
                own.extend((!node.holds_statements()).then(|| node.first_line()));
                index += 1;
            }
        }
        lines.extend(own);
        lines.into_iter().collect()
    }

    /// The name of the method, if it is a call.
    pub fn method(self) -> &'a str {
        if self.kind() == "call" { self.field("method").map_or("call", Self::text) } else { "" }
    }

    /// The last name in a call's receiver: `Map` in `Concurrent::Map.new`, `cache` in `Rails.cache.fetch`.
    pub fn receiver_name(self) -> &'a str {
        self.field("receiver").map(Self::bare).map_or("", |receiver| match receiver.kind() {
            "call" => receiver.method(),
            "scope_resolution" => receiver.field("name").map_or("", Self::text),
            _ if receiver.end() == receiver.index + 1 => receiver.text(),
            _ => "",
        })
    }

    /// The names that a macro is given: as symbols, as strings or by defining a method.
    pub fn names_given(self) -> impl Iterator<Item = &'a str> {
        self.field("arguments").into_iter().flat_map(Self::descendants).filter_map(move |node| {
            let is_outside_method = || !node.ancestors().any(|outer| outer.is_method() && self.contains(outer));
            match node.kind() {
                "simple_symbol" | "string_content" if is_outside_method() => Some(node.text().trim_start_matches(':')),
                _ if node.is_method() => node.field("name").map(Self::text),
                _ => None,
            }
        })
    }
}
