//! Which paths belong to the project, however they are spelled.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use impact_model::conventions;
use rustc_hash::FxHashMap;

/// Suites make temporary files without end, so the cache starts over at this size.
const CACHED_PATHS: usize = 50_000;

pub struct Project {
    root: PathBuf,
    /// The git work tree, which holds `root`.
    repository: PathBuf,
    sources: Vec<String>,
    located: FxHashMap<Box<[u8]>, Option<Arc<str>>>,
    /// Folders with their links followed.
    folders: FxHashMap<PathBuf, PathBuf>,
}

pub fn is_ruby(path: &str) -> bool {
    [".rb", ".rake", ".ru", ".gemspec", ".thor"].iter().any(|ending| path.ends_with(ending))
}

pub fn is_test(path: &str) -> bool {
    conventions::in_tests(path)
}

/// What a runner reads in order to run it.
pub fn is_source(path: &str) -> bool {
    is_ruby(path) || conventions::is_feature(path)
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Follows the links in as much of the path as exists.
fn resolve(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|existing| {
        let mut resolved = existing.canonicalize().ok()?;
        for part in path.strip_prefix(existing).ok()?.components() {
            if part == Component::ParentDir { _ = resolved.pop() } else { resolved.push(part) }
        }
        Some(resolved)
    })
}

/// Installed packages and tools' own state.
fn is_installed(path: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    impact_map_format::is_in_installed_gem(path)
        || parts.iter().any(|part| [".git", "node_modules"].contains(part))
        || parts.windows(2).any(|pair| pair == ["tmp", "impact"])
}

impl Project {
    /// The project and the folder for shards, as `docs/recording.md` describes the variables.
    pub fn from_environment() -> Option<(Self, PathBuf)> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let shards = std::path::absolute(variable("IMPACT_SHARDS")?).ok()?;
        let root = PathBuf::from(variable("IMPACT_ROOT").unwrap_or_else(|| ".".into())).canonicalize().ok()?;
        // Children may start in another folder.
        crate::vm::set_environment(c"IMPACT_SHARDS", shards.to_str());
        crate::vm::set_environment(c"IMPACT_ROOT", root.to_str());
        let repository = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&root).to_owned();
        let sources = variable("IMPACT_SOURCES").unwrap_or_default();
        let sources = sources.to_string_lossy().split(':').filter(|it| !it.is_empty()).map(str::to_owned).collect();
        Some((Self { root, repository, sources, located: FxHashMap::default(), folders: FxHashMap::default() }, shards))
    }

    pub fn repository(&self) -> &Path {
        &self.repository
    }

    /// Whether it is a file or a folder in the project.
    pub fn has(&self, path: &str) -> bool {
        !path.is_empty() && self.root.join(path).exists()
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(Some(self.root.join(path)).filter(|path| path.is_file())?).ok()
    }

    /// The path relative to the project. Elsewhere in the repository it starts with `../`.
    pub fn locate(&mut self, spelled: &[u8]) -> Option<Arc<str>> {
        if spelled.len() > libc::PATH_MAX as usize {
            return None;
        }
        if !spelled.starts_with(b"/") {
            let absolute = std::env::current_dir().ok()?.join(as_path(spelled));
            return self.locate(absolute.as_os_str().as_bytes());
        }
        if let Some(known) = self.located.get(spelled) {
            return known.clone();
        }
        if self.located.len() >= CACHED_PATHS {
            self.located.clear();
            self.folders.clear();
        }
        let (real, stays) = self.real(as_path(spelled))?;
        let real = Some(real).filter(|real| real.starts_with(&self.repository));
        // Elsewhere a name may have been spelled in another case than the file's.
        let real = if cfg!(target_os = "linux") { real } else { real.as_deref().and_then(resolve) };
        let found = real.and_then(|real| self.relative(&real)).filter(|path| !is_installed(path)).map(Arc::from);
        if stays {
            self.located.insert(spelled.into(), found.clone());
        }
        found
    }

    /// The path with its links followed, and whether it will stay so: a test may repoint a link into the project.
    /// Folders are cached, since RubyGems asks about each required name in every gem.
    fn real(&mut self, path: &Path) -> Option<(PathBuf, bool)> {
        let Some(folder) = path.parent() else { return Some((path.to_owned(), true)) };
        let known = self.folders.get(folder).cloned();
        let is_known = known.is_some();
        let (mut real, mut stays) = known.map(|real| (real, true)).or_else(|| self.real(folder))?;
        if stays && !is_known {
            self.folders.insert(folder.to_owned(), real.clone());
        }
        match path.file_name() {
            Some(name) => real.push(name),
            None => _ = real.pop(),
        }
        if real.is_symlink() {
            real = resolve(&real)?;
            stays &= !real.starts_with(&self.repository) || self.root.starts_with(&real);
        }
        Some((real, stays))
    }

    fn relative(&self, real: &Path) -> Option<String> {
        let mut folders = self.root.ancestors().take_while(|folder| folder.starts_with(&self.repository)).enumerate();
        folders.find_map(|(up, folder)| Some("../".repeat(up) + &real.strip_prefix(folder).ok()?.to_string_lossy()))
    }

    pub fn locate_inside(&mut self, spelled: &[u8]) -> Option<Arc<str>> {
        self.locate(spelled).filter(|path| !path.starts_with("../"))
    }

    /// A glob relative to the project, with the folders before its first wildcard resolved.
    pub fn locate_glob(&mut self, base: &[u8], pattern: &[u8]) -> Option<String> {
        let wildcard = pattern.iter().position(|byte| b"*?[{\\".contains(byte)).unwrap_or(pattern.len());
        let (folder, rest) = pattern.split_at(memchr::memrchr(b'/', &pattern[..wildcard]).map_or(0, |slash| slash + 1));
        let folder = self.locate(as_path(base).join(as_path(folder)).as_os_str().as_bytes())?;
        let mut glob = String::new();
        for letter in folder.chars() {
            glob.extend("*?[]{}\\".contains(letter).then_some('\\').into_iter().chain([letter]));
        }
        if !glob.is_empty() && !glob.ends_with('/') {
            glob.push('/');
        }
        Some(glob + &String::from_utf8_lossy(rest))
    }

    /// Whether a project file's code is traced. Tests always are, whatever the sources.
    pub fn traces(&self, path: &str) -> bool {
        let is_within = |folder: &String| {
            path.strip_prefix(folder.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if self.sources.iter().any(is_within) {
            return true;
        }
        !path.starts_with("../") && !path.starts_with("vendor/") && (self.sources.is_empty() || is_test(path))
    }
}
