//! The lines that the runner's processes append as they go; `ruby/lib/impact_runner/session.rb` writes them.

use std::rc::Rc;

use impact_map_format::Outcome;
use impact_selector::index::{failure_fingerprint, failure_likeness};

use crate::verdict::Try;

const UNMET_EXPECTATION: &str = "RSpec::Expectations::ExpectationNotMetError: ";

#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    pub fingerprint: u64,
    /// As the fingerprint, but blind to sequence numbers and ids.
    pub likeness: u64,
    is_expectation: bool,
    /// The project's own `path:line`s, innermost first.
    pub frames: Vec<String>,
}

impl Failure {
    pub fn of(message: &str, detail: &str) -> Self {
        let (fingerprint, likeness) = (failure_fingerprint(message), failure_likeness(message));
        // Minitest's message for an error holds its backtrace, with the frames of the recorder and the filter.
        let is_ours = |line: &&str| {
            line.contains(":in ") && ["/impact_runner", "/impact_recorder"].iter().any(|it| line.contains(it))
        };
        let message = Vec::from_iter(message.lines().chain(detail.lines()).filter(|line| !is_ours(line))).join("\n");
        let expectation = message.strip_prefix(UNMET_EXPECTATION);
        let (message, is_expectation) = (expectation.unwrap_or(&message).trim().to_owned(), expectation.is_some());
        Self { message, is_expectation, fingerprint, likeness, frames: Vec::new() }
    }

    /// An expectation's place is in the spec, however many helpers lie below; an error's is where it was raised.
    pub fn location(&self, test: &str) -> Option<&String> {
        let is_in_test = |frame: &&String| frame.rsplit_once(':').is_some_and(|(path, _)| path == test);
        self.frames.iter().find(is_in_test).filter(|_| self.is_expectation).or(self.frames.first())
    }
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub run: Try,
    /// The cases of its process in the order in which they began, and its own place among them.
    pub order: Rc<[usize]>,
    pub position: usize,
    pub micros: u64,
    pub failure: Option<Failure>,
    /// Its place in the recording of a boot, if the recorder saw it.
    pub trace: Option<(usize, usize)>,
}

impl Attempt {
    /// The cases that ran before it, and then itself.
    pub fn company(&self) -> &[usize] {
        self.order.get(..=self.position).unwrap_or_default()
    }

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
    /// With the process, and how many cases had begun in it before.
    Result(Item, (u32, usize), Attempt),
    /// A focus, a filter by name or tag, or a dry run has kept cases from running.
    Filtered,
    /// A run at the base has loaded this file of the real working tree.
    Borrowed(String),
    /// A process that began has ended as its framework told it to: its parent, and its status.
    Exited(u32, i32),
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
            "result" => Self::Result(item(fields)?, (number(fields)?, number(fields)?), attempt(fields, root)?),
            "filtered" => Self::Filtered,
            "borrowed" => Self::Borrowed(fields.next()?),
            "exited" => Self::Exited(number(fields)?, number(fields)?),
            "error" => Self::Error(failure(fields, root)?),
            _ => return None,
        })
    }
}

fn number<T: std::str::FromStr>(fields: &mut impl Iterator<Item = String>) -> Option<T> {
    fields.next()?.parse().ok()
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
    let status = fields.next()?;
    let outcome = match status.as_str() {
        "passed" => Outcome::Passed,
        "skipped" | "pending" => Outcome::Skipped,
        "failed" | "retried" => Outcome::Failed,
        _ => return None,
    };
    let run = Try { outcome, is_retried: status == "retried", ..Try::default() };
    let (micros, failure) = (number(fields)?, failure(fields, root));
    Some(Attempt { run, order: Rc::default(), position: 0, micros, failure, trace: None })
}

fn failure(fields: &mut impl Iterator<Item = String>, root: &str) -> Option<Failure> {
    let (message, detail) = (fields.next()?.replace(root, ""), fields.next()?.replace(root, ""));
    Some(Failure { frames: fields.next()?.lines().map(str::to_owned).collect(), ..Failure::of(&message, &detail) })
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
