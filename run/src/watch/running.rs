//! One run: this same command line, with `--once`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use impact_selector::{Error, Result};
use rustix::process::{Pid, Signal, kill_process};

use crate::suite::recorder;

/// How long a cancelled suite has to wind up. A second signal ends it at once.
const GRACE: Duration = Duration::from_millis(300);

pub struct Running {
    child: Child,
    written: PathBuf,
}

/// For the run's own process.
pub fn end_with_watcher() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::TERM));
}

impl Running {
    pub fn start(scratch: &Path, is_everything: bool, has_input: bool) -> Result<Self> {
        let (written, binary) = (scratch.join("written"), recorder::binary()?);
        let mut own: Vec<OsString> = vec!["watch".into(), "--once".into(), written.clone().into()];
        own.extend(is_everything.then(|| "--everything".into()));
        let mut command = Command::new(&binary);
        command.args(own).args(std::env::args_os().skip(2));
        let child = command.stdin(if has_input { Stdio::inherit() } else { Stdio::null() }).spawn();
        Ok(Self { child: child.map_err(Error::io("start", &binary))?, written })
    }

    /// The files that the suite wrote, once it is over.
    pub fn ended(&mut self) -> Option<Vec<String>> {
        if matches!(self.child.try_wait(), Ok(None)) {
            return None;
        }
        let list = std::fs::read_to_string(&self.written).unwrap_or_default();
        let _ = std::fs::remove_file(&self.written);
        Some(list.split('\0').map(str::to_owned).collect())
    }

    pub fn cancel(mut self) -> Vec<String> {
        let mut due = Instant::now();
        loop {
            if let Some(written) = self.ended() {
                return written;
            }
            if Instant::now() >= due {
                let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
                due += GRACE;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
