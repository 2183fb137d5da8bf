//! The lines that the runner's processes append as they go; `ruby/lib/impact_runner/session.rb` writes them.

use impact_map_format::Outcome;
use impact_selector::index::failure_fingerprint;

const UNMET_EXPECTATION: &str = "RSpec::Expectations::ExpectationNotMetError: ";

#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    pub fingerprint: u64,
    is_expectation: bool,
    /// The project's own `path:line`s, innermost first.
    pub frames: Vec<String>,
}

impl Failure {
    /// An expectation's place is in the spec, however many helpers lie below; an error's is where it was raised.
    pub fn location(&self, test: &str) -> Option<&String> {
        let is_in_test = |frame: &&String| frame.rsplit_once(':').is_some_and(|(path, _)| path == test);
        self.frames.iter().find(is_in_test).filter(|_| self.is_expectation).or(self.frames.first())
    }
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub outcome: Outcome,
    pub micros: u64,
    pub failure: Option<Failure>,
    /// Its place in the recording of a boot, if the recorder saw it.
    pub trace: Option<(usize, usize)>,
}

impl Attempt {
    /// Of its failure; 0 if it has none.
    pub fn fingerprint(&self) -> u64 {
        self.failure.as_ref().map_or(0, |it| it.fingerprint)
    }
}

/// A case as the runner has it.
#[derive(Debug)]
pub struct Item {
    /// Its place in the roster, if it has one.
    pub slot: Option<usize>,
    pub path: String,
    /// Its place among the cases of its file.
    pub index: usize,
    pub line: u32,
    pub name: String,
    pub locator: String,
}

#[derive(Debug)]
pub enum Message {
    /// A process has loaded its tests.
    Began,
    /// It went through all of them.
    Ended,
    /// A file, and the slots that it still has.
    Loaded(String, Vec<usize>),
    /// A file that the others can do without, and its error.
    Unloadable(String, String),
    /// A case that has no slot is going to run.
    Found(Item),
    Result(Item, Attempt),
    /// Something went wrong outside any case.
    Error(Failure),
}

impl Message {
    /// `root` is left out of messages, so that they read the same in any checkout.
    pub fn parse(line: &str, root: &str) -> Option<Self> {
        let mut fields = line.split('\t').map(unescape);
        let fields = &mut fields;
        Some(match fields.next()?.as_str() {
            "began" => Self::Began,
            "ended" => Self::Ended,
            "loaded" => {
                Self::Loaded(fields.next()?, fields.next()?.split(' ').filter_map(|it| it.parse().ok()).collect())
            }
            "unloadable" => Self::Unloadable(fields.next()?, fields.next()?),
            "found" => Self::Found(item(fields)?),
            "result" => Self::Result(item(fields)?, attempt(fields, root)?),
            "error" => Self::Error(failure(fields, root)?),
            _ => return None,
        })
    }
}

fn item(fields: &mut impl Iterator<Item = String>) -> Option<Item> {
    Some(Item {
        slot: fields.next()?.parse().ok(),
        path: fields.next()?,
        index: fields.next()?.parse().ok()?,
        line: fields.next()?.parse().unwrap_or(0),
        name: fields.next()?,
        locator: fields.next()?,
    })
}

fn attempt(fields: &mut impl Iterator<Item = String>, root: &str) -> Option<Attempt> {
    let outcome = match fields.next()?.as_str() {
        "passed" => Outcome::Passed,
        "skipped" | "pending" => Outcome::Skipped,
        "failed" => Outcome::Failed,
        _ => return None,
    };
    Some(Attempt { outcome, micros: fields.next()?.parse().ok()?, failure: failure(fields, root), trace: None })
}

fn failure(fields: &mut impl Iterator<Item = String>, root: &str) -> Option<Failure> {
    let (message, detail) = (fields.next()?.replace(root, ""), fields.next()?.replace(root, ""));
    let fingerprint = failure_fingerprint(&message);
    // Minitest's message for an error holds its backtrace, with the frames of the recorder and the filter.
    let is_ours = |line: &&str| {
        line.contains(":in ") && ["/impact_runner", "/impact_recorder"].iter().any(|it| line.contains(it))
    };
    let lines: Vec<&str> = message.lines().chain(detail.lines()).filter(|line| !is_ours(line)).collect();
    let message = lines.join("\n");
    let expectation = message.strip_prefix(UNMET_EXPECTATION);
    let (message, is_expectation) = (expectation.unwrap_or(&message).trim().to_owned(), expectation.is_some());
    Some(Failure { message, is_expectation, fingerprint, frames: fields.next()?.lines().map(str::to_owned).collect() })
}

fn unescape(field: &str) -> String {
    let (mut plain, mut letters) = (String::with_capacity(field.len()), field.chars());
    while let Some(letter) = letters.next() {
        plain.push(match (letter == '\\').then(|| letters.next()).flatten() {
            Some('t') => '\t',
            Some('n') => '\n',
            escaped => escaped.unwrap_or(letter),
        });
    }
    plain
}
