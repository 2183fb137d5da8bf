//! What must hold for any project, tried on generated ones.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::cx::Cx;
use crate::facts::Facts;
use crate::fixture::Project;
use crate::solver::{self, Rule};
use crate::step::Steps;
use crate::suspect::Suspect;
use crate::{report, rules};

const CLASSES: usize = 4;
const METHODS: usize = 3;

/// A project, a commit after its recording, and an edit. Names start with `Kind`, `LIMIT` or `verb`.
#[derive(Clone, Debug)]
struct Story {
    /// Each class's superclass, if it is an earlier one, and the values of its constant, macro and methods.
    classes: Vec<(usize, Vec<String>)>,
    /// The methods that each case ran.
    cases: Vec<Vec<(usize, usize)>>,
    commits: Vec<Change>,
    edits: Vec<Change>,
}

/// A class, which of its values is replaced (or, past them, which statement is added), and the new value.
type Change = (usize, usize, String);

fn value() -> impl Strategy<Value = String> {
    let forms = (0..4, 0..CLASSES, 0..METHODS, 0..100);
    forms.prop_map(|(form, class, method, number)| match form {
        0 => format!("{number}"),
        1 => format!("Kind{class}::LIMIT{class}"),
        2 => format!("verb{method} + {number}"),
        _ => format!("Kind{class}.new.verb{method}"),
    })
}

fn story() -> impl Strategy<Value = Story> {
    let change = || (0..CLASSES, 0..METHODS + 5, value());
    let classes = vec((0..CLASSES, vec(value(), METHODS + 2)), CLASSES);
    (classes, vec(vec((0..CLASSES, 0..METHODS), 1..3), 6), vec(change(), 0..3), vec(change(), 1..3))
        .prop_map(|(classes, cases, commits, edits)| Story { classes, cases, commits, edits })
}

impl Story {
    /// `spell` rewrites all source and names, and `more` adds files and hits.
    fn told(&self, spell: impl Fn(&str) -> String, more: (&str, &str)) -> Project {
        let mut text = String::new();
        for (number, (parent, values)) in self.classes.iter().enumerate() {
            let parent = if *parent < number { format!(" < Kind{parent}") } else { String::new() };
            let method = |at: usize| format!("def verb{at}\n[{}, {}].sum\nend\n", values[at], 100 + at);
            let body = (0..METHODS).map(method).collect::<String>()
                + &format!("LIMIT{number} = [{}, 103].sum\noption [{}, 104].sum\n", values[3], values[4]);
            text += &format!("--- lib/file{number}.rb\n{}", spell(&format!("class Kind{number}{parent}\n{body}end\n")));
        }
        text += &format!("{}\n--- recorded\n{}\n", more.0, more.1);
        for (number, ran) in self.cases.iter().enumerate() {
            let hits: Vec<_> = ran.iter().map(|(class, method)| format!("Kind{class}#verb{method}")).collect();
            text += &format!("case{number} -> {}\n", spell(&hits.join("|")));
        }
        let apply = |project: Project, (class, at, value): &Change| {
            let (old, new) = match at.checked_sub(METHODS + 2) {
                None => (format!("{}]", 100 + at), format!("{value}, {}]", 100 + at)),
                Some(0) => ("option".to_owned(), format!("def verb9\n{value}\nend\noption")),
                Some(1) => ("option".to_owned(), format!("LIMIT9 = {value}\noption")),
                Some(_) => ("option".to_owned(), format!("feature {value}\noption")),
            };
            project.edit(&format!("lib/file{class}.rb"), &old, &spell(&new))
        };
        let committed = self.commits.iter().fold(Project::new(&text), apply).commit();
        self.edits.iter().fold(committed, apply)
    }

    fn plain(&self) -> Project {
        self.told(str::to_owned, ("", ""))
    }
}

fn keeps_all(before: &Project, after: &Project) -> Result<(), TestCaseError> {
    let (before, after) = (before.selected(), after.selected());
    let kept: BTreeSet<&str> = after.split(' ').chain([""]).collect();
    prop_assert!(after == "everything" || before.split(' ').all(|it| kept.contains(it)), "{before} became {after}");
    Ok(())
}

fn all_rules_backwards(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    rules::ALL.iter().for_each(|rule| rule(cx, suspect, out));
    out.0.reverse();
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn comments_and_layout_change_nothing(story in story()) {
        let commented = |text: &str| text.replace('\n', " # verb0 Kind1 LIMIT2\n# def verb1\n").replace(", ", " ,\t");
        prop_assert_eq!(story.plain().selected(), story.told(commented, ("", "")).selected());
    }

    #[test]
    fn a_consistent_rename_changes_nothing(story in story()) {
        let renamed = |text: &str| text.replace("Kind", "Zone").replace("LIMIT", "CAP").replace("verb", "act");
        prop_assert_eq!(story.plain().selected(), story.told(renamed, ("", "")).selected());
    }

    #[test]
    fn unrelated_namesakes_never_remove_a_test(story in story(), count in 1..12) {
        let methods: String = (0..METHODS).chain([9]).map(|at| format!("def verb{at} = 0\n")).collect();
        let class = |number| format!("--- lib/other{number}.rb\nclass Other{number}\nLIMIT0 = 0\n{methods}end\n");
        keeps_all(&story.plain(), &story.told(str::to_owned, (&(0..count).map(class).collect::<String>(), "")))?;
    }

    #[test]
    fn recording_more_never_selects_fewer(story in story(), case in 0..8, class in 0..CLASSES, method in 0..METHODS) {
        let more = format!("case{case} -> Kind{class}#verb{method}");
        keeps_all(&story.plain(), &story.told(str::to_owned, ("", &more)))?;
    }

    #[test]
    fn the_order_of_files_rules_and_steps_changes_nothing(story in story(), turn in any::<Index>()) {
        let mut turned: Vec<Rule> = rules::ALL.iter().rev().copied().collect();
        turned.rotate_left(turn.index(rules::ALL.len()));
        for rules in [&turned[..], &[all_rules_backwards]] {
            let found = story.plain().ask(|map, mut question| {
                question.sources.reverse();
                Facts::consult(map, |facts| {
                    let cx = Cx::new(facts, &question);
                    report::findings(&cx, &solver::solve(&cx, rules))
                })
            });
            prop_assert_eq!(found.unwrap(), story.plain().findings());
        }
    }
}
