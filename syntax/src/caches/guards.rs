//! Conditions that ask whether a value is kept already. What they guard computes it.

use std::ops::Range;

use impact_model::conventions::{ASKS_IF_EMPTY, ASKS_IF_KEPT, RAISERS};

use super::place::{Kind, Place, Places, Reach, Root};
use super::stores;
use super::tree::Node;

/// Any way of choosing between two pieces of code.
struct Choice<'a> {
    condition: Node<'a>,
    /// What runs if the condition is false, and if it is true.
    arms: [Option<Node<'a>>; 2],
}

fn choice(node: Node<'_>) -> Option<Choice<'_>> {
    let (condition, if_true, if_false) = match (node.kind(), node.operator()) {
        ("if" | "elsif" | "conditional", _) => ("condition", "consequence", "alternative"),
        ("unless", _) => ("condition", "alternative", "consequence"),
        ("if_modifier" | "while" | "while_modifier", _) => ("condition", "body", "none"),
        ("unless_modifier" | "until" | "until_modifier", _) => ("condition", "none", "body"),
        ("binary", "&&" | "and") => ("left", "right", "none"),
        ("binary", "||" | "or") => ("left", "none", "right"),
        ("case" | "case_match", _) => return Some(Choice { condition: node.field("value")?, arms: [Some(node); 2] }),
        ("when", _) => {
            return Some(Choice { condition: node.children().next()?, arms: [Some(node.parent()), Some(node)] });
        }
        _ => return None,
    };
    Some(Choice { condition: node.field(condition)?, arms: [node.field(if_false), node.field(if_true)] })
}

/// What a part of a condition has to do with a place.
struct Question<'a> {
    place: Place<'a>,
    /// The condition's value while the place is empty, if that is what it asks.
    while_empty: Option<bool>,
}

fn questions<'a>(places: &Places<'a>, condition: Node<'a>) -> (Vec<Question<'a>>, bool) {
    let (mut found, mut waiting, mut is_compound) = (Vec::new(), vec![(condition, false)], false);
    while let Some((node, while_empty)) = waiting.pop() {
        let node = node.bare();
        let mut ask = |field, value| waiting.extend(node.field(field).map(|inner| (inner, value)));
        let is_nil = |field| node.field(field).is_some_and(|side| side.bare().kind() == "nil");
        let asks = |list: &[&str]| list.contains(&node.method());
        match (node.kind(), node.operator()) {
            ("pattern", _) => waiting.extend(node.children().map(|inner| (inner, while_empty))),
            ("unary", "!" | "not") => ask("operand", !while_empty),
            ("unary", "defined?") => ask("operand", while_empty),
            ("binary", "&&" | "and" | "||" | "or") => {
                is_compound = true;
                ask("left", while_empty);
                ask("right", while_empty);
            }
            ("binary", operator @ ("==" | "!=")) if is_nil("left") || is_nil("right") => {
                ask(if is_nil("left") { "right" } else { "left" }, while_empty ^ (operator == "=="));
            }
            ("call", _) if node.method() == "nil?" => ask("receiver", !while_empty),
            ("call", _) if asks(ASKS_IF_EMPTY) || asks(ASKS_IF_KEPT) => {
                let place = node.field("receiver").and_then(|it| places.of(it)).map(|it| it.at_least(Reach::Element));
                found.extend(
                    place.map(|place| Question { place, while_empty: Some(while_empty ^ asks(ASKS_IF_EMPTY)) }),
                );
            }
            _ => match places.of(node).filter(|place| place.reach < Reach::Attribute && place.root != Root::Local) {
                Some(place) if place.root != Root::Accessor => {
                    found.push(Question { place, while_empty: Some(while_empty) });
                }
                // Whether `stale?` or `@at < limit` means empty cannot be told.
                _ => {
                    let named = node.descendants().filter(|it| it.role() != "method").filter_map(|it| places.of(it));
                    found.extend(named.map(|place| Question { place, while_empty: None }));
                }
            },
        }
    }
    (found, is_compound)
}

