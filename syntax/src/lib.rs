//! Source text to outlines, and two outlines to their differences. This is the only crate that knows
//! tree-sitter. It knows nothing of files, git or the map, and broken source is normal input.

pub mod caches;
mod collector;
pub mod diff;
pub mod dotenv;
pub mod lines;
pub mod lockfile;
pub mod ruby;
pub mod schema;
mod template;
pub mod yaml;

use impact_model::{Outline, conventions};

pub use collector::test_ids;

/// Parses a template, the ERB in YAML or, failing those, Ruby. `text` is None for a huge or binary file.
pub fn outline(path: &str, text: Option<&[u8]>) -> Outline {
    match text {
        Some(text) if conventions::is_template(path) => template::outline(path, text),
        Some(text) if conventions::is_yaml(path) => template::outline_of_yaml(text),
        Some(text) => ruby::outline(text),
        None => Outline::opaque(),
    }
}

/// Raise it when the same text comes to give other symbols or hashes. A map of another is then recorded anew.
pub const EXTRACTOR: u32 = 1;
