//! Which names are local variables, and which statements give them their values.

use impact_model::conventions::{ADDERS, makes_closure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tree::Node;

pub struct Locals<'a> {
    /// By the index of each use, the node that declared the variable. For `it` and `_1` that is their block.
    declarations: FxHashMap<usize, Node<'a>>,
    /// By the index of each declaration, where the variable is assigned or added to.
    givers: FxHashMap<usize, Vec<Node<'a>>>,
}

struct Scope<'a> {
    node: Node<'a>,
    variables: Vec<(&'a str, Node<'a>)>,
}

impl Scope<'_> {
    fn sees_outer(&self) -> bool {
        self.node.is_block() || self.node.kind() == "lambda"
    }
}

impl<'a> Locals<'a> {
    /// `nodes` are all of a tree's, in order.
    pub fn new(nodes: impl Iterator<Item = Node<'a>>) -> Self {
        let mut locals = Self { declarations: FxHashMap::default(), givers: FxHashMap::default() };
        let mut scopes: Vec<Scope<'a>> = Vec::new();
        for node in nodes {
            while scopes.last().is_some_and(|scope| !scope.node.contains(node)) {
                scopes.pop();
            }
            let opens_scope = matches!(node.kind(), "class" | "module" | "singleton_class" | "lambda");
            if node.index == 0 || opens_scope || node.is_method() || node.is_block() {
                scopes.push(Scope { node, variables: Vec::new() });
            } else if may_be_variable(node)
                && let Some(declaration) = resolve(&mut scopes, node)
            {
                locals.declarations.insert(node.index, declaration);
                if declaration.is_block() || is_given(node) {
                    let giver = if declaration.is_block() { declaration } else { node };
                    locals.givers.entry(declaration.index).or_default().push(giver);
                }
            }
        }
        locals
    }

    pub fn is_local(&self, node: Node<'a>) -> bool {
        self.declarations.contains_key(&node.index)
    }

    /// Whether a variable only ever holds an object that its own code has just made.
    pub fn holds_new_object(&self, variable: Node<'a>) -> bool {
        let is_new = |giver: &Node<'a>| giver.parent().field("right").is_some_and(|value| value.method() == "new");
        let givers = self.declarations.get(&variable.index).and_then(|declaration| self.givers.get(&declaration.index));
        givers.is_some_and(|givers| givers.iter().filter(|it| it.role() != "receiver").all(is_new))
            && !self.is_held_by_closure(variable)
    }

    /// Whether this use of a variable is in a closure that was made after the variable was.
    pub fn is_held_by_closure(&self, variable: Node<'a>) -> bool {
        let is_closure = |block: Node<'a>| {
            let call = block.parent();
            block.is_block() && (call.kind() == "lambda" || makes_closure(call.receiver_name(), call.method()))
        };
        self.declarations.get(&variable.index).is_some_and(|declaration| {
            let is_declared_in = |node: &Node<'a>| {
                node.contains(*declaration) || (node.is_block() && node.parent().contains(*declaration))
            };
            variable.ancestors().take_while(|node| !is_declared_in(node)).any(is_closure)
        })
    }

    /// Where the local variables that `store` uses got their values before it, and so on.
    pub fn feeders(&self, store: Node<'a>) -> Vec<Node<'a>> {
        let (mut feeders, mut seen) = (Vec::new(), FxHashSet::default());
        let mut uses: Vec<Node<'a>> = store.descendants().collect();
        while let Some(used) = uses.pop() {
            let Some(declaration) = self.declarations.get(&used.index).filter(|it| seen.insert(it.index)) else {
                continue;
            };
            for giver in self.givers.get(&declaration.index).into_iter().flatten() {
                let statement = giver.statement();
                let owner = giver.ancestors().find(|node| node.is_method() || node.is_block());
                let is_inside = |owner: &Node<'a>| statement.contains(*owner);
                match owner.filter(is_inside) {
                    _ if giver.index > store.index || statement.index == store.statement().index => continue,
                    // A method's parameter is computed by its caller, and a block's by the call that it is given to.
                    Some(method) if method.is_method() => continue,
                    Some(block) => uses.extend(statement.span(statement.index..block.index)),
                    None => uses.extend(statement.descendants()),
                }
                feeders.push(statement);
            }
        }
        feeders
    }
}

fn may_be_variable(node: Node<'_>) -> bool {
    match node.kind() {
        "identifier" => node.role() != "method" && !(node.role() == "name" && node.parent().is_method()),
        // `{ value: }`
        "hash_key_symbol" => node.parent().field("value").is_none(),
        _ => false,
    }
}

fn resolve<'a>(scopes: &mut [Scope<'a>], node: Node<'a>) -> Option<Node<'a>> {
    let name = node.text();
    let visible = scopes.iter().rposition(|scope| !scope.sees_outer()).unwrap_or(0);
    let mut variables = scopes[visible..].iter().rev().flat_map(|scope| &scope.variables);
    let known = variables.find(|(own, _)| *own == name).map(|(_, declaration)| *declaration);
    let innermost = scopes.last_mut()?;
    if is_parameter(node) || (known.is_none() && is_assigned(node)) {
        innermost.variables.push((name, node));
        return Some(node);
    }
    let is_implicit = matches!(name.as_bytes(), b"it" | [b'_', b'1'..=b'9']) && innermost.node.is_block();
    known.or(is_implicit.then_some(innermost.node))
}

fn is_parameter(node: Node<'_>) -> bool {
    let list = node.parent().kind();
    (list.ends_with("_parameters") || list.ends_with("_parameter")) && node.role() != "value"
}

fn is_assigned(node: Node<'_>) -> bool {
    match node.parent().kind() {
        "assignment" | "operator_assignment" => node.role() == "left",
        "left_assignment_list" | "destructured_left_assignment" | "rest_assignment" | "exception_variable" => true,
        "array_pattern" | "find_pattern" | "keyword_pattern" | "as_pattern" => true,
        _ => node.role() == "pattern" && node.parent().kind() != "when",
    }
}

/// Whether this use sets the variable, or changes what it holds.
fn is_given(variable: Node<'_>) -> bool {
    let is_reached_through = |node: &Node<'_>| matches!(node.role(), "object" | "receiver");
    let outermost = variable.ancestors().find(|node| !is_reached_through(node)).unwrap_or(variable);
    let is_shifted_into = outermost.role() == "left" && outermost.parent().operator() == "<<";
    is_parameter(variable) || is_assigned(outermost) || is_shifted_into || ADDERS.contains(&outermost.method())
}
