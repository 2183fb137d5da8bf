//! Push, pull and expiry, for any kind of store.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use impact_map_format::Map;
use impact_selector::project::open_map;
use impact_selector::storage::write_atomically;
use impact_selector::{Error, Project, Result};

use crate::address::{self, Address};
use crate::name::{self, digest};
use crate::nearest::{self, History, latest_of};
use crate::store::{self, Store, Transfers};
use crate::{Name, Warn, completeness, parcel};

const MILLISECONDS_A_DAY: u64 = 86_400_000;
const MOST_VANISHED: usize = 3;

pub struct Remote<'a> {
    /// Its address, without credentials.
    pub shown: String,
    project: &'a Project,
    store: Box<dyn Store + 'a>,
    transfers: Transfers<'a>,
}

/// Which maps stay. The one of the newest commit always does.
#[derive(Clone, Copy, Default)]
pub struct Retention {
    pub count: Option<NonZeroUsize>,
    pub days: Option<u32>,
}

pub struct Push<'a> {
    pub from: &'a Path,
    pub retention: Retention,
    /// Publish a map that leaves out many test files.
    pub force: bool,
}

pub struct Pushed {
    pub name: Name,
    /// None if the remote had this very map already.
    pub bytes: Option<usize>,
    pub expired: usize,
}

pub struct Pull<'a> {
    pub to: &'a Path,
    /// Exactly this commit's map, rather than the nearest.
    pub commit: Option<&'a str>,
    /// Replace a map that is nearer to HEAD than the remote's.
    pub force: bool,
}

pub enum Pulled {
    Replaced {
        name: Name,
        bytes: usize,
    },
    Current(Name),
    /// The map here is of this commit, which is nearer to HEAD.
    KeptNearer(String),
}

fn milliseconds_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

impl<'a> Remote<'a> {
    /// The remote that was typed; else that of `IMPACT_REMOTE`, of the settings, or `origin`.
    pub fn open(project: &'a Project, typed: Option<&str>, warn: Warn<'a>) -> Result<Self> {
        let settings = &project.config.remote;
        let given = typed.map(str::to_owned).or_else(|| store::variable("IMPACT_REMOTE"));
        let base = if given.is_some() { &project.folder } else { &project.root };
        let text = given.as_deref().or(settings.url.as_deref()).unwrap_or("origin");
        let transfers = Transfers::new(settings, warn);
        let address = Address::parse(text, base, project)?;
        let shown = match address {
            Address::Folder(_) => format!("the folder {text}"),
            _ => address::shown(text),
        };
        Ok(Self { shown, project, store: store::open(address, project, transfers)?, transfers })
    }

    /// Every map, the last push first.
    pub fn list(&self) -> Result<Vec<Name>> {
        self.list_for(&[])
    }

    fn list_for(&self, wanted: &[String]) -> Result<Vec<Name>> {
        let mut names = self.transfers.persist(|| self.store.list(wanted))?;
        names.sort_by(|a, b| b.cmp(a));
        names.dedup();
        Ok(names)
    }

    pub fn push(&self, push: &Push<'_>) -> Result<Pushed> {
        let map = open_map(push.from)?;
        let unusable = |error| Error::map(format_args!("the map {}", push.from.display()), error);
        let (data, commit) = (map.to_data().map_err(unusable)?, self.check_publishable(&map, push.force)?);
        let mut names = self.list_for(std::slice::from_ref(&commit))?;
        let (latest, digest) = (latest_of(&names, &commit).cloned(), digest(map.bytes()));
        // Pushing again is the cure for a damaged copy, so the name alone does not settle it.
        let (name, bytes) = match latest.clone().filter(|name| name.digest == digest && self.holds_sound(name)) {
            Some(name) => (name, None),
            None => {
                let packed = parcel::pack(&data).map_err(unusable)?;
                self.transfers.check_size(packed.len() as u64).map_err(Error::from)?;
                let committed_at = nearest::commit_time(&self.project.repo, &commit).unwrap_or(map.info().recorded_at);
                // The last push wins, even from a machine whose clock is behind.
                let pushed_at = milliseconds_now().max(latest.map_or(0, |name| name.pushed_at.saturating_add(1)));
                let name = Name { pushed_at, commit, committed_at, digest };
                self.transfers.persist(|| self.store.put(&name, &packed))?;
                names.insert(0, name.clone());
                (name, Some(packed.len()))
            }
        };
        let mut doomed = expired(&names, push.retention, milliseconds_now());
        doomed.retain(|other| *other != name);
        let expired = self.remove(&doomed).unwrap_or_else(|error| {
            (self.transfers.warn)(format!("the map is pushed, but older ones were not removed: {error}"));
            0
        });
        Ok(Pushed { name, bytes, expired })
    }

