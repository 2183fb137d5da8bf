//! Conditions that ask whether a value is kept already. What they guard computes it.

use super::Kind;
use super::layout::{Extent, Lines, has_any, leading_name, method_name, words};
use super::stores;

const EMPTINESS: [&str; 3] = [".nil?", ".empty?", ".blank?"];

pub fn guard(lines: &Lines<'_>, index: usize) -> Option<(Kind, Extent)> {
    let code = lines.code(index);
    let keyword = ["if ", "unless "].into_iter().filter(|it| code.contains(it)).find_map(|keyword| {
        let at = if code.starts_with(keyword) { 0 } else { code.find(&format!(" {keyword}"))? + 1 };
        Some((code[..at].trim_end(), keyword, &code[at + keyword.len()..]))
    });
    let (action, keyword, condition) = keyword?;
    let returns = action == "return" || action.starts_with("return ");
    let extent = if returns { Extent::RestOfBody } else { Extent::Statement };
    let subject = condition.trim_start_matches("not ").trim_start_matches('!');
    let holds_when_empty =
        (keyword == "unless ") ^ (subject != condition) ^ EMPTINESS.iter().any(|it| subject.ends_with(it));
    // `return @x if ...`, `unless @x`, `load_all if @x.nil?`
    let is_lazy = if returns { !holds_when_empty } else { holds_when_empty && method_name(action) == action };
    let returned = action.strip_prefix("return ").filter(|_| keyword == "if " || is_lazy);
    let kind = reflective(code)
        .filter(|_| action.is_empty() || returns || keyword == "unless " || code.contains("_set"))
        .or_else(|| returned.and_then(variable))
        .or_else(|| variable(subject).filter(|_| is_lazy && returned.is_none()))
        .or_else(|| checked_store(lines, index, extent).filter(|_| action.is_empty() || returns))?;
    Some((kind, extent))
}

/// `return instance_variable_get(name) if ...`, `const_set(name, build) unless const_defined?(name)`
fn reflective(code: &str) -> Option<Kind> {
    if has_any(code, &["instance_variable_defined?", "instance_variable_get"]) {
        return Some(if code.contains("class.instance_variable") { Kind::Global } else { Kind::Keyed });
    }
    has_any(code, &["class_variable_defined?", "class_variable_get", "const_defined?"]).then_some(Kind::Global)
}

/// The kind of the variable that an expression starts with.
fn variable(expression: &str) -> Option<Kind> {
    let (name, rest) = leading_name(expression.trim_start_matches("defined?").trim_start_matches(['(', ' ']));
    let is_collection = rest.starts_with('[') || [".key?", ".empty?", ".blank?"].iter().any(|it| rest.starts_with(it));
    match name.as_bytes() {
        [b'@', b'@', ..] | [b'$', b'a'..=b'z', ..] => Some(Kind::Global),
        [b'@', _, ..] if is_collection => Some(Kind::Keyed),
        [b'@', _, ..] => Some(Kind::Guarded(name.to_owned())),
        [b'A'..=b'Z', ..] if rest.starts_with(".empty?") => Some(Kind::Global),
        _ => None,
    }
}

/// `if SAVED.key?(name)`, where what it guards goes on to store in `SAVED`.
fn checked_store(lines: &Lines<'_>, index: usize, extent: Extent) -> Option<Kind> {
    let is_checked = |name: &str| name != "self" && words(lines.code(index)).any(|word| word == name);
    lines.below(index, extent).find_map(|(_, code)| {
        let (name, kind) = stores::store(code, || true)?;
        (is_checked(name) && !leading_name(code).1.starts_with(" =")).then_some(if kind == Kind::Global {
            kind
        } else {
            Kind::Keyed
        })
    })
}
