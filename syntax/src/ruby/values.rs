//! The values that a test uses, and the shape of its body without them.
//!
//! Literals, constants, instance variables, arithmetic, calls in arguments, and the names of `let`s and helpers are
//! values. So is the result that an assertion's name implies: `refute x` differs from `assert x`.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::nodes::{children, field, hash, text};

/// A call or a statement.
#[derive(Clone, Copy, Debug)]
struct Use {
    /// A hash of the method's name; 0 for a statement.
    name: u64,
    /// A hash of the values that it is given; 0 for none.
    given: u64,
    is_in_assertion: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Values {
    /// In source order, arguments before their call.
    uses: Vec<Use>,
    /// The methods whose results it checks, in an assertion or by way of a variable.
    checked: BTreeSet<u64>,
    /// All the values, in order.
    sequence: u64,
    /// The set-up around the test.
    context: u64,
    /// The body with every literal blanked.
    pub shape: u64,
}

impl Values {
    pub fn of(nodes: &[Node<'_>], source: &[u8]) -> Self {
        let mut reader = Reader {
            source,
            locals: FxHashSet::default(),
            expected: None,
            is_input: false,
            is_kept: false,
            values: Self::default(),
        };
        nodes.iter().for_each(|node| reader.statement(*node));
        reader.values
    }

    /// Whether `other`, under the same set-up, checks the same things, uses all of these in the same places and
    /// prepares nothing else first.
    pub fn are_within(&self, other: &Self) -> bool {
        self.context == other.context
            && self.checked.is_subset(&other.checked)
            && (self.sequence == other.sequence || self.are_among(&other.uses))
    }

    fn are_among(&self, others: &[Use]) -> bool {
        let find = |uses: &[Use], one: &Use| uses.iter().position(|it| (it.name, it.given) == (one.name, one.given));
        let mut last = 0;
        for own in &self.uses {
            match find(others, own) {
                Some(position) => last = last.max(position),
                None if own.given == 0 && others.iter().all(|other| other.name != own.name) => {}
                None => return false,
            }
        }
        others[..last]
            .iter()
            .all(|other| other.is_in_assertion || other.given == 0 || find(&self.uses, other).is_some())
    }

    /// Equal for tests with the same values in the same order, under the same set-up.
    pub fn signature(&self) -> u64 {
        hash((self.context, self.sequence, &self.checked))
    }

    pub fn count(&self) -> usize {
        self.uses.len()
    }

    pub fn within(self, context: u64) -> Self {
        Self { context, ..self }
    }

    /// The values of a test that asserts one value, for checks of what is built on them.
    pub fn made_up(value: u64, shape: u64) -> Self {
        let uses = vec![Use { name: 1, given: value + 1, is_in_assertion: true }];
        Self { uses, sequence: value, shape, ..Self::default() }
    }
}

struct Reader<'a> {
    source: &'a [u8],
    /// Any other bare name is a `let`, a helper or an outer variable, and so stands for a value.
    locals: FxHashSet<&'a [u8]>,
    /// Within an assertion: the result that its name stands for.
    expected: Option<&'static str>,
    /// Within the arguments of a call that is no assertion.
    is_input: bool,
    /// Within an assignment.
    is_kept: bool,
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

/// None unless the method is an assertion. `refute x` expects a value as much as `assert_equal false, x` does.
fn expectation(method: &str) -> Option<&'static str> {
    let starts = |starts: &[&str]| starts.iter().any(|start| method.starts_with(start));
    match method {
        "refute_nil" | "assert_not_nil" | "wont_be_nil" | "to" | "should" | "expect" | "_" => Some(""),
        "assert_nil" | "must_be_nil" => Some("nil"),
        "assert_empty" | "must_be_empty" => Some("[]"),
        "not_to" | "to_not" | "should_not" => Some("false"),
        _ if starts(&["refute", "assert_not", "assert_no_", "wont_"]) => Some("false"),
        _ => starts(&["assert", "must_"]).then_some(""),
    }
}

impl Reader<'_> {
    fn statement(&mut self, node: Node<'_>) {
        let mut given = 0;
        self.visit(node, &mut given);
        if given != 0 {
            self.add_use(0, given);
        }
    }

