//! Where the project is, and where its state lives.

use std::path::{Path, PathBuf};

use impact_map_format::Map;

use crate::config::{self, Config};
use crate::git::{Repo, normalize};
use crate::storage::write_atomically;
use crate::{Error, Result};

const STATE: &str = "tmp/impact";
const MAP: &str = "tmp/impact/map.bin";

/// A Ruby project in a git repository, with its settings.
pub struct Project {
    /// Free of symbolic links.
    pub root: PathBuf,
    /// Where the command was started.
    pub folder: PathBuf,
    pub config: Config,
    pub repo: Repo,
}

/// A project with its map.
#[derive(Clone, Copy)]
pub struct Mapped<'a> {
    pub project: &'a Project,
    pub map: &'a Map,
}

fn is_set_up(folder: &Path) -> bool {
    folder.join(MAP).is_file() || folder.join(config::FILE_NAME).is_file()
}

fn looks_like_app(folder: &Path) -> bool {
    ["Gemfile", "gems.rb", ".rspec", "bin/rails"].iter().any(|name| folder.join(name).is_file())
        || ["test", "spec"].iter().any(|name| folder.join(name).is_dir())
}

impl Project {
    /// The project that holds `folder`: the nearest one with a map or settings, else the nearest app.
    pub fn find(folder: &Path) -> Result<Self> {
        Self::find_by(folder, &[is_set_up, looks_like_app])
    }

    /// The same for a recording, which starts a project of its own in an app with its own Gemfile.
    pub fn find_for_recording(folder: &Path) -> Result<Self> {
        Self::find_by(folder, &[|folder| is_set_up(folder) || folder.join("Gemfile").is_file(), looks_like_app])
    }

    fn find_by(folder: &Path, signs: &[fn(&Path) -> bool]) -> Result<Self> {
        let folder = folder.canonicalize().map_err(Error::io("open", folder))?;
        let top = folder.ancestors().find(|candidate| candidate.join(".git").exists()).ok_or_else(|| {
            Error::unable(
                format!("{} is not in a git repository", folder.display()),
                "run impact inside your project's checkout, or `git init` there",
            )
        })?;
        let candidates = || folder.ancestors().take_while(|candidate| candidate.starts_with(top));
        let root = signs.iter().find_map(|sign| candidates().find(|candidate| sign(candidate))).unwrap_or(top);
        Ok(Self { config: Config::load(root)?, repo: Repo::open(top, root), root: root.to_owned(), folder })
    }

    /// The folder for impact's own files, made if need be. It ignores itself in git.
    pub fn state_folder(&self) -> Result<PathBuf> {
        let folder = self.root.join(STATE);
        let ignore = folder.join(".gitignore");
        if !ignore.exists() {
            write_atomically(&ignore, b"*\n")?;
        }
        Ok(folder)
    }

    /// A file in that folder, which may not exist.
    pub fn state_file(&self, name: &str) -> PathBuf {
        self.root.join(STATE).join(name)
    }

    /// Where a new map goes.
    pub fn map_path(&self, chosen: Option<&Path>) -> PathBuf {
        chosen.map_or_else(|| self.root.join(MAP), |path| self.folder.join(path))
    }

    /// Where the map is read from: a linked worktree without its own uses the main checkout's.
    pub fn existing_map_path(&self, chosen: Option<&Path>) -> PathBuf {
        let own = self.map_path(chosen);
        if chosen.is_some() || own.exists() {
            return own;
        }
        self.repo.root_in_main_checkout().map(|root| root.join(MAP)).filter(|path| path.exists()).unwrap_or(own)
    }

    pub fn open_map(&self, chosen: Option<&Path>) -> Result<Map> {
        open_map(&self.existing_map_path(chosen))
    }

    /// A path as the user typed it, relative to the project. It may name a file that is gone.
    pub fn relative(&self, typed: &Path) -> Result<String> {
        let from_here = normalize(&self.folder.join(typed));
        let from_root = normalize(&self.root.join(typed));
        let path = if from_here.symlink_metadata().is_err() && from_root.symlink_metadata().is_ok() {
            from_root
        } else {
            from_here
        };
        let unlinked = path
            .ancestors()
            .skip(1)
            .find_map(|folder| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?)));
        unlinked.and_then(|path| self.repo.project_path_of(&path)).ok_or_else(|| {
            Error::usage(format!("{} is outside the repository", typed.display()), "give a path inside the project")
        })
    }
}

pub fn open_map(path: &Path) -> Result<Map> {
    Map::open(path).map_err(|error| match error {
        impact_map_format::Error::Io(cause) if cause.kind() == std::io::ErrorKind::NotFound => Error::unable(
            format!("there is no map at {}", path.display()),
            "run `impact record` once, or `impact map pull` if your team shares maps",
        ),
        other => Error::map(format_args!("the map {}", path.display()), other),
    })
}
