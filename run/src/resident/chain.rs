//! The checkpoints, from the start of the boot to its end.

use std::net::Shutdown;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use impact_checkpoint::environment::{HELPERS, Variables};
use impact_checkpoint::inputs::Disk;
use impact_checkpoint::messages::{Checkpoint, Identity, Order};
use impact_checkpoint::wire;

use super::status::Pause;

/// Each keeps some tens of megabytes of its own.
const MOST_CHECKPOINTS: usize = 12;
const PATIENCE: Duration = Duration::from_secs(2);

/// A checkpoint ends when this is dropped, once its forks have.
struct Link {
    checkpoint: Checkpoint,
    stream: UnixStream,
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.stream.shutdown(Shutdown::Write);
    }
}

pub struct Chain {
    repository: PathBuf,
    links: Vec<Link>,
    /// Nothing has been lost since a warm-up went as far as it can.
    pub is_complete: bool,
}

impl Chain {
    pub fn new(repository: PathBuf) -> Self {
        Self { repository, links: Vec::new(), is_complete: false }
    }

    pub fn add(&mut self, checkpoint: Checkpoint, stream: UnixStream) {
        let _ = stream.set_write_timeout(Some(PATIENCE));
        // Of the Rubies that a command starts, the last is the suite.
        self.links.retain(|link| link.checkpoint.identity == checkpoint.identity);
        self.links.push(Link { checkpoint, stream });
        if self.links.len() > MOST_CHECKPOINTS {
            let saved = |at: &usize| self.links[*at].checkpoint.seconds - self.links[at - 1].checkpoint.seconds;
            let least = (1..MOST_CHECKPOINTS).min_by(|a, b| saved(a).total_cmp(&saved(b)));
            self.links.remove(least.unwrap_or_default());
        }
    }

    fn retain(&mut self, is_kept: impl Fn(&Checkpoint) -> bool) {
        let last = self.last();
        self.links.retain(|link| is_kept(&link.checkpoint));
        self.is_complete &= self.last() == last;
    }

    pub fn remove(&mut self, pid: u32) {
        self.retain(|checkpoint| checkpoint.pid != pid);
    }

    pub fn keep_to(&mut self, identity: Identity) {
        self.retain(|checkpoint| checkpoint.identity == identity);
    }

    pub fn clear(&mut self) {
        (self.links, self.is_complete) = (Vec::new(), false);
    }

    /// Returns once the checkpoints have ended, but for one whose fork still runs.
    pub fn end(&mut self) {
        self.links.iter().for_each(|link| _ = link.stream.shutdown(Shutdown::Write));
        for link in self.links.drain(..) {
            let _ = link.stream.set_read_timeout(Some(PATIENCE));
            wire::await_end(&link.stream);
        }
    }

    /// Looks at the disk and not at events, which may be late or never come. Gives whether any was dropped.
    pub fn drop_stale(&mut self) -> bool {
        let (mut disk, before) = (Disk::new(&self.repository), self.links.len());
        while self.links.last().is_some_and(|link| link.checkpoint.inputs.first_change(&mut disk).is_some()) {
            self.links.pop();
        }
        self.is_complete &= self.links.len() == before;
        self.links.len() < before
    }

    pub fn last(&self) -> Option<u32> {
        self.links.last().map(|link| link.checkpoint.pid)
    }

    /// Whether the whole chain was made for a process like this one.
    pub fn fits(&self, identity: Identity, variables: &Variables) -> bool {
        self.links
            .last()
            .is_some_and(|it| it.checkpoint.identity == identity && it.checkpoint.environment.suits(variables))
    }

    /// The latest checkpoint that this process would itself come to.
    pub fn choose(&self, identity: Identity, variables: &Variables) -> Option<u32> {
        let helpers = variables.get(std::ffi::OsStr::new(HELPERS)).map(|it| it.to_string_lossy()).unwrap_or_default();
        let mut disk = Disk::new(&self.repository);
        let mut suitable = self.links.iter().rev().map(|link| &link.checkpoint).filter(|it| {
            it.identity == identity
                && it.helper.as_ref().is_none_or(|helper| helpers.split(' ').any(|it| it == helper))
                && it.environment.suits(variables)
        });
        suitable.find(|it| it.inputs.first_change(&mut disk).is_none()).map(|it| it.pid)
    }

    /// A checkpoint that has died shows by the end of the connection among `files`.
    pub fn order(&self, pid: u32, order: &Order, files: &[BorrowedFd<'_>]) {
        let link = self.links.iter().find(|link| link.checkpoint.pid == pid);
        link.inspect(|link| _ = wire::send_with(&link.stream, order, files));
    }

    pub fn describe(&self) -> Vec<Pause> {
        let all = self.links.iter().map(|link| &link.checkpoint);
        all.map(|it| Pause { pid: it.pid, before: it.place.clone(), seconds: it.seconds }).collect()
    }
}