    fn add_use(&mut self, name: u64, given: u64) {
        self.values.uses.push(Use { name, given, is_in_assertion: self.expected.is_some() });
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
                self.add_use(0, alone);
            }
            kind if is_literal(node) => {
                // Quotes of either kind give the same value, unless something in them is escaped or interpolated.
                let is_plain = kind == "string" && !own.iter().any(|byte| b"\\#".contains(byte));
                let content = node.named_child(0).map_or(&[][..], |content| text(content, self.source));
                self.add_value(&if is_plain { [b"'", content].concat() } else { own.to_vec() }, given);
                self.add_shape(b"literal");
            }
            "call" => self.call(node, given),
            "body_statement" | "block_body" => node.children(&mut node.walk()).for_each(|it| self.statement(it)),
            kind if node.child_count() == 0 => {
                let is_value = matches!(kind, "constant" | "instance_variable" | "class_variable" | "global_variable")
                    || matches!(kind, "+" | "-" | "*" | "/" | "%" | "**" | ".." | "..." | "!" | "not")
                    || (kind == "identifier" && !self.locals.contains(own));
                if is_value {
                    self.add_value(own, given);
                }
                self.add_shape(own);
            }
            _ => {
                self.declare_locals(node);
                let was_kept = self.is_kept;
                self.is_kept |= node.kind() == "assignment";
                node.children(&mut node.walk()).for_each(|child| self.visit(child, given));
                self.is_kept = was_kept;
            }
        }
    }

    fn declare_locals(&mut self, node: Node<'_>) {
        let names = match node.kind() {
            "assignment" => node.child_by_field_name("left").into_iter().collect(),
            "block_parameters" | "lambda_parameters" | "left_assignment_list" | "exception_variable" => children(node),
            _ => return,
        };
        let source = self.source;
        self.locals.extend(names.into_iter().filter(|it| it.kind() == "identifier").map(|it| text(it, source)));
    }

    fn call(&mut self, call: Node<'_>, given_around: &mut u64) {
        let (receiver, method) = (call.child_by_field_name("receiver"), call.child_by_field_name("method"));
        let name = field(call, "method", self.source);
        let (outer, is_input) = (self.expected, self.is_input);
        // `f(range.min)` and `f(range.max)` give `f` different values.
        if is_input {
            self.add_value(name.as_bytes(), given_around);
        }
        self.expected = outer.filter(|it| !it.is_empty()).or(expectation(name)).or(outer);
        // `mail.to` is an attribute, and `expect(mail).to eq 1` an assertion.
        let is_attribute = receiver.is_some() && call.child_by_field_name("arguments").is_none() && outer.is_some();
        if (expectation(name).is_none() || is_attribute) && (self.expected.is_some() || self.is_kept) {
            self.values.checked.insert(hash(name));
        }
        let mut given = 0;
        if let Some(expected) = self.expected.filter(|it| !it.is_empty()) {
            self.add_value(expected.as_bytes(), &mut given);
        }
        // In `2.days` and `Date.yesterday` the method is part of the value.
        let is_value = |receiver: Node<'_>| is_literal(receiver) || is_clock(text(receiver, self.source));
        if receiver.is_some_and(is_value) || matches!(name, "ago" | "from_now" | "since") {
            self.add_value(name.as_bytes(), &mut given);
        }
        for child in call.children(&mut call.walk()) {
            let is_class = Some(child) == receiver && matches!(child.kind(), "constant" | "scope_resolution");
            if is_class || Some(child) == method {
                self.add_shape(text(child, self.source));
            } else {
                self.is_input = is_input || (child.kind() == "argument_list" && expectation(name).is_none());
                self.visit(child, &mut given);
            }
        }
        self.add_use(hash(name), given);
        (self.expected, self.is_input) = (outer, is_input);
    }
}

fn is_clock(receiver: &[u8]) -> bool {
    matches!(receiver, b"Date" | b"Time" | b"DateTime")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ruby::parser::parse_whole as parse;

    fn values(code: &str) -> Values {
        let tree = parse(code.as_bytes()).unwrap();
        Values::of(&children(tree.root_node()), code.as_bytes())
    }

    #[test]
    fn a_test_that_repeats_part_of_another_is_within_it() {
        for (one, other) in [
            ("assert_equal 3, add(1, 2)", "sum = add(1, 2)\nassert_equal 3, sum\nassert_equal 2, mul(1, 2)"),
            ("assert_equal 3, add(1, 2)", "assert_equal 4, double(2)\nassert_equal 3, add(1, 2)"),
            ("refute_nil add(1, 2)", "assert_equal 3, add(1, 2)"),
            ("expect(add(1, 2)).to eq(3)", "expect(double(2)).to eq(4)\nexpect(add(1, 2)).to eq(3)"),
            ("a = f(1)\nassert a", "b = f(1)\nassert b"),
            ("f('a')", "f \"a\""),
        ] {
            assert!(values(one).are_within(&values(other)), "{one} / {other}");
        }
    }

    #[test]
    fn a_value_counts_where_it_is_used() {
        for (one, other) in [
            ("add(1, 2)", "add(2, 1)"),
            ("f(0)", "is 0, f(10)"),
            ("f(1)", "f(-1)"),
            ("f()", "f(5)"),
            ("f([])", "f({})"),
            ("f(LIMIT + 1)", "f(LIMIT - 1)"),
            ("f(small)", "f(large)"),
            ("f(range.min)", "f(range.max)"),
            ("f(node)", "f(node.location)"),
            ("f(1.day)", "f(1.year)"),
            ("f(1.day.ago)", "f(1.day.from_now)"),
            ("f(Date.today)", "f(Date.tomorrow)"),
            ("@low.ok?", "@high.ok?"),
            ("f(<<~A)\n x\nA\n", "f(<<~A)\n y\nA\n"),
            ("c = Cart.new\nassert c.empty?", "c = Cart.new\nc.fill\nrefute c.empty?"),
            ("c = Cart.new\nassert c.valid?", "c = Cart.new\nc.add(1)\nassert c.valid?"),
            ("assert_nil Cart.new.first", "assert Cart.new.fill.first"),
            ("expect(reply('a').bcc).to eq 'a'", "expect(reply('a').cc).to eq 'a'"),
            ("assert_equal 1, cart(1).size", "cart(1).size\nassert_equal 1, cart(1).count"),
            ("n = cart(1).size\nassert_equal 1, n", "n = cart(1).count\nassert_equal 1, n"),
            ("expect(cart).to be_empty", "expect(cart).to be_valid"),
            ("expect(cart).to be_empty", "expect(cart).not_to be_empty"),
        ] {
            assert!(!values(one).are_within(&values(other)), "{one} / {other}");
        }
    }

    #[test]
    fn the_shape_ignores_only_literals() {
        assert_eq!(values("is 3, add(1, 'a') # why").shape, values("is nil, add(-4, :b)").shape);
        assert_ne!(values("is 3, add(1, 2)").shape, values("is 3, mul(1, 2)").shape);
    }
}
