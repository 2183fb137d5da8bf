//! A feature file as an outline: the feature and its rules are groups, and each scenario, or row of examples, a case.
//! Indentation and comments are layout. Any other line counts, so that what Cucumber cannot parse is seen to differ.

pub mod patterns;

use impact_model::conventions::{BACKGROUND, FEATURE, RULE, SCENARIO};
use impact_model::{Argument, Outline, Symbol, SymbolKind};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const FENCES: [&str; 2] = ["\"\"\"", "```"];
/// Comments that Cucumber obeys, before the feature.
const DIRECTIVES: [&str; 2] = ["language", "encoding"];

/// What the coming lines belong to.
#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Start,
    /// The free text under a feature or a rule.
    Description,
    /// The last symbol's.
    Steps,
    /// A table of examples, with the hash of all that its rows share.
    Examples { shared: u64, has_heading: bool },
    /// A feature in another language. Its keywords are not known here, so it is one symbol.
    Foreign,
}

#[derive(Default)]
struct Builder<'a> {
    symbols: Vec<Symbol>,
    section: Section,
    /// The feature or rule that is open.
    group: usize,
    /// A hash of the tags that wait for their heading, or 0.
    tags: u64,
    /// The scenario whose examples are under way. Its rows stand in its place.
    template: Option<Symbol>,
    /// What opened the doc string that is under way, and its indentation.
    fence: Option<(&'a str, usize)>,
}

/// `source` has LF line ends.
pub fn outline(source: &[u8]) -> Outline {
    // Only a directive can make sense of other bytes.
    let Ok(text) = str::from_utf8(source) else { return Outline::opaque() };
    let mut builder = Builder { symbols: vec![Symbol::file()], ..Builder::default() };
    text.lines().zip(1..).for_each(|(line, number)| builder.read(line, number));
    let doubtful = builder.fence.is_some() || builder.tags != 0;
    Outline { symbols: builder.symbols, doubtful }
}

fn mix(hash: u64, text: &str) -> u64 {
    xxh3_64_with_seed(text.as_bytes(), hash)
}

/// A table's row with one space on each side of a cell, as `frameworks/cucumber.rb` names it too.
fn without_padding(row: &str) -> String {
    Vec::from_iter(row.split('|').map(str::trim_ascii)).join(" | ").trim_ascii().to_owned()
}

impl<'a> Builder<'a> {
    fn read(&mut self, line: &'a str, number: u32) {
        let text = line.trim_ascii();
        if let Some((fence, indentation)) = self.fence {
            self.fence = self.fence.filter(|_| !text.starts_with(fence));
            let own = line.len() - line.trim_ascii_start().len();
            return self.add(&line[own.min(indentation)..], number);
        }
        let heading = text.split_once(':').map(|(keyword, name)| (keyword, name.trim_ascii()));
        match (self.section, heading) {
            (Section::Foreign, _) => self.add(line, number),
            _ if text.is_empty() => {}
            (Section::Start, Some((comment, _))) if text.starts_with('#') => {
                if DIRECTIVES.contains(&comment[1..].trim_ascii()) {
                    self.add(text, number);
                }
            }
            _ if text.starts_with('#') => {}
            _ if text.starts_with('@') => self.tags = mix(self.tags, text),
            (Section::Start, _) => {
                let is_english = matches!(heading, Some(("Feature" | "Business Need" | "Ability", _)));
                self.open_group(FEATURE, heading.map_or("", |(_, name)| name), number);
                if !is_english {
                    self.section = Section::Foreign;
                    self.add(text, number);
                }
            }
            (_, Some(("Rule", name))) => self.open_group(RULE, name, number),
            (_, Some(("Background", _))) => self.open_steps(BACKGROUND, None, number),
            (_, Some(("Scenario" | "Example" | "Scenario Outline" | "Scenario Template", name))) => {
                self.open_steps(SCENARIO, Some(name), number)
            }
            (_, Some(("Examples" | "Scenarios", _))) if self.has_scenario() => self.open_examples(),
            _ => self.read_content(line, number),
        }
    }

    fn read_content(&mut self, line: &'a str, number: u32) {
        let text = line.trim_ascii();
        let row = text.starts_with('|').then(|| without_padding(text));
        // Tags belong before a heading, so Cucumber refuses the file.
        if self.tags != 0 {
            self.symbols[0].head.hash ^= std::mem::take(&mut self.tags);
        }
        match (self.section, row) {
            (Section::Description, _) => {}
            (Section::Examples { shared, has_heading: true }, Some(row)) => self.add_row(shared, &row, number),
            (Section::Examples { has_heading: true, .. }, None) => {
                self.symbols[0].head.hash = mix(self.symbols[0].head.hash, text);
            }
            (Section::Examples { shared, .. }, row) => {
                let shared = mix(shared, row.as_deref().unwrap_or(text));
                self.section = Section::Examples { shared, has_heading: row.is_some() };
            }
            (_, row) => {
                let fence = FENCES.into_iter().find(|fence| text.starts_with(fence));
                self.fence = fence.map(|fence| (fence, line.len() - line.trim_ascii_start().len()));
                self.add(row.as_deref().unwrap_or(text), number);
            }
        }
    }

    fn has_scenario(&self) -> bool {
        self.template.is_some() || self.symbols.last().is_some_and(|last| last.name == SCENARIO)
    }

