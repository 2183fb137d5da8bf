//! Which steps a step definition may match, as far as the plain words of its pattern tell. One reading holds for a
//! regular expression, a Cucumber expression and Cucumber 2's strings, so none of them has to be run.

/// The words, in lower case, that every matching step has.
pub struct Pattern(Vec<String>);

impl Pattern {
    pub fn new(source: &str) -> Self {
        let words = pieces(source.trim_start_matches('^').trim_end_matches('$')).unwrap_or_default().into_iter();
        Self(words.filter(|word| word.chars().all(|it| it.is_ascii_alphanumeric())).map(str::to_lowercase).collect())
    }

    pub fn may_match(&self, step: &str) -> bool {
        let step = step.to_lowercase();
        self.0.iter().all(|word| step.contains(word))
    }
}

/// Splits at the spaces outside any brackets. None if a match may lack any piece, or the brackets cannot be followed.
fn pieces(source: &str) -> Option<Vec<&str>> {
    let (mut pieces, mut start, mut groups, mut classes) = (Vec::new(), 0, 0u32, 0u32);
    let mut letters = source.char_indices();
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => _ = letters.next(),
            '[' => classes += 1,
            ']' => classes = classes.checked_sub(1)?,
            _ if classes > 0 => {}
            '(' | '{' => groups += 1,
            ')' | '}' => groups = groups.checked_sub(1)?,
            // It begins a comment under the `x` option.
            '#' => return None,
            '|' if groups == 0 => return None,
            ' ' if groups == 0 => pieces.push(&source[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    pieces.push(&source[start..]);
    // Under that option, too, a quantifier after a space is of the letter before it.
    let is_quantified = pieces.iter().any(|piece| piece.starts_with(['?', '*']));
    (groups == 0 && classes == 0 && !is_quantified).then_some(pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_may_match_what_it_does_match_and_little_else() {
        let patterns = [
            r"^I (?:have|own) (\d+) red cucumbers?$",
            r"i HAVE {int} red/green cucumber(s)",
            r"I have $count red $things",
            r"I have [^ (x y]+ red( or blue and more)? .*",
            r"I have 2 red (green\) ones )?cucumbers",
        ];
        for pattern in patterns {
            assert!(Pattern::new(pattern).may_match("I have 2 red cucumbers"), "{pattern}");
            assert!(!Pattern::new(pattern).may_match("the shop opens"), "{pattern}");
        }
        for pattern in ["one two|the shop", "(?x) the # no more", "the shops ?", "a [b (c] d e) f", ".*"] {
            assert!(Pattern::new(pattern).may_match("the shop"), "{pattern}");
        }
    }
}
