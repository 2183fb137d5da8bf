//! The changes that a developer makes to a project. None of them knows a particular construct.

use std::collections::BTreeMap;

use crate::compose::{Composer, METHODS};
use crate::model::{Id, Node, Part, Piece, Value};

/// Makes a change and gives the position of the part that it is in, or finds no place for it.
type Edit = fn(&mut Composer) -> Option<usize>;

/// Each edit's name, and how often it is drawn for a commit and for the uncommitted change.
const EDITS: &[(&str, [usize; 2], Edit)] = &[
    ("change-number", [1, 14], change_number),
    ("change-value", [3, 6], change_value),
    ("change-choice", [4, 8], change_choice),
    ("change-layout", [1, 0], change_layout),
    ("add-call", [10, 0], add_call),
    ("add-statement", [3, 10], add_statement),
    ("add-method", [1, 3], add_method),
    ("add-declaration", [1, 3], add_declaration),
    ("add-file", [1, 3], add_file),
    ("add-part", [4, 1], add_part),
    ("add-tests", [3, 0], add_tests),
    ("add-case", [2, 1], add_case),
    ("delete-statement", [1, 7], delete_statement),
    ("delete-file", [0, 1], delete_file),
    ("rename-once", [0, 3], rename_once),
    ("rename-throughout", [2, 1], rename_throughout),
    ("rename-file", [2, 1], rename_file),
    ("move-statement", [1, 3], move_statement),
    ("move-to-new-file", [3, 1], move_to_new_file),
    ("reorder", [1, 3], reorder),
];

#[derive(Clone, Copy)]
pub enum Occasion {
    Commit,
    Uncommitted,
}

#[derive(Clone)]
pub struct Made {
    pub edit: &'static str,
    pub part: Id,
    pub construct: String,
}

/// Edits the project in one or a few places.
pub fn make(it: &mut Composer, occasion: Occasion) -> Vec<Made> {
    let lots: Vec<_> = EDITS.iter().flat_map(|edit| vec![edit; edit.1[occasion as usize]]).collect();
    let (count, mut made) = (*it.random.pick(&[1, 1, 1, 1, 2, 3]), Vec::new());
    while made.len() < count {
        let (edit, _, apply) = it.random.pick(&lots);
        if let Some(part) = apply(it).map(|position| &it.project.parts[position]) {
            made.push(Made { edit, part: part.id, construct: part.construct.clone() });
        }
    }
    made
}

/// A node that fits, and the position of its part. Test files have the most nodes, and are searched less often.
fn find(it: &mut Composer, fits: impl Fn(&Part, &Node) -> bool) -> Option<(usize, Id)> {
    let with_tests = it.one_in(5);
    let mut found = Vec::new();
    for (position, part) in it.project.parts.iter().enumerate().filter(|(_, part)| with_tests || !part.is_tests()) {
        found.extend(part.nodes().into_iter().filter(|node| fits(part, node)).map(|node| (position, node.id)));
    }
    it.any(found)
}

fn change_piece(
    it: &mut Composer,
    fits: fn(&Piece) -> bool,
    change: impl FnOnce(&mut Composer, usize, Piece) -> Option<Piece>,
) -> Option<usize> {
    let (part, node) = find(it, |_, node| node.present && node.pieces().any(fits))?;
    let pieces: Vec<Piece> = it.project.parts[part].node(node).pieces().cloned().collect();
    let (place, piece) = it.any(pieces.into_iter().enumerate().filter(|(_, piece)| fits(piece)))?;
    let changed = change(it, part, piece)?;
    *it.project.parts[part].node(node).pieces_mut().nth(place)? = changed;
    Some(part)
}

fn is_value(piece: &Piece) -> bool {
    matches!(piece, Piece::Value(_))
}

fn change_number(it: &mut Composer) -> Option<usize> {
    let is_number = |piece: &Piece| matches!(piece, Piece::Number(_) | Piece::Value(Value::Number(_)));
    change_piece(it, is_number, |it, _, piece| match piece {
        Piece::Number(number) => Some(Piece::Number(number + it.random.pick(&[1, 51]))),
        Piece::Value(Value::Number(number)) => Some(Piece::Value(Value::Number(number + it.random.pick(&[1, 51])))),
        _ => None,
    })
}

fn change_value(it: &mut Composer) -> Option<usize> {
    change_piece(it, is_value, |it, part, _| Some(Piece::Value(it.value(part))))
}

fn change_choice(it: &mut Composer) -> Option<usize> {
    let is_choice = |piece: &Piece| matches!(piece, Piece::Choice(_));
    change_piece(it, is_choice, |it, _, piece| {
        let Piece::Choice(mut choices) = piece else { return None };
        let other = it.any(1..choices.len())?;
        choices.swap(0, other);
        Some(Piece::Choice(choices))
    })
}

