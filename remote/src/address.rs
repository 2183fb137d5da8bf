//! What kind of place a remote is, and how to show it without its credentials.

use std::path::{Path, PathBuf};

use impact_selector::{Error, Project, Result};

const FORMS: &str = "name a git remote, or give a git URL, https://HOST/PATH, s3://BUCKET/PATH or ./FOLDER";

#[derive(Debug, PartialEq)]
pub enum Address {
    /// The name of a remote, or a URL.
    Git(String),
    Http(String),
    S3 {
        bucket: String,
        prefix: String,
    },
    Folder(PathBuf),
}

impl Address {
    /// A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path, project: &Project) -> Result<Self> {
        let wrong = |why: &str| Err(Error::usage(format!("the remote `{}` {why}", shown(text)), FORMS));
        if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) {
            return wrong("is not an address");
        }
        let remotes = project.repo.git(&["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
        let is_known = String::from_utf8_lossy(&remotes)
            .lines()
            .filter_map(|line| line.split_once(' '))
            .any(|(key, url)| url == text && url.contains(':') || key == format!("remote.{text}.url"));
        Ok(match text.split_once("://") {
            _ if is_known => Self::Git(text.to_owned()),
            Some(("s3", rest)) => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                if bucket.is_empty() || !bucket.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it)) {
                    return wrong("names no bucket");
                }
                Self::S3 { bucket: bucket.to_owned(), prefix: prefix.trim_matches('/').to_owned() }
            }
            Some(("http" | "https", _)) if !text.trim_end_matches('/').ends_with(".git") => Self::Http(text.to_owned()),
            Some(("http" | "https" | "ssh" | "git", _)) => Self::Git(text.to_owned()),
            Some(("git+http" | "git+https" | "git+ssh" | "git+file", _)) => Self::Git(text["git+".len()..].to_owned()),
            Some(("file", path)) => {
                Self::local(base.join(&*percent_encoding::percent_decode_str(path).decode_utf8_lossy()))
            }
            Some(_) => return wrong("is of no kind that impact knows"),
            None if base.join(text).exists() => Self::local(base.join(text)),
            None if text.split('/').next().is_some_and(|host| host.contains(':')) => Self::Git(text.to_owned()),
            None if text.contains('/') => Self::local(base.join(text)),
            None => return wrong("is neither a git remote of this repository nor a folder"),
        })
    }

    fn local(path: PathBuf) -> Self {
        let is_bare = path.join("HEAD").is_file() && path.join("objects").is_dir();
        if is_bare || path.join(".git").exists() || path.extension().is_some_and(|it| it == "git") {
            Self::Git(path.to_string_lossy().into_owned())
        } else {
            Self::Folder(path)
        }
    }
}

/// Drops the user, password and query of an address.
pub fn shown(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else {
        return match address.rsplit_once('@') {
            Some((login, place)) if login.contains(':') => place.to_owned(),
            _ => address.to_owned(),
        };
    };
    match rest.rsplit_once('@') {
        // Either a password holds a question mark or a query holds an at sign, so neither side is safe.
        Some((before, _)) if before.contains(['?', '#']) => format!("{scheme}://..."),
        found => {
            let place = found.map_or(rest, |(_, after)| after);
            format!("{scheme}://{}", place.split(['?', '#']).next().unwrap_or_default())
        }
    }
}

/// The same for every address in another program's message.
pub fn redact(message: &str) -> String {
    let hide = |word: &str| {
        let address = word.trim_end();
        shown(address) + &word[address.len()..]
    };
    message.split_inclusive(char::is_whitespace).map(hide).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_not_shown() {
        assert_eq!(shown("https://me:se/c@ret@example.invalid/maps?sig=secret"), "https://example.invalid/maps");
        assert_eq!(shown("https://example.invalid/maps?sig=se@cret"), "https://...");
        assert_eq!(shown("me:secret@example.invalid/maps"), "example.invalid/maps");
        assert_eq!(shown("git@example.invalid:shop.git"), "git@example.invalid:shop.git");
        assert_eq!(
            redact("fatal: 'https://me:secret@example.invalid/a.git' not found\n"),
            "fatal: 'https://example.invalid/a.git' not found\n"
        );
    }
}
