//! The name of a stored map. It says all that choosing one takes, so a listing is enough to choose,
//! and no two pushes write to the same place.
//!
//! It is `COMMIT-COMMITTED-PUSHED-DIGEST.map`. A name that ends in a second digest holds only the segments that follow
//! the map of that digest.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// Milliseconds since 1970. It comes first, so that names sort from the oldest push to the newest.
    pub pushed_at: u64,
    pub commit: String,
    /// Seconds since 1970.
    pub committed_at: u64,
    /// Of the map's own bytes.
    pub digest: u64,
    /// The digest of the pushed map that this one adds segments to. None if it is stored whole.
    pub parent: Option<u64>,
}

pub fn digest(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

pub fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && is_hex(text)
}

impl Name {
    /// None for whatever else lies in the same place.
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<_> = text.strip_suffix(".map")?.split('-').collect();
        let [commit, committed_at, pushed_at, digest, ref parent @ ..] = parts[..] else { return None };
        let name = Self {
            pushed_at: pushed_at.parse().ok()?,
            commit: commit.to_owned(),
            committed_at: committed_at.parse().ok()?,
            digest: u64::from_str_radix(digest, 16).ok()?,
            parent: parent.first().and_then(|digest| u64::from_str_radix(digest, 16).ok()),
        };
        (is_object_id(commit) && name.to_string() == text).then_some(name)
    }

    pub fn short_commit(&self) -> &str {
        &self.commit[..12]
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parent = self.parent.map(|digest| format!("-{digest:016x}")).unwrap_or_default();
        write!(out, "{}-{}-{}-{:016x}{parent}.map", self.commit, self.committed_at, self.pushed_at, self.digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_impact_wrote_is_a_name() {
        let name = Name { pushed_at: 2, commit: "a".repeat(40), committed_at: 1, digest: 3, parent: Some(4) };
        assert_eq!(Name::parse(&name.to_string()), Some(name.clone()));
        for other in [format!("../{name}"), format!("{name}.tmp"), name.to_string().replace("-1-", "-+1-")] {
            assert_eq!(Name::parse(&other), None);
        }
    }
}
