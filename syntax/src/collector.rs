//! Gathers the words that some code refers to.

use impact_model::Refs;
use impact_model::conventions::TEST_ID_ATTRIBUTES;
use impact_model::reference::{LOOSE_CONSTANT, NAME, is_constant};
use impact_model::text::is_word_letter;

/// Collects references while code is scanned.
#[derive(Default)]
pub struct Collector(Vec<String>);

/// A longer string is taken for prose.
const LONGEST_WORD: usize = 120;

impl Collector {
    pub fn add(&mut self, kind: char, word: &str) {
        if !word.is_empty() && !word.contains('\n') {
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

    pub fn finish(self) -> Refs {
        Refs::new(self.0)
    }
}

/// The values given to an attribute, however markup, a selector or a hash spells it.
pub fn attribute_values<'a>(text: &'a str, attribute: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(attribute).filter_map(move |(at, _)| {
        let rest = text[at + attribute.len()..].trim_start_matches(['"', '\'', ' ']);
        let rest = rest.strip_prefix(['=', ':'])?.trim_start_matches(['>', ' ', '\\', ':']);
        let (quote, value) = rest.strip_prefix(['"', '\'']).map_or((None, rest), |value| (rest.chars().next(), value));
        let ends = |letter: char| {
            quote.map_or(!(is_word_letter(letter) || letter == '-'), |quote| letter == quote || letter == '\\')
        };
        value.split(ends).next().filter(|value| !value.is_empty())
    })
}

pub fn test_ids(text: &str) -> impl Iterator<Item = &str> {
    let attributes: &[&str] = if text.contains("test") { TEST_ID_ATTRIBUTES } else { &[] };
    attributes.iter().flat_map(move |attribute| attribute_values(text, attribute))
}
