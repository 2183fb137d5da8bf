//! Lines that may store a value for later tests, such as `@all ||= load`.
//!
//! A later test that reuses the value runs none of the code that computed it. So what runs under such
//! a line is credited to the line's fill scope too, which reaches all who ask for the value. The lines
//! are found by their text, since a parser would cost more than the rest of a load; a wrong guess
//! only adds edges.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize, Ordering::Relaxed};

use rb_sys::{ID, VALUE};

use crate::vm;

/// How many fills are followed on instances not yet known to outlive a test.
const TRIAL_FILLS: u32 = 64;

/// The newest object id handed out, and the newest when the running test began.
static NEWEST_ID: AtomicI64 = AtomicI64::new(0);
static NEWEST_ID_BEFORE_TEST: AtomicI64 = AtomicI64::new(0);

pub fn begin_epoch() {
    NEWEST_ID_BEFORE_TEST.store(NEWEST_ID.load(Relaxed), Relaxed);
}

#[derive(Debug, PartialEq)]
enum Kind {
    /// Computes only while this instance variable is not set.
    Guarded(String),
    /// `@cache[key] ||= ...`
    Keyed,
    /// `@x = ...`, which matters only on a class or module.
    Write,
    /// A class variable, global, constant or cache store, whoever runs the line.
    Global,
}

pub struct Site {
    /// `path:line`
    pub label: String,
    pub lines: RangeInclusive<u32>,
    kind: Kind,
    variable: AtomicUsize,
    last_epoch: AtomicU32,
    epochs: AtomicU32,
    trial_fills: AtomicU32,
    outlives_tests: AtomicBool,
}

pub struct Visit {
    /// The running test is the first to be told that the value is shared.
    pub is_shared: bool,
    pub is_filling: bool,
}

impl Site {
    pub fn visit(&self, owner: VALUE, epoch: u32) -> Visit {
        let is_global = self.kind == Kind::Global || vm::is_module(owner);
        if self.kind == Kind::Write && !is_global {
            return Visit { is_shared: false, is_filling: false };
        }
        let is_first_in_test = self.last_epoch.load(Relaxed) != epoch;
        if is_first_in_test {
            self.last_epoch.store(epoch, Relaxed);
            self.epochs.fetch_add(1, Relaxed);
            if !is_global && !self.outlives_tests.load(Relaxed) {
                self.outlives_tests.store(is_from_earlier_test(owner), Relaxed);
            }
        }
        let is_shared = is_global || self.outlives_tests.load(Relaxed);
        let is_on_trial = || self.epochs.load(Relaxed) <= 2 && self.trial_fills.load(Relaxed) < TRIAL_FILLS;
        let is_filling = (is_shared || is_on_trial()) && !self.is_filled(owner);
        if is_filling && !is_shared {
            self.trial_fills.fetch_add(1, Relaxed);
        }
        Visit { is_shared: is_shared && is_first_in_test, is_filling }
    }

    fn is_filled(&self, owner: VALUE) -> bool {
        let Kind::Guarded(name) = &self.kind else { return false };
        // Interned here, because the scan runs under the recorder's lock, where Ruby must not allocate.
        if self.variable.load(Relaxed) == 0 {
            self.variable.store(vm::intern(name) as usize, Relaxed);
        }
        rb_sys::macros::TEST(vm::instance_variable(owner, self.variable.load(Relaxed) as ID))
    }
}

fn is_from_earlier_test(object: VALUE) -> bool {
    vm::object_id(object).is_some_and(|id| {
        NEWEST_ID.fetch_max(id, Relaxed);
        id <= NEWEST_ID_BEFORE_TEST.load(Relaxed)
    })
}

pub fn scan(path: &str, text: &[u8]) -> Vec<Site> {
    let text = String::from_utf8_lossy(text);
    let lines: Vec<&str> = text.lines().collect();
    let site = |(index, line): (usize, &&str)| {
        let (kind, extent) = classify(line.trim())?;
        let last = index + following(&lines[index + 1..], indent(line), extent);
        Some(Site {
            label: format!("{path}:{}", index + 1),
            lines: index as u32 + 1..=last as u32 + 1,
            kind,
            variable: AtomicUsize::new(0),
            last_epoch: AtomicU32::new(0),
            epochs: AtomicU32::new(0),
            trial_fills: AtomicU32::new(0),
            outlives_tests: AtomicBool::new(false),
        })
    };
    lines.iter().enumerate().filter_map(site).collect()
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

fn classify(line: &str) -> Option<(Kind, Extent)> {
    if line.starts_with('#') {
        return None;
    }
    if line.contains("cache.fetch") || (line.contains("Hash.new") && (line.contains("] =") || line.contains(" do |"))) {
        return Some((Kind::Global, Extent::Statement));
    }
    if let Some((before, _)) = line.split_once("||=").or_else(|| line.split_once(".compute_if_absent")) {
        return Some((memo(before.trim_end())?, Extent::Statement));
    }
    guard(line).or_else(|| Some((write(line)?, Extent::Statement)))
}

/// The kind of `target ||= ...`, from all that comes before the operator.
fn memo(before: &str) -> Option<Kind> {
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
        _ if rest.is_empty() && !target.is_empty() => None,
        _ => Some(Kind::Keyed),
    }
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
