//! Where a project's resident listens. A socket's path has to be short and on a local disk, so it is not in the project.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use impact_selector::{Error, Result};
use rustix::process::{Pid, geteuid};

use crate::suite::recorder;

pub struct Place {
    folder: PathBuf,
    pub socket: PathBuf,
    /// Locked while a resident lives. It has that one's pid and build.
    lock: PathBuf,
}

fn this_build() -> String {
    let binary = recorder::binary().unwrap_or_default();
    let built = binary.metadata().map(|found| (found.len(), found.mtime(), found.mtime_nsec())).unwrap_or_default();
    format!("{} {binary:?} {built:?}", env!("CARGO_PKG_VERSION"))
}

impl Place {
    /// Not under `TMPDIR`, which a terminal and an agent may have set differently.
    pub fn of(root: &Path) -> Self {
        let parent = std::env::var_os("IMPACT_SOCKETS").filter(|it| !it.is_empty()).unwrap_or_else(|| "/tmp".into());
        let folder = Path::new(&parent).join(format!("impact-{}", geteuid().as_raw()));
        let name = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(root.as_os_str().as_encoded_bytes()));
        Self { socket: folder.join(format!("{name}.socket")), lock: folder.join(format!("{name}.lock")), folder }
    }

    /// Whoever can reach the socket can run code as this user.
    fn is_private(&self) -> bool {
        let found = self.folder.symlink_metadata();
        found.is_ok_and(|it| it.is_dir() && it.uid() == geteuid().as_raw() && it.mode() & 0o077 == 0)
    }

    pub fn make(&self) -> Result<()> {
        let _ = fs::DirBuilder::new().mode(0o700).create(&self.folder);
        let hint = "remove it, or set IMPACT_SOCKETS to a short path of your own";
        match self.is_private() {
            false => Err(Error::unable(format!("{} is not a folder of yours alone", self.folder.display()), hint)),
            true if std::os::unix::net::SocketAddr::from_pathname(&self.socket).is_err() => {
                Err(Error::unable(format!("{} is too long a path for a socket", self.socket.display()), hint))
            }
            true => Ok(()),
        }
    }

    /// The living resident, and whether it is of this build.
    pub fn tenant(&self) -> Option<(Pid, bool)> {
        let lock = File::open(Some(&self.lock).filter(|_| self.is_private())?).ok()?;
        lock.try_lock_shared().err()?;
        let text = std::io::read_to_string(lock).ok()?;
        let (pid, build) = text.strip_suffix('\n')?.split_once(' ')?;
        Some((Pid::from_raw(pid.parse().ok()?)?, build == this_build()))
    }

    /// None if another has it, or is looking at it just now.
    pub fn take(&self) -> Option<File> {
        let mut lock = File::options().append(true).create(true).open(&self.lock).ok()?;
        lock.try_lock().ok().filter(|()| lock.metadata().is_ok_and(|it| it.nlink() > 0))?;
        lock.set_len(0)
            .and_then(|()| lock.write_all(format!("{} {}\n", std::process::id(), this_build()).as_bytes()))
            .ok()?;
        let _ = fs::remove_file(&self.socket);
        Some(lock)
    }

    pub fn leave(&self) {
        let _ = (fs::remove_file(&self.socket), fs::remove_file(&self.lock));
    }
}
