//! The ways in which Ruby code keeps a value. They are found by their text, since a parser would
//! cost more than the rest of a load; a wrong guess only adds edges.

use std::ops::RangeInclusive;

/// The macros of gems that keep a method's result where the recorder cannot see it.
const MEMOIZERS: [&str; 2] = ["memoize ", "memo_wise "];
const CLASS_ATTRIBUTES: [&str; 5] = ["cattr_", "mattr_", "thread_cattr_", "thread_mattr_", "class_attribute"];
const CLOSURES: [&str; 5] = ["define_method", "define_singleton_method", "lambda", "->", "proc "];
/// How far from a line the rest of an idiom is looked for.
const NEARBY_LINES: usize = 30;

#[derive(Debug, PartialEq)]
pub enum Kind {
    /// Computes only while this instance variable is not set.
    Guarded(String),
    /// `@cache[key] ||= ...`
    Keyed,
    /// `@x = ...`, which matters only on a class or module.
    Write,
    /// A class variable, global, constant or cache store, whoever runs the line.
    Global,
}

pub struct Memo {
    pub lines: RangeInclusive<u32>,
    pub kind: Kind,
    /// The name of the method, if the lines are one that a macro memoizes.
    pub method: Option<String>,
}

pub fn find(text: &str) -> Vec<Memo> {
    let lines: Vec<&str> = text.lines().collect();
    let memoized: Vec<&str> = lines.iter().flat_map(|line| memoized_names(line.trim_start())).collect();
    let memo = |(index, line): (usize, &&str)| {
        let method = memoized.first().and_then(|_| defined_name(line)).filter(|name| memoized.contains(name));
        let (kind, extent) = match method {
            Some(_) => (Kind::Write, Extent::Statement),
            None => classify(line.trim(), &lines[..index]).or_else(|| checked_store(line, &lines[index + 1..]))?,
        };
        let last = index + following(&lines[index + 1..], indent(line), extent);
        Some(Memo { lines: index as u32 + 1..=last as u32 + 1, kind, method: method.map(str::to_owned) })
    };
    let may_keep = |(_, line): &(usize, &&str)| !matches!(line.trim_ascii().as_bytes(), [] | [b'#', ..] | b"end");
    lines.iter().enumerate().filter(may_keep).filter_map(memo).collect()
}

fn method_name(code: &str) -> &str {
    code.split(|letter| !is_name(letter) && !matches!(letter, '?' | '!')).next().unwrap_or_default()
}

fn defined_name(line: &str) -> Option<&str> {
    line.split_once("def ").map(|(_, rest)| method_name(rest.trim_start_matches("self.")))
}

/// `memoize :one, :other` or `memoize def one`
fn memoized_names(line: &str) -> Vec<&str> {
    let Some(arguments) = MEMOIZERS.iter().find_map(|name| line.strip_prefix(name)) else { return Vec::new() };
    arguments.split(':').skip(1).map(method_name).chain(defined_name(arguments)).collect()
}

