//! The kinds of word in a symbol's references. The letters are stored in maps.

/// A method, variable or symbol, or a string that could be a name or a path.
pub const NAME: char = 'n';
/// A constant as it is written: `Limits::MAX`, `::File`.
pub const CONSTANT: char = 'c';
/// A constant of `self` or `self.class`.
pub const OWN_CONSTANT: char = 'o';
/// A constant of some other expression, or a symbol or string that looks like one.
pub const LOOSE_CONSTANT: char = 'l';
/// The fixed start or end of an interpolated name: `on_*`, `*_field`.
pub const PATTERN: char = 'p';
/// An instance, class or global variable.
pub const VARIABLE: char = 'v';
/// What the code assigns to or mutates: a variable, `CONSTANT`, `Constant.attribute`, or `.attribute` of anything else.
pub const WRITES: char = 'w';
/// A statement of a method that names a constant, as lines below the method's first: `Board 12 14`. A constant has all
/// its places listed, or none.
pub const PLACE: char = 's';

pub fn is_constant(text: &str) -> bool {
    let is_segment = |part: &str| part.starts_with(char::is_uppercase) && part.chars().all(crate::text::is_word_letter);
    text.trim_start_matches("::").split("::").all(is_segment)
}

pub fn last_segment(constant: &str) -> &str {
    constant.rsplit("::").next().unwrap_or(constant)
}