    fn holds_sound(&self, name: &Name) -> bool {
        self.store.get(name).is_ok_and(|packed| packed.is_some_and(|packed| parcel::unpack(&packed).is_ok()))
    }

    /// Gives the map's commit.
    fn check_publishable(&self, map: &Map, force: bool) -> Result<String> {
        completeness::check_finished(map)?;
        if !force {
            completeness::check_whole(map)?;
        }
        let (info, warn) = (map.info(), self.transfers.warn);
        let commit = info.commit.clone().filter(|commit| name::is_object_id(commit)).ok_or_else(|| {
            Error::unable("the map was recorded at no commit, and maps are kept by commit", "commit, and record again")
        })?;
        if info.tree.is_none() {
            warn("the map was recorded with uncommitted changes, which others will see as drift".into());
        }
        Ok(commit)
    }

    /// Gives how many maps were removed.
    pub fn expire(&self, retention: Retention) -> Result<usize> {
        self.remove(&expired(&self.list()?, retention, milliseconds_now()))
    }

    fn remove(&self, names: &[Name]) -> Result<usize> {
        if !names.is_empty() {
            self.transfers.persist(|| self.store.remove(names))?;
        }
        Ok(names.len())
    }

    pub fn pull(&self, pull: &Pull<'_>) -> Result<Pulled> {
        let history = History::of_head(&self.project.repo)?;
        let local = Map::open(pull.to).ok();
        let mut gone = Vec::new();
        let (name, packed) = loop {
            let name = self.choose(pull.commit, &history, &gone)?;
            if let Some(settled) = local.as_ref().and_then(|own| without_transfer(own, &name, pull, &history)) {
                return Ok(settled);
            }
            match self.transfers.persist(|| self.store.get(&name))? {
                Some(packed) => break (name, packed),
                // Another job may have replaced or expired it since the listing.
                None if gone.len() < MOST_VANISHED => gone.push(name),
                None => return Err(self.lacks("the maps that it lists")),
            }
        };
        let map = self.verified(&name, &packed)?;
        if pull.commit.is_none() && history.distance(&name.commit).is_none() {
            (self.transfers.warn)(format!(
                "no map is of a commit in the history here, so {} is the nearest by date; select with `--since-map`",
                name.short_commit()
            ));
        }
        if pull.to == self.project.map_path(None) {
            self.project.state_folder()?;
        }
        write_atomically(pull.to, map.bytes())?;
        Ok(Pulled::Replaced { name, bytes: packed.len() })
    }

