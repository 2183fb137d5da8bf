//! The process's open files, which its forks share with one another.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};

use rustix::fs::{FileType, OFlags, SeekFrom, Stat};

fn borrow(number: RawFd) -> BorrowedFd<'static> {
    // SAFETY: the process has one thread that runs, so nothing closes the file meanwhile. A call on one that is
    // closed already only fails.
    unsafe { BorrowedFd::borrow_raw(number) }
}

/// All but the three streams.
pub fn open() -> Vec<(RawFd, Stat)> {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    numbers.into_iter().filter(|it| *it > 2).filter_map(|it| Some((it, rustix::fs::fstat(borrow(it)).ok()?))).collect()
}

#[derive(Default)]
pub struct Shared {
    /// Of the files that are being read.
    positions: Vec<(RawFd, u64)>,
    copies_of_output: Vec<RawFd>,
}

impl Shared {
    /// The error says what forks cannot share. `rubys_own` were open from the start.
    pub fn survey(rubys_own: &[RawFd]) -> Result<Self, &'static str> {
        let (mut shared, output) = (Self::default(), rustix::fs::fstat(borrow(1)).ok());
        for (number, found) in open() {
            let flags = rustix::fs::fcntl_getfl(borrow(number)).unwrap_or(OFlags::RDWR);
            match FileType::from_raw_mode(found.st_mode) {
                _ if output.is_some_and(|it| (it.st_dev, it.st_ino) == (found.st_dev, found.st_ino)) => {
                    shared.copies_of_output.push(number);
                }
                FileType::Socket | FileType::Fifo if rubys_own.contains(&number) => {}
                FileType::Socket => return Err("it keeps a connection open"),
                FileType::Fifo => return Err("it keeps a pipe open"),
                FileType::RegularFile if flags.contains(OFlags::APPEND) => {}
                FileType::RegularFile if flags.intersects(OFlags::WRONLY | OFlags::RDWR) => {
                    return Err("it keeps a file open for writing");
                }
                FileType::RegularFile => {
                    shared.positions.extend(rustix::fs::tell(borrow(number)).ok().map(|position| (number, position)));
                }
                _ => {}
            }
        }
        Ok(shared)
    }

    /// `streams` are a caller's three, or none.
    pub fn restore(&self, streams: &[OwnedFd]) {
        for (number, position) in &self.positions {
            let _ = rustix::fs::seek(borrow(*number), SeekFrom::Start(*position));
        }
        let copies =
            streams.get(1).into_iter().flat_map(|output| self.copies_of_output.iter().map(move |it| (*it, output)));
        for (number, stream) in (0..).zip(streams).chain(copies) {
            // SAFETY: both are open, and Ruby's object for `number` goes on as it would after `IO#reopen`.
            unsafe { libc::dup2(stream.as_raw_fd(), number) };
        }
    }
}
