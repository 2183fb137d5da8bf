//! Takes the resident's connections. It answers for the files itself, so that no boot holds up a selection.

use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use impact_checkpoint::messages::Call;
use impact_checkpoint::wire;

use super::scanner::Scanner;

const PATIENCE: Duration = Duration::from_secs(2);

pub struct Visit {
    pub call: Call,
    pub stream: UnixStream,
    pub files: Vec<OwnedFd>,
}

/// `pass_on` gets all calls, in the order in which they connected.
pub fn listen(listener: &UnixListener, scanner: &Arc<Mutex<Scanner>>, pass_on: impl Fn(Visit)) {
    for stream in listener.incoming() {
        match stream.and_then(read) {
            Ok(visit) => pass_on(answer(visit, scanner)),
            // The process may be out of files for now.
            Err(_) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

fn read(stream: UnixStream) -> std::io::Result<Visit> {
    stream.set_read_timeout(Some(PATIENCE)).and_then(|()| stream.set_write_timeout(Some(PATIENCE)))?;
    let (call, files) = wire::receive_with(&stream)?;
    stream.set_read_timeout(None)?;
    Ok(Visit { call, stream, files })
}

fn answer(visit: Visit, scanner: &Mutex<Scanner>) -> Visit {
    if let Call::Differences(base) = &visit.call {
        let mut scanner = scanner.lock().unwrap_or_else(PoisonError::into_inner);
        let view = scanner.is_exact().then(|| scanner.view(Some(base)).ok()).flatten();
        let _ = wire::send(&visit.stream, &view.map(|view| &view.differences));
    }
    visit
}
