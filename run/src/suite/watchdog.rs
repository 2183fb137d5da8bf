//! A scratch folder, and a shell that removes it and ends the suite if `impact` is killed.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use impact_selector::{Error, Project, Result};
use rustix::process::{Pid, Signal, kill_process_group};

/// Each line of its input is the process to end, if any. The input stops short of `done` only after a kill.
/// Each process is stopped before its children are listed, so that it starts no more. They are also listed before
/// that: if one stops while `impact` is still dying, the kernel hangs up on it, and its children lose their parent.
const SCRIPT: &str = r#"
trap '' INT TERM HUP
while read -r line; do [ "$line" = done ] && exit; suite=$line; done
family() {
  kill "$1" "$2" || return
  echo "$2"
  for child in $(cat /proc/"$2"/task/*/children || pgrep -P "$2"); do family "$1" "$child"; done
}
all=$([ -n "$suite" ] && for member in $(family -0 "$suite"); do family -STOP "$member"; done)
kill -TERM 0 $all; kill -CONT 0 $all
sleep 1
kill -KILL $all
rm -rf "$1" || rm -rf "$1"
kill -KILL 0
"#;

pub struct Watchdog {
    shell: Child,
    folder: PathBuf,
}

fn start_shell(folder: &Path) -> Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "impact-watchdog"]).arg(folder).process_group(0);
    let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    shell.map_err(|error| Error::unable(format!("cannot watch over the tests: {error}"), "check that /bin/sh runs"))
}

impl Watchdog {
    /// `prefix` starts the folder's name.
    pub fn start(project: &Project, prefix: &str) -> Result<Self> {
        // Outside the project if it can be, since many suites empty its `tmp/`.
        let temporary = std::env::temp_dir();
        match Self::start_in(&temporary, prefix) {
            Ok(started) => started,
            Err(_) => Self::start_in(&project.state_folder()?, prefix).map_err(Error::io("write to", &temporary))?,
        }
    }

    /// The shell comes first, so that no kill finds the folder unwatched. The outer error is the folder's.
    fn start_in(parent: &Path, prefix: &str) -> io::Result<Result<Self>> {
        let start = |folder: &Path| match start_shell(folder) {
            Ok(mut shell) => match std::fs::create_dir(folder) {
                Ok(()) => Ok(Ok(Self { shell, folder: folder.to_owned() })),
                Err(error) => shell.kill().and_then(|()| shell.wait()).and(Err(error)),
            },
            Err(error) => Ok(Err(error)),
        };
        Ok(tempfile::Builder::new().prefix(prefix).disable_cleanup(true).make_in(parent, start)?.into_file())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A process group whose members are all ended too, whoever their parents are.
    pub fn group(&self) -> Pid {
        Pid::from_child(&self.shell)
    }

    /// The shell dies with its group, so another takes over first.
    pub fn kill_group(&mut self) -> Result<()> {
        let mut old = std::mem::replace(&mut self.shell, start_shell(&self.folder)?);
        let _ = kill_process_group(Pid::from_child(&old), Signal::KILL);
        // Waiting closes its input, which it must not live to see.
        let _ = old.wait();
        Ok(())
    }

    /// Names the process that is to be ended with its descendants; none once it has been waited for.
    pub fn follow(&self, suite: Option<&Child>) {
        self.tell(&suite.map_or(String::new(), |suite| suite.id().to_string()));
    }

    fn tell(&self, line: &str) {
        // If someone has killed the shell, the suite runs on without it.
        let _ = self.shell.stdin.as_ref().map(|mut input| input.write_all(format!("{line}\n").as_bytes()));
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.folder);
        self.tell("done");
        let _ = self.shell.wait();
    }
}
