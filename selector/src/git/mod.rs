//! The repository. gix answers on the usual path; the `git` command answers whatever gix cannot,
//! such as reftable, a sparse index or a partial clone's missing objects.
//!
//! Paths in and out are relative to the project, and start with `../` elsewhere in the repository.

mod command;
mod folders;
mod native;
mod paths;
mod scan;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use impact_map_format::BlobId;
pub use impact_model::{Entry, EntryKind};

pub use self::paths::{Differences, ObjectId, is_within, normalize};
use crate::{Error, Result};

/// Which of the repository's files are compared.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    Project,
    Repository,
    /// These files and folders.
    Paths(&'a [String]),
}

pub struct Repo {
    top: PathBuf,
    root: PathBuf,
    /// The project's folder within the repository: empty, or ending in a slash.
    prefix: String,
    native: Option<gix::ThreadSafeRepository>,
    pub lookout: Option<Lookout>,
}

/// Someone who watches the project, and may know without a scan how it differs from a commit.
pub type Lookout = fn(root: &Path, base: &ObjectId) -> Option<Differences>;

impl Repo {
    pub fn open(top: &Path, root: &Path) -> Self {
        let within = root.strip_prefix(top).unwrap_or(Path::new("")).to_string_lossy();
        let prefix = if within.is_empty() { String::new() } else { format!("{within}/") };
        Self { native: native::open(top), top: top.to_owned(), root: root.to_owned(), prefix, lookout: None }
    }

    /// The top of the work tree.
    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    fn natively<T>(&self, ask: impl FnOnce(&gix::Repository) -> Option<T>) -> Option<T> {
        ask(&self.native.as_ref()?.to_thread_local())
    }

