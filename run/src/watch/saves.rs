//! The files whose content has changed, once the editor, git or a generator is done with them.
//!
//! That is 50 ms after a plain save, and 400 ms after a new file, a burst or a switch of branch.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use impact_checkpoint::surroundings::is_editors_file;
use impact_selector::git::{Differences, Extent};
use impact_selector::text::file_name;
use impact_selector::{Error, Project, Result};

use crate::resident::Scanner;

const LOOK_INTERVAL: Duration = Duration::from_millis(20);
/// How long the files have to stay the same: after a plain save, and after what may be a part of something larger.
const SHORT_QUIET: Duration = Duration::from_millis(50);
const LONG_QUIET: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Where events cannot be relied on.
const POLL_INTERVAL: Duration = Duration::from_millis(750);

pub struct Saves {
    root: PathBuf,
    scanner: Scanner,
    bell: UnixStream,
    files: Differences,
    version: u64,
    looked_at: Instant,
}

impl Saves {
    pub fn watch(project: &Project, scratch: &Path) -> Result<Self> {
        let open = |(bell, rope): (UnixStream, UnixStream)| {
            bell.set_nonblocking(true).and(rope.set_nonblocking(true)).map(|()| (bell, rope))
        };
        let (bell, rope) = UnixStream::pair().and_then(open).map_err(Error::io("open", Path::new("a socket")))?;
        let mut scanner = Scanner::new(project, scratch, Arc::new(move || _ = (&rope).write(b"!")))?;
        let view = scanner.view(None)?;
        let (files, version) = (view.differences.clone(), view.version);
        Ok(Self { root: project.root.clone(), scanner, bell, files, version, looked_at: Instant::now() })
    }

    /// It can be read when something may have changed.
    pub fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    pub fn is_out_of_watches(&self) -> bool {
        self.scanner.is_out_of_watches()
    }

    pub fn is_committed(&self, path: &str) -> bool {
        let (repo, paths) = (self.scanner.repo(), [path.to_owned()]);
        let found = repo.head().ok().flatten().and_then(|head| repo.between(None, &head, Extent::Paths(&paths)).ok());
        found.is_some_and(|found| !found.is_empty())
    }

    /// Those since the last call. Unless `must_look`, it looks only if there is a sign of any.
    pub fn settled(&mut self, must_look: bool) -> Result<BTreeSet<String>> {
        let has_rung = self.bell.read(&mut [0; 4096]).is_ok();
        if !(must_look || has_rung || (!self.scanner.is_exact() && self.looked_at.elapsed() > POLL_INTERVAL)) {
            return Ok(BTreeSet::new());
        }
        let (began, mut changed, mut quiet_at) = (Instant::now(), BTreeSet::new(), None);
        loop {
            let is_quiet = quiet_at.is_some_and(|at| Instant::now() >= at) && !self.is_git_at_work();
            let is_overdue = began.elapsed() > LONGEST_WAIT;
            match self.scanner.view(None) {
                Ok(view) => {
                    let has_moved = std::mem::replace(&mut self.version, view.version) != view.version;
                    if has_moved {
                        changed = differing(&self.files, &view.differences);
                        quiet_at = Some(Instant::now() + quiet_after(&changed, &self.files, &self.root));
                    }
                    if is_overdue || (is_quiet && !has_moved) {
                        (self.files, self.looked_at) = (view.differences.clone(), Instant::now());
                        return Ok(changed);
                    }
                }
                Err(error) if is_overdue => return Err(error),
                // A file may have gone while git read it.
                Err(_) => quiet_at = Some(Instant::now() + LONG_QUIET),
            }
            // Also when nothing has changed, or a log that grows would keep this busy.
            std::thread::sleep(LOOK_INTERVAL);
            if quiet_at.is_none() {
                self.looked_at = Instant::now();
                return Ok(changed);
            }
        }
    }

    fn is_git_at_work(&self) -> bool {
        self.scanner.repo().top().join(".git/index.lock").exists()
    }
}

fn differing(old: &Differences, new: &Differences) -> BTreeSet<String> {
    let differs = |path: &&String| old.get(*path) != new.get(*path) && !is_editors_file(file_name(path));
    old.keys().chain(new.keys()).filter(differs).cloned().collect()
}

/// Editors move a file away, or empty it, before they write it.
fn quiet_after(changed: &BTreeSet<String>, before: &Differences, root: &Path) -> Duration {
    let is_whole = |path| before.contains_key(path) && root.join(path).metadata().is_ok_and(|it| it.len() > 0);
    if changed.len() <= 1 && changed.iter().all(is_whole) { SHORT_QUIET } else { LONG_QUIET }
}
