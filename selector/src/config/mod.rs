//! `impact.toml`. Every setting is optional; `docs/settings.md` lists them.

pub mod jev;
pub mod remote;
pub mod run;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use impact_engine::globs::Globs;
use impact_engine::rank::Weights;
use impact_engine::{Granularity, Settings, Tie};
use serde::Deserialize;

use crate::{Error, Result};

pub const FILE_NAME: &str = "impact.toml";
const LARGEST_FILE: usize = 1 << 20;
/// In characters. The parser's message may quote a value of any length.
const LONGEST_MESSAGE: usize = 400;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The command that runs the suite.
    pub command: Option<Command>,
    /// The folders to trace; none means the whole project.
    pub sources: Vec<String>,
    /// Folders with their own `app/`, `lib/` and tests, beyond those that are recognized by their layout.
    pub roots: Vec<String>,
    pub whole_suite: Globs,
    pub quiet: Globs,
    /// The environment variables whose values may differ from the recording's.
    pub quiet_variables: Globs,
    pub always_run: Globs,
    /// Replaces the usual integration, request and contract folders.
    pub contract_tests: Option<Globs>,
    pub rules: Vec<Tie>,
    pub weights: Weights,
    /// Leaves YJIT and ZJIT on while recording.
    pub keep_jit: bool,
    pub run: run::Settings,
    pub remote: remote::Settings,
    pub jev: jev::Settings,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a command line, or a list of its words")]
pub enum Command {
    Line(String),
    Words(Vec<String>),
}

impl Command {
    pub fn words(&self) -> Vec<String> {
        match self {
            Self::Line(line) => vec!["sh".into(), "-c".into(), line.clone()],
            Self::Words(words) => words.clone(),
        }
    }
}

impl Config {
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(FILE_NAME);
        let mut bytes = Vec::new();
        match File::open(&path).and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes)) {
            Ok(_) => Self::parse(&bytes),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Error::io("read", &path)(error)),
        }
    }

    /// What the engine needs of the settings.
    pub fn selection(&self, granularity: Granularity) -> Settings<'_> {
        Settings {
            granularity,
            whole_suite: Some(&self.whole_suite),
            quiet: Some(&self.quiet),
            always_run: Some(&self.always_run),
            contract_tests: self.contract_tests.as_ref(),
            ties: &self.rules,
            roots: &self.roots,
        }
    }

    pub fn is_contract_test(&self, path: &str) -> bool {
        self.selection(Granularity::default()).is_contract_test(path)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > LARGEST_FILE {
            return Err(Error::usage(format!("{FILE_NAME} is over 1 MB"), "use globs in place of long lists"));
        }
        let line_at =
            |offset: usize, bytes: &[u8]| memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count() + 1;
        let bytes = crate::text::normalize(bytes);
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = line_at(error.valid_up_to(), &bytes);
            Error::usage(format!("{FILE_NAME}, line {line}: this is not UTF-8"), "save the file as UTF-8")
        })?;
        toml::from_str(text).map_err(|error| {
            let line = line_at(error.span().map_or(0, |span| span.start), &bytes);
            Error::usage(
                format!("{FILE_NAME}, line {line}: {}", shortened(&error.message().replace("a sequence", "a list"))),
                "correct that line; docs/settings.md lists every setting",
            )
        })
    }
}

/// Keeps the start, which says what is wrong, and the end, which says what was expected.
fn shortened(message: &str) -> String {
    let letters: Vec<char> = message.chars().collect();
    if letters.len() <= LONGEST_MESSAGE {
        return message.to_owned();
    }
    let (start, end) = (&letters[..LONGEST_MESSAGE / 4], &letters[letters.len() - LONGEST_MESSAGE * 3 / 4..]);
    format!("{}...{}", String::from_iter(start), String::from_iter(end))
}
