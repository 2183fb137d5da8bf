//! Statements, methods and local variables, as far as indentation and single lines show them.

/// How far from a line the rest of an idiom is looked for.
const NEARBY_LINES: usize = 30;

#[derive(Clone, Copy)]
pub enum Extent {
    Statement,
    /// After a guard clause, all that follows computes the value.
    RestOfBody,
}

/// Each line's indent and its code, which is empty for a comment.
pub struct Lines<'a>(Vec<(usize, &'a str)>);

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let split = |line: &'a str| {
            let code = line.trim_ascii_start();
            (line.len() - code.len(), if code.starts_with('#') { "" } else { code.trim_ascii_end() })
        };
        Self(text.lines().map(split).collect())
    }

    pub fn code(&self, index: usize) -> &'a str {
        self.0[index].1
    }

    /// Leaves out the lines that cannot do anything.
    pub fn all_code(&self) -> impl DoubleEndedIterator<Item = (usize, &'a str)> {
        self.code_in(0..self.0.len())
    }

    pub fn code_in(&self, range: std::ops::Range<usize>) -> impl DoubleEndedIterator<Item = (usize, &'a str)> {
        range.map(|index| (index, self.code(index))).filter(|(_, code)| !matches!(*code, "" | "end"))
    }

    /// The nearby lines before this one, nearest first, as far as the start of its method.
    pub fn above(&self, index: usize) -> impl Iterator<Item = (usize, &'a str)> {
        self.code_in(index.saturating_sub(NEARBY_LINES)..index).rev().take_while(|(_, code)| !code.starts_with("def "))
    }

    /// The nearby lines that belong to this one.
    pub fn below(&self, index: usize, extent: Extent) -> impl Iterator<Item = (usize, &'a str)> {
        self.code_in(index + 1..self.end_within(index, extent, NEARBY_LINES) + 1)
    }

    pub fn end_of(&self, index: usize, extent: Extent) -> usize {
        self.end_within(index, extent, usize::MAX)
    }

    fn end_within(&self, index: usize, extent: Extent, most: usize) -> usize {
        let continues = |code: &str| {
            [".", "&.", "}", ")", "]", "end", "els", "when ", "rescue", "ensure"].iter().any(|it| code.starts_with(it))
        };
        let belongs = |(indent, code): &&(usize, &str)| match (indent.cmp(&self.0[index].0), extent) {
            _ if code.is_empty() => true,
            (std::cmp::Ordering::Equal, Extent::Statement) => continues(code),
            (order, _) => order.is_ge(),
        };
        index + self.0[index + 1..].iter().take(most).take_while(belongs).count()
    }

    /// The first line of the statement that this one continues, or else itself.
    pub fn start_of(&self, index: usize) -> usize {
        let goes_on = |(_, code): &(usize, &str)| {
            code.ends_with([',', '(', '[', '\\', '=', '+']) || code.ends_with("&&") || code.ends_with(" ||")
        };
        self.above(index).take_while(goes_on).last().map_or(index, |(first, _)| first)
    }

    pub fn is_in_method(&self, index: usize) -> bool {
        let mut indent = self.0[index].0;
        self.code_in(index.saturating_sub(NEARBY_LINES)..index).rev().any(|(outer, code)| {
            let encloses = self.0[outer].0 < indent;
            indent = indent.min(self.0[outer].0);
            encloses && code.starts_with("def ")
        })
    }

    /// The earlier lines that compute the local variables which this statement uses, and so on.
    pub fn feeders(&self, index: usize) -> Vec<usize> {
        let words_of = |first: usize| {
            let code = std::iter::once(self.code(first)).chain(self.below(first, Extent::Statement).map(|it| it.1));
            code.flat_map(words)
        };
        let (mut wanted, mut feeders) = (Vec::new(), Vec::new());
        for (earlier, code) in self.above(index) {
            let mut given = locals_given_by(code).peekable();
            if given.peek().is_some() && wanted.is_empty() {
                wanted.extend(words_of(index));
            }
            if given.any(|name| wanted.contains(&name)) {
                feeders.push(earlier);
                wanted.extend(words(code));
            }
        }
        feeders
    }
}

/// The variables that a line assigns to, adds to or opens a block with.
fn locals_given_by(code: &str) -> impl Iterator<Item = &str> {
    let (name, rest) = leading_name(code);
    let targets = if rest.starts_with(", ") {
        code.split_once(" = ").map(|(targets, _)| targets)
    } else {
        [" = ", " += ", " << ", " ||= ", "["].iter().any(|how| rest.starts_with(how)).then_some(name)
    };
    let parameters = code.strip_suffix('|').and_then(|code| code.rsplit_once(" |")).map(|(_, parameters)| parameters);
    let is_local = |word: &&str| word.starts_with(|letter: char| letter.is_ascii_lowercase());
    targets.into_iter().chain(parameters).flat_map(words).filter(is_local)
}

fn is_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Names, with their `@` or `$`.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter| !is_name(letter) && !matches!(letter, '@' | '$')).filter(|word| !word.is_empty())
}

/// Splits `@name`, `@@name`, `$name` or `name` off the start of some code.
pub fn leading_name(code: &str) -> (&str, &str) {
    let name = code.trim_start_matches(['@', '$']);
    code.split_at(code.len() - name.trim_start_matches(is_name).len())
}

pub fn method_name(code: &str) -> &str {
    code.split(|letter| !is_name(letter) && !matches!(letter, '?' | '!')).next().unwrap_or_default()
}

pub fn defined_name(line: &str) -> Option<&str> {
    line.split_once("def ").map(|(_, rest)| method_name(rest.trim_start_matches("self.")))
}

pub fn has_any(code: &str, words: &[&str]) -> bool {
    words.iter().any(|word| code.contains(word))
}
