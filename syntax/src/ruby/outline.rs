//! Ruby source to an [`Outline`], through tree-sitter.

use std::collections::VecDeque;
use std::time::Duration;

use impact_model::conventions::{
    CASES, CLASS_MAKERS, DEFERRED, GROUPS, MAGIC_COMMENTS, SET_UP, SHAREABLE_COMMENT, STEP_DEFINERS,
};
use impact_model::{Argument, Outline, Symbol, SymbolKind, Visibility, reference};
use tree_sitter::{Node, TreeCursor};

use super::endless;
use super::parser::{self, DEEPEST};
use super::reuse::{PLACEHOLDER, Reuse};
use super::tokens::{self, PartBuilder, field_text, text};

const PARSE_TIME: Duration = Duration::from_secs(2);

/// `source` has LF line ends.
pub fn outline(source: &[u8]) -> Outline {
    build(source, None).unwrap_or_else(Outline::opaque)
}

pub(super) fn build(source: &[u8], reuse: Option<Reuse<'_>>) -> Option<Outline> {
    let (tree, source) = endless::parse(source, PARSE_TIME)?;
    let (root, source) = (tree.root_node(), &*source);
    let mut builder = Builder { source, drafts: Vec::new(), heredocs: VecDeque::new(), reuse, has_failed: false };
    let file = builder.open(Symbol::default(), root, Context::default());
    builder.drafts[file].symbol = Symbol::file();
    builder.container(root, &mut Context::default());
    let has_leftovers = builder.reuse.as_ref().is_some_and(|reuse| !reuse.is_spent() || root.has_error());
    if builder.has_failed || has_leftovers {
        return None;
    }
    let doubtful = root.has_error() || !builder.heredocs.is_empty();
    Some(Outline { symbols: builder.drafts.into_iter().map(Draft::finish).collect(), doubtful })
}

struct Draft {
    symbol: Symbol,
    /// Head and body; None for a symbol taken whole from an earlier outline.
    parts: Option<[PartBuilder; 2]>,
}

impl Draft {
    fn finish(mut self) -> Symbol {
        if let Some([head, body]) = self.parts {
            (self.symbol.head, self.symbol.body) = (head.finish(), body.finish());
        }
        self.symbol
    }
}

/// Which half of which symbol some tokens belong to.
#[derive(Clone, Copy)]
struct Target {
    symbol: usize,
    in_body: bool,
}

#[derive(Clone, Copy, Default)]
struct Context {
    parent: usize,
    visibility: Visibility,
    in_singleton: bool,
    /// How many `else`s, `rescue`s and the like have gone by in the parent.
    branch: u32,
    depth: u32,
}

struct Builder<'a> {
    source: &'a [u8],
    drafts: Vec<Draft>,
    /// The owners of the heredocs whose bodies are still to come; a body lies outside its statement.
    heredocs: VecDeque<Target>,
    reuse: Option<Reuse<'a>>,
    has_failed: bool,
}

fn visibility_named(name: &str) -> Option<Visibility> {
    match name {
        "public" | "public_class_method" => Some(Visibility::Public),
        "protected" => Some(Visibility::Protected),
        "private" | "private_class_method" => Some(Visibility::Private),
        "module_function" => Some(Visibility::ModuleFunction),
        _ => None,
    }
}

