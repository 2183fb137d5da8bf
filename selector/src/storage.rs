//! Writing files so that a kill, a full disk or another command never leaves half of one.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use tempfile::{Builder, TempPath};

use crate::{Error, Result};

const MODE: u32 = 0o666;

/// The time that stored things are stamped with.
pub fn seconds_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces a file so that a reader, or a crash, sees either all of the old one or all of the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = folder_of(path);
    let write = || {
        std::fs::create_dir_all(folder)?;
        let draft = draft_named_late(folder, bytes).or_else(|_| draft(folder, bytes))?;
        draft.persist(path).map_err(|error| error.error)
    };
    write().map_err(Error::io("write", path))
}

fn fill(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)?;
    file.sync_data()
}

fn draft(folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let file = Builder::new().permissions(Permissions::from_mode(MODE)).tempfile_in(folder)?;
    fill(file.as_file(), bytes)?;
    Ok(file.into_temp_path())
}

/// A kill while it is written leaves nothing behind. Not every file system can do this.
#[cfg(target_os = "linux")]
fn draft_named_late(folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::os::fd::AsRawFd;

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(MODE))?);
    fill(&file, bytes)?;
    let nameless = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| Ok(rustix::fs::linkat(CWD, &nameless, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    Ok(Builder::new().make_in(folder, link)?.into_temp_path())
}

#[cfg(not(target_os = "linux"))]
fn draft_named_late(_: &Path, _: &[u8]) -> io::Result<TempPath> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Keeps other commands from changing the file, or those beside it, while the result is held.
/// The lock is on the folder and ends with the process, so a kill leaves none behind.
pub fn lock_beside(path: &Path) -> Result<File> {
    let folder = folder_of(path);
    File::open(folder).and_then(|it| it.lock().map(|()| it)).map_err(Error::io("lock", folder))
}
