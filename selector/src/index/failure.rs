//! Tells one way of failing from another.

/// A run of digits this long is an id, a port or a time, not a value that a test spells out.
const LONG_NUMBER: usize = 10;
const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp/", "/var/folders/", "/private/var/folders/"];
/// `9` stands for any digit.
const TIMES: [&str; 2] = ["9999-99-99 99:99:99", "9999-99-99T99:99:99"];

/// Leaves out what differs from run to run: backtraces, addresses, times and temporary paths. 0 means no failure.
pub fn failure_fingerprint(message: &str) -> u64 {
    let mut steady = String::new();
    for mut rest in message.lines().filter(|line| !is_frame(line)).map(str::trim_end) {
        let mut starts_word = true;
        while let Some(letter) = rest.chars().next() {
            let skipped = unsteady_start(rest, starts_word);
            steady.extend(skipped.is_none().then_some(letter));
            rest = &rest[skipped.unwrap_or(letter.len_utf8())..];
            starts_word = !letter.is_alphanumeric();
        }
    }
    if message.is_empty() { 0 } else { xxhash_rust::xxh3::xxh3_64(steady.as_bytes()).max(1) }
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
    use super::failure_fingerprint;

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
