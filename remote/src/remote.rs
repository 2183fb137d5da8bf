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
use crate::{Name, Warn, completeness, lineage, parcel};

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
    /// Publish a map that leaves out many test files, or is of uncommitted code.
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
        map.check_sums().map_err(unusable)?;
        let commit = self.check_publishable(&map, push.force)?;
        let mut names = self.list_for(std::slice::from_ref(&commit))?;
        let (latest, selves) = (latest_of(&names, &commit).cloned(), lineage::earlier_selves(&map));
        // Pushing again is the cure for a damaged copy, so the name alone does not settle it.
        let (name, bytes) = match latest.filter(|name| name.digest == selves[0].0) {
            Some(name) if self.holds_sound(&names, &name) => (name, None),
            damaged => {
                let is_held = |digest: u64| {
                    names.iter().any(|it| it.digest == digest && lineage::of(&names, it, |_| false).is_some())
                };
                let parent = selves[1..].iter().copied().find(|(digest, _)| damaged.is_none() && is_held(*digest));
                let (mut name, mut bytes) = self.put(&map, &commit, parent, &mut names)?;
                // Another job may have expired the parent meanwhile.
                if parent.is_some() && lineage::of(&self.list()?, &name, |_| false).is_none() {
                    (name, bytes) = self.put(&map, &commit, None, &mut names)?;
                }
                (name, Some(bytes))
            }
        };
        let mut doomed = expired(&names, push.retention, milliseconds_now());
        let own = lineage::of(&names, &name, |_| false).unwrap_or_default();
        doomed.retain(|other| *other != name && !own.contains(&other));
        let expired = self.remove(&doomed).unwrap_or_else(|error| {
            (self.transfers.warn)(format!("the map is pushed, but older ones were not removed: {error}"));
            0
        });
        Ok(Pushed { name, bytes, expired })
    }

    /// Stores all of a map, or what follows a parent of some digest and length. Gives how many bytes that took.
    fn put(
        &self,
        map: &Map,
        commit: &str,
        parent: Option<(u64, usize)>,
        names: &mut Vec<Name>,
    ) -> Result<(Name, usize)> {
        let packed = parcel::pack(map, parent.map(|(_, length)| length))?;
        self.transfers.check_size(packed.len() as u64).map_err(Error::from)?;
        let committed_at = nearest::commit_time(&self.project.repo, commit).unwrap_or(map.info().recorded_at);
        // The last push wins, even from a machine whose clock is behind.
        let pushed_at =
            milliseconds_now().max(latest_of(names, commit).map_or(0, |name| name.pushed_at.saturating_add(1)));
        let (commit, parent) = (commit.to_owned(), parent.map(|(digest, _)| digest));
        let name = Name { pushed_at, commit, committed_at, digest: digest(map.bytes()), parent };
        self.transfers.persist(|| self.store.put(&name, &packed))?;
        names.insert(0, name.clone());
        Ok((name, packed.len()))
    }

    fn holds_sound(&self, names: &[Name], name: &Name) -> bool {
        let is_sound =
            |name: &&Name| self.store.get(name).is_ok_and(|packed| packed.is_some_and(|it| parcel::check(&it).is_ok()));
        lineage::of(names, name, |_| false).is_some_and(|line| line.iter().all(is_sound))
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
            if !force {
                completeness::check_committed(&self.project.repo, map, &commit)?;
            }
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
        let selves = local.as_ref().map(lineage::earlier_selves).unwrap_or_default();
        let own = |digest: u64| Some(&local.as_ref()?.bytes()[..selves.iter().find(|it| it.0 == digest)?.1]);
        let mut gone = Vec::new();
        let (name, below, parcels) = loop {
            let (name, names) = self.choose(pull.commit, &history, &gone)?;
            if let Some(settled) = local.as_ref().and_then(|own| without_transfer(own, &name, pull, &history)) {
                return Ok(settled);
            }
            let line = lineage::of(&names, &name, |digest| own(digest).is_some()).unwrap_or_default();
            let below = own(name.digest).or_else(|| own(line.last()?.parent?));
            let lacking = line.iter().rev().filter(|_| own(name.digest).is_none());
            let parcels = lacking
                .map(|name| self.transfers.persist(|| self.store.get(name)))
                .collect::<Result<Option<Vec<_>>>>()?;
            match parcels.filter(|parcels| !parcels.is_empty() || below.is_some()) {
                Some(parcels) => break (name, below, parcels),
                // Another job may have replaced or expired it since the listing.
                None if gone.len() < MOST_VANISHED => gone.push(name),
                None => return Err(self.lacks("the maps that it lists")),
            }
        };
        let map = self.verified(&name, below.unwrap_or_default(), &parcels)?;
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
        Ok(Pulled::Replaced { name, bytes: parcels.iter().map(Vec::len).sum() })
    }

    /// With all that the remote lists.
    fn choose(&self, revision: Option<&str>, history: &History, gone: &[Name]) -> Result<(Name, Vec<Name>)> {
        let listed = |wanted: &[String]| -> Result<Vec<Name>> {
            Ok(self.list_for(wanted)?.into_iter().filter(|name| !gone.contains(name)).collect())
        };
        let Some(revision) = revision else {
            let names = listed(&history.commits)?;
            return Ok((history.nearest(&names).cloned().ok_or_else(|| self.lacks("any map"))?, names));
        };
        // A shallow clone does not have the commit, so its id is taken as it is.
        let id = match self.project.repo.commit(revision) {
            Err(_) if revision.len() >= 7 && name::is_hex(revision) => revision.to_owned(),
            known => known?.to_string(),
        };
        let names = listed(&Vec::from_iter(name::is_object_id(&id).then(|| id.clone())))?;
        let matching = Vec::from_iter(names.iter().filter(|name| name.commit.starts_with(&id)));
        if matching.iter().any(|name| name.commit != matching[0].commit) {
            return Err(Error::usage(format!("more than one commit starts with {id}"), "give the whole id"));
        }
        let name = matching.first().copied().cloned().ok_or_else(|| self.lacks(&format!("a map of commit {id}")))?;
        Ok((name, names))
    }

    fn lacks(&self, what: &str) -> Error {
        Error::unable(
            format!("{} does not have {what}", self.shown),
            "`impact map list` shows its maps; `impact record`, then `impact map push`, adds one",
        )
    }

    fn verified(&self, name: &Name, below: &[u8], parcels: &[Vec<u8>]) -> Result<Map> {
        let refuse = |why: &dyn std::fmt::Display| {
            Error::unable(
                format!("cannot use the map of {} from {}: {why}", name.short_commit(), self.shown),
                "nothing was replaced here; push it again with this release, or take another with `--commit`",
            )
        };
        let map = parcel::unpack(below, parcels).map_err(|error| refuse(&error))?;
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

/// The maps that a later push has replaced, and those beyond the retention, but for the parents of any that stay.
fn expired(names: &[Name], retention: Retention, now: u64) -> Vec<Name> {
    let (mut current, replaced): (Vec<&Name>, Vec<&Name>) =
        names.iter().partition(|name| latest_of(names, &name.commit) == Some(name));
    current.sort_by_key(|name| std::cmp::Reverse((name.committed_at, name.pushed_at)));
    let is_beyond = |(rank, name): &(usize, &Name)| {
        let age = now.saturating_sub(name.pushed_at);
        retention.count.is_some_and(|count| *rank >= count.get())
            || retention.days.is_some_and(|days| age >= u64::from(days) * MILLISECONDS_A_DAY)
    };
    let (beyond, kept): (Vec<_>, Vec<_>) = current.into_iter().enumerate().partition(|it| it.0 > 0 && is_beyond(it));
    let needed = Vec::from_iter(kept.into_iter().filter_map(|(_, name)| lineage::of(names, name, |_| false)).flatten());
    beyond.into_iter().map(|(_, name)| name).chain(replaced).filter(|name| !needed.contains(name)).cloned().collect()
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
            parent: None,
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
