//! Which lines count for coverage. Only the project's own Ruby can say, since that differs between versions.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use impact_selector::{Error, Result};
use impact_syntax::lines;

const SCRIPT: &str = include_str!("executable.rb");

pub type LineSet = BTreeSet<u32>;

pub struct Layout {
    pub counted: LineSet,
    /// The recorder does not note the lines that a file runs as it loads, so those are worked out from these.
    pub stretches: Vec<(Sign, Vec<u32>)>,
}

/// What shows that a stretch of lines outside any method has run.
#[derive(Clone, Copy)]
pub enum Sign {
    FileLoaded,
    /// Under a condition: one of them has run, as a `def` has if its method has.
    AnyRan,
    /// The block that opens on this line was entered while its own file loaded.
    BlockEntered(u32),
    /// Under a condition in such a block: one of them opens another that was.
    AnyEntered,
}

impl Layout {
    fn parse(answer: &str) -> Option<Self> {
        fn numbers<All: FromIterator<u32>>(words: &str) -> Option<All> {
            words.split_whitespace().map(|number| number.parse().ok()).collect()
        }
        let stretch = |words: &str| {
            let (sign, lines) = words.split_once(' ')?;
            let sign = match sign {
                "file" => Sign::FileLoaded,
                "any" => Sign::AnyRan,
                "own" => Sign::AnyEntered,
                _ => Sign::BlockEntered(sign.strip_prefix("block")?.parse().ok()?),
            };
            Some((sign, numbers(lines)?))
        };
        let mut parts = answer.split(';');
        Some(Self { counted: numbers(parts.next()?)?, stretches: parts.map(stretch).collect::<Option<_>>()? })
    }
}

/// For each source; None for one that does not compile.
pub fn of(sources: &[&[u8]], folder: &Path) -> Result<Vec<Option<Layout>>> {
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let fail = |cause: String| {
        Error::unable(format!("cannot ask Ruby which lines count: {cause}"), "put the project's `ruby` on PATH")
    };
    let output = ask_ruby(sources, folder).map_err(|error| fail(error.to_string()))?;
    let answers: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(Layout::parse).collect();
    if answers.len() != sources.len() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(fail(complaint.lines().next().map_or_else(|| output.status.to_string(), str::to_owned)));
    }
    Ok(answers)
}

fn ask_ruby(sources: &[&[u8]], folder: &Path) -> io::Result<std::process::Output> {
    let mut ruby = Command::new("ruby");
    ruby.args(["--disable-gems", "-e", SCRIPT]).current_dir(folder).env_remove("RUBYOPT");
    let mut ruby = ruby.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut input = ruby.stdin.take().expect("it is a pipe");
    std::thread::scope(|scope| {
        // If Ruby ends early, its answers are too few.
        scope.spawn(move || sources.iter().try_for_each(|it| writeln!(input, "{}", it.len()).and(input.write_all(it))));
        ruby.wait_with_output()
    })
}

/// All but blank lines and comments, which is what SimpleCov counts in a file that is never loaded.
pub fn by_looks(source: &[u8]) -> LineSet {
    let is_code = |line: &[u8]| line.trim_ascii().first().is_some_and(|first| *first != b'#');
    (1..).zip(lines::split(source)).filter(|(_, line)| is_code(line)).map(|(number, _)| number).collect()
}

/// Takes out the lines between two `# :nocov:` comments.
pub fn without_skipped(mut counted: LineSet, source: &[u8]) -> LineSet {
    let mut is_skipping = false;
    for (number, line) in (1..).zip(lines::split(source)) {
        is_skipping ^= line.trim_ascii().strip_prefix(b"#").is_some_and(|it| it.trim_ascii().starts_with(b":nocov:"));
        if is_skipping {
            counted.remove(&number);
        }
    }
    counted
}
