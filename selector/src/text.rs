//! Small helpers for text as people save it, and as terminals show it.

use std::borrow::Cow;

pub use impact_model::text::{camelize, extension, file_name, is_word_letter, stem, words};

/// A larger file is not parsed: any change to it selects all who use it.
pub const LARGEST_TEXT: usize = 2 << 20;

/// Drops a byte-order mark and turns CRLF into LF, as Ruby does when it reads source.
pub fn normalize(bytes: &[u8]) -> Cow<'_, [u8]> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    if memchr::memchr(b'\r', bytes).is_none() {
        return Cow::Borrowed(bytes);
    }
    let kept = bytes.iter().enumerate().filter(|(at, byte)| **byte != b'\r' || bytes.get(at + 1) != Some(&b'\n'));
    Cow::Owned(kept.map(|(_, byte)| *byte).collect())
}

/// Shows control characters as escapes, so that a name cannot move the cursor or start a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |letter: char| letter.is_control() || matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let show = |letter: char| if is_unsafe(letter) { letter.escape_default().collect() } else { String::from(letter) };
    Cow::Owned(text.chars().map(show).collect())
}

/// Cuts the middle out of a long line, since a message's cause stands at its end.
pub fn shortened(line: &str, most: usize) -> Cow<'_, str> {
    let starts = || line.char_indices().map(|(at, _)| at);
    match starts().nth(most).and(starts().nth(most / 2).zip(starts().nth_back(most / 2))) {
        Some((start, end)) => Cow::Owned(format!("{} ... {}", &line[..start], &line[end..])),
        None => Cow::Borrowed(line),
    }
}

/// `5073` as `5,073`.
pub fn number(value: usize) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 test`, `5,073 tests`.
pub fn count(value: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { ending })
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.995 => format!("{seconds:.2} s"),
        ..9.95 => format!("{seconds:.1} s"),
        ..119.5 => format!("{seconds:.0} s"),
        _ => format!("{:.1} min", seconds / 60.0),
    }
}

pub fn size(bytes: usize) -> String {
    if bytes < 999_500 { format!("{:.0} KB", bytes as f64 / 1e3) } else { format!("{:.1} MB", bytes as f64 / 1e6) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        assert_eq!(*normalize(b"\xEF\xBB\xBFa\r\nb\rc\r\n"), *b"a\nb\rc\n");
    }

    #[test]
    fn control_characters_are_shown_not_obeyed() {
        assert_eq!(printable("caf\u{e9}\x1b[2J\n"), "caf\u{e9}\\u{1b}[2J\\n");
    }

    #[test]
    fn numbers_read_as_people_write_them() {
        assert_eq!([count(1, "test"), count(1_234_567, "test")], ["1 test", "1,234,567 tests"]);
        assert_eq!([0.031, 4.26, 24.4, 399.0].map(duration), ["0.03 s", "4.3 s", "24 s", "6.7 min"]);
    }
}
