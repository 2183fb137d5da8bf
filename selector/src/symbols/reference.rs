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
/// What the code assigns to or mutates: a variable, `CONSTANT` or `Constant.attribute`.
pub const WRITES: char = 'w';

use impact_map_format::Symbol;

/// The references of both halves of a symbol.
pub fn all(symbol: &Symbol) -> impl Iterator<Item = (char, &str)> {
    symbol.head.refs.iter().chain(symbol.body.refs.iter())
}

pub fn of_kind(symbol: &Symbol, wanted: char) -> impl Iterator<Item = &str> {
    all(symbol).filter(move |(kind, _)| *kind == wanted).map(|(_, word)| word)
}

pub fn is_constant(text: &str) -> bool {
    let is_segment = |part: &str| part.starts_with(char::is_uppercase) && part.chars().all(crate::text::is_word_letter);
    text.trim_start_matches("::").split("::").all(is_segment)
}

pub fn last_segment(constant: &str) -> &str {
    constant.rsplit("::").next().unwrap_or(constant)
}

/// Collects references while code is scanned.
#[derive(Default)]
pub struct Collector(Vec<String>);

const LONGEST_WORD: usize = 120;

impl Collector {
    pub fn add(&mut self, kind: char, word: &str) {
        if !word.is_empty() && word.len() <= LONGEST_WORD && !word.contains('\n') {
            let mut tagged = String::with_capacity(word.len() + 1);
            tagged.push(kind);
            tagged.push_str(word);
            self.0.push(tagged);
        }
    }

    /// A symbol, or some of a string. Prose says nothing, but for the test ids in it.
    pub fn add_text(&mut self, text: &str) {
        test_ids(text).for_each(|id| self.add(NAME, id));
        if text.len() > LONGEST_WORD || text.contains(char::is_whitespace) {
            return;
        }
        self.add(NAME, text);
        if is_constant(text) {
            self.add(LOOSE_CONSTANT, text);
        }
        if text.contains(['/', '#']) {
            text.split(['/', '?', '#'])
                .filter(|part| part.contains(char::is_alphabetic))
                .for_each(|part| self.add(NAME, part));
        }
    }

    pub fn finish(self) -> impact_map_format::Refs {
        impact_map_format::Refs::new(self.0)
    }
}

/// The values given to an attribute, however markup, a selector or a hash spells it.
pub fn attribute_values<'a>(text: &'a str, attribute: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(attribute).filter_map(move |(at, _)| {
        let rest = text[at + attribute.len()..].trim_start_matches(['"', '\'', ' ']);
        let rest = rest.strip_prefix(['=', ':'])?.trim_start_matches(['>', ' ', '\\', ':']);
        let (quote, value) = rest.strip_prefix(['"', '\'']).map_or((None, rest), |value| (rest.chars().next(), value));
        let ends = |letter: char| {
            quote.map_or(!(crate::text::is_word_letter(letter) || letter == '-'), |quote| {
                letter == quote || letter == '\\'
            })
        };
        value.split(ends).next().filter(|value| !value.is_empty())
    })
}

pub fn test_ids(text: &str) -> impl Iterator<Item = &str> {
    let attributes: &[&str] = if text.contains("test") { &["testid", "test-id", "test_id", "data-test"] } else { &[] };
    attributes.iter().flat_map(move |attribute| attribute_values(text, attribute))
}
