//! Expressions that put a value where it may outlive a test.

use impact_model::conventions::{
    ADDERS, KEY_FILLERS, METHOD_DEFINERS, PROCESS_SETTINGS, STORE_WRITERS, defers_block, fetches_from_cache,
};

use super::place::{Kind, Place, Places, Reach, Root};
use super::tree::Node;

/// The places that an expression itself writes to.
pub fn targets<'a>(places: &Places<'a>, node: Node<'a>) -> Vec<Place<'a>> {
    let part = |field, reach| Some(places.of(node.field(field)?)?.at_least(reach));
    let mut targets: Vec<Place<'a>> = match node.kind() {
        "assignment" | "operator_assignment" => {
            let is_list = |node: Node<'a>| {
                matches!(node.kind(), "left_assignment_list" | "destructured_left_assignment" | "rest_assignment")
            };
            let is_target = |it: &Node<'a>| !is_list(*it) && (it.parent().index == node.index || is_list(it.parent()));
            let left = node.field("left").into_iter().flat_map(Node::descendants);
            left.filter(is_target).filter_map(|target| places.of(target)).collect()
        }
        "binary" if node.operator() == "<<" => {
            let is_shift = |inner: &Node<'a>| inner.kind() == "binary" && inner.operator() == "<<";
            let chain =
                std::iter::successors(Some(node), |it| it.field("left").map(Node::bare).filter(|_| is_shift(it)));
            chain.last().and_then(|first| places.of(first)).map(|it| it.at_least(Reach::Element)).into_iter().collect()
        }
        "call" if node.field("arguments").is_some() => match node.method() {
            method if ADDERS.contains(&method) || fills_key(node) => part("receiver", Reach::Element),
            method if STORE_WRITERS.contains(&method) => part("receiver", Reach::Attribute),
            method if method.ends_with("_set") => places.reflected(node),
            _ => None,
        }
        .into_iter()
        .collect(),
        _ => return Vec::new(),
    };
    targets.retain(|place| !PROCESS_SETTINGS.contains(&place.name));
    targets
}

/// The kind of a store that counts with no condition around it. Most calls on a constant keep nothing.
pub fn stored<'a>(places: &Places<'a>, node: Node<'a>) -> Option<Kind> {
    let kind = |place: Place<'a>| match (place.root, place.reach) {
        (Root::InstanceVariable, Reach::Whole | Reach::Element) | (Root::Accessor, Reach::Whole) => Some(Kind::Write),
        (Root::SharedVariable, Reach::Whole | Reach::Element) | (Root::Captured, Reach::Whole) => Some(Kind::Global),
        (Root::Constant, Reach::Element) => Some(Kind::Global),
        _ => None,
    };
    targets(places, node).into_iter().filter_map(kind).max()
}

/// The kind of an expression that computes a value only if it is not kept yet.
pub fn lazy<'a>(places: &Places<'a>, node: Node<'a>) -> Option<Kind> {
    let is_new_objects =
        |target: Node<'a>| target.field("receiver").is_some_and(|it| places.locals.holds_new_object(it));
    match node.kind() {
        "operator_assignment" if node.field("left").is_some_and(is_new_objects) => None,
        "operator_assignment" if node.operator() == "||=" => match places.of(node.field("left")?) {
            Some(Place { root: Root::Local, reach: Reach::Whole, .. }) => None,
            place => Some(place.map_or(Kind::Keyed, Place::lazy_kind)),
        },
        "call" if has_block(node) && defers_block(node.receiver_name(), node.method()) => Some(Kind::Global),
        "call" if node.method().starts_with("fetch") && fetches_from_cache(node.receiver_name(), node.method()) => {
            Some(Kind::Global)
        }
        "call" if fills_key(node) => {
            let place = places.of(node.field("receiver")?).map(|place| place.at_least(Reach::Element));
            // Most blocks of `fetch` only give a default.
            let may_keep = node.method() != "fetch" || stored(places, node).is_some();
            may_keep.then(|| place.map_or(Kind::Keyed, Place::lazy_kind))
        }
        // `/#{pattern}/o`
        "regex" if node.children().any(|part| part.kind() == "interpolation") => node
            .text()
            .bytes()
            .rev()
            .take_while(u8::is_ascii_lowercase)
            .any(|flag| flag == b'o')
            .then_some(Kind::Global),
        _ => None,
    }
}

/// Whether a method defines another, which may close over what the first has computed.
pub fn defines_late(node: Node<'_>) -> bool {
    METHOD_DEFINERS.contains(&node.method()) && node.ancestors().any(Node::is_method)
}

fn fills_key(call: Node<'_>) -> bool {
    KEY_FILLERS.contains(&call.method()) || (call.method() == "fetch" && has_block(call))
}

fn has_block(call: Node<'_>) -> bool {
    let is_block = |argument: Node<'_>| argument.kind() == "block_argument";
    call.field("block").is_some() || call.field("arguments").is_some_and(|list| list.children().any(is_block))
}
