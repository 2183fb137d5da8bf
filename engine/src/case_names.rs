//! The names that runners give to test cases, worked out from their source.

use impact_model::conventions::{self, is_case, is_group};
use impact_model::{Argument, CaseId, Framework, Outline, SymbolKind};

use crate::view::Code;

/// The name that a case has in this version of its file, where the source alone decides it.
pub fn of(case: Code<'_>) -> Option<String> {
    let symbol = case.symbol();
    let mut around: Vec<Code<'_>> = case.ancestors().filter(|outer| outer.kind() != SymbolKind::Branch).collect();
    around.pop();
    if conventions::is_feature(case.path()) {
        return Some(format!("{}: {}", around.last()?.symbol().literal()?, symbol.literal()?));
    }
    if framework(case) == Framework::TestUnit {
        return in_test_unit(case, &around);
    }
    let in_class = around.first().filter(|parent| parent.kind() == SymbolKind::Class).and_then(|it| it.defined());
    match (symbol.kind, in_class) {
        (SymbolKind::Method, Some(class)) => return Some(format!("{class}#{}", symbol.name)),
        (_, Some(class)) if !conventions::is_numbered(symbol) => {
            let method = format!("test_{}", symbol.literal()?);
            return Some(format!(
                "{class}#{}",
                method.split(char::is_whitespace).fold(String::new(), join_with_underscore)
            ));
        }
        _ => {}
    }
    let (groups, outside) = around.split_at(around.iter().take_while(|outer| is_group(outer.symbol())).count());
    let is_plain = !groups.is_empty() && outside.iter().all(|outer| outer.kind() == SymbolKind::Class);
    let description = symbol.literal().filter(|_| is_plain && !conventions::is_named_by_a_gem(symbol))?;

    // Each part, with whether it is a class or module.
    let mut parts: Vec<(String, bool)> = Vec::new();
    for group in groups.iter().rev() {
        for (position, argument) in group.symbol().arguments.iter().enumerate() {
            match argument {
                Argument::Text(text) => parts.push((text.clone(), false)),
                Argument::Symbol(name) if position == 0 => parts.push((name.clone(), false)),
                Argument::Constant(written) => {
                    let as_written = || outside.is_empty().then(|| written.trim_start_matches("::").to_owned());
                    parts.push((group.resolve(written).or_else(as_written)?, true));
                }
                Argument::Computed if position == 0 => return None,
                Argument::Symbol(_) | Argument::Computed => break,
            }
        }
    }
    match framework(case) {
        Framework::Rspec => Some(rspec_description(parts, description)),
        _ => position_in_spec(case.view.outline, case.index).map(|position| {
            let path: Vec<String> = parts.into_iter().map(|(part, _)| part).collect();
            format!("{}#test_{position:04}_{description}", path.join("::"))
        }),
    }
}

/// `around` is what holds the case, innermost first. Rows of data add labels that the source does not decide.
fn in_test_unit(case: Code<'_>, around: &[Code<'_>]) -> Option<String> {
    let (symbol, is_nested) = (case.symbol(), |it: &&Code<'_>| it.symbol().name == conventions::SUB_TEST_CASE);
    let (nested, outside) = around.split_at(around.iter().take_while(is_nested).count());
    let class = outside.first().filter(|it| it.kind() == SymbolKind::Class)?;
    if class.inwards().any(|it| it.symbol().name.split('_').next() == Some(conventions::TEST_DATA)) {
        return None;
    }
    let names = std::iter::once(class.defined()).chain(nested.iter().rev().map(|it| it.symbol().literal()));
    let class = names.collect::<Option<Vec<_>>>()?.join("::");
    match symbol.kind {
        SymbolKind::Method => Some(format!("{class}#{}", symbol.name)),
        _ => Some(format!("{class}#test: {}", symbol.literal().filter(|_| !conventions::is_numbered(symbol))?)),
    }
}

/// That of the file's recorded cases or else, since Minitest has specs too, that of the suite's.
fn framework(case: Code<'_>) -> Framework {
    let facts = case.view.facts;
    let may_be_spec = conventions::framework_by_name(case.path()) != Some(Framework::Minitest);
    let of = |number| facts.case(CaseId(number)).framework;
    let first = || (0..facts.case_count() as u32).map(of).find(|it| *it != Framework::Cucumber);
    let of_suite = || first().filter(|it| may_be_spec || *it != Framework::Rspec);
    case.view.cases().min().map(of).or_else(of_suite).unwrap_or_default()
}

fn join_with_underscore(joined: String, word: &str) -> String {
    match (joined.is_empty(), word.is_empty()) {
        (true, _) => word.to_owned(),
        (false, true) => joined,
        (false, false) => format!("{joined}_{word}"),
    }
}

fn rspec_description(parts: Vec<(String, bool)>, own: &str) -> String {
    let mut description = String::new();
    let mut follows_module = false;
    for (part, is_module) in parts.into_iter().chain([(own.to_owned(), false)]) {
        let is_method = part.starts_with(['#', '.']) || part.starts_with("::");
        if !(description.is_empty() || (follows_module && is_method)) {
            description.push(' ');
        }
        description.push_str(&part);
        follows_module = is_module;
    }
    description
}

/// Minitest::Spec numbers each `it` of a block; a loop or a condition before it hides the count.
fn position_in_spec(outline: &Outline, index: usize) -> Option<usize> {
    let parent = outline.symbols[index].parent as usize;
    let is_own =
        |earlier: &usize| outline.ancestors(*earlier).find(|outer| is_group(&outline.symbols[*outer])) == Some(parent);
    let cases: Vec<usize> =
        (parent + 1..=index).filter(|earlier| is_case(&outline.symbols[*earlier]) && is_own(earlier)).collect();
    (is_group(&outline.symbols[parent]) && cases.iter().all(|case| outline.symbols[*case].parent as usize == parent))
        .then_some(cases.len())
}