/// The `return` or `next` in which an arm ends.
fn exit_of(arm: Node<'_>) -> Option<Node<'_>> {
    let last = if matches!(arm.kind(), "then" | "else" | "begin") { arm.children().last()? } else { arm };
    Some(last.bare()).filter(|last| matches!(last.kind(), "return" | "next"))
}

/// The code that runs only if the condition has some value, and its last line.
struct Region {
    spans: Vec<Range<usize>>,
    last_line: u32,
}

fn region(node: Node<'_>, choice: &Choice<'_>, value: bool) -> Region {
    let (arm, other) = (choice.arms[usize::from(value)], choice.arms[usize::from(!value)]);
    let spans = arm.map(|arm| arm.index..arm.end()).into_iter().collect();
    let mut region = Region { spans, last_line: choice.condition.last_line().max(arm.map_or(0, Node::last_line)) };
    if let Some(exit) = other.and_then(exit_of) {
        let is_left = |outer: &Node<'_>| match exit.kind() {
            "next" => outer.is_block() || outer.is_method(),
            _ => outer.is_method() || outer.kind() == "lambda",
        };
        // In a block of `define_method`, `return` leaves the block.
        let body = node.ancestors().find(is_left).or_else(|| node.ancestors().filter(|it| it.is_block()).last());
        if let Some(body) = body {
            region.spans.push(node.end()..body.end());
            region.last_line = region.last_line.max(body.last_line());
        }
    }
    region
}

/// The statement, the last line of what it guards and the kind, if `node` chooses whether to fill a place.
pub fn guard<'a>(places: &Places<'a>, node: Node<'a>) -> Option<(Node<'a>, u32, Kind)> {
    let choice = choice(node)?;
    let (mut questions, is_compound) = questions(places, choice.condition);
    let is_case = matches!(node.kind(), "case" | "case_match");
    // `return @all if loaded?`
    let returned = [false, true].into_iter().filter_map(|value| {
        let given = exit_of(choice.arms[usize::from(value)]?)?.children().next()?.children().next()?;
        let place = places.of(given).filter(|place| is_variable(*place) && place.reach < Reach::Attribute)?;
        Some(Question { place: place.at_least(Reach::Element), while_empty: Some(!value) })
    });
    let is_asked = |new: &Question<'a>| {
        questions.iter().any(|known| known.while_empty.is_some() && known.place.overlaps(new.place))
    };
    questions.extend(returned.filter(|new| !is_asked(new)).collect::<Vec<_>>());
    questions.retain(|question| question.place.root != Root::Local);

    let filled = [false, true].into_iter().filter_map(|value| {
        let asked = || questions.iter().filter(|it| is_case || it.while_empty.is_none_or(|own| own == value));
        asked().next()?;
        let region = region(node, &choice, value);
        let nodes = || region.spans.iter().flat_map(|span| node.span(span.clone()));
        let targets: Vec<Place<'a>> = nodes().flat_map(|inner| stores::targets(places, inner)).collect();
        let calls_own_method = nodes().filter_map(|it| places.own_call(it)).any(|name| !RAISERS.contains(&name));
        let kind = |question: &Question<'a>| {
            let is_clear = question.while_empty.is_some() && !is_case;
            let target = targets.iter().find(|target| target.overlaps(question.place));
            // `load unless @loaded`
            let is_filled_elsewhere =
                is_clear && calls_own_method && may_be_filled_by_own_method(question.place, &choice);
            let place = if is_filled_elsewhere { question.place } else { *target? };
            let is_exact = is_clear && !is_compound && question.place.reach == Reach::Whole;
            Some(if is_exact { place } else { place.at_least(Reach::Element) }.lazy_kind())
        };
        let kind = asked().filter_map(kind).reduce(|one, other| if one == other { one } else { wider(one, other) })?;
        Some((region.last_line, kind))
    });
    let (last_line, kind) = filled.reduce(|one, other| (one.0.max(other.0), wider(one.1, other.1)))?;
    Some((node.statement(), last_line, kind))
}

fn wider(one: Kind, other: Kind) -> Kind {
    one.max(other).max(Kind::Keyed)
}

fn is_variable(place: Place<'_>) -> bool {
    matches!(place.root, Root::InstanceVariable | Root::SharedVariable)
}

/// Most constants are tables that are only looked in, unless the question is whether they hold anything at all.
fn may_be_filled_by_own_method(place: Place<'_>, choice: &Choice<'_>) -> bool {
    let asks_if_empty = || choice.condition.descendants().any(|node| node.method() == "empty?");
    place.reach < Reach::Attribute && (is_variable(place) || (place.root == Root::Constant && asks_if_empty()))
}
