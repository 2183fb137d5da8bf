//! The test files that Minitest, Rails or RSpec report as failed in a job's log.

use std::collections::{BTreeMap, BTreeSet};

use impact_selector::{conventions, text};

/// Minitest's account of one test.
#[derive(Default)]
struct Account {
    is_skip: bool,
    class: Option<String>,
    /// The first test file in its location or backtrace.
    file: Option<String>,
}

/// `known` holds the project's test files, by which a runner's absolute paths are understood.
pub fn failed_files(log: &str, known: &BTreeSet<String>) -> BTreeSet<String> {
    let mut reader = Reader { known, failed: BTreeSet::new() };
    let mut open: BTreeMap<&str, Option<Account>> = BTreeMap::new();
    for line in log.lines() {
        let (job, said) = split_line(line);
        reader.read(without_colours(said).trim().trim_start_matches("##[error]").trim(), open.entry(job).or_default());
    }
    open.into_values().for_each(|account| reader.close(account));
    reader.failed
}

/// `job TAB step TAB timestamp text`; a plain log has only the last one or two.
fn split_line(line: &str) -> (&str, &str) {
    let (job, rest) = match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
        [job, _, rest] => (job, rest),
        _ => ("", line),
    };
    let rest = rest.trim_start_matches('\u{feff}');
    let (first, said) = rest.split_once(' ').unwrap_or((rest, ""));
    let is_timestamp = first.starts_with(|letter: char| letter.is_ascii_digit()) && first.ends_with('Z');
    (job, if is_timestamp { said } else { rest })
}

/// `gh` may have spelled the escape character out as `^[`.
fn without_colours(line: &str) -> String {
    let line = line.replace("^[[", "\x1b[");
    let mut pieces = line.split("\x1b[");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |plain, piece| plain + piece.split_once(char::is_alphabetic).map_or("", |(_, rest)| rest))
}

/// The path in `path.rb:12` or `path.rb[1:2]`.
fn located(text: &str) -> Option<&str> {
    let is_place = |rest: &str| {
        let number = rest.strip_prefix([':', '[']).or(rest.strip_prefix("\\["));
        number.is_some_and(|number| number.starts_with(|letter: char| letter.is_ascii_digit()))
    };
    let end = text.match_indices(".rb").map(|(at, _)| at + ".rb".len()).find(|end| is_place(&text[*end..]))?;
    Some(text[..end].trim_start_matches(['\'', '"']))
}

/// The file in the command that Rails or RSpec gives for running a failed test again.
fn rerun_file(line: &str) -> Option<&str> {
    let command = line.trim_start_matches("bundle exec ").trim_start_matches("bin/");
    located(["rails test ", "test ", "rspec "].iter().find_map(|runner| command.strip_prefix(runner))?)
}

struct Reader<'a> {
    known: &'a BTreeSet<String>,
    failed: BTreeSet<String>,
}

impl Reader<'_> {
    fn read(&mut self, line: &str, open: &mut Option<Account>) {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let heading = line.split_once(") ").filter(|(number, _)| is_number(number)).map_or(line, |(_, rest)| rest);
        if matches!(heading, "Failure:" | "Error:" | "Skipped:") {
            self.close(open.replace(Account { is_skip: heading == "Skipped:", ..Account::default() }));
        } else if line.contains(" runs, ") && line.contains(" assertions, ") {
            self.close(open.take());
        } else if let Some(path) = line.strip_prefix("An error occurred while loading ") {
            self.failed.extend(self.test_file(path.trim_end_matches('.')));
        } else if let Some(path) = rerun_file(line) {
            match (self.test_file(path), open.take()) {
                (_, Some(Account { is_skip: true, .. })) => {}
                (Some(file), _) => _ = self.failed.insert(file),
                (None, account) => self.close(account),
            }
        } else if let Some(account) = open {
            let place = if account.class.is_some() {
                line
            } else if let Some((class, rest)) = line.split_once('#') {
                account.class = Some(class.to_owned());
                rest.rsplit_once(" [").map_or("", |(_, place)| place)
            } else {
                // Some other tool's "Error:".
                *open = None;
                return;
            };
            account.file = account.file.take().or_else(|| self.test_file(located(place)?));
        }
    }

    fn close(&mut self, account: Option<Account>) {
        let Some(account) = account.filter(|account| !account.is_skip) else { return };
        self.failed.extend(account.file.or_else(|| self.file_of_class(&account.class?)));
    }

    /// For a failure whose location is in a helper.
    fn file_of_class(&self, class: &str) -> Option<String> {
        let name = class.rsplit("::").next()?;
        let named: Vec<_> = self.known.iter().filter(|path| text::camelize(text::stem(path)) == name).collect();
        let is_in_namespace = |path: &&&String| text::camelize(path.trim_end_matches(".rb")).ends_with(class);
        named.iter().filter(is_in_namespace).min_by_key(|path| path.len()).or(named.first()).map(|it| (*it).clone())
    }

    fn test_file(&self, reported: &str) -> Option<String> {
        let path = reported.trim_start_matches("./");
        let endings = || std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
        if let Some(known) = endings().find(|ending| self.known.contains(*ending)) {
            return Some(known.to_owned());
        }
        let in_project = if path.starts_with('/') {
            endings().find(|ending| ending.starts_with("test/") || ending.starts_with("spec/"))?
        } else {
            path
        };
        let is_own = !path.contains("/gems/") && crate::entries::project_path(in_project).is_ok();
        (is_own && conventions::is_test(in_project)).then(|| in_project.to_owned())
    }
}
