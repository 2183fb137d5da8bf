//! The values that a test uses, and the shape of its body without them.

use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::{field, text};
use crate::hash;

#[derive(Clone, Debug, Default)]
pub struct Values {
    /// Each call or statement as hashes of its name and of the values that it is given, 0 for none. Sorted.
    uses: Vec<(u64, u64)>,
    /// All the values, in order.
    pub sequence: u64,
    /// The values in the set-up around the test.
    context: u64,
    /// The body with every literal blanked.
    pub shape: u64,
}

impl Values {
    /// Whether `other`, under a set-up with the same values, uses all of these in the same places.
    pub fn are_within(&self, other: &Self) -> bool {
        let is_matched = |own: &(u64, u64)| {
            other.uses.binary_search(own).is_ok() || (own.1 == 0 && other.uses.iter().all(|(name, _)| *name != own.0))
        };
        self.context == other.context && (self.sequence == other.sequence || self.uses.iter().all(is_matched))
    }

    /// `helpers` are the file's `let`s and methods: such a name stands for a value.
    pub fn of(nodes: &[Node<'_>], source: &[u8], helpers: &FxHashSet<&[u8]>) -> Self {
        let mut reader = Reader { source, helpers, values: Self::default() };
        nodes.iter().for_each(|node| reader.statement(*node));
        reader.values.uses.sort_unstable();
        reader.values
    }

    pub fn count(&self) -> usize {
        self.uses.len()
    }

    pub fn within(self, context: u64) -> Self {
        Self { context, ..self }
    }

    #[cfg(test)]
    pub fn made_up(value: u64, shape: u64) -> Self {
        Self { uses: vec![(1, value + 1)], sequence: value, context: 0, shape }
    }
}

struct Reader<'a> {
    source: &'a [u8],
    helpers: &'a FxHashSet<&'a [u8]>,
    values: Values,
}

fn is_literal(node: Node<'_>) -> bool {
    match node.kind() {
        "integer" | "float" | "rational" | "complex" | "character" | "true" | "false" | "nil" => true,
        "string" | "chained_string" | "subshell" | "regex" | "string_array" | "symbol_array" => true,
        "simple_symbol" | "delimited_symbol" | "hash_key_symbol" | "heredoc_body" => true,
        "array" | "hash" => node.named_child_count() == 0,
        "unary" => node.child_by_field_name("operand").is_some_and(|it| matches!(it.kind(), "integer" | "float")),
        _ => false,
    }
}

impl Reader<'_> {
    fn statement(&mut self, node: Node<'_>) {
        let mut given = 0;
        self.visit(node, &mut given);
        if given != 0 {
            self.values.uses.push((0, given));
        }
    }

    fn add_value(&mut self, value: &[u8], given: &mut u64) {
        *given = hash((*given, value));
        self.values.sequence = hash((self.values.sequence, value));
    }

    fn add_shape(&mut self, token: &[u8]) {
        self.values.shape = hash((self.values.shape, token));
    }

    /// Adds the node's values to `given`, those of the call or statement that it is in.
    fn visit(&mut self, node: Node<'_>, given: &mut u64) {
        let own = text(node, self.source);
        match node.kind() {
            "comment" => {}
            "heredoc_beginning" => self.add_shape(b"literal"),
            "heredoc_body" => {
                let end = own.iter().rposition(|byte| *byte == b'\n').unwrap_or(0);
                let mut alone = 0;
                self.add_value(&own[..end], &mut alone);
                self.values.uses.push((0, alone));
            }
            kind if is_literal(node) => {
                // Quotes of either kind give the same value, unless something in them is escaped or interpolated.
                let is_plain = kind == "string" && !own.iter().any(|byte| b"\\#".contains(byte));
                let content = node.named_child(0).map_or(&[][..], |content| text(content, self.source));
                self.add_value(&if is_plain { [b"'", content].concat() } else { own.to_vec() }, given);
                self.add_shape(b"literal");
            }
            "call" => self.call(node),
            "body_statement" | "block_body" => node.children(&mut node.walk()).for_each(|it| self.statement(it)),
            kind if node.child_count() == 0 => {
                let is_value = matches!(kind, "constant" | "instance_variable" | "class_variable" | "global_variable")
                    || matches!(kind, "+" | "-" | "*" | "/" | "%" | "**" | ".." | "...")
                    || (kind == "identifier" && self.helpers.contains(own));
                if is_value {
                    self.add_value(own, given);
                }
                self.add_shape(own);
            }
            _ => node.children(&mut node.walk()).for_each(|child| self.visit(child, given)),
        }
    }

    fn call(&mut self, call: Node<'_>) {
        let (receiver, method) = (call.child_by_field_name("receiver"), call.child_by_field_name("method"));
        let mut given = 0;
        for child in call.children(&mut call.walk()) {
            let is_class = Some(child) == receiver && matches!(child.kind(), "constant" | "scope_resolution");
            if is_class || Some(child) == method {
                self.add_shape(text(child, self.source));
            } else {
                self.visit(child, &mut given);
            }
        }
        self.values.uses.push((hash(field(call, "method", self.source)), given));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ruby::{children, parse};

    fn values(code: &str) -> Values {
        let tree = parse(code.as_bytes()).unwrap();
        Values::of(&children(tree.root_node()), code.as_bytes(), &[&b"small"[..], b"large"].into_iter().collect())
    }

    #[test]
    fn a_value_counts_where_it_is_used() {
        for (one, other, is_within) in [
            ("is 3, add(1, 2)", "sum = add(1, 2)\nis 3, sum\nis 2, mul(1, 2)", true),
            ("f('a')", "f \"a\"", true),
            ("add(1, 2)", "add(2, 1)", false),
            ("f(0)", "is 0, f(10)", false),
            ("f(1)", "f(-1)", false),
            ("f()", "f(5)", false),
            ("f([])", "f({})", false),
            ("f(LIMIT + 1)", "f(LIMIT - 1)", false),
            ("f(small)", "f(large)", false),
            ("@low.ok?", "@high.ok?", false),
            ("f(<<~A)\n x\nA\n", "f(<<~A)\n y\nA\n", false),
        ] {
            assert_eq!(values(one).are_within(&values(other)), is_within, "{one} / {other}");
        }
    }

    #[test]
    fn the_shape_ignores_only_literals() {
        assert_eq!(values("is 3, add(1, 'a') # why").shape, values("is nil, add(-4, :b)").shape);
        assert_ne!(values("is 3, add(1, 2)").shape, values("is 3, mul(1, 2)").shape);
    }
}
