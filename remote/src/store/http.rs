//! A server that has only GET and PUT, and so can neither list nor lock.
//!
//! The file `index` lists the maps. Two pushes at once may overwrite each other's line in it, so
//! each looks again after writing, and also names its map in `COMMIT.name`, which no push of
//! another commit touches and which a pull tries for its nearest commits.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use impact_selector::{Error, Result};
use ureq::http::{Method, StatusCode, Uri};

use super::environment::variable;
use super::interface::Store;
use super::transfers::{Attempt, Failure, Transfers};
use super::web::{self, Web, parse_url};
use crate::Name;
use crate::address::shown;

const INDEX: &str = "index";
const MOST_REDIRECTS: usize = 5;
const MOST_PROBES: usize = 10;
const MOST_INDEX_WRITES: usize = 12;
const SETTLING: Duration = Duration::from_millis(100);

pub struct Http<'a> {
    /// Ends in a slash.
    base: String,
    /// Empty, or starts with a question mark.
    query: String,
    token: Option<String>,
    web: Web<'a>,
}

fn is_same_origin(one: &Uri, other: &Uri) -> bool {
    (one.scheme(), one.host(), one.port_u16()) == (other.scheme(), other.host(), other.port_u16())
}

/// Where a redirect leads. None if that is nowhere, or gives up encryption.
fn redirected(from: &Uri, location: &str) -> Option<Uri> {
    let (scheme, authority) = (from.scheme_str()?, from.authority()?);
    let target = match location {
        _ if location.starts_with("http://") || location.starts_with("https://") => location.to_owned(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{authority}{location}"),
        _ => format!("{scheme}://{authority}{}/{location}", from.path().rsplit_once('/')?.0),
    };
    parse_url(&target).filter(|target| scheme == "http" || target.scheme_str() == Some("https"))
}

impl<'a> Http<'a> {
    pub fn new(url: &str, app: &str, transfers: Transfers<'a>) -> Result<Self> {
        let (folder, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let store = Self {
            base: format!("{}/{app}", folder.trim_end_matches('/')),
            query: query.to_owned(),
            token: variable("IMPACT_REMOTE_TOKEN"),
            web: Web::new(&["SSL_CERT_FILE"], transfers)?,
        };
        store.url(INDEX).map(|_| store)
    }

    fn url(&self, file: &str) -> Result<Uri> {
        parse_url(&format!("{}{file}{}", self.base, self.query)).ok_or_else(|| {
            Error::usage(format!("`{}` is not a URL", shown(&self.base)), "percent-encode spaces and the like in it")
        })
    }

    /// None if the file is not there.
    fn request(&self, method: &Method, file: &str, body: &[u8]) -> Attempt<Option<Vec<u8>>> {
        let home = self.url(file)?;
        let mut url = home.clone();
        for _ in 0..=MOST_REDIRECTS {
            let token = self.token.as_ref().filter(|_| is_same_origin(&home, &url));
            let headers = token.map(|token| ("authorization", format!("Bearer {token}")));
            let headers = Vec::from_iter(headers.into_iter().chain([("cache-control", "no-cache".into())]));
            let answer = self.web.send(method, &url, &headers, body)?;
            let may_follow = answer.status.is_redirection() && (method == Method::GET || answer.status.as_u16() >= 307);
            match answer.location.filter(|_| may_follow).and_then(|location| redirected(&url, &location)) {
                Some(target) => url = target,
                None if answer.status.is_success() => return Ok(Some(answer.body)),
                None if answer.status == StatusCode::NOT_FOUND && method != Method::PUT => return Ok(None),
                // A server that cannot delete still gets its space back.
                None if method == Method::DELETE && matches!(answer.status.as_u16(), 403 | 405 | 501) => {
                    return self.request(&Method::PUT, file, b"");
                }
                None => {
                    let hint = "set IMPACT_REMOTE_TOKEN to a token that the server accepts";
                    return Err(web::refusal(method, &url, answer.status, "", hint));
                }
            }
        }
        Err(Failure::lasting(format!("{} redirects without end", shown(&self.base)), "check the server's set-up"))
    }

    fn names_in(&self, file: &str) -> Attempt<BTreeSet<Name>> {
        let bytes = self.request(&Method::GET, file, b"")?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).lines().filter_map(Name::parse).collect())
    }

    /// Writes the index until a later look finds the change still in it.
    fn change_index(&self, added: Option<&Name>, removed: &[Name]) -> Attempt<()> {
        for round in 0..MOST_INDEX_WRITES {
            let (started, listed) = (Instant::now(), self.names_in(INDEX)?);
            let wanted: BTreeSet<&Name> = listed.iter().chain(added).filter(|name| !removed.contains(name)).collect();
            if wanted.iter().copied().eq(&listed) {
                return Ok(());
            }
            let lines: String = wanted.iter().map(|name| format!("{name}\n")).collect();
            self.request(&Method::PUT, INDEX, lines.as_bytes())?;
            // Long enough for a rival that read before this write to write too, and unlike the rival's own pause.
            let chance = (RandomState::new().hash_one(round) % 100) as u32;
            std::thread::sleep((SETTLING + started.elapsed()) * (100 + chance) / 100);
        }
        Err(Failure::lasting(
            format!("{}{INDEX} does not keep what is written to it", shown(&self.base)),
            "see that no cache serves an old copy of it",
        ))
    }
}

impl Store for Http<'_> {
    fn list(&self, wanted: &[String]) -> Attempt<Vec<Name>> {
        let mut names = self.names_in(INDEX)?;
        for commit in wanted.iter().take(MOST_PROBES) {
            if !names.iter().any(|name| name.commit == *commit) {
                names.extend(self.names_in(&format!("{commit}.name"))?);
            }
            if names.iter().any(|name| name.commit == *commit) {
                break;
            }
        }
        Ok(Vec::from_iter(names))
    }

    fn get(&self, name: &Name) -> Attempt<Option<Vec<u8>>> {
        self.request(&Method::GET, &name.to_string(), b"")
    }

    fn put(&self, name: &Name, packed: &[u8]) -> Attempt<()> {
        self.request(&Method::PUT, &name.to_string(), packed)?;
        self.request(&Method::PUT, &format!("{}.name", name.commit), format!("{name}\n").as_bytes())?;
        self.change_index(Some(name), &[])
    }

    fn remove(&self, names: &[Name]) -> Attempt<()> {
        for name in names {
            self.request(&Method::DELETE, &name.to_string(), b"")?;
            let pointer = format!("{}.name", name.commit);
            if self.names_in(&pointer)?.contains(name) {
                self.request(&Method::DELETE, &pointer, b"")?;
            }
        }
        self.change_index(None, names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_keeps_encryption_and_leaves_the_password_at_home() {
        let from = parse_url("https://me:secret@a.invalid/maps/index").unwrap();
        let target = |location| redirected(&from, location).map(|url| url.to_string());
        assert_eq!(target("other").as_deref(), Some("https://me:secret@a.invalid/maps/other"));
        assert_eq!(target("//b.invalid/index").as_deref(), Some("https://b.invalid/index"));
        assert_eq!(target("http://a.invalid/maps/index"), None);
    }
}