impl Builder<'_> {
    fn part(&mut self, target: Target) -> &mut PartBuilder {
        &mut self.drafts[target.symbol].parts.get_or_insert_default()[usize::from(target.in_body)]
    }

    fn open(&mut self, symbol: Symbol, node: Node<'_>, context: Context) -> usize {
        let before = self.source[..node.start_byte()].iter().rev().find(|byte| !matches!(byte, b' ' | b'\t'));
        let after = self.source[node.end_byte()..].iter().find(|byte| !matches!(byte, b' ' | b'\t'));
        let symbol = Symbol {
            parent: context.parent as u32,
            first_line: node.start_position().row as u32 + 1,
            last_line: node.end_position().row as u32 + 1,
            whole_lines: matches!(before, None | Some(b'\n')) && matches!(after, None | Some(b'\n' | b'#')),
            ..symbol
        };
        let mut head = PartBuilder::default();
        head.feed(&context.branch.to_le_bytes());
        self.drafts.push(Draft { symbol, parts: Some([head, PartBuilder::default()]) });
        self.drafts.len() - 1
    }

    /// Makes symbols of the statements in `node`, and gives all else to the head of `context.parent`.
    fn container(&mut self, node: Node<'_>, context: &mut Context) {
        context.depth += 1;
        self.has_failed |= context.depth > DEEPEST;
        let kind = node.kind();
        let holds_statements =
            matches!(kind, "program" | "body_statement" | "block_body" | "then" | "else" | "ensure" | "begin");
        let mut cursor = node.walk();
        let mut more = cursor.goto_first_child();
        while more && !self.has_failed {
            let child = cursor.node();
            let head = Target { symbol: context.parent, in_body: false };
            match child.kind() {
                "comment" => self.magic_comment(child),
                "empty_statement" | ";" => {}
                "heredoc_body" | "uninterpreted" => self.scan(child, head),
                _ if !child.is_named() => self.scan(child, head),
                "body_statement" | "block_body" | "then" => self.container(child, context),
                "else" | "elsif" | "when" | "in_clause" | "rescue" | "ensure" => {
                    context.branch += 1;
                    self.container(child, context);
                }
                _ if holds_statements || (kind.ends_with("_modifier") && cursor.field_name() == Some("body")) => {
                    self.statement(child, context)
                }
                _ => self.scan(child, head),
            }
            more = cursor.goto_next_sibling();
        }
        context.depth -= 1;
    }

    fn magic_comment(&mut self, comment: Node<'_>) {
        let said = text(comment, self.source).to_ascii_lowercase();
        let is_before_code = self.drafts.len() == 1;
        let applies = |name: &&str| said.contains(&format!("{name}:")) || said.contains(&format!("{name}="));
        if (if is_before_code { MAGIC_COMMENTS } else { &[SHAREABLE_COMMENT] }).iter().any(applies)
            || (comment.start_byte() == 0 && said.starts_with("#!"))
        {
            self.part(Target { symbol: 0, in_body: false }).feed(said.replace(' ', "").as_bytes());
        }
    }

    fn statement(&mut self, node: Node<'_>, context: &mut Context) {
        let source = self.source;
        let field = |name| field_text(node, name, source);
        match node.kind() {
            "identifier" if text(node, source) == PLACEHOLDER && self.reuse.is_some() => self.splice(node, *context),
            "identifier" if visibility_named(text(node, source)).is_some() => {
                context.visibility = visibility_named(text(node, source)).unwrap_or_default();
            }
            "class" | "module" => {
                let superclass = node.child_by_field_name("superclass").and_then(|it| it.named_child(0));
                let arguments = superclass.map(|it| self.argument(it)).into_iter().collect();
                let class =
                    Symbol { kind: SymbolKind::Class, name: field("name").to_owned(), arguments, ..Symbol::default() };
                let parent = self.open(class, node, *context);
                self.container(node, &mut Context { parent, depth: context.depth, ..Context::default() });
            }
            "singleton_class" => {
                let receiver = Some(field("value").to_owned()).filter(|it| it != "self");
                let parent = self.open(
                    Symbol { kind: SymbolKind::SingletonClass, receiver, ..Symbol::default() },
                    node,
                    *context,
                );
                self.container(
                    node,
                    &mut Context { parent, in_singleton: true, depth: context.depth, ..Context::default() },
                );
            }
            "method" | "singleton_method" => self.method(node, node, *context),
            "assignment" | "operator_assignment" if reference::is_constant(field("left")) => {
                self.constant(node, *context)
            }
            "if" | "unless" | "case" | "case_match" | "begin" | "if_modifier" | "unless_modifier" => {
                let branch = Symbol {
                    kind: SymbolKind::Branch,
                    name: node.kind().replace("_modifier", ""),
                    ..Symbol::default()
                };
                let parent = self.open(branch, node, *context);
                self.container(node, &mut Context { parent, branch: 0, ..*context });
            }
            _ => self.other_statement(node, *context),
        }
    }

    /// `whole` is the definition with any wrapper, such as `private def`.
    fn method(&mut self, node: Node<'_>, whole: Node<'_>, context: Context) {
        let wrapper = if whole == node { "" } else { field_text(whole, "method", self.source) };
        let object = field_text(node, "object", self.source);
        let inherited = if object.is_empty() { context.visibility } else { Visibility::Public };
        let method = Symbol {
            kind: if object.is_empty() && !context.in_singleton {
                SymbolKind::Method
            } else {
                SymbolKind::SingletonMethod
            },
            name: field_text(node, "name", self.source).to_owned(),
            receiver: Some(object.to_owned()).filter(|it| reference::is_constant(it)),
            visibility: visibility_named(wrapper).unwrap_or(inherited),
            ..Symbol::default()
        };
        let symbol = self.open(method, whole, context);
        let (head, body) = (Target { symbol, in_body: false }, Target { symbol, in_body: true });
        self.part(head).feed(wrapper.as_bytes());
        self.part(head).feed(object.as_bytes());
        let (name, parameters) = (parser::field(node, "name"), parser::field(node, "parameters"));
        for child in node.children(&mut node.walk()) {
            if Some(child) == parameters {
                // Defaults run with the body, so their references are the body's.
                let signature: Vec<u8> = self.source[child.byte_range()]
                    .iter()
                    .copied()
                    .filter(|byte| !byte.is_ascii_whitespace())
                    .collect();
                self.part(head).feed(&signature);
                self.scan(child, body);
            } else if child.is_named() && Some(child) != name {
                self.scan(child, body);
            }
        }
        let first = whole.start_position().row as u32 + 1;
        for (constant, lines) in super::places::of_constants(node, self.source) {
            let place = format!("{constant} {} {}", lines.start() - first, lines.end() - first);
            self.part(body).refs.add(reference::PLACE, &place);
        }
    }

    fn constant(&mut self, node: Node<'_>, context: Context) {
        let name = field_text(node, "left", self.source).to_owned();
        let Some(value) = node.child_by_field_name("right") else { return };
        let maker = (field_text(value, "receiver", self.source), field_text(value, "method", self.source));
        let makes_class = CLASS_MAKERS.contains(&maker);
        if let Some(block) = value.child_by_field_name("block").filter(|_| makes_class) {
            let parent = self.open(Symbol { kind: SymbolKind::Class, name, ..Symbol::default() }, node, context);
            return self.call_with_block(value, block, Context { parent, depth: context.depth, ..Context::default() });
        }
        let symbol = self.open(Symbol { kind: SymbolKind::Constant, name, ..Symbol::default() }, node, context);
        for child in node.children(&mut node.walk()).skip(1) {
            self.scan(child, Target { symbol, in_body: false });
        }
    }

    fn other_statement(&mut self, node: Node<'_>, context: Context) {
        let is_call = node.kind() == "call";
        let list = node.child_by_field_name("arguments").filter(|_| is_call);
        let given: Vec<Node<'_>> = list
            .map(|list| list.named_children(&mut list.walk()).filter(|it| !it.is_extra()).collect())
            .unwrap_or_default();
        if let [only] = given[..]
            && matches!(only.kind(), "method" | "singleton_method")
        {
            return self.method(only, node, context);
        }
        let name = match node.kind() {
            "call" => field_text(node, "method", self.source),
            "identifier" => text(node, self.source),
            "assignment" | "operator_assignment" => "=",
            "binary" => field_text(node, "operator", self.source),
            other => other,
        };
        let pattern = given.first().filter(|_| STEP_DEFINERS.contains(&name)).and_then(|it| self.step_pattern(*it));
        let is_leaf = pattern.is_some() || [CASES, SET_UP, DEFERRED].iter().any(|names| names.contains(&name));
        let spans_lines = |block: &Node<'_>| block.start_position().row != block.end_position().row;
        let block = node
            .child_by_field_name("block")
            .filter(|it| is_call && !is_leaf && (spans_lines(it) || GROUPS.contains(&name)));
        let statement = Symbol {
            kind: if block.is_some() { SymbolKind::Block } else { SymbolKind::Statement },
            name: name.to_owned(),
            arguments: pattern
                .map_or_else(|| given.iter().take(3).map(|it| self.argument(*it)).collect(), |it| vec![it]),
            receiver: self.receiver(node),
            visibility: context.visibility,
            ..Symbol::default()
        };
        let symbol = self.open(statement, node, context);
        match block {
            Some(block) => self.call_with_block(
                node,
                block,
                Context { parent: symbol, visibility: Visibility::Public, branch: 0, ..context },
            ),
            None => self.scan(node, Target { symbol, in_body: false }),
        }
    }

    fn call_with_block(&mut self, call: Node<'_>, block: Node<'_>, mut inside: Context) {
        for child in call.children(&mut call.walk()).filter(|child| *child != block) {
            self.scan(child, Target { symbol: inside.parent, in_body: false });
        }
        self.container(block, &mut inside);
    }

    /// The constant or variable at the far left of a statement.
    fn receiver(&self, statement: Node<'_>) -> Option<String> {
        fn left<'tree>(node: &Node<'tree>) -> Option<Node<'tree>> {
            ["receiver", "left", "object"].iter().find_map(|field| node.child_by_field_name(field))
        }
        let leftmost = std::iter::successors(left(&statement), left).last()?;
        let kinds =
            ["constant", "scope_resolution", "identifier", "instance_variable", "class_variable", "global_variable"];
        kinds.contains(&leftmost.kind()).then(|| text(leftmost, self.source).to_owned())
    }

    fn argument(&self, node: Node<'_>) -> Argument {
        let own = text(node, self.source);
        let plain = |string: Node<'_>| {
            let pieces: Vec<_> = string.named_children(&mut string.walk()).collect();
            let content = pieces
                .iter()
                .all(|it| it.kind() == "string_content")
                .then(|| pieces.iter().map(|it| text(*it, self.source)).collect::<String>());
            content.filter(|content| !content.contains('\\'))
        };
        match node.kind() {
            "simple_symbol" | "hash_key_symbol" => Argument::Symbol(own.trim_start_matches(':').to_owned()),
            "string" => plain(node).map_or(Argument::Computed, Argument::Text),
            "chained_string" => node
                .named_children(&mut node.walk())
                .map(plain)
                .collect::<Option<String>>()
                .map_or(Argument::Computed, Argument::Text),
            "pair" => node.child_by_field_name("key").map_or(Argument::Computed, |key| self.argument(key)),
            "constant" | "scope_resolution" if reference::is_constant(own) => Argument::Constant(own.to_owned()),
            _ => Argument::Computed,
        }
    }

    /// None for what is no pattern of Cucumber's, as in rspec-given's `Given(:cart)`.
    fn step_pattern(&self, node: Node<'_>) -> Option<Argument> {
        match node.kind() {
            "regex" => {
                let mut cursor = node.walk();
                let pieces = node.named_children(&mut cursor);
                let plain = pieces.map(|it| (it.kind() != "interpolation").then(|| text(it, self.source)));
                Some(plain.collect::<Option<String>>().map_or(Argument::Computed, Argument::Text))
            }
            "string" => Some(self.argument(node)),
            _ => None,
        }
    }

    fn splice(&mut self, placeholder: Node<'_>, context: Context) {
        let parents = std::iter::successors(Some(context.parent), |index| {
            (*index > 0).then(|| self.drafts[*index].symbol.parent as usize)
        });
        let around: Vec<&Symbol> = parents.map(|index| &self.drafts[index].symbol).collect();
        let line = placeholder.start_position().row as u32 + 1;
        let reuse = self.reuse.as_mut().filter(|_| context.branch == 0);
        match reuse.and_then(|reuse| reuse.take(line, &around, context.visibility, (context.parent, self.drafts.len())))
        {
            Some(symbols) => self.drafts.extend(symbols.into_iter().map(|symbol| Draft { symbol, parts: None })),
            None => self.has_failed = true,
        }
    }

    fn scan(&mut self, node: Node<'_>, target: Target) {
        self.scan_from(&mut node.walk(), target, true, 0);
    }

    fn scan_from(&mut self, cursor: &mut TreeCursor<'_>, mut target: Target, mut takes_refs: bool, depth: u32) {
        let (node, source) = (cursor.node(), self.source);
        let kind = parser::kind(node);
        self.has_failed |= depth > DEEPEST;
        match kind {
            _ if self.has_failed => return,
            "comment" | ";" | "empty_statement" => return,
            "heredoc_beginning" => self.heredocs.push_back(target),
            "heredoc_body" => target = self.claim_heredoc(node).unwrap_or(target),
            "block" | "do_block" | "lambda"
                if !target.in_body && self.drafts[target.symbol].symbol.kind != SymbolKind::Block =>
            {
                self.part(target).feed(b"block");
                target.in_body = true;
            }
            _ => {}
        }
        let part = self.part(target);
        // The name after `expression::` is not looked up where it stands.
        let is_member = kind == "constant" && cursor.field_name() == Some("name");
        if takes_refs && node.is_named() && !is_member {
            takes_refs = part.note(node, kind, source);
        }
        let has_children = cursor.goto_first_child();
        part.feed(kind.as_bytes());
        if !has_children || tokens::is_literal(kind) {
            part.feed(&source[node.byte_range()]);
        }
        if has_children {
            self.scan_from(cursor, target, takes_refs, depth + 1);
            while cursor.goto_next_sibling() {
                self.scan_from(cursor, target, takes_refs, depth + 1);
            }
            cursor.goto_parent();
            self.part(target).feed(b")");
        }
    }

    /// Finds the heredoc's owner, and stretches it and its parents over the body.
    fn claim_heredoc(&mut self, body: Node<'_>) -> Option<Target> {
        let owner = self.heredocs.pop_front()?;
        let (mut index, last_line) = (owner.symbol, body.end_position().row as u32 + 1);
        while index > 0 {
            let symbol = &mut self.drafts[index].symbol;
            symbol.last_line = symbol.last_line.max(last_line);
            index = symbol.parent as usize;
        }
        Some(owner)
    }
}
