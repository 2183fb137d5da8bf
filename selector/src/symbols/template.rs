//! A template is one symbol. Its references are the words of its code, found without a parser so
//! that every template language is served.

use impact_map_format::{Outline, Part, Symbol};
use xxhash_rust::xxh3::xxh3_64;

use super::reference::{self, Collector};
use crate::text::is_word_letter;

pub fn outline(path: &str, source: &[u8]) -> Outline {
    let text = String::from_utf8_lossy(source);
    let mut refs = Collector::default();
    if path.ends_with(".erb") || text.contains("<%") {
        text.split("<%").skip(1).for_each(|tag| add_code(tag.split("%>").next().unwrap_or(tag), &mut refs));
    } else {
        add_code(&text, &mut refs);
    }
    reference::test_ids(&text).chain(stimulus_controllers(&text)).for_each(|name| refs.add(reference::NAME, name));
    let body = Part { hash: xxh3_64(source), refs: refs.finish() };
    Outline { symbols: vec![Symbol { first_line: 1, last_line: u32::MAX, body, ..Symbol::default() }], doubtful: false }
}

/// The ERB in YAML runs once, as the file is read, so its references are the head's.
pub fn outline_of_yaml(source: &[u8]) -> Outline {
    let mut outline = outline(".erb", source);
    let file = &mut outline.symbols[0];
    file.head = std::mem::take(&mut file.body);
    outline
}

fn stimulus_controllers(text: &str) -> impl Iterator<Item = &str> {
    reference::attribute_values(text, "controller").flat_map(str::split_whitespace)
}

fn add_code(code: &str, refs: &mut Collector) {
    code.split(['"', '\'']).skip(1).step_by(2).for_each(|string| refs.add_text(string));
    for word in code.split(|letter| !is_word_letter(letter) && !matches!(letter, ':' | '?' | '!' | '@' | '$')) {
        let word = word.trim_matches([':', '!']).trim_start_matches('?');
        if reference::is_constant(word) {
            refs.add(reference::CONSTANT, word);
            continue;
        }
        for piece in word.split(':').filter(|piece| !piece.starts_with(char::is_numeric)) {
            let kind = match piece.chars().next() {
                Some('@' | '$') => reference::VARIABLE,
                Some(first) if first.is_uppercase() => reference::LOOSE_CONSTANT,
                _ => reference::NAME,
            };
            refs.add(kind, piece);
        }
    }
}
