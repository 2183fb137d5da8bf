//! Source text to outlines, and two outlines to their differences. This is the only crate that knows
//! tree-sitter. It knows nothing of files, git or the map, and broken source is normal input.

pub mod caches;
mod collector;
pub mod diff;
pub mod dotenv;
pub mod erb;
pub mod gherkin;
pub mod lines;
pub mod lockfile;
pub mod ruby;
pub mod schema;
mod template;
pub mod yaml;

use impact_model::{Outline, conventions};

pub use collector::test_ids;

/// Parses a template, a feature, the ERB in YAML or, failing those, Ruby. `text` is None for a huge or binary file.
pub fn outline(path: &str, text: Option<&[u8]>) -> Outline {
    match text {
        Some(text) if conventions::is_template(path) => template::outline(path, text),
        Some(text) if conventions::is_yaml(path) => template::outline_of_yaml(text),
        Some(text) if conventions::is_feature(path) => gherkin::outline(text),
        Some(text) => ruby::outline(text),
        None => Outline::opaque(),
    }
}

/// As [`outline`], given that of another version. Ruby is parsed only around the edit.
pub fn outline_after_edit(path: &str, known: &Outline, known_text: &[u8], text: &[u8]) -> Outline {
    if conventions::is_feature(path) {
        gherkin::outline(text)
    } else {
        ruby::outline_after_edit(known, known_text, text)
    }
}

/// Raise it when the same text comes to give other symbols or hashes. A map of another is then recorded anew.
pub const EXTRACTOR: u32 = 1;
