//! What has to be watched to know of every change that git would show.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use gix::Repository;
use gix::index::entry::{Flags, Mode};
use impact_model::conventions::is_in_installed_gem;
use rustc_hash::{FxHashSet, FxHasher};

pub fn each(repo: &Repository, prefix: &str, visit: &mut dyn FnMut(&Path)) -> Option<()> {
    let (index, top) = (repo.index_or_empty().ok().filter(|index| !index.is_sparse())?, repo.workdir()?);
    let mut tracked = FxHashSet::default();
    for entry in index.entries() {
        let path = Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(entry.path(&index)));
        path.ancestors().skip(1).all(|folder| tracked.insert(folder));
    }
    let mut ignores = repo.excludes(&index, None, Default::default()).ok()?;
    let mut waiting = vec![PathBuf::from(prefix)];
    while let Some(folder) = waiting.pop() {
        visit(&top.join(&folder));
        for entry in top.join(&folder).read_dir().into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) || entry.file_name() == ".git" {
                continue;
            }
            let is_installed = || is_in_installed_gem(&path.to_string_lossy());
            if tracked.contains(&*path)
                || !(is_installed() || ignores.at_path(&path, Some(Mode::DIR)).ok()?.is_excluded())
            {
                waiting.push(path);
            }
        }
    }
    Some(())
}

/// Leaves out the times and contents, which `git status` and `git add` rewrite while the working tree stays as it is.
pub fn digest_of_index(repo: &Repository) -> Option<u64> {
    let (index, mut digest) = (repo.index_or_empty().ok()?, FxHasher::default());
    for entry in index.entries() {
        let is_off_disk = entry.flags.contains(Flags::SKIP_WORKTREE) || entry.mode == Mode::COMMIT;
        (&**entry.path(&index), entry.mode.bits(), entry.stage_raw(), is_off_disk.then_some(entry.id))
            .hash(&mut digest);
    }
    Some(digest.finish())
}

pub fn setting_files(repo: &Repository, root: &Path) -> Vec<PathBuf> {
    let mut files = vec![repo.git_dir().join("config.worktree")];
    files.extend(["config", "info/exclude", "info/attributes"].map(|name| repo.common_dir().join(name)));
    let above = root.ancestors().skip(1).take_while(|folder| repo.workdir().is_some_and(|top| folder.starts_with(top)));
    files.extend(above.flat_map(|folder| [".gitignore", ".gitattributes"].map(|name| folder.join(name))));
    let config = repo.config_snapshot();
    files.extend(config.plumbing().sections().filter_map(|section| section.meta().path.clone()));
    files.extend(["core.excludesFile", "core.attributesFile"].iter().filter_map(|key| config.trusted_path(*key).ok()?));
    let home = std::env::home_dir().unwrap_or_default();
    let own = std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
    files.extend(["git/config", "git/ignore", "git/attributes"].map(|name| own.join(name)));
    files.push(home.join(".gitconfig"));
    files.sort();
    files.dedup();
    files
}