#[derive(Clone, Copy)]
enum Extent {
    Statement,
    /// After a guard clause, all that follows computes the value.
    RestOfBody,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// How many of these lines belong to a statement with the given indent.
fn following(lines: &[&str], own_indent: usize, extent: Extent) -> usize {
    let continues = |line: &str| {
        [".", "&.", "}", ")", "]", "end", "els", "when ", "rescue", "ensure"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let belongs = |line: &&&str| match (indent(line).cmp(&own_indent), extent) {
        _ if line.trim().is_empty() => true,
        (std::cmp::Ordering::Equal, Extent::Statement) => continues(line.trim_start()),
        (order, _) => order.is_ge(),
    };
    lines.iter().take_while(belongs).count()
}

fn is_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Splits `@name`, `@@name`, `$name` or `name` off the start of some code.
fn leading_name(code: &str) -> (&str, &str) {
    let name = code.trim_start_matches(['@', '$']);
    code.split_at(code.len() - name.trim_start_matches(is_name).len())
}

/// `above` is all the lines before it.
fn classify(line: &str, above: &[&str]) -> Option<(Kind, Extent)> {
    if line.contains("cache.fetch") || (line.contains("Hash.new") && (line.contains("] =") || line.contains(" do |"))) {
        return Some((Kind::Global, Extent::Statement));
    }
    if let Some(operator) = ["||=", ".compute_if_absent"].into_iter().find(|operator| line.contains(operator)) {
        let (before, _) = line.split_once(operator)?;
        return Some((memo(before.trim_end(), above)?, Extent::Statement));
    }
    reflective_guard(line).or_else(|| guard(line)).or_else(|| Some((write(line)?, Extent::Statement)))
}

/// The kind of `target ||= ...`, from all that comes before the operator.
fn memo(before: &str, above: &[&str]) -> Option<Kind> {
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
        b"self" if is_class_attribute(method_name(rest.trim_start_matches('.')), above) => Some(Kind::Global),
        [b'a'..=b'z' | b'_', ..] if is_held_by_closure(name, before, above) => Some(Kind::Global),
        [b'a'..=b'z' | b'_', ..] if rest.starts_with('[') && is_class_attribute(name, above) => Some(Kind::Global),
        _ if rest.is_empty() && !target.is_empty() => None,
        _ => Some(Kind::Keyed),
    }
}

/// Whether Rails keeps the attribute on the class, though instances reach it too.
fn is_class_attribute(name: &str, above: &[&str]) -> bool {
    let declares = |line: &str| CLASS_ATTRIBUTES.iter().any(|start| line.starts_with(start));
    let mut declarations = above.iter().map(|line| line.trim_start()).filter(|line| declares(line));
    declarations.any(|line| line.split(':').skip(1).any(|word| method_name(word) == name))
}

/// Whether a closure opens between a local variable's assignment and this use of it.
fn is_held_by_closure(name: &str, before: &str, above: &[&str]) -> bool {
    let opens_closure = |line: &str| CLOSURES.iter().any(|word| line.contains(word));
    let mut is_in_closure = opens_closure(before);
    for line in above.iter().rev().take(NEARBY_LINES).map(|line| line.trim_start()) {
        if line.strip_prefix(name).is_some_and(|rest| rest.starts_with(" = ")) {
            return is_in_closure;
        }
        if line.starts_with("def ") {
            break;
        }
        is_in_closure |= opens_closure(line);
    }
    false
}

/// `return instance_variable_get(name) if ...`, `const_set(name, build) unless const_defined?(name)`
fn reflective_guard(line: &str) -> Option<(Kind, Extent)> {
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    if !has(&["_variable_", "const_defined?"]) {
        return None;
    }
    let kind = if has(&["instance_variable_defined?", "instance_variable_get"]) {
        if has(&["class.instance_variable"]) { Kind::Global } else { Kind::Keyed }
    } else if has(&["class_variable_defined?", "class_variable_get", "const_defined?"]) {
        Kind::Global
    } else {
        return None;
    };
    if line.starts_with("return ") && has(&["if "]) {
        return Some((kind, Extent::RestOfBody));
    }
    (has(&["_set", "unless "]) || line.starts_with("if ")).then_some((kind, Extent::Statement))
}

/// `return @x if ...`, `unless @x`, `if @x.nil?`
fn guard(line: &str) -> Option<(Kind, Extent)> {
    let (condition, extent) = match line.strip_prefix("return ") {
        Some(value) if value.contains("if ") => (value.trim_start_matches("if "), Extent::RestOfBody),
        Some(_) => return None,
        None => (
            line.strip_prefix("unless ").or(line.strip_prefix("if ").filter(|it| it.ends_with(".nil?")))?,
            Extent::Statement,
        ),
    };
    let (name, rest) = leading_name(condition.trim_start_matches("defined?").trim_start_matches(['(', ' ']));
    match name.as_bytes() {
        [b'@', b'@', ..] | [b'$', b'a'..=b'z', ..] => Some((Kind::Global, extent)),
        [b'@', _, ..] if rest.starts_with('[') || rest.starts_with(".key?") => Some((Kind::Keyed, extent)),
        [b'@', _, ..] => Some((Kind::Guarded(name.to_owned()), extent)),
        _ => None,
    }
}

/// `if SAVED.key?(name)`, where what it guards goes on to store in `SAVED`.
fn checked_store(line: &str, below: &[&str]) -> Option<(Kind, Extent)> {
    let extent = match line.trim_start().split_once(' ')? {
        ("if" | "unless", _) => Extent::Statement,
        ("return", rest) if rest.contains("if ") || rest.contains("unless ") => Extent::RestOfBody,
        _ => return None,
    };
    let below = &below[..below.len().min(NEARBY_LINES)];
    let stores = |guarded: &str| {
        let (name, rest) = leading_name(guarded);
        let is_checked = || line.split(|letter| !is_name(letter) && !matches!(letter, '@' | '$')).any(|it| it == name);
        match write(guarded).filter(|_| !rest.starts_with(" =") && is_checked())? {
            Kind::Global => Some(Kind::Global),
            _ => Some(Kind::Keyed),
        }
    };
    let guarded = &below[..following(below, indent(line), extent)];
    Some((guarded.iter().find_map(|it| stores(it.trim_start()))?, extent))
}

/// A line that starts by assigning to, or adding to, something that may be class-level.
fn write(line: &str) -> Option<Kind> {
    let (name, rest) = leading_name(line);
    let fetches = rest.starts_with(".fetch(") && (rest.contains(" do") || rest.contains(") {"));
    let adds =
        [" << ", " += ", ".push", ".concat", ".merge!", ".update", ".store"].iter().any(|how| rest.starts_with(how));
    let assigns_part = (rest.starts_with('[') && rest.contains("] =")) || adds || fetches;
    let assigns = rest.starts_with(" =") && !rest.starts_with(" ==");
    match name.as_bytes() {
        [b'@', b'@', ..] | [b'$', b'a'..=b'z', ..] if assigns || assigns_part => Some(Kind::Global),
        [b'A'..=b'Z', ..] if assigns_part && name != "ENV" => Some(Kind::Global),
        [b'@', _, ..] if fetches => Some(Kind::Keyed),
        [b'@', _, ..]
            if assigns
                && [" unless ", " if "]
                    .iter()
                    .any(|word| rest.split_once(word).is_some_and(|(_, test)| test.contains(name))) =>
        {
            Some(Kind::Guarded(name.to_owned()))
        }
        [b'@', _, ..] if assigns || assigns_part => Some(Kind::Write),
        _ => None,
    }
}
