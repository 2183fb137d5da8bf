//! A patch that comments out the high, safe tests. Bytes are copied as they are, line ends included.
//!
//! It leaves alone a test that is made in a loop, defined under a condition, shared, or on one line with other code,
//! and any file that does not parse, is over 2 MB or nests more than 300 deep.

use std::collections::BTreeMap;
use std::ops::Range;

use impact_selector::text::printable;
use impact_selector::{Error, Result};

use crate::search::Kind;
use crate::{Candidate, Report, Suite};

pub const FILE_NAME: &str = "removal.patch";
const CONTEXT: usize = 3;

/// Lines, counted from 0, with the reason to comment them out.
type Removal = (Range<usize>, String);

pub fn render(suite: &Suite<'_>, report: &Report) -> Result<Vec<u8>> {
    let mut by_file: BTreeMap<&str, Vec<Removal>> = BTreeMap::new();
    for candidate in report.removals() {
        let lines = candidate.lines.iter().map(|lines| *lines.start() as usize - 1..*lines.end() as usize);
        by_file.entry(&candidate.test).or_default().extend(lines.map(|lines| (lines, reason(candidate))));
    }
    let mut patch = Vec::new();
    for (path, mut removals) in by_file {
        let file = suite.project.repo.absolute(path);
        let source = std::fs::read(&file).map_err(Error::io("read", &file))?;
        if suite.members.iter().find(|it| it.path == path).is_none_or(|it| it.file_hash != crate::hash(&source)) {
            return Err(Error::unable(format!("{path} changed while prune was running"), "run the command again"));
        }
        removals.sort_by_key(|(lines, _)| lines.start);
        // Git reads these paths from the top of the repository, wherever it is run.
        let [old, new] = ["a", "b"].map(|side| quoted(&format!("{side}/{}{path}", suite.project.repo.prefix())));
        patch.extend(format!("diff --git {old} {new}\n--- {old}\n+++ {new}\n").bytes());
        write_hunks(&mut patch, &source.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>(), &removals);
    }
    Ok(patch)
}

fn reason(candidate: &Candidate) -> String {
    let relation = if candidate.kind == Kind::Identical { "the same code as" } else { "a subset of the code of" };
    format!("# impact prune: redundant, runs {relation} {}", printable(&candidate.kept_by).trim_end())
}

fn quoted(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    if path.bytes().all(is_plain) {
        return path.to_owned();
    }
    let escape = |byte| if is_plain(byte) || byte == b' ' { char::from(byte).into() } else { format!("\\{byte:03o}") };
    format!("\"{}\"", path.bytes().map(escape).collect::<String>())
}

fn write_hunks(patch: &mut Vec<u8>, lines: &[&[u8]], removals: &[Removal]) {
    let mut added = 0;
    for hunk in removals.chunk_by(|(one, _), (next, _)| next.start <= one.end + 2 * CONTEXT) {
        let start = hunk[0].0.start.saturating_sub(CONTEXT);
        let end = (hunk[hunk.len() - 1].0.end + CONTEXT).min(lines.len());
        let (old, new) = (end - start, end - start + hunk.len());
        patch.extend(format!("@@ -{},{old} +{},{new} @@\n", start + 1, start + 1 + added).bytes());
        added += hunk.len();
        let mut next = start;
        for (range, reason) in hunk {
            let test = &lines[range.clone()];
            let margin = &test[0][..indentation(test[0])];
            let ending: &[u8] = if test[0].ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
            lines[next..range.start].iter().for_each(|line| write_line(patch, b' ', line));
            test.iter().for_each(|line| write_line(patch, b'-', line));
            write_line(patch, b'+', &[margin, reason.as_bytes(), ending].concat());
            test.iter().for_each(|line| write_line(patch, b'+', &commented(line, margin)));
            next = range.end;
        }
        lines[next..end].iter().for_each(|line| write_line(patch, b' ', line));
    }
}

fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

fn commented(line: &[u8], margin: &[u8]) -> Vec<u8> {
    match line {
        b"\n" | b"\r\n" => [margin, b"#", line].concat(),
        _ => line.strip_prefix(margin).map_or_else(|| [b"# ", line].concat(), |rest| [margin, b"# ", rest].concat()),
    }
}

fn write_line(patch: &mut Vec<u8>, mark: u8, line: &[u8]) {
    patch.push(mark);
    patch.extend(line);
    if !line.ends_with(b"\n") {
        patch.extend(b"\n\\ No newline at end of file\n");
    }
}
