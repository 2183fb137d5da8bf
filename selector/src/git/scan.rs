//! The working tree against a commit, from gix's index. It does the least that finds every change:
//! one listing a folder and one `stat` a file, where gix's own status takes half as long again as git's.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gix::Repository;
use gix::index::entry::{Flags, Mode};
use impact_model::conventions::is_in_installed_gem;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::fs::{AtFlags, Dir, FileType, OFlags, Stat};

use super::native::{self, read_tree, tree_of};
use super::paths::{Differences, ObjectId, is_within, join, lossy, may_hold};
use impact_model::{Entry, EntryKind};

type Index = gix::index::File;
type Tracked<'a> = (&'a [u8], &'a gix::index::Entry);

/// None if git has to answer instead.
pub fn differences(repo: &Repository, base: Option<&ObjectId>, paths: &[String]) -> Option<Differences> {
    let has_monitor = repo.config_snapshot().string("core.fsmonitor").is_some_and(|setting| setting != "false");
    let index = repo.index_or_empty().ok().filter(|index| !index.is_sparse())?;
    if has_monitor && index.entries().len() > 10_000 && paths.len() == 1 && repo.workdir()?.join(&paths[0]).is_dir() {
        return None;
    }
    let (index, top) = (&**index, repo.workdir()?);
    let base = base.map_or(Some(None), |commit| tree_of(repo, commit).map(Some))?;

    let folders = by_folder(index, paths);
    let looked: Vec<Look<'_>> = folders
        .par_iter()
        .map(|(folder, files)| look(top, index, (folder, files), &folders, paths))
        .collect::<Option<_>>()?;
    let mut differences = staged(repo, index, base, paths)?;
    let untracked =
        unignored(repo, index, looked.iter().flat_map(|look| look.unknown.iter().cloned()).collect(), paths)?;
    let suspects = looked.iter().flat_map(|look| &look.suspects).map(|(path, entry)| (*path, entry_of(entry)));
    let suspects: Vec<(&[u8], Option<Entry>)> =
        suspects.chain(untracked.iter().map(|path| (path.as_slice(), None))).collect();

    let (shared, config) = (repo.clone().into_sync(), repo.config_snapshot());
    let habits = Habits {
        trusts_mode: config.boolean("core.fileMode") != Some(false),
        has_filters: config.plumbing().sections_by_name("filter").is_some(),
    };
    let read = |(path, staged): &(&[u8], Option<Entry>)| on_disk(&shared, index, path, staged.as_ref(), habits);
    for ((path, staged), now) in suspects.iter().zip(suspects.par_iter().map(read).collect::<Option<Vec<_>>>()?) {
        differences.entry(lossy(path)).or_insert_with(|| (staged.clone(), None)).1 = now;
    }
    Some(differences)
}

fn entry_of(entry: &gix::index::Entry) -> Option<Entry> {
    Entry::from_mode(entry.mode.bits(), entry.id.as_bytes())
}

fn split(path: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'/', path).map_or((&[], path), |slash| (&path[..slash], &path[slash + 1..]))
}

/// Every tracked folder that matters, with its files in order.
fn by_folder<'a>(index: &'a Index, paths: &[String]) -> FxHashMap<&'a [u8], Vec<Tracked<'a>>> {
    let mut folders = FxHashMap::from_iter([(&b""[..], Vec::new())]);
    for entry in index.entries() {
        let path: &[u8] = entry.path(index);
        if is_within(path, paths) {
            let mut folder = split(path).0;
            let files = folders.entry(folder).or_default();
            files.push((path, entry));
            while !folder.is_empty() && folders.get(folder).is_none_or(|files| files.len() <= 1) {
                folder = split(folder).0;
                folders.entry(folder).or_default();
            }
        }
    }
    folders
}

#[derive(Default)]
struct Look<'a> {
    /// Tracked files that may have changed.
    suspects: Vec<Tracked<'a>>,
    /// Untracked files and folders, ignored or not.
    unknown: Vec<Vec<u8>>,
}

