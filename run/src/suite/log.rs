//! A file that takes all that a suite prints.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use impact_selector::{Error, Result};

pub struct Log {
    path: PathBuf,
    file: File,
}

impl Log {
    /// It starts empty.
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::create(&path).and_then(|_| File::options().append(true).open(&path));
        Ok(Self { file: file.map_err(Error::io("write", &path))?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn take_output_of(&self, process: &mut Command) -> Result<()> {
        let output = || self.file.try_clone().map_err(Error::io("write", &self.path));
        process.stdout(output()?).stderr(output()?);
        Ok(())
    }

    pub fn last_lines(&self, count: usize) -> String {
        let text = String::from_utf8_lossy(&std::fs::read(&self.path).unwrap_or_default()).into_owned();
        let lines: Vec<&str> = text.trim_end().lines().collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }
}
