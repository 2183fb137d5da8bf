//! Commits and trees through gix. None means that gix could not tell.

use std::collections::BTreeMap;
use std::path::Path;

use gix::Repository;
use impact_map_format::BlobId;

use impact_model::Entry;

use super::paths::{Differences, ObjectId, is_within, join, lossy, may_hold};

/// Git itself refuses deeper trees.
const DEEPEST_TREE: usize = 2048;

pub fn open(top: &Path) -> Option<gix::ThreadSafeRepository> {
    // The index is only read, and hashing all of it would cost as much as the scan.
    let options = gix::open::Options::default().config_overrides(["index.skipHash=true"]);
    let repo = gix::ThreadSafeRepository::open_opts(top, options).ok()?;
    let local = repo.to_thread_local();
    let keeps_refs_in_files =
        local.config_snapshot().string("extensions.refStorage").is_none_or(|kind| kind == "files");
    (keeps_refs_in_files && local.workdir().is_some()).then_some(repo)
}

fn own(id: &gix::oid) -> ObjectId {
    BlobId(id.as_bytes().to_vec())
}

fn theirs(id: &ObjectId) -> Option<gix::ObjectId> {
    gix::oid::try_from_bytes(&id.0).ok().map(ToOwned::to_owned)
}

pub fn head(repo: &Repository) -> Option<Option<ObjectId>> {
    let head = repo.head().ok()?;
    if head.is_unborn() { Some(None) } else { Some(Some(own(&head.id()?))) }
}

pub fn commit(repo: &Repository, revision: &str) -> Option<ObjectId> {
    Some(own(&repo.rev_parse_single(revision).ok()?.object().ok()?.peel_to_commit().ok()?.id))
}

pub fn merge_base(repo: &Repository, one: &ObjectId, other: &ObjectId) -> Option<ObjectId> {
    Some(own(&repo.merge_base(theirs(one)?, theirs(other)?).ok()??))
}

pub fn operation_in_progress(repo: &Repository) -> Option<&'static str> {
    use gix::state::InProgress;
    match repo.state()? {
        InProgress::Merge => Some("merge"),
        InProgress::Rebase | InProgress::RebaseInteractive | InProgress::ApplyMailboxRebase => Some("rebase"),
        InProgress::CherryPick | InProgress::CherryPickSequence => Some("cherry-pick"),
        InProgress::Revert | InProgress::RevertSequence => Some("revert"),
        InProgress::ApplyMailbox | InProgress::Bisect => None,
    }
}

pub fn tree_of(repo: &Repository, commit: &ObjectId) -> Option<gix::ObjectId> {
    Some(repo.find_commit(theirs(commit)?).ok()?.tree_id().ok()?.detach())
}

pub fn subtree(repo: &Repository, commit: &ObjectId, folder: &str) -> Option<ObjectId> {
    let mut tree = tree_of(repo, commit)?;
    for name in folder.split('/').filter(|name| !name.is_empty()) {
        tree = *read_tree(repo, Some(tree))?.folders.get(name.as_bytes())?;
    }
    Some(own(&tree))
}

pub fn blob(repo: &Repository, id: &ObjectId) -> Option<Vec<u8>> {
    Some(repo.find_blob(theirs(id).filter(|id| id.kind() == repo.object_hash())?).ok()?.take_data())
}

#[derive(Default)]
pub struct Tree {
    pub files: BTreeMap<Vec<u8>, Entry>,
    pub folders: BTreeMap<Vec<u8>, gix::ObjectId>,
}

pub fn read_tree(repo: &Repository, id: Option<gix::ObjectId>) -> Option<Tree> {
    let mut tree = Tree::default();
    let Some(id) = id else { return Some(tree) };
    for item in repo.find_tree(id).ok()?.decode().ok()?.entries {
        match Entry::from_mode(item.mode.value().into(), item.oid.as_bytes()) {
            Some(entry) => drop(tree.files.insert(item.filename.to_vec(), entry)),
            None => drop(tree.folders.insert(item.filename.to_vec(), item.oid.to_owned())),
        }
    }
    Some(tree)
}

pub fn between(repo: &Repository, base: Option<&ObjectId>, head: &ObjectId, paths: &[String]) -> Option<Differences> {
    let base = base.map_or(Some(None), |commit| tree_of(repo, commit).map(Some))?;
    let mut differences = Differences::new();
    let mut waiting = vec![(Vec::new(), base, Some(tree_of(repo, head)?))];
    while let Some((folder, old, new)) = waiting.pop() {
        if old == new || !may_hold(&folder, paths) {
            continue;
        }
        (folder.len() < DEEPEST_TREE * 2).then_some(())?;
        let (old, new) = (read_tree(repo, old)?, read_tree(repo, new)?);
        for name in old.files.keys().chain(new.files.keys().filter(|name| !old.files.contains_key(*name))) {
            let (before, after) = (old.files.get(name), new.files.get(name));
            if before != after && is_within(&join(&folder, name), paths) {
                differences.insert(lossy(&join(&folder, name)), (before.cloned(), after.cloned()));
            }
        }
        for name in old.folders.keys().chain(new.folders.keys().filter(|name| !old.folders.contains_key(*name))) {
            waiting.push((join(&folder, name), old.folders.get(name).copied(), new.folders.get(name).copied()));
        }
    }
    Some(differences)
}