fn look<'a>(
    top: &Path,
    index: &Index,
    (folder, files): (&[u8], &[Tracked<'a>]),
    folders: &FxHashMap<&[u8], Vec<Tracked<'a>>>,
    paths: &[String],
) -> Option<Look<'a>> {
    let is_expected = |(_, entry): &&Tracked<'_>| !entry.flags.contains(Flags::SKIP_WORKTREE);
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut listing = match rustix::fs::open(top.join(OsStr::from_bytes(folder)), flags, rustix::fs::Mode::empty()) {
        Ok(handle) => Dir::new(handle).ok()?,
        Err(rustix::io::Errno::NOENT | rustix::io::Errno::NOTDIR | rustix::io::Errno::LOOP) => {
            return Some(Look { suspects: files.iter().filter(is_expected).copied().collect(), unknown: Vec::new() });
        }
        Err(_) => return None,
    };
    let mut found = Look::default();
    for tracked @ (path, entry) in files {
        match rustix::fs::statat(listing.fd().ok()?, split(path).1, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) if is_unchanged(entry, &stat, index) => {}
            Err(_) if !is_expected(&tracked) => {}
            _ => found.suspects.push(*tracked),
        }
    }
    for item in &mut listing {
        let item = item.ok()?;
        let name = item.file_name().to_bytes();
        let is_tracked = files
            .binary_search_by(|(path, _)| split(path).1.cmp(name))
            .is_ok_and(|at| item.file_type() != FileType::Directory || files[at].1.mode == Mode::COMMIT);
        if !is_tracked && !matches!(name, b"." | b".." | b".git") {
            let path = join(folder, name);
            if may_hold(&path, paths)
                && (item.file_type() == FileType::Symlink
                    || item.file_type() == FileType::RegularFile
                    || !folders.contains_key(path.as_slice()))
            {
                found.unknown.push(path);
            }
        }
    }
    Some(found)
}

fn is_unchanged(entry: &gix::index::Entry, stat: &Stat, index: &Index) -> bool {
    let same_time = |known: gix::index::entry::stat::Time, seconds: i64, nanoseconds: i64| {
        known.secs == seconds as u32 && (known.nsecs == 0 || i64::from(known.nsecs) == nanoseconds)
    };
    let (known, written) = (&entry.stat, index.timestamp());
    // A file saved as late as the index may have been saved again within the same tick.
    let is_racy = (i64::from(known.mtime.secs), if known.mtime.nsecs == 0 { u32::MAX } else { known.mtime.nsecs })
        >= (written.unix_seconds(), written.nanoseconds());
    entry.mode != Mode::COMMIT
        && entry.stage_raw() == 0
        && !is_racy
        && known.size == stat.st_size as u32
        && known.ino == stat.st_ino as u32
        && same_time(known.mtime, stat.st_mtime as _, stat.st_mtime_nsec as _)
        && same_time(known.ctime, stat.st_ctime as _, stat.st_ctime_nsec as _)
}

/// The commit against the index, skipping each folder that the index knows to be that same tree.
fn staged(repo: &Repository, index: &Index, base: Option<gix::ObjectId>, paths: &[String]) -> Option<Differences> {
    let (mut old, mut same) = (FxHashMap::default(), FxHashSet::default());
    let mut waiting = Vec::from_iter(base.map(|tree| (Vec::new(), tree, index.tree())));
    while let Some((folder, tree, cached)) = waiting.pop() {
        if cached.is_some_and(|cached| cached.num_entries.is_some() && cached.id == tree) {
            same.insert(folder);
        } else if may_hold(&folder, paths) {
            let tree = read_tree(repo, Some(tree))?;
            old.extend(tree.files.into_iter().map(|(name, entry)| (join(&folder, &name), entry)));
            for (name, id) in tree.folders {
                let cached = cached.and_then(|parent| parent.children.iter().find(|child| *child.name == *name));
                waiting.push((join(&folder, &name), id, cached));
            }
        }
    }
    let mut differences = Differences::new();
    if same.contains(&b""[..]) {
        return Some(differences);
    }
    let mut previous: &[u8] = &[];
    for entry in index.entries() {
        let path: &[u8] = entry.path(index);
        let in_same = || memchr::memchr_iter(b'/', path).any(|slash| same.contains(&path[..slash]));
        // A conflict has several entries; the file on disk decides.
        if std::mem::replace(&mut previous, path) != path && is_within(path, paths) && !in_same() {
            let (before, after) = (old.remove(path), entry_of(entry));
            if before != after || entry.stage_raw() != 0 {
                differences.insert(lossy(path), (before, after));
            }
        }
    }
    let removed = old.into_iter().filter(|(path, _)| is_within(path, paths));
    differences.extend(removed.map(|(path, entry)| (lossy(&path), (Some(entry), None))));
    Some(differences)
}

