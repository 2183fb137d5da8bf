//! The tests that a file's source defines.

use std::ops::RangeInclusive;

use impact_model::conventions::{CASES, GROUPS};
use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::nodes::{children, descendants, field, first_line, hash, last_line};
use super::parser::parse_whole as parse;
use super::values::Values;

pub const GENERATED: &str = "it is made in a loop, or shared between classes or groups";
const CONDITIONAL: &str = "it is defined under a condition";
const CROWDED: &str = "it shares a line with other code";
const REDEFINED: &str = "its class defines the same name twice";

pub struct Definition {
    /// The runner places the test on one of these lines.
    pub header: RangeInclusive<u32>,
    /// With the bodies of its heredocs.
    pub lines: RangeInclusive<u32>,
    /// None where they come from outside, as in a loop.
    pub values: Option<Values>,
    /// Why commenting out its lines would do more, or less, than remove one test.
    pub obstacle: Option<&'static str>,
    /// A hash of its class and method, if it has its own name.
    identity: Option<u64>,
}

/// What encloses a statement.
#[derive(Clone, Copy, Default)]
struct Place {
    obstacle: Option<&'static str>,
    is_module: bool,
    class: u64,
    context: u64,
}

struct Finder<'a> {
    source: &'a [u8],
    heredocs: Vec<Node<'a>>,
    heredoc_openers: Vec<usize>,
    found: Vec<Definition>,
}

/// In source order; none if the source is not understood.
pub fn find(source: &[u8]) -> Vec<Definition> {
    let Some(tree) = parse(source) else { return Vec::new() };
    let Some(nodes) = descendants(tree.root_node()) else { return Vec::new() };
    let mut finder = Finder { source, heredocs: Vec::new(), heredoc_openers: Vec::new(), found: Vec::new() };
    for node in nodes {
        match node.kind() {
            "heredoc_body" => finder.heredocs.push(node),
            "heredoc_beginning" => finder.heredoc_openers.push(node.start_byte()),
            _ => {}
        }
    }
    finder.visit(tree.root_node(), Place::default());
    let mut uses: FxHashMap<u64, usize> = FxHashMap::default();
    finder.found.iter().filter_map(|found| found.identity).for_each(|identity| *uses.entry(identity).or_default() += 1);
    for found in finder.found.iter_mut().filter(|found| found.identity.is_some_and(|identity| uses[&identity] > 1)) {
        found.obstacle.get_or_insert(REDEFINED);
    }
    finder.found
}

fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(children).unwrap_or_default()
}

fn beyond_description(call: Node<'_>) -> Vec<Node<'_>> {
    let is_text = |argument: &Node<'_>| matches!(argument.kind(), "string" | "chained_string");
    arguments(call).into_iter().skip_while(is_text).collect()
}

impl<'a> Finder<'a> {
    /// The method that a call with a block names, if it is called on nothing or on `RSpec`.
    fn keyword(&self, node: Node<'_>) -> &'a str {
        let is_plain = node.kind() == "call"
            && node.child_by_field_name("block").is_some()
            && matches!(field(node, "receiver", self.source), "" | "RSpec" | "::RSpec");
        if is_plain { field(node, "method", self.source) } else { "" }
    }

    fn is_test(&self, node: Node<'_>) -> bool {
        CASES.contains(&self.keyword(node))
            || (node.kind() == "method" && field(node, "name", self.source).starts_with("test_"))
    }

    fn visit(&mut self, node: Node<'a>, mut place: Place) {
        if self.is_test(node) {
            return self.add(node, place);
        }
        let mut holder = node;
        match node.kind() {
            "program" | "body_statement" | "block_body" => {}
            "class" | "module" => {
                place.is_module = node.kind() == "module";
                place.class = hash((place.class, field(node, "name", self.source)));
                let superclass = Vec::from_iter(node.child_by_field_name("superclass"));
                place.context = self.context(place.context, node, &superclass);
            }
            "call" if GROUPS.contains(&self.keyword(node)) => {
                holder = node.child_by_field_name("block").unwrap_or(node);
                (place.is_module, place.class) = (false, hash(node.id()));
                place.context = self.context(place.context, holder, &beyond_description(node));
            }
            "if" | "unless" | "elsif" | "else" | "then" | "if_modifier" | "unless_modifier" | "begin" => {
                place.obstacle.get_or_insert(CONDITIONAL);
            }
            _ => place.obstacle = Some(GENERATED),
        }
        children(holder).into_iter().for_each(|child| self.visit(child, place));
    }

    /// Adds a group's metadata, and those of its statements that define no test.
    fn context(&self, outer: u64, group: Node<'a>, metadata: &[Node<'a>]) -> u64 {
        let is_set_up = |node: &Node<'_>| {
            let called = field(*node, "method", self.source);
            !(node.kind() == "heredoc_body"
                || matches!(called, "it_behaves_like" | "include_examples")
                || self.holds_tests(*node))
        };
        let statements = group.child_by_field_name("body").map(children).unwrap_or_default();
        let set_up = statements.into_iter().filter(is_set_up);
        let nodes: Vec<_> = set_up.flat_map(|node| [vec![node], self.trailing_heredocs(node)].concat()).collect();
        if metadata.is_empty() && nodes.is_empty() {
            return outer;
        }
        let own = Values::of(&[metadata, &nodes].concat(), self.source);
        hash((outer, own.signature(), own.shape))
    }

    fn holds_tests(&self, node: Node<'_>) -> bool {
        self.is_test(node)
            || GROUPS.contains(&self.keyword(node))
            || (node.kind() != "method" && children(node).into_iter().any(|child| self.holds_tests(child)))
    }

    /// The heredocs that open in a node and whose text follows it.
    fn trailing_heredocs(&self, node: Node<'_>) -> Vec<Node<'a>> {
        let bodies_before = |offset| self.heredocs.partition_point(|body| body.start_byte() < offset);
        let openers_before = |offset| self.heredoc_openers.partition_point(|opener| *opener < offset);
        let first = bodies_before(node.end_byte()).max(openers_before(node.start_byte()));
        self.heredocs.get(first..openers_before(node.end_byte())).unwrap_or_default().to_vec()
    }

    fn add(&mut self, test: Node<'a>, place: Place) {
        let block = test.child_by_field_name("block").unwrap_or(test);
        let heredocs = self.trailing_heredocs(test);
        // The argument of `its` is what it calls.
        let mut body = if self.keyword(test) == "its" { arguments(test) } else { beyond_description(test) };
        body.extend(children(block).into_iter().filter(|part| Some(*part) != test.child_by_field_name("name")));
        body.extend(&heredocs);

        let before = self.source[..test.start_byte()].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let after = self.source[test.end_byte()..].split(|byte| *byte == b'\n').next().unwrap_or_default();
        let is_alone = before.trim_ascii().is_empty() && after.trim_ascii().first().is_none_or(|byte| *byte == b'#');
        let obstacle = if place.is_module { Some(GENERATED) } else { place.obstacle };
        let values = || Values::of(&body, self.source).within(place.context);
        self.found.push(Definition {
            header: first_line(test)..=first_line(block),
            lines: first_line(test)..=last_line(*heredocs.last().unwrap_or(&test)),
            values: (obstacle != Some(GENERATED)).then(values),
            obstacle: obstacle.or((!is_alone).then_some(CROWDED)),
            identity: (test.kind() == "method").then(|| hash((place.class, field(test, "name", self.source)))),
        });
    }
}
