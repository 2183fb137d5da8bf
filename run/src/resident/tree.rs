//! Hears which of the project's paths are touched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use impact_selector::git::Repo;
use notify::{Config, ErrorKind, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

const COOKIE_PATIENCE: Duration = Duration::from_secs(1);
/// Beyond this, a scan of everything is quicker.
pub const MOST_PATHS: usize = 200;

pub type Waker = Arc<dyn Fn() + Send + Sync>;

#[derive(Default)]
struct Heard {
    paths: BTreeSet<PathBuf>,
    has_lost_events: bool,
    cookie: Option<PathBuf>,
}

pub struct Tree {
    watcher: Option<RecommendedWatcher>,
    heard: Arc<(Mutex<Heard>, Condvar)>,
    cookies: PathBuf,
    serial: u64,
    /// No change can go without an event.
    pub is_exact: bool,
    pub is_out_of_watches: bool,
}

/// A shared or remote folder can change with no event. Nor does macOS promise that a cookie comes last.
#[cfg(target_os = "linux")]
fn reports_every_change(folder: &Path) -> bool {
    // ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs.
    let local = [0xEF53, 0x5846_5342, 0x9123_683E, 0x2FC1_2FC1, 0xF2F5_2010, 0xCA45_1A4E, 0x0102_1994, 0x794C_7630];
    rustix::fs::statfs(folder).is_ok_and(|found| local.contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn reports_every_change(_: &Path) -> bool {
    false
}

impl Heard {
    /// Whether it is news.
    fn add(&mut self, event: notify::Result<Event>, cookies: &Path) -> bool {
        let (paths, has_lost) = event.map_or((Vec::new(), true), |event| (event.paths.clone(), event.need_rescan()));
        let mut is_news = has_lost && !self.has_lost_events;
        self.has_lost_events |= has_lost;
        for path in paths {
            if path.starts_with(cookies) {
                self.cookie = Some(path);
            } else {
                is_news |= self.paths.len() <= MOST_PATHS && self.paths.insert(path);
            }
        }
        is_news
    }
}

impl Tree {
    /// `cookies` is a folder of the tree's own. `wake` is called for each path that is new since the last `take`.
    pub fn watch(repo: &Repo, cookies: &Path, wake: Waker) -> Self {
        let heard: Arc<(Mutex<Heard>, Condvar)> = Arc::default();
        let (shared, own) = (Arc::clone(&heard), cookies.to_owned());
        let hear = move |event| {
            if shared.0.lock().unwrap_or_else(PoisonError::into_inner).add(event, &own) {
                wake();
            }
            shared.1.notify_all();
        };
        let mut watcher = RecommendedWatcher::new(hear, Config::default().with_event_kinds(EventKindMask::CORE)).ok();
        let (mut is_exact, mut is_out_of_watches) = (!repo.top().join(".gitmodules").exists(), watcher.is_none());
        let mut add = |folder: &Path| {
            let Some(watcher) = watcher.as_mut().filter(|_| !is_out_of_watches) else { return };
            match watcher.watch(folder, RecursiveMode::NonRecursive).map_err(|error| error.kind) {
                Err(ErrorKind::MaxFilesWatch) => is_out_of_watches = true,
                // Its parent tells of a folder that has gone.
                Err(ErrorKind::PathNotFound) => {}
                Err(_) => is_exact = false,
                Ok(()) => is_exact &= folder == cookies || reports_every_change(folder),
            }
        };
        add(cookies);
        let is_exact = repo.each_folder(&mut add) && is_exact && !is_out_of_watches;
        // Other programs need the watches too.
        let watcher = watcher.filter(|_| !is_out_of_watches);
        Self { watcher, heard, cookies: cookies.to_owned(), serial: 0, is_exact, is_out_of_watches }
    }

    /// Frees its watches for the tree that takes its place.
    pub fn release(&mut self) {
        self.watcher = None;
    }

    /// The paths that were touched between the last call and this one. None if there may be more.
    ///
    /// Events come in order, so once that of a new file has come, so have those of all earlier saves.
    pub fn take(&mut self) -> Option<BTreeSet<PathBuf>> {
        self.serial += 1;
        let cookie = self.cookies.join(self.serial.to_string());
        let is_written = self.is_exact && std::fs::write(&cookie, "").is_ok();
        let is_behind = |heard: &mut Heard| is_written && heard.cookie.as_ref() != Some(&cookie);
        let heard = self.heard.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut heard, wait) =
            self.heard.1.wait_timeout_while(heard, COOKIE_PATIENCE, is_behind).unwrap_or_else(PoisonError::into_inner);
        let Heard { paths, has_lost_events, .. } = std::mem::take(&mut *heard);
        let _ = std::fs::remove_file(cookie);
        let is_whole =
            !has_lost_events && !wait.timed_out() && is_written == self.is_exact && paths.len() <= MOST_PATHS;
        is_whole.then_some(paths)
    }
}