/// The files among, and under, `waiting` that git does not ignore. The lock file stands for installed gems.
fn unignored(repo: &Repository, index: &Index, mut waiting: Vec<Vec<u8>>, paths: &[String]) -> Option<Vec<Vec<u8>>> {
    let mut files = Vec::new();
    if waiting.is_empty() {
        return Some(files);
    }
    let mut ignores = repo.excludes(index, None, Default::default()).ok()?;
    waiting.sort_unstable();
    while let Some(path) = waiting.pop() {
        let relative = Path::new(OsStr::from_bytes(&path));
        let absolute = repo.workdir()?.join(relative);
        let Ok(kind) = absolute.symlink_metadata().map(|found| found.file_type()) else { continue };
        if !may_hold(&path, paths)
            || is_in_installed_gem(&lossy(&path))
            || ignores.at_path(relative, Some(if kind.is_dir() { Mode::DIR } else { Mode::FILE })).ok()?.is_excluded()
        {
            continue;
        }
        if kind.is_dir() && !absolute.join(".git").exists() {
            waiting.extend(absolute.read_dir().ok()?.flatten().map(|item| join(&path, item.file_name().as_bytes())));
        } else if (kind.is_file() || kind.is_symlink()) && is_within(&path, paths) {
            files.push(path);
        }
    }
    Some(files)
}

/// The settings that decide what git makes of a file.
#[derive(Clone, Copy)]
struct Habits {
    trusts_mode: bool,
    /// Git LFS, say.
    has_filters: bool,
}

/// What git would store for the path; the inner None if nothing is there.
fn on_disk(
    repo: &gix::ThreadSafeRepository,
    index: &Index,
    path: &[u8],
    staged: Option<&Entry>,
    Habits { trusts_mode, has_filters }: Habits,
) -> Option<Option<Entry>> {
    use std::os::unix::fs::PermissionsExt;
    let relative = Path::new(OsStr::from_bytes(path));
    let absolute = repo.work_dir()?.join(relative);
    if let Some(staged) = staged.filter(|entry| entry.kind == EntryKind::Submodule && absolute.is_dir()) {
        let is_checked_out = absolute.join(".git").exists();
        let id = if is_checked_out {
            native::head(&native::open(&absolute)?.to_thread_local())??
        } else {
            staged.id.clone()
        };
        return Some(Some(Entry { id, ..staged.clone() }));
    }
    let Some(found) = absolute.symlink_metadata().ok().filter(|found| found.is_file() || found.is_symlink()) else {
        return Some(None);
    };
    let hash = |content: &[u8]| {
        let id = gix::objs::compute_hash(index.object_hash(), gix::objs::Kind::Blob, content).ok()?;
        Some(impact_map_format::BlobId(id.as_bytes().to_vec()))
    };
    if found.is_symlink() {
        let id = hash(absolute.read_link().ok()?.as_os_str().as_bytes())?;
        return Some(Some(Entry { id, kind: EntryKind::Link, is_executable: false }));
    }
    let is_executable = if trusts_mode {
        found.permissions().mode() & 0o100 != 0
    } else {
        staged.is_some_and(|entry| entry.is_executable)
    };
    // Git sets a size of 0 where it does not know.
    let has_other_size = |known: &gix::index::Entry| ![0, found.len() as u32].contains(&known.stat.size);
    if found.len() > crate::text::LARGEST_TEXT as u64 && index.entry_by_path(path.into()).is_none_or(has_other_size) {
        // A dump that is surely new or changed is not worth reading on every call; its size and age stand for it.
        let id = hash(format!("{} {:?}", found.len(), found.modified().ok()).as_bytes())?;
        return Some(Some(Entry { id, kind: EntryKind::File, is_executable }));
    }
    let content = std::fs::read(&absolute).ok()?;
    let mut id = hash(&content)?;
    if staged.is_none_or(|entry| entry.id != id) && (has_filters || memchr::memmem::find(&content, b"\r\n").is_some()) {
        let local = repo.to_thread_local();
        let mut cleaned = Vec::new();
        let (mut filters, _) = local.filter_pipeline(None).ok()?;
        std::io::Read::read_to_end(
            &mut filters.convert_to_git(content.as_slice(), relative, index).ok()?,
            &mut cleaned,
        )
        .ok()?;
        id = hash(&cleaned)?;
    }
    Some(Some(Entry { id, kind: EntryKind::File, is_executable }))
}
