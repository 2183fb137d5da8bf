//! Test cases as their source shows them.

use impact_map_format::{Argument, Framework, Outline, SymbolKind};

use super::names::{Names, Namespace};
use crate::Result;
pub use crate::conventions::{is_case, is_group, is_named_by_its_body};

/// The name that the runner will give a case, where the source alone decides it.
pub fn name(
    outline: &Outline,
    names: &Names,
    index: usize,
    framework: Framework,
    namespace: &impl Namespace,
) -> Result<Option<String>> {
    let symbol = &outline.symbols[index];
    let mut around: Vec<usize> =
        outline.ancestors(index).filter(|outer| outline.symbols[*outer].kind != SymbolKind::Branch).collect();
    around.pop();
    let in_class = around
        .first()
        .and_then(|parent| names.defined(*parent).filter(|_| outline.symbols[*parent].kind == SymbolKind::Class));
    let description = symbol.arguments.first().and_then(Argument::literal);
    match (symbol.kind, in_class) {
        (SymbolKind::Method, Some(class)) => return Ok(Some(format!("{class}#{}", symbol.name))),
        (_, Some(class)) if symbol.name == "test" => {
            let underscored = |text: &str| {
                format!("test_{text}").split(char::is_whitespace).fold(String::new(), join_with_underscore)
            };
            return Ok(description.map(|text| format!("{class}#{}", underscored(text))));
        }
        _ => {}
    }
    let groups = around.iter().take_while(|outer| is_group(&outline.symbols[**outer])).count();
    let outside = &around[groups..];
    let is_plain = groups > 0 && outside.iter().all(|outer| outline.symbols[*outer].kind == SymbolKind::Class);
    let Some(description) =
        description.filter(|_| is_plain && !matches!(symbol.name.as_str(), "its" | "should" | "test"))
    else {
        return Ok(None);
    };

    // Each part, with whether it is a class or module.
    let mut parts: Vec<(String, bool)> = Vec::new();
    for group in around[..groups].iter().rev() {
        for (position, argument) in outline.symbols[*group].arguments.iter().enumerate() {
            match argument {
                Argument::Text(text) => parts.push((text.clone(), false)),
                Argument::Symbol(name) if position == 0 => parts.push((name.clone(), false)),
                Argument::Constant(written) => {
                    let full = namespace.resolve(written, &names.nesting(outline, *group))?.whole();
                    let Some(full) =
                        full.or_else(|| outside.is_empty().then(|| written.trim_start_matches("::").to_owned()))
                    else {
                        return Ok(None);
                    };
                    parts.push((full, true));
                }
                Argument::Computed if position == 0 => return Ok(None),
                Argument::Symbol(_) | Argument::Computed => break,
            }
        }
    }
    Ok(match framework {
        Framework::Rspec => Some(rspec_description(parts, description)),
        Framework::Minitest => position_in_spec(outline, index).map(|position| {
            let path: Vec<String> = parts.into_iter().map(|(part, _)| part).collect();
            format!("{}#test_{position:04}_{description}", path.join("::"))
        }),
    })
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
