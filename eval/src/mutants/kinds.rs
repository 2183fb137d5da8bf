//! The kinds of fault, and the places in one file where each can go.

use impact_selector::{conventions, text};
pub use impact_syntax::ruby::mutations::Site;
use impact_syntax::ruby::mutations::{self, site};

use crate::faults::{Failures, Fault};

/// The first kinds are in code that runs; the others are what no executed line shows.
pub const KINDS: [&str; 12] = [
    "comparison",
    "arithmetic",
    "logic",
    "condition",
    "boolean",
    "number",
    "string",
    "statement",
    "constant",
    "declaration",
    "template",
    "data",
];

pub fn fault(site: &Site, path: &str, source: &str) -> Fault {
    let line_start = source[..site.bytes.start].rfind('\n').map_or(0, |at| at + 1);
    // A fault takes the first match on its line, so it may need the text before the place too.
    let is_first = source[line_start..].find(&source[site.bytes.clone()]) == Some(site.bytes.start - line_start);
    let start = if is_first { site.bytes.start } else { line_start };
    let line = source[..line_start].matches('\n').count() + 1;
    Fault {
        id: format!("{}-{}-{line}", site.kind, text::stem(path)),
        kind: site.kind.to_owned(),
        path: path.to_owned(),
        line,
        find: source[start..site.bytes.end].to_owned(),
        replace: format!("{}{}", &source[start..site.bytes.start], site.replacement),
        fails: Failures::new(),
    }
}

/// Whether a file of this name can have a fault of this kind.
pub fn fits(kind: &str, path: &str) -> bool {
    match kind {
        "template" => text::extension(path) == "erb",
        "data" => conventions::is_yaml(path),
        _ => conventions::is_ruby(path),
    }
}

pub fn sites(path: &str, source: &str) -> Vec<Site> {
    if fits("template", path) {
        source.match_indices("<%=").filter_map(|(at, tag)| site("template", at..at + tag.len(), "<%")).collect()
    } else if fits("data", path) {
        yaml_sites(source)
    } else {
        mutations::sites(source)
    }
}

/// The first letter of each value that is plain or quoted text.
fn yaml_sites(source: &str) -> Vec<Site> {
    let (mut sites, mut end) = (Vec::new(), 0);
    for line in source.split_inclusive('\n') {
        end += line.len();
        let Some((_, value)) = line.split_once(": ").filter(|(key, _)| !key.contains('#')) else { continue };
        let value = value.trim_start_matches([' ', '"', '\'']);
        let at = end - value.len();
        sites.extend(value.starts_with(char::is_alphabetic).then(|| site("data", at..at, "X")).flatten());
    }
    sites
}