    fn open_group(&mut self, name: &str, title: &str, number: u32) {
        self.group = usize::from(name == RULE);
        self.open(SymbolKind::Block, name, Some(title), number);
        (self.group, self.section) = (self.symbols.len() - 1, Section::Description);
    }

    fn open_steps(&mut self, name: &str, title: Option<&str>, number: u32) {
        self.open(SymbolKind::Statement, name, title, number);
        self.section = Section::Steps;
    }

    fn open(&mut self, kind: SymbolKind, name: &str, title: Option<&str>, number: u32) {
        let mut symbol = Symbol {
            kind,
            parent: self.group as u32,
            name: name.to_owned(),
            arguments: Vec::from_iter(title.map(|title| Argument::Text(title.to_owned()))),
            whole_lines: true,
            ..Symbol::default()
        };
        (symbol.head.hash, self.template) = (std::mem::take(&mut self.tags), None);
        self.push(symbol, number);
    }

    fn open_examples(&mut self) {
        self.template = self.template.take().or_else(|| self.symbols.pop());
        let steps = self.template.as_ref().map_or(0, |template| template.head.hash);
        let shared = xxh3_64_with_seed(&std::mem::take(&mut self.tags).to_le_bytes(), steps);
        self.section = Section::Examples { shared, has_heading: false };
    }

    fn add_row(&mut self, shared: u64, row: &str, number: u32) {
        let Some(mut symbol) = self.template.clone() else { return };
        symbol.arguments = vec![Argument::Text(format!("{} {row}", symbol.literal().unwrap_or_default()))];
        symbol.head.hash = mix(shared, row);
        self.push(symbol, number);
    }

    fn push(&mut self, symbol: Symbol, number: u32) {
        self.symbols.push(Symbol { first_line: number, ..symbol });
        self.stretch(number);
    }

    /// Adds a line to the last symbol. All of it is head, as an edited background has to count as a statement.
    fn add(&mut self, text: &str, number: u32) {
        if let Some(last) = self.symbols.last_mut() {
            last.head.hash = mix(last.head.hash, text);
        }
        self.stretch(number);
    }

    /// Makes the last symbol, and the groups around it, end at a line.
    fn stretch(&mut self, number: u32) {
        let mut index = self.symbols.len() - 1;
        while index > 0 {
            self.symbols[index].last_line = number;
            index = self.symbols[index].parent as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::{self, Difference};

    const CART: &str = r#"Feature: Cart
  Buyers keep things in it.

  Background:
    Given a cart

  Scenario: Note
    When I write
      """
      Scenario: none
        # kept
      """

  Rule: Sums
    Scenario Outline: Total
      Then it is <sum>

      Examples:
        | sum |
        | 1   |

      @slow
      Examples:
        | sum |
        | 2   |
"#;

    /// The titles of what differs after an edit.
    fn edited(text: &str, old: &str, new: &str) -> String {
        assert!(text.contains(old), "{old}");
        let [old, new] = [text, &text.replacen(old, new, 1)].map(|text| outline(text.as_bytes()));
        assert!(new.is_well_formed());
        let title = |symbol: &Symbol| symbol.literal().unwrap_or(&symbol.name).to_owned();
        let differences = diff::differences(&old, &new, &diff::matches(&old, &new)).into_iter().map(|it| match it {
            Difference::Removed(at) => format!("-{}", title(&old.symbols[at])),
            Difference::Added(at) => format!("+{}", title(&new.symbols[at])),
            Difference::Modified { new: 0, .. } => "the file".to_owned(),
            Difference::Modified { new: at, .. } => title(&new.symbols[at]),
        });
        Vec::from_iter(differences).join(", ")
    }

    #[test]
    fn an_edit_is_of_the_scenarios_and_rows_that_have_the_line() {
        let edits = [
            ("keep things", "hold things", ""),
            ("    Given a cart", "# first\nGiven a cart", ""),
            ("| 1   |", "|1|", ""),
            ("a cart", "no cart", "background"),
            ("Scenario: none", "Scenario: some", "Note"),
            ("  # kept", "# kept", "Note"),
            ("  Scenario: Note", "@wip\nScenario: Note", "Note"),
            ("Feature", "@wip\nFeature", "Cart"),
            ("is <sum>", "was <sum>", "Total | 1 |, Total | 2 |"),
            ("@slow", "@quick", "Total | 2 |"),
            ("| 1   |", "| 3 |", "-Total | 1 |, +Total | 3 |"),
            ("| 2   |", "| 2 |\nstray", "the file"),
            ("Feature", "# language: fr\nFeature", "the file"),
        ];
        for (old, new, expected) in edits {
            assert_eq!(edited(CART, old, new), expected, "{new}");
        }
    }

    #[test]
    fn a_feature_in_another_language_is_one_symbol() {
        assert_eq!(edited("# language: fr\nFonctionnalité: Panier\nScénario: Un\nSoit 1\n", "1", "2"), "Panier");
    }

    #[test]
    fn any_lines_in_any_order_give_an_outline() {
        let lines = Vec::from_iter(CART.lines());
        for (from, step) in (0..lines.len()).flat_map(|from| (1..lines.len()).map(move |step| (from, step))) {
            let text = Vec::from_iter((0..40).map(|nth| lines[(from + nth * step) % lines.len()])).join("\n");
            assert!(outline(text.as_bytes()).is_well_formed(), "{text}");
        }
    }
}
