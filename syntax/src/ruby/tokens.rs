//! Hashes a stretch of Ruby and collects its references. Comments and layout leave no trace in the
//! hash, but the shape of the parse does, so `f -1` and `f - 1` differ.

use impact_model::conventions::MUTATORS;
use impact_model::text::is_word_letter;
use impact_model::{Part, reference};
use tree_sitter::Node;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::collector::Collector;

#[derive(Default)]
pub struct PartBuilder {
    hash: u64,
    pub refs: Collector,
}

impl PartBuilder {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.hash = xxh3_64_with_seed(bytes, self.hash);
    }

    pub fn finish(self) -> Part {
        Part { hash: self.hash, refs: self.refs.finish() }
    }

    /// Notes what one node refers to. Says whether its children have anything to add.
    pub fn note(&mut self, node: Node<'_>, kind: &str, source: &[u8]) -> bool {
        let own = || text(node, source);
        match kind {
            "identifier" | "hash_key_symbol" => self.refs.add(reference::NAME, own()),
            "constant" => self.refs.add(reference::CONSTANT, own()),
            "instance_variable" | "class_variable" | "global_variable" => self.refs.add(reference::VARIABLE, own()),
            "simple_symbol" => self.note_symbol(own().trim_start_matches(':')),
            "string_content" | "heredoc_content" => self.note_string(node, own()),
            "scope_resolution" => return self.note_scoped_constant(node, source),
            "assignment" | "operator_assignment" => self.note_write(node.child_by_field_name("left"), true, source),
            "binary" if field_text(node, "operator", source) == "<<" => {
                self.note_write(node.child_by_field_name("left"), false, source)
            }
            "element_reference" => self.refs.add(reference::NAME, "[]"),
            "call" => {
                let method = field_text(node, "method", source);
                if MUTATORS.contains(&method) || method.ends_with('!') {
                    self.note_write(node.child_by_field_name("receiver"), false, source);
                }
            }
            _ => {}
        }
        true
    }

    fn note_symbol(&mut self, name: &str) {
        self.refs.add_text(name);
        if name.starts_with('@') {
            self.refs.add(reference::VARIABLE, name);
        }
    }

    fn note_string(&mut self, node: Node<'_>, content: &str) {
        self.refs.add_text(content);
        let is_interpolation = |neighbour: Option<Node<'_>>| neighbour.is_some_and(|it| it.kind() == "interpolation");
        if content.ends_with('_') && content.chars().all(is_word_letter) && is_interpolation(node.next_sibling()) {
            self.refs.add(reference::PATTERN, &format!("{content}*"));
        }
        let is_suffix =
            content.starts_with('_') && content.trim_end_matches(['?', '!', '=']).chars().all(is_word_letter);
        if is_suffix && is_interpolation(node.prev_sibling()) {
            self.refs.add(reference::PATTERN, &format!("*{content}"));
        }
    }

    fn note_scoped_constant(&mut self, node: Node<'_>, source: &[u8]) -> bool {
        let whole = text(node, source);
        if reference::is_constant(whole) {
            self.refs.add(reference::CONSTANT, whole);
            return false;
        }
        let is_own = matches!(field_text(node, "scope", source), "self" | "self.class");
        self.refs.add(
            if is_own { reference::OWN_CONSTANT } else { reference::LOOSE_CONSTANT },
            field_text(node, "name", source),
        );
        true
    }

    /// `target` is assigned to or, if not `is_assigned`, mutated.
    fn note_write(&mut self, target: Option<Node<'_>>, is_assigned: bool, source: &[u8]) {
        // A list, not recursion: the target may be nested to any depth.
        let mut waiting = Vec::from_iter(target.map(|target| (target, is_assigned)));
        while let Some((target, is_assigned)) = waiting.pop() {
            if target.kind() == "left_assignment_list" {
                waiting.extend(target.named_children(&mut target.walk()).map(|item| (item, true)));
            } else {
                waiting.extend(self.note_one_write(target, is_assigned, source).map(|inner| (inner, false)));
            }
        }
    }

    /// Gives the expression that the write really mutates, if that is a part of `target`.
    fn note_one_write<'tree>(&mut self, target: Node<'tree>, is_assigned: bool, source: &[u8]) -> Option<Node<'tree>> {
        match target.kind() {
            "instance_variable" | "class_variable" | "global_variable" | "constant" | "scope_resolution" => {
                self.refs.add(reference::WRITES, text(target, source));
            }
            // A bare name that is mutated is often a reader of the variable of that name.
            "identifier" if !is_assigned => self.refs.add(reference::WRITES, &format!("@{}", text(target, source))),
            "element_reference" => return target.child_by_field_name("object"),
            "parenthesized_statements" => return target.named_child(0),
            "call" => {
                let (receiver, method) = (field_text(target, "receiver", source), field_text(target, "method", source));
                if is_assigned {
                    self.refs.add(reference::NAME, &format!("{method}="));
                }
                match receiver {
                    "" | "self" | "self.class" => self.refs.add(reference::WRITES, &format!("@{method}")),
                    _ if reference::is_constant(receiver) => {
                        self.refs.add(reference::WRITES, &format!("{receiver}.{method}"))
                    }
                    _ => {
                        self.refs.add(reference::WRITES, &format!(".{method}"));
                        return target.child_by_field_name("receiver");
                    }
                }
            }
            _ => {}
        }
        None
    }
}

/// Empty where the source is not UTF-8; the hash still has the bytes.
pub fn text<'a>(node: Node<'_>, source: &'a [u8]) -> &'a str {
    str::from_utf8(&source[node.byte_range()]).unwrap_or_default()
}

pub fn field_text<'a>(node: Node<'_>, field: &str, source: &'a [u8]) -> &'a str {
    super::parser::field(node, field).map_or("", |child| text(child, source))
}

/// Whether every byte of such a node counts, the spaces between its tokens included.
pub fn is_literal(kind: &str) -> bool {
    matches!(kind, "string" | "heredoc_body" | "regex" | "subshell" | "delimited_symbol")
}
