//! A throwaway copy of the project's repository, for a suite to run in.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use impact_selector::git::{ObjectId, Repo};
use impact_selector::{Error, Project, Result, conventions};

use super::environment::variable;
use super::runner::SuiteCommand;

/// Variables that would lead Ruby back to the real working tree.
const PATH_VARIABLES: [&str; 4] = ["BUNDLE_GEMFILE", "BUNDLE_LOCKFILE", "RUBYLIB", "RUBYOPT"];
/// What may stand around a path in an argument or a variable.
const SEPARATORS: [char; 5] = [' ', ':', '=', '"', '\''];

pub struct ProjectCopy {
    /// The top of the real work tree, and of the copy.
    real: PathBuf,
    top: PathBuf,
    left_out: Vec<PathBuf>,
}

impl ProjectCopy {
    /// The files as they are now. Ignored ones come too, since suites need their databases and built assets.
    pub fn of_working_tree(project: &Project, folder: &Path) -> Result<Self> {
        let copy = Self::without_files(project, folder)?;
        copy.bring(&copy.real)?;
        if project.repo.head()?.is_some() {
            copy.git(&project.repo, &["read-tree", "HEAD"])?;
        }
        Ok(copy)
    }

    /// The files of a commit, with the ignored files and submodules of the working tree.
    pub fn of_commit(project: &Project, commit: &ObjectId, folder: &Path) -> Result<Self> {
        let copy = Self::without_files(project, folder)?;
        copy.git(&project.repo, &["checkout", "--quiet", "--detach", &commit.to_string()])?;
        for path in untracked_inputs(&project.repo)? {
            let to = copy.top.join(&path);
            // Scratch folders come empty: they are large, and hold caches of the changed code.
            let is_scratch = conventions::is_scratch(&path) && !path.contains("node_modules/");
            let folder = if is_scratch && path.ends_with('/') { &to } else { to.parent().unwrap_or(&to) };
            fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
            if !is_scratch {
                copy.bring(copy.real.join(&path).components().as_path())?;
            }
        }
        Ok(copy)
    }

    /// Gemspecs and some tests ask git, so the copy is a repository too. It borrows the objects, and unlike a
    /// linked worktree it leaves no trace in the real one.
    fn without_files(project: &Project, folder: &Path) -> Result<Self> {
        let (real, folder) = (project.repo.top(), folder.canonicalize().map_err(Error::io("open", folder))?);
        let top = folder.join("copy").join(real.file_name().unwrap_or("project".as_ref()));
        project.repo.git(&["clone", "--quiet", "--shared", "--no-checkout", ".", &top.to_string_lossy()])?;
        Ok(Self { real: real.to_owned(), top, left_out: vec![real.join(".git"), project.state_file(""), folder] })
    }

    fn git(&self, repo: &Repo, arguments: &[&str]) -> Result<()> {
        let (top, git_folder) = (self.top.to_string_lossy(), format!("{}/.git", self.top.display()));
        let there = ["--git-dir", &git_folder, "--work-tree", &top, "-c", "core.hooksPath=/dev/null"];
        repo.git(&[&there, arguments].concat()).map(drop)
    }

    /// Copies a file or a whole folder, but replaces nothing.
    fn bring(&self, path: &Path) -> Result<()> {
        let mut waiting = vec![path.to_owned()];
        while let Some(from) = waiting.pop() {
            match self.bring_one(&from) {
                Ok(entries) => waiting.extend(entries),
                // What has just gone, or may not be read, is nothing that the tests can use.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {}
                Err(error) => return Err(Error::io("copy", &from)(error)),
            }
        }
        Ok(())
    }

    /// Gives a folder's entries. Sockets and pipes are passed over.
    fn bring_one(&self, from: &Path) -> io::Result<Vec<PathBuf>> {
        let (found, to) = (from.symlink_metadata()?, self.place_of(from));
        let is_taken = to.symlink_metadata().is_ok_and(|there| !(there.is_dir() && found.is_dir()));
        if is_taken || self.left_out.iter().any(|path| path == from) {
            return Ok(Vec::new());
        }
        if found.is_dir() {
            fs::create_dir_all(&to)?;
            return from.read_dir()?.map(|entry| Ok(entry?.path())).collect();
        }
        if found.is_symlink() {
            std::os::unix::fs::symlink(self.place_of(&from.read_link()?), &to)?;
        } else if found.is_file() {
            fs::copy(from, &to)?;
            // Build tools compare times.
            File::open(&to)?.set_modified(found.modified()?)?;
        }
        Ok(Vec::new())
    }

    /// A path outside the real work tree stays as it is.
    pub fn place_of(&self, real: &Path) -> PathBuf {
        let within = real.strip_prefix(&self.real);
        within.map_or_else(|_| real.to_owned(), |within| self.top.join(within).components().collect())
    }

    /// The same command, in the copy.
    pub fn command(&self, real: &SuiteCommand) -> SuiteCommand {
        let is_within = real.folder.starts_with(&self.real);
        let folder = if is_within { self.place_of(&real.folder) } else { self.top.clone() };
        SuiteCommand { words: real.words.iter().map(|word| self.moved(word)).collect(), folder }
    }

    /// Keeps the environment from leading `process` back to the real files.
    pub fn redirect(&self, process: &mut Command) {
        for name in PATH_VARIABLES {
            let value = variable(process, name);
            if !value.is_empty() {
                process.env(name, self.moved(&value));
            }
        }
        process.env("DISABLE_SPRING", "1");
    }

    /// Turns the real paths in a text into those of the copy.
    fn moved(&self, text: &str) -> String {
        let (real, top) = (self.real.to_string_lossy(), self.top.to_string_lossy());
        let (mut moved, mut done) = (String::new(), 0);
        for (start, _) in text.match_indices(&*real) {
            let (before, after) = (&text[..start], &text[start + real.len()..]);
            let starts_path = ["", "-I", "-r"].contains(&before.rsplit(SEPARATORS).next().unwrap_or_default());
            if starts_path && (after.is_empty() || after.starts_with('/') || after.starts_with(SEPARATORS)) {
                moved.extend([&text[done..start], &top]);
                done = start + real.len();
            }
        }
        moved + &text[done..]
    }
}

/// What a checkout lacks: the ignored files and folders, and the submodules.
fn untracked_inputs(repo: &Repo) -> Result<Vec<String>> {
    let list = |arguments: &[&str]| repo.git(arguments).map(|output| String::from_utf8_lossy(&output).into_owned());
    let ignored = list(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let staged = list(&["ls-files", "-z", "--stage"])?;
    let submodules =
        staged.split('\0').filter(|it| it.starts_with("160000")).filter_map(|it| Some(it.split_once('\t')?.1));
    Ok(ignored.split_terminator('\0').chain(submodules).map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_into_the_real_tree_are_moved() {
        let copy = ProjectCopy { real: "/app".into(), top: "/copy".into(), left_out: Vec::new() };
        assert_eq!(copy.moved("-I/app/lib -r/app/a b.rb X=/app:/app/x"), "-I/copy/lib -r/copy/a b.rb X=/copy:/copy/x");
        assert_eq!(copy.moved("/app/app/models"), "/copy/app/models");
        for other in ["spec/app/a_spec.rb", "/var/app/lib", "/apple/lib"] {
            assert_eq!(copy.moved(other), other);
        }
    }
}
