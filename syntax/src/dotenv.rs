//! Files of `NAME=value` lines.

use std::collections::BTreeMap;

/// What each name is set to, as written. None unless every value stands alone: on one line, and naming no other.
pub fn entries(text: &[u8]) -> Option<BTreeMap<&str, Vec<&str>>> {
    let mut entries: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for line in str::from_utf8(text).ok()?.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')) {
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
        let is_name = name.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_open = |quote: char| value.trim_start().starts_with(quote) && value.matches(quote).count() < 2;
        if !is_name || is_open('"') || is_open('\'') || value.contains('$') {
            return None;
        }
        entries.entry(name.trim()).or_default().push(value);
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::entries;

    #[test]
    fn only_values_that_stand_alone_are_told_apart() {
        let found = entries(b"# rates\nexport TAX=1\nNAME = 'a b'\nTAX=2\n").unwrap();
        assert_eq!(Vec::from_iter(found), [("NAME", vec![" 'a b'"]), ("TAX", vec!["1", "2"])]);
        for text in ["A=1\nB=${A}", "KEY=\"first\nB=2\"", "A: 1"] {
            assert_eq!(entries(text.as_bytes()), None, "{text}");
        }
    }
}