    fn choose(&self, revision: Option<&str>, history: &History, gone: &[Name]) -> Result<Name> {
        let listed = |wanted: &[String]| -> Result<Vec<Name>> {
            Ok(self.list_for(wanted)?.into_iter().filter(|name| !gone.contains(name)).collect())
        };
        let Some(revision) = revision else {
            return history.nearest(&listed(&history.commits)?).cloned().ok_or_else(|| self.lacks("any map"));
        };
        // A shallow clone does not have the commit, so its id is taken as it is.
        let id = match self.project.repo.commit(revision) {
            Err(_) if revision.len() >= 7 && name::is_hex(revision) => revision.to_owned(),
            known => known?.to_string(),
        };
        let mut names = listed(&Vec::from_iter(name::is_object_id(&id).then(|| id.clone())))?;
        names.retain(|name| name.commit.starts_with(&id));
        if names.iter().any(|name| name.commit != names[0].commit) {
            return Err(Error::usage(format!("more than one commit starts with {id}"), "give the whole id"));
        }
        names.into_iter().next().ok_or_else(|| self.lacks(&format!("a map of commit {id}")))
    }

    fn lacks(&self, what: &str) -> Error {
        Error::unable(
            format!("{} does not have {what}", self.shown),
            "`impact map list` shows its maps; `impact record`, then `impact map push`, adds one",
        )
    }

    fn verified(&self, name: &Name, packed: &[u8]) -> Result<Map> {
        let refuse = |why: &dyn std::fmt::Display| {
            Error::unable(
                format!("cannot use the map of {} from {}: {why}", name.short_commit(), self.shown),
                "nothing was replaced here; push it again with this release, or take another with `--commit`",
            )
        };
        let map = parcel::unpack(packed).map_err(|error| refuse(&error))?;
        if map.info().commit.as_ref() != Some(&name.commit) {
            return Err(refuse(&"it was recorded at another commit"));
        }
        Ok(map)
    }
}

/// How a pull ends if the map here is the one on offer, or a sound and complete one of a nearer commit.
fn without_transfer(own: &Map, offered: &Name, pull: &Pull<'_>, history: &History) -> Option<Pulled> {
    if digest(own.bytes()) == offered.digest {
        return Some(Pulled::Current(offered.clone()));
    }
    let commit = own.info().commit.as_ref().filter(|_| !pull.force && pull.commit.is_none())?;
    let is_nearer = history.distance(commit)? < history.distance(&offered.commit).unwrap_or(usize::MAX);
    let is_fit =
        || own.verify().is_ok() && completeness::check_finished(own).and(completeness::check_whole(own)).is_ok();
    (is_nearer && is_fit()).then(|| Pulled::KeptNearer(commit.clone()))
}

/// The maps that a later push has replaced, and those beyond the retention.
fn expired(names: &[Name], retention: Retention, now: u64) -> Vec<Name> {
    let (mut current, replaced): (Vec<&Name>, Vec<&Name>) =
        names.iter().partition(|name| latest_of(names, &name.commit) == Some(name));
    current.sort_by_key(|name| std::cmp::Reverse((name.committed_at, name.pushed_at)));
    let is_beyond = |(rank, name): &(usize, &Name)| {
        let age = now.saturating_sub(name.pushed_at);
        retention.count.is_some_and(|count| *rank >= count.get())
            || retention.days.is_some_and(|days| age >= u64::from(days) * MILLISECONDS_A_DAY)
    };
    current.into_iter().enumerate().skip(1).filter(is_beyond).map(|(_, name)| name).chain(replaced).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expiry_goes_by_count_and_age_and_spares_the_newest() {
        let name = |commit: &str, day: u64| Name {
            pushed_at: day * MILLISECONDS_A_DAY,
            commit: commit.into(),
            committed_at: day,
            digest: 0,
        };
        let names = [name("c", 9), name("b", 8), name("b", 7), name("a", 1)];
        let days_gone = |count, days| -> Vec<u64> {
            let retention = Retention { count: NonZeroUsize::new(count), days };
            expired(&names, retention, 10 * MILLISECONDS_A_DAY).iter().map(|name| name.committed_at).collect()
        };
        assert_eq!(days_gone(0, None), [7]);
        assert_eq!(days_gone(2, None), [1, 7]);
        assert_eq!(days_gone(0, Some(5)), [1, 7]);
        assert_eq!(days_gone(0, Some(0)), [8, 1, 7]);
    }
}