fn change_layout(it: &mut Composer) -> Option<usize> {
    let position = it.random.below(it.project.parts.len());
    let mut part = it.project.parts[position].clone();
    part.each_node(|node| node.layout = it.layout());
    it.project.parts[position] = part;
    Some(position)
}

/// Adds a call and takes off what a test says that it gives, so that no expectation has to change.
fn add_call(it: &mut Composer) -> Option<usize> {
    let mut known = BTreeMap::new();
    for node in it.project.parts.iter().flat_map(Part::nodes) {
        let pieces: Vec<&Piece> = node.pieces().filter(|piece| !matches!(piece, Piece::Text(_))).collect();
        if let [Piece::Expected(case), Piece::Value(Value::Call(_, call))]
        | [Piece::Value(Value::Call(_, call)), Piece::Expected(case)] = pieces[..]
        {
            known.extend(it.project.expected.get(case).map(|result| (call.clone(), *result)));
        }
    }
    change_piece(it, is_value, |it, part, piece| {
        let (Piece::Value(old), call) = (piece, it.call(part)?) else { return None };
        let Value::Call(_, text) = &call else { return None };
        let result = Value::Number(known.get(text).copied().unwrap_or(0));
        Some(Piece::Value(Value::Form("(_ + _ - _)", vec![old, call, result])))
    })
}

fn add_statement(it: &mut Composer) -> Option<usize> {
    let (part, node) = find(it, |_, node| !node.present)?;
    it.project.parts[part].node(node).present = true;
    Some(part)
}

fn delete_statement(it: &mut Composer) -> Option<usize> {
    let (part, node) = find(it, |_, node| node.present && !node.is_class_or_module())?;
    it.project.parts[part].node(node).present = false;
    Some(part)
}

fn find_class(it: &mut Composer) -> Option<(usize, Id)> {
    find(it, |part, node| !part.is_tests() && node.present && node.is_class_or_module())
}

fn insert(it: &mut Composer, (part, class): (usize, Id), node: Node) -> Option<usize> {
    let body = &mut it.project.parts[part].node(class).clauses[0].body;
    body.insert(it.random.below(body.len() + 1), node);
    Some(part)
}

fn add_method(it: &mut Composer) -> Option<usize> {
    let (part, class) = find_class(it)?;
    let names = &it.project.parts[part].names;
    let name = it.any(METHODS.iter().filter(|name| names.iter().any(|it| it == *name)).collect::<Vec<_>>())?;
    let owner = it.random.pick(&["", "", "self."]);
    let method = it.nodes(part, &format!("def {owner}{name}(*)\n  {{{{value}}}}\nend")).remove(0);
    insert(it, (part, class), method)
}

fn add_declaration(it: &mut Composer) -> Option<usize> {
    let (part, class) = find_class(it)?;
    let line = match it.offer("mixin", it.reach(part)).filter(|_| it.random.below(3) > 0) {
        Some((lender, offer)) => {
            it.project.parts[part].lenders.push(lender);
            format!("{{{{include / prepend / extend}}}} {}", offer.constant)
        }
        None => "{{private / protected}}".into(),
    };
    let declaration = it.nodes(part, &line).remove(0);
    insert(it, (part, class), declaration)
}

/// A file that is there or is not, by the positions of its part and itself.
fn find_file(it: &mut Composer, present: bool) -> Option<(usize, usize)> {
    let parts = it.project.parts.iter().enumerate();
    let files = parts.flat_map(|(part, it)| it.files.iter().enumerate().map(move |(place, file)| (part, place, file)));
    let found: Vec<_> = files.filter(|it| it.2.present == present).map(|(part, place, _)| (part, place)).collect();
    it.any(found)
}

fn add_file(it: &mut Composer) -> Option<usize> {
    let (part, file) = find_file(it, false)?;
    it.project.parts[part].files[file].present = true;
    Some(part)
}

fn delete_file(it: &mut Composer) -> Option<usize> {
    let (part, file) = find_file(it, true).filter(|(_, file)| *file > 0)?;
    it.project.parts[part].files[file].present = false;
    Some(part)
}

/// The `require`s of a part's first file follow it. Those of its other files do not.
fn rename_file(it: &mut Composer) -> Option<usize> {
    let (part, file) = find_file(it, true)?;
    let path = &mut it.project.parts[part].files[file].path;
    path.insert_str(path.rfind('/')? + 1, "new_");
    Some(part)
}

/// Adds a part, and calls it from a later one.
fn add_part(it: &mut Composer) -> Option<usize> {
    let position = it.random.below(it.project.library().len() + 1);
    it.add_library_part(position);
    let callee = &it.project.parts[position];
    let call = Value::Call(callee.id, it.random.pick(&callee.calls).clone());
    change_piece(it, is_value, |it, part, piece| match piece {
        Piece::Value(old) if position < it.reach(part) => Some(Piece::Value(Value::Form("_ + _", vec![old, call]))),
        _ => None,
    });
    Some(position)
}

