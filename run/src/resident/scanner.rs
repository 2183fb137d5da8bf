//! How the working tree differs from a commit, kept up to date by looking only at the paths that were touched.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use impact_selector::git::{Differences, Extent, ObjectId, Repo, is_within};
use impact_selector::{Error, Project, Result};
use tempfile::TempDir;

use super::tree::{MOST_PATHS, Tree, Waker};

const MOST_VIEWS: usize = 4;
/// An edit to one of these changes what git makes of other files.
const SETTINGS: [&str; 4] = [".git", ".gitattributes", ".gitignore", ".gitmodules"];

#[derive(Default)]
pub struct View {
    base: Option<ObjectId>,
    pub differences: Differences,
    /// Changes when the differences do.
    pub version: u64,
    /// None if any path may be.
    touched: Option<BTreeSet<String>>,
}

type Stamps = Vec<(PathBuf, Option<(u64, i64, i64)>)>;

pub struct Scanner {
    root: PathBuf,
    repo: Repo,
    tree: Tree,
    settings: Stamps,
    index: (Stamps, Option<u64>),
    /// The most recently used last.
    views: Vec<View>,
    versions: u64,
    cookies: TempDir,
    wake: Waker,
}

fn stamps(paths: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp = |path: &Path| path.metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()));
    paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect()
}

fn are_current(known: &Stamps) -> bool {
    stamps(known.iter().map(|(path, _)| path.clone())) == *known
}

impl Scanner {
    /// `wake` is called, on another thread, when something may have changed.
    pub fn new(project: &Project, scratch: &Path, wake: Waker) -> Result<Self> {
        let cookies = TempDir::with_prefix_in("impact-cookies-", scratch).map_err(Error::io("write to", scratch))?;
        let (root, repo) = (project.root.clone(), Repo::open(project.repo.top(), &project.root));
        let (settings, index) = (stamps(repo.setting_files()), (stamps(repo.index_file()), repo.digest_of_index()));
        let tree = Tree::watch(&repo, cookies.path(), wake.clone());
        Ok(Self { root, repo, tree, settings, index, views: Vec::new(), versions: 0, cookies, wake })
    }

    /// If not, each look is a whole scan, and nothing tells when to look.
    pub fn is_exact(&self) -> bool {
        self.tree.is_exact
    }

    pub fn is_out_of_watches(&self) -> bool {
        self.tree.is_out_of_watches
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// It has every save that ended before the call. With no base, it has all files.
    pub fn view(&mut self, base: Option<&ObjectId>) -> Result<&View> {
        self.catch_up();
        let known = self.views.iter().position(|view| view.base.as_ref() == base).map(|at| self.views.remove(at));
        let view = self.update(known.unwrap_or_else(|| View { base: base.cloned(), ..View::default() }))?;
        self.views.drain(..self.views.len().saturating_sub(MOST_VIEWS - 1));
        Ok(self.views.push_mut(view))
    }

    fn update(&mut self, mut view: View) -> Result<View> {
        let touched = view.touched.replace(BTreeSet::new()).filter(|_| self.tree.is_exact).map(Vec::from_iter);
        if touched.as_ref().is_some_and(Vec::is_empty) {
            return Ok(view);
        }
        let now =
            self.repo.in_working_tree(view.base.as_ref(), touched.as_deref().map_or(Extent::Project, Extent::Paths))?;
        let is_renewed = |path: &str| touched.as_ref().is_none_or(|paths| is_within(path.as_bytes(), paths));
        if Differences::from_iter(view.differences.extract_if(.., |path, _| is_renewed(path))) != now {
            self.versions += 1;
            view.version = self.versions;
        }
        view.differences.extend(now);
        Ok(view)
    }

    /// Editors and prompts rewrite the index all the time, which alone is no cause to look at every file.
    fn tracks_the_same_files(&mut self) -> bool {
        if are_current(&self.index.0) {
            return true;
        }
        let stamp = stamps(self.repo.index_file());
        self.repo = Repo::open(self.repo.top(), &self.root);
        let (_, earlier) = std::mem::replace(&mut self.index, (stamp, self.repo.digest_of_index()));
        earlier.is_some() && earlier == self.index.1
    }

    fn catch_up(&mut self) {
        // What is put in a new folder before it is watched raises no event.
        let is_plain = |path: &PathBuf| {
            !path.symlink_metadata().is_ok_and(|it| it.is_dir()) && !SETTINGS.iter().any(|name| path.ends_with(name))
        };
        let relative = |path: &PathBuf| Some(path.strip_prefix(&self.root).ok()?.to_str()?.to_owned());
        let touched: Option<Vec<_>> = self
            .tree
            .take()
            .filter(|paths| paths.iter().all(is_plain))
            .and_then(|it| it.iter().map(relative).collect());
        let has_same_settings = self.tracks_the_same_files() && are_current(&self.settings);
        let touched = touched.filter(|_| has_same_settings);
        for view in &mut self.views {
            let all = view.touched.take().zip(touched.clone()).map(|(old, new)| old.into_iter().chain(new).collect());
            view.touched = all.filter(|all: &BTreeSet<_>| all.len() <= MOST_PATHS);
        }
        if touched.is_none() {
            self.repo = Repo::open(self.repo.top(), &self.root);
            self.settings = stamps(self.repo.setting_files());
            self.tree.release();
            self.tree = Tree::watch(&self.repo, self.cookies.path(), self.wake.clone());
        }
    }
}