    /// Runs `git` at the top of the work tree and gives its output.
    pub fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        command::run(&self.top, arguments)
    }

    pub fn root_in_main_checkout(&self) -> Option<PathBuf> {
        let common = self
            .natively(|repo| Some(repo.common_dir().to_owned()))
            .or_else(|| Some(self.top.join(command::line(&self.top, &["rev-parse", "--git-common-dir"]).ok()?)))?;
        Some(common.canonicalize().ok()?.parent()?.join(&self.prefix))
    }

    pub fn project_path_of(&self, absolute: &Path) -> Option<String> {
        Some(self.project_path(&absolute.strip_prefix(&self.top).ok()?.to_string_lossy()))
    }

    fn project_path(&self, in_repository: &str) -> String {
        let (mut prefix, mut ups) = (self.prefix.as_str(), String::new());
        loop {
            if let Some(rest) =
                in_repository.strip_prefix(prefix).or((prefix.strip_suffix('/') == Some(in_repository)).then_some(""))
            {
                return ups + rest;
            }
            prefix = &prefix[..prefix[..prefix.len() - 1].rfind('/').map_or(0, |slash| slash + 1)];
            ups.push_str("../");
        }
    }

    fn repository_paths(&self, extent: Extent<'_>) -> Vec<String> {
        let in_repository = |path: &str| normalize(&Path::new(&self.prefix).join(path)).to_string_lossy().into_owned();
        match extent {
            Extent::Project => vec![in_repository("")],
            Extent::Repository => vec![String::new()],
            Extent::Paths(paths) => paths.iter().map(|path| in_repository(path)).collect(),
        }
    }

    fn relative(&self, differences: Differences) -> Differences {
        let changed = differences.into_iter().filter(|(_, (old, new))| old != new);
        changed.map(|(path, entries)| (self.project_path(&path), entries)).collect()
    }

    /// None in a repository without commits.
    pub fn head(&self) -> Result<Option<ObjectId>> {
        self.natively(native::head).map_or_else(|| command::head(&self.top), Ok)
    }

    pub fn commit(&self, revision: &str) -> Result<ObjectId> {
        if let Some(id) = self.natively(|repo| native::commit(repo, revision)) {
            return Ok(id);
        }
        self.head()?;
        command::commit(&self.top, revision).map_err(|_| {
            Error::usage(
                format!("git knows no commit `{revision}`"),
                "check the name, or fetch it; `--since-map` needs no history",
            )
        })
    }

    /// None if the two share no history here.
    pub fn merge_base(&self, one: &ObjectId, other: &ObjectId) -> Option<ObjectId> {
        self.natively(|repo| native::merge_base(repo, one, other))
            .or_else(|| command::merge_base(&self.top, one, other))
    }

    pub fn is_shallow(&self) -> bool {
        let ask_git =
            || command::line(&self.top, &["rev-parse", "--is-shallow-repository"]).is_ok_and(|it| it == "true");
        self.natively(|repo| repo.is_shallow().ok()).unwrap_or_else(ask_git)
    }

    /// The name of the merge, rebase or the like that is under way.
    pub fn operation_in_progress(&self) -> Option<&'static str> {
        self.natively(native::operation_in_progress)
    }

    /// The project's folder as a tree of this commit.
    pub fn project_tree(&self, commit: &ObjectId) -> Option<ObjectId> {
        let folder = self.prefix.trim_end_matches('/');
        self.natively(|repo| native::subtree(repo, commit, folder))
            .or_else(|| command::subtree(&self.top, commit, folder))
    }

    /// None if the repository does not have the object.
    pub fn blob(&self, id: &ObjectId) -> Option<Vec<u8>> {
        self.blob_if_at_hand(id).or_else(|| self.git(&["cat-file", "blob", &id.to_string()]).ok())
    }

    /// The same, without starting a process or fetching anything.
    pub fn blob_if_at_hand(&self, id: &ObjectId) -> Option<Vec<u8>> {
        self.natively(|repo| native::blob(repo, id))
    }

    /// The same for a version that the repository may never have had. Only where gix cannot read it is git asked.
    pub fn recorded_blob(&self, id: &ObjectId) -> Option<Vec<u8>> {
        if self.native.is_some() { self.blob_if_at_hand(id) } else { self.blob(id) }
    }

    /// What differs between two commits; None stands for nothing at all.
    pub fn between(&self, base: Option<&ObjectId>, head: &ObjectId, extent: Extent<'_>) -> Result<Differences> {
        let paths = self.repository_paths(extent);
        let found = self.natively(|repo| native::between(repo, base, head, &paths));
        Ok(self.relative(found.map_or_else(|| command::between(&self.top, base, head, &paths), Ok)?))
    }

    /// What differs between a commit and the working tree, staged or not, untracked files included.
    pub fn in_working_tree(&self, base: Option<&ObjectId>, extent: Extent<'_>) -> Result<Differences> {
        let lookout = self.lookout.filter(|_| matches!(extent, Extent::Project));
        if let Some(known) = lookout.zip(base).and_then(|(ask, base)| ask(&self.root, base)) {
            return Ok(known);
        }
        let paths = self.repository_paths(extent);
        let found = self.natively(|repo| scan::differences(repo, base, &paths));
        Ok(self.relative(found.map_or_else(|| command::in_working_tree(&self.top, base, &paths), Ok)?))
    }

    /// Visits each of the project's folders in which git would show a change, before it looks into that folder.
    /// False if it cannot tell which those are.
    pub fn each_folder(&self, visit: &mut dyn FnMut(&Path)) -> bool {
        self.natively(|repo| folders::each(repo, &self.prefix, visit)).is_some()
    }

    pub fn index_file(&self) -> Option<PathBuf> {
        self.natively(|repo| Some(repo.index_path()))
    }

    /// Differs if git has come to track other files, or in another way.
    pub fn digest_of_index(&self) -> Option<u64> {
        self.natively(folders::digest_of_index)
    }

    /// The other files outside the project that decide what git shows of it.
    pub fn setting_files(&self) -> Vec<PathBuf> {
        self.natively(|repo| Some(folders::setting_files(repo, &self.root))).unwrap_or_default()
    }

    /// Every file of the project, in a commit or else in the working tree.
    pub fn files(&self, commit: Option<&ObjectId>) -> Result<BTreeMap<String, Entry>> {
        let all = match commit {
            Some(commit) => self.between(None, commit, Extent::Project)?,
            None => self.in_working_tree(None, Extent::Project)?,
        };
        Ok(all.into_iter().filter_map(|(path, (_, entry))| Some((path, entry?))).collect())
    }

    /// The id of some content that git does not track.
    pub fn untracked_id(&self, content: &[u8]) -> ObjectId {
        BlobId(xxhash_rust::xxh3::xxh3_128(content).to_be_bytes().to_vec())
    }

    pub fn absolute(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }
}
