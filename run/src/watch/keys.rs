//! Single keys from the terminal, whose modes are put back however the watcher ends.

use std::io::stdin;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp, tcsetattr};

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Again,
    Everything,
    Quit,
}

pub struct Keys {
    modes: Option<Termios>,
    is_lent: bool,
    has_ended: bool,
}

impl Keys {
    pub fn open() -> Self {
        // A job in the background is stopped if it touches the terminal.
        let is_in_background = tcgetpgrp(stdin()).is_ok_and(|group| group != rustix::process::getpgrp());
        let modes = tcgetattr(stdin()).ok().filter(|_| !is_in_background);
        Self { modes, is_lent: true, has_ended: is_in_background }
    }

    pub fn is_terminal(&self) -> bool {
        self.modes.is_some()
    }

    /// While it is lent, the terminal is as it was found, and no key is read.
    pub fn lend(&mut self, is_lent: bool) {
        self.is_lent = is_lent;
        let Some(mut modes) = self.modes.clone() else { return };
        if !is_lent {
            modes.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO);
            modes.special_codes[SpecialCodeIndex::VMIN] = 1;
        }
        let _ = tcsetattr(stdin(), OptionalActions::Now, &modes);
    }

    /// Returns early for a key, a signal, or when `bell` can be read.
    pub fn wait(&mut self, bell: BorrowedFd<'_>, time: Duration) -> Option<Key> {
        let input = stdin();
        let mut watched = vec![PollFd::from_borrowed_fd(bell, PollFlags::IN)];
        watched
            .extend((!self.is_lent && !self.has_ended).then(|| PollFd::from_borrowed_fd(input.as_fd(), PollFlags::IN)));
        poll(&mut watched, time.try_into().ok().as_ref()).ok()?;
        watched.get(1).filter(|it| !it.revents().is_empty())?;
        let mut key = [0];
        self.has_ended = rustix::io::read(&input, &mut key) != Ok(1);
        match key[0] {
            b'f' => Some(Key::Again),
            b'\n' | b'\r' if self.is_terminal() => Some(Key::Again),
            b'a' => Some(Key::Everything),
            // Ctrl-D
            b'q' | 4 => Some(Key::Quit),
            _ => None,
        }
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        self.lend(true);
    }
}