fn add_tests(it: &mut Composer) -> Option<usize> {
    let subject = it.any(0..it.project.library().len())?;
    it.add_tests(subject);
    Some(it.project.parts.len() - 1)
}

fn add_case(it: &mut Composer) -> Option<usize> {
    let part = it.any(it.project.library().len()..it.project.parts.len())?;
    let call = it.call(part)?;
    it.add_case(part, call).map(|()| part)
}

fn replace_word(text: &mut String, old: &str, new: &str) {
    let is_outside = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let words = text.split_inclusive(is_outside);
    *text = words
        .map(|it| if it.trim_end_matches(is_outside) == old { it.replacen(old, new, 1) } else { it.into() })
        .collect();
}

/// One of a part's names, and another for it.
fn renaming(it: &mut Composer, names: Vec<String>) -> Option<(String, String)> {
    let old = it.any(names)?;
    let new = match old.starts_with(char::is_uppercase) {
        true => it.new_constant(&BTreeMap::new()),
        false => it.random.pick(METHODS).to_string(),
    };
    (old != new).then_some((old, new))
}

fn rename_once(it: &mut Composer) -> Option<usize> {
    let (part, node) = find(it, |part, node| node.present && !part.is_tests())?;
    let mut names = it.project.parts[part].names.clone();
    let Piece::Text(mut text) = it.project.parts[part].node(node).clauses[0].line[0].clone() else { return None };
    names.retain(|name| text.contains(name));
    let (old, new) = renaming(it, names)?;
    replace_word(&mut text, &old, &new);
    it.project.parts[part].node(node).clauses[0].line[0] = Piece::Text(text);
    Some(part)
}

/// Renames in a part and in the calls to it, but not in the parts that build on it.
fn rename_throughout(it: &mut Composer) -> Option<usize> {
    let position = it.any(0..it.project.library().len())?;
    let (old, new) = renaming(it, it.project.parts[position].names.clone())?;
    let rename = |text: &mut String| replace_word(text, &old, &new);
    let part = &mut it.project.parts[position];
    let offered = part.offers.iter_mut().flat_map(|offer| [&mut offer.constant, &mut offer.method]);
    part.names.iter_mut().chain(&mut part.calls).chain(offered).for_each(rename);
    part.each_piece(|piece| match piece {
        Piece::Text(text) => rename(text),
        Piece::Choice(choices) => choices.iter_mut().for_each(rename),
        _ => {}
    });
    let id = part.id;
    it.project.each_leaf(|leaf| match leaf {
        Value::Call(callee, text) if *callee == id => rename(text),
        _ => {}
    });
    Some(position)
}

fn take_statement(it: &mut Composer, (part, class): (usize, Id)) -> Option<Node> {
    let body = &mut it.project.parts[part].node(class).clauses[0].body;
    let place = it.random.below(body.len());
    body.get(place).is_some_and(|node| node.present && !node.is_class_or_module()).then(|| body.remove(place))
}

/// From one class or module of a part to another.
fn move_statement(it: &mut Composer) -> Option<usize> {
    let (part, from) = find_class(it)?;
    let id = it.project.parts[part].id;
    let to = find(it, |part, node| part.id == id && node.id != from && node.present && node.is_class_or_module())?;
    let statement = take_statement(it, (part, from))?;
    // The other class may have been inside what was taken.
    let is_left = it.project.parts[part].nodes().iter().any(|node| node.id == to.1);
    insert(it, if is_left { to } else { (part, from) }, statement)
}

/// Reopens a class in a file of its own, for one of its statements.
fn move_to_new_file(it: &mut Composer) -> Option<usize> {
    let is_outermost = |part: &Part, node: &Node| part.files[0].nodes.iter().any(|it| it.id == node.id);
    let is_class = |part: &Part, node: &Node| node.present && node.is_class_or_module() && is_outermost(part, node);
    let (part, class) = find(it, |part, node| !part.is_tests() && is_class(part, node))?;
    let statement = take_statement(it, (part, class))?;
    let mut reopened = Node { id: it.project.new_id(), ..it.project.parts[part].node(class).clone() };
    reopened.clauses[0].body = vec![statement];
    let name = format!("extras_{}", reopened.id);
    let file = it.file(format!("lib/{name}.rb"), vec![reopened]);
    let require = it.nodes(part, &format!("require_relative \"{name}\"")).remove(0);
    it.project.parts[part].files.push(file);
    let (list, place) = it.project.parts[part].siblings(class);
    list.insert(place + 1, require);
    Some(part)
}

fn reorder(it: &mut Composer) -> Option<usize> {
    let (part, node) = find(it, |_, node| node.present && !node.is_class_or_module())?;
    let (list, place) = it.project.parts[part].siblings(node);
    let other = it.random.below(list.len());
    let is_worth_it = other != place && list[other].present;
    is_worth_it.then(|| list.swap(place, other)).map(|()| part)
}
