//! A template is one symbol. Its references are the words of its code, found without a parser so
//! that every template language is served.

use impact_model::text::is_word_letter;
use impact_model::{Outline, Part, Symbol, reference};
use xxhash_rust::xxh3::xxh3_64;

use crate::collector::{Collector, attribute_values, test_ids};

pub fn outline(path: &str, source: &[u8]) -> Outline {
    let text = String::from_utf8_lossy(source);
    let mut refs = Collector::default();
    if path.ends_with(".erb") || text.contains("<%") {
        text.split("<%").skip(1).for_each(|tag| add_code(tag.split("%>").next().unwrap_or(tag), &mut refs));
    } else {
        add_code(&text, &mut refs);
    }
    test_ids(&text).chain(stimulus_controllers(&text)).for_each(|name| refs.add(reference::NAME, name));
    let body = Part { hash: xxh3_64(source), refs: refs.finish() };
    Outline { symbols: vec![Symbol { body, ..Symbol::file() }], doubtful: false }
}

/// The ERB in YAML runs once, as the file is read, so its references are the head's.
pub fn outline_of_yaml(source: &[u8]) -> Outline {
    let mut outline = outline(".erb", source);
    let file = &mut outline.symbols[0];
    file.head = std::mem::take(&mut file.body);
    outline
}

fn stimulus_controllers(text: &str) -> impl Iterator<Item = &str> {
    attribute_values(text, "controller").flat_map(str::split_whitespace)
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
