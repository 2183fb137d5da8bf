//! `impact watch`: a run after each save. Each run is a process of its own, so that it can be cancelled at any point.

mod events;
mod keys;
mod outputs;
mod running;
mod saves;

use std::collections::BTreeSet;
use std::time::Duration;

use impact_selector::{Error, Project, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub use self::events::{Cause, Event};
use self::keys::{Key, Keys};
use self::outputs::Outputs;
use self::running::Running;
pub use self::running::end_with_watcher;
use self::saves::Saves;
use crate::resident::{News, Resident};
use crate::suite::Signals;
use crate::warm;

const PAUSE_WHILE_RUNNING: Duration = Duration::from_millis(30);
const PAUSE_WHILE_IDLE: Duration = Duration::from_millis(250);

/// If `lends_terminal`, a run has the keyboard, for a debugger.
pub fn watch(
    project: &Project,
    command: &[String],
    lends_terminal: bool,
    tell: &dyn Fn(&Event<'_>) -> Result<()>,
) -> Result<()> {
    warm::check(project, command)?;
    let scratch = tempfile::tempdir().map_err(Error::io("write to", &std::env::temp_dir()))?;
    let mut saves = Saves::watch(project, scratch.path())?;
    tell(&Event::Booting)?;
    let (resident, is_new) = Resident::start(project, None)?;
    let mut hold = resident.hold(is_new);
    let mut warnings = BTreeSet::from_iter(warm::prepare(&resident, project, command)?);
    warnings.extend(saves.is_out_of_watches().then(|| News::OutOfWatches.to_string()));
    warnings.iter().try_for_each(|message| tell(&Event::Warning { message }))?;

    let (signals, mut keys, mut outputs) = (Signals::catch(), Keys::open(), Outputs::default());
    let (mut next, mut running) = (Some(Cause::Start), None::<Running>);
    loop {
        if let Some(cause) = next.take() {
            if let Some(outdated) = running.take() {
                outputs.end_run(outdated.cancel());
                tell(&Event::Cancelled)?;
            }
            if let Ok((resident, true)) = Resident::start(project, None) {
                hold = resident.hold(true);
            }
            tell(&Event::Started(&cause))?;
            keys.lend(lends_terminal);
            running = Some(Running::start(scratch.path(), matches!(cause, Cause::Everything), lends_terminal)?);
        }
        let key = keys.wait(saves.bell(), if running.is_some() { PAUSE_WHILE_RUNNING } else { PAUSE_WHILE_IDLE });
        if signals.is_waiting() || key == Some(Key::Quit) || has_no_reader() {
            running.map(Running::cancel);
            drop(hold);
            return Ok(());
        }
        let ended = running.as_mut().and_then(Running::ended);
        let mut saved = saves.settled(ended.is_some())?;
        match running {
            Some(_) => saved = outputs.sift(saved, &saves),
            None => outputs.note_saves(&saved),
        }
        if let Some(written) = ended {
            (running, _) = (None, saved.append(&mut outputs.end_run(written)));
            keys.lend(false);
            tell(&Event::Waiting { has_keys: keys.is_terminal() })?;
        }
        next = match key {
            Some(Key::Everything) => Some(Cause::Everything),
            _ if !saved.is_empty() => Some(Cause::Saved(saved)),
            Some(Key::Again) => Some(Cause::Again),
            _ => None,
        };
    }
}

fn has_no_reader() -> bool {
    let output = std::io::stdout();
    let mut watched = [PollFd::new(&output, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}
