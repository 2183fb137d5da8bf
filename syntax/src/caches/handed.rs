//! What the project hands to libraries, and asks of them. A library may keep the result for later tests.

use impact_model::conventions::{
    self, CASES, CORE_CLASSES, GROUPS, HUBS, ITERATORS, REOPENERS, SET_UP, SHARED_BY_NAME,
};

use super::Site;
use super::place::Kind;
use super::tree::Node;

/// A block that a declaration is given, or a method of a constant.
pub fn block(node: Node<'_>, is_test: bool) -> Option<Site> {
    let call = node.parent();
    let first = node.field("body").filter(|_| node.is_block() && call.kind() == "call")?.children().next()?;
    let receiver = call.field("receiver").filter(|it| matches!(it.kind(), "constant" | "scope_resolution"));
    let is_declaration = !is_test && call.field("receiver").is_none() && !call.ancestors().any(Node::is_method);
    let is_known = [CASES, GROUPS, SET_UP, SHARED_BY_NAME, ITERATORS, REOPENERS, conventions::DEFERRED]
        .iter()
        .any(|names| names.contains(&call.method()));
    let is_handed = is_declaration || receiver.is_some_and(|it| !CORE_CLASSES.contains(&it.text()));
    let lines = node.first_line()..=node.last_line();
    (is_handed && !is_known).then(|| Site { lines, starts: first.own_lines(), kind: Kind::Handed, method: None })
}

/// What the calls that cover a line are made on. Each is a constant, a hub with its next two calls, or else a
/// method of `self`.
pub fn receivers<'a>(nodes: impl Iterator<Item = Node<'a>>, line: u32) -> Vec<Vec<String>> {
    let is_call = |node: &Node<'_>| matches!(node.kind(), "call" | "element_reference" | "identifier");
    let covers = |node: &Node<'_>| {
        let end = node.field("block").map_or(node.last_line(), Node::first_line);
        (node.first_line()..=end).contains(&line) && node.role() != "method"
    };
    let (mut constants, mut methods) = (Vec::new(), Vec::new());
    for call in nodes.filter(is_call).filter(covers) {
        let Some(receiver) = call.field("receiver").or(call.field("object")) else {
            methods.push(vec![call.field("method").unwrap_or(call).text().to_owned()]);
            continue;
        };
        if matches!(receiver.kind(), "constant" | "scope_resolution") && !CORE_CLASSES.contains(&receiver.text()) {
            let links = std::iter::successors(Some(call), |it| (it.role() == "receiver").then(|| it.parent()));
            let links = links.take(if HUBS.contains(&receiver.text()) { 2 } else { 0 }).map(Node::method);
            constants.push(std::iter::once(receiver.text()).chain(links).map(str::to_owned).collect());
        }
    }
    if constants.is_empty() { methods } else { constants }
}
