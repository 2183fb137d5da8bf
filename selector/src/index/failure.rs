//! Tells one way of failing from another.

/// A run of digits this long is an id, a port or a time, not a value that a test spells out.
const LONG_NUMBER: usize = 10;
const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp/", "/var/folders/", "/private/var/folders/"];
/// `9` stands for any digit.
const TIMES: [&str; 2] = ["9999-99-99 99:99:99", "9999-99-99T99:99:99"];
const UUID_LENGTH: usize = 36;

/// 0 means no failure.
pub fn failure_fingerprint(message: &str) -> u64 {
    if message.is_empty() { 0 } else { xxhash_rust::xxh3::xxh3_64(steady(message, "").as_bytes()).max(1) }
}

/// Equal for messages that differ only by sequence numbers and ids.
pub fn failure_likeness(message: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(without_ids(&steady(message, "\n")).as_bytes())
}

/// The key of [`impact_model::Topic::Failure`]. A map holds no message.
pub fn failure_key(fingerprint: u64, likeness: u64) -> String {
    format!("{fingerprint:016x} {likeness:016x}")
}

/// An id is a number at the end of a word (`ann2@`, `user_7`, `/users/7`, `#7`), one that follows `id`, or a UUID.
fn without_ids(message: &str) -> String {
    let (mut kept, mut rest) = (String::new(), message);
    while let Some(letter) = rest.chars().next() {
        let length = |belongs: fn(char) -> bool| rest.find(|it| !belongs(it)).unwrap_or(rest.len());
        let (digits, hexadecimal) =
            (length(|it| it.is_ascii_digit()), length(|it| it.is_ascii_hexdigit() || it == '-'));
        let mut before = kept.chars().rev();
        let is_in_word = match (before.next(), before.next()) {
            (Some('/' | '-'), Some(earlier)) => earlier.is_alphabetic(),
            (last, _) => last.is_some_and(|it| it.is_alphabetic() || "_#".contains(it)),
        };
        let label =
            || kept.trim_end_matches([' ', ':', '=', '>', '"', '\'']).rsplit(|it: char| !it.is_alphabetic()).next();
        let skipped = match digits {
            _ if hexadecimal == UUID_LENGTH => hexadecimal,
            1.. if is_in_word || label().is_some_and(|it| it.eq_ignore_ascii_case("id")) => digits,
            _ => 0,
        };
        kept.push(if skipped > 0 { '0' } else { letter });
        rest = &rest[skipped.max(letter.len_utf8())..];
    }
    kept
}

/// Leaves out what differs from run to run: backtraces, addresses, times and temporary paths.
fn steady(message: &str, line_end: &str) -> String {
    let mut steady = String::new();
    for mut rest in message.lines().filter(|line| !is_frame(line)).map(str::trim_end) {
        let mut starts_word = true;
        while let Some(letter) = rest.chars().next() {
            let skipped = unsteady_start(rest, starts_word);
            steady.extend(skipped.is_none().then_some(letter));
            rest = &rest[skipped.unwrap_or(letter.len_utf8())..];
            starts_word = !letter.is_alphanumeric();
        }
        steady.push_str(line_end);
    }
    steady
}

fn is_frame(line: &str) -> bool {
    let Some((place, method)) = line.split_once(":in ") else { return line.trim() == "No backtrace" };
    let has_line = place.rsplit_once(':').is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    has_line && !place.contains(": ") && method.starts_with(['`', '\'']) && method.trim_end().ends_with('\'')
}

/// How many bytes at the start of `text` to leave out, if any.
fn unsteady_start(text: &str, starts_word: bool) -> Option<usize> {
    let run = |from: usize, goes_on: fn(char) -> bool| {
        text[from..].find(|it| !goes_on(it)).map_or(text.len(), |at| from + at)
    };
    let fits = |shape: &str| {
        let is_alike = |(wanted, found): (u8, u8)| wanted == found || (wanted == b'9' && found.is_ascii_digit());
        text.len() >= shape.len() && shape.bytes().zip(text.bytes()).all(is_alike)
    };
    if text.starts_with("0x") {
        Some(run(2, |it| it.is_ascii_hexdigit()))
    } else if starts_word && TEMPORARY_FOLDERS.iter().any(|folder| text.starts_with(folder)) {
        Some(run(1, |it| !it.is_whitespace() && !"\"'`),>".contains(it)))
    } else if let Some(shape) = TIMES.iter().find(|shape| fits(shape)) {
        Some(run(shape.len(), |it| it.is_ascii_digit() || it == '.'))
    } else {
        Some(run(0, |it| it.is_ascii_digit())).filter(|length| *length >= LONG_NUMBER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequence_numbers_and_ids_make_no_other_failure() {
        let is_same = |one, other| failure_likeness(one) == failure_likeness(other);
        for (one, other) in [
            ("expected \"ann2@example.com\" to end with", "expected \"ann11@example.com\" to end with"),
            ("#<User id: 7, account_id: 3>", "#<User id: 12, account_id: 4>"),
            ("Couldn't find User with 'id'=7 at /users/7", "Couldn't find User with 'id'=8 at /users/8"),
            ("no 123e4567-e89b-12d3-a456-426614174abc", "no 00000000-e89b-42d3-b456-a26614174def"),
        ] {
            assert!(is_same(one, other), "{one}");
        }
        for (one, other) in [("Actual: 31", "Actual: 32"), ("paid: 3", "paid: 4"), ("1/2", "1/3")] {
            assert!(!is_same(one, other), "{one}");
        }
    }

    #[test]
    fn only_what_stays_from_run_to_run_counts() {
        let alike = [
            (
                "NameError: no x\n    test/a_test.rb:4:in `test_a'",
                "NameError: no x\n    test/a_test.rb:9:in 'A#test_a'",
            ),
            ("#<Cart:0x000055d1> é", "#<Cart:0x00007f00> é"),
            ("at 2026-01-02 03:04:05.678 +0000", "at 2026-01-03 11:00:09 +0000"),
            ("no file '/tmp/d2026-17-abc/a'", "no file '/tmp/d2027-99-xyz/a'"),
            ("id 1767225600", "id 1767225999"),
        ];
        for (one, other) in alike {
            assert_eq!(failure_fingerprint(one), failure_fingerprint(other), "{one}");
        }
        let different = [
            ("Expected: 30\n  Actual: 31", "Expected: 30\n  Actual: 32"),
            ("due 2026-01-02", "due 2026-01-03"),
            ("no file app/tmp/a", "no file app/tmp/b"),
            ("", "\n"),
        ];
        for (one, other) in different {
            assert_ne!(failure_fingerprint(one), failure_fingerprint(other), "{one}");
        }
    }
}
