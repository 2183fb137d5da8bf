//! Lines that put a value where it may outlive a test.

use super::Kind;
use super::layout::{Lines, has_any, leading_name, method_name, words};

const CLASS_ATTRIBUTES: [&str; 5] = ["cattr_", "mattr_", "thread_cattr_", "thread_mattr_", "class_attribute"];
const CLOSURES: [&str; 5] = ["define_method", "define_singleton_method", "lambda", "->", "proc "];
/// Objects of gems that call their block when first asked, and keep its result.
const DEFERRERS: [&str; 5] = ["Delay.new", "Promises.delay", "LocalVar.new", "ConnectionPool", "Concurrent::Map.new"];

/// A line that computes a value only if it is not kept yet.
pub fn lazy(lines: &Lines<'_>, index: usize) -> Option<Kind> {
    let code = lines.code(index);
    let has_default_block = code.contains("Hash.new") && has_any(code, &["] =", " do |"]);
    if has_default_block
        || (has_any(code, &DEFERRERS) && has_any(code, &[" {", " do"]))
        || code.contains("cache.fetch")
        || (code.contains("/o") && code.contains("#{") && is_once(code))
    {
        return Some(Kind::Global);
    }
    let operator = ["||=", ".compute_if_absent"].into_iter().find(|operator| code.contains(operator))?;
    or_assignment(code.split_once(operator)?.0.trim_end(), lines, index)
}

/// `/#{pattern}/o`
fn is_once(code: &str) -> bool {
    code.split("/o")
        .skip(1)
        .any(|rest| !rest.starts_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '_'))
}

/// The kind of `target ||= ...`, from all that comes before the operator.
fn or_assignment(before: &str, lines: &Lines<'_>, index: usize) -> Option<Kind> {
    let mut depth = 0;
    let ends_target = |letter: char| {
        depth += i32::from(matches!(letter, ']' | ')')) - i32::from(matches!(letter, '[' | '('));
        depth < 0 || (depth == 0 && matches!(letter, ' ' | '{' | ';' | '='))
    };
    let target = before.rsplit(ends_target).next()?.trim_start_matches("::");
    let (name, rest) = leading_name(target);
    match name.as_bytes() {
        [b'@', b'@', ..] | [b'$' | b'A'..=b'Z', ..] => Some(Kind::Global),
        [b'@', _, ..] if rest.is_empty() => Some(Kind::Guarded(name.to_owned())),
        b"self" if rest.starts_with(".class.") => Some(Kind::Global),
        b"self" if is_class_attribute(method_name(rest.trim_start_matches('.')), lines, index) => Some(Kind::Global),
        [b'a'..=b'z' | b'_', ..] if is_held_by_closure(name, before, lines, index) => Some(Kind::Global),
        [b'a'..=b'z' | b'_', ..] if rest.starts_with('[') && is_class_attribute(name, lines, index) => {
            Some(Kind::Global)
        }
        _ if rest.is_empty() && !target.is_empty() => None,
        _ => Some(Kind::Keyed),
    }
}

/// Whether Rails keeps the attribute on the class, though instances reach it too.
fn is_class_attribute(name: &str, lines: &Lines<'_>, index: usize) -> bool {
    let declares = |(_, code): &(usize, &str)| CLASS_ATTRIBUTES.iter().any(|start| code.starts_with(start));
    lines.code_in(0..index).filter(declares).any(|(_, code)| code.split(':').skip(1).any(|it| method_name(it) == name))
}

/// Whether a closure opens between a local variable's first assignment and this use of it.
fn is_held_by_closure(name: &str, before: &str, lines: &Lines<'_>, index: usize) -> bool {
    let assigns = |(_, code): &(usize, &str)| code.strip_prefix(name).is_some_and(|rest| rest.starts_with(" = "));
    lines.above(index).find(assigns).is_some_and(|(assigned, _)| {
        let between = lines.code_in(assigned + 1..index).map(|(_, code)| code);
        between.chain([before]).any(|code| has_any(code, &CLOSURES))
    })
}

/// A line that assigns to, or adds to, something that may be class-level.
pub fn anywhere(lines: &Lines<'_>, index: usize) -> Option<Kind> {
    let code = lines.code(index);
    if code.contains("_set") && has_any(code, &["const_set", "class_variable_set", "thread_variable_set"]) {
        return Some(Kind::Global);
    }
    let (name, rest) = leading_name(code);
    if name.starts_with(|letter: char| letter.is_ascii_lowercase())
        && rest.starts_with(" = ")
        && is_held_by_closure(name, "", lines, index)
    {
        return Some(Kind::Global);
    }
    let (name, kind) = targets(code).find_map(|target| store(target, || is_checked(code, leading_name(target).0)))?;
    let is_own_guard = kind == Kind::Write && name.starts_with('@') && is_checked(code, name);
    let is_whole = || targets(code).map(leading_name).any(|(it, rest)| it == name && assigns(rest));
    Some(if is_own_guard && is_whole() { Kind::Guarded(name.to_owned()) } else { kind })
}

/// Whether the line both stores in `name` and has a condition that may be about it.
fn is_checked(code: &str, name: &str) -> bool {
    words(code).filter(|word| *word == name).count() > 1 && has_any(code, &["unless ", "if ", " or ", " || ", " ? "])
}

/// The rest of the line from each place where the target of a store may start.
pub fn targets(code: &str) -> impl Iterator<Item = &str> {
    let bytes = code.as_bytes();
    let starts_target = move |at: &usize| {
        (matches!(bytes[*at], b'@' | b'$' | b'A'..=b'Z') || bytes[*at..].starts_with(b"self."))
            && (*at == 0 || matches!(bytes[at - 1], b' ' | b'(' | b'{' | b';'))
    };
    (0..bytes.len()).filter(starts_target).map(|at| &code[at..])
}

fn assigns(rest: &str) -> bool {
    rest.starts_with(" = ") || rest == " ="
}

/// What `target` starts by storing in. A call on a constant counts only if that constant `is_checked` first,
/// since most such calls keep nothing.
pub fn store(target: &str, is_checked: impl Fn() -> bool) -> Option<(&str, Kind)> {
    let (name, rest) = leading_name(target);
    let (method, after) = rest.strip_prefix('.').map_or(("", ""), leading_name);
    let fetches = method == "fetch" && (after.contains(" do") || after.contains(") {"));
    let adds = rest.starts_with(" << ")
        || rest.starts_with(" += ")
        || ["push", "concat", "update", "store"].contains(&method)
        || rest.starts_with(".merge!");
    let assigns_part = adds || fetches || (rest.starts_with('[') && (rest.contains("] = ") || rest.ends_with("] =")));
    let kind = match name.as_bytes() {
        b"self" if !method.is_empty() && assigns(after) => Kind::Write,
        [b'@', b'@', ..] | [b'$', b'a'..=b'z', ..] if assigns(rest) || assigns_part => Kind::Global,
        [b'A'..=b'Z', ..] if assigns_part && name != "ENV" => Kind::Global,
        [b'A'..=b'Z', ..] if (assigns(after) || ["write", "set", "put", "add"].contains(&method)) && is_checked() => {
            Kind::Global
        }
        [b'@', _, ..] if fetches => Kind::Keyed,
        [b'@', _, ..] if assigns(rest) || assigns_part => Kind::Write,
        _ => return None,
    };
    Some((name, kind))
}
