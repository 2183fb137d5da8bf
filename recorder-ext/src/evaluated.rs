//! The constants in a string that is evaluated, which no file shows as code.

/// How ERB's compiled code starts a piece of plain text.
const ERB_TEXT: &[u8] = b"_erbout.<< \"";

fn is_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

/// Visits each word that may be a constant. A wrong guess only adds an edge.
pub fn each_constant(mut script: &[u8], mut visit: impl FnMut(&[u8])) {
    while !script.is_empty() {
        if let Some(text) = script.strip_prefix(ERB_TEXT) {
            script = after_string(text);
            continue;
        }
        let (word, rest) = script.split_at(script.iter().take_while(|byte| is_name(byte)).count().max(1));
        if word[0].is_ascii_uppercase() {
            visit(word);
        }
        script = rest;
    }
}

fn after_string(mut text: &[u8]) -> &[u8] {
    loop {
        match text {
            [b'"', rest @ ..] => return rest,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => text = rest,
            [] => return text,
        }
    }
}
