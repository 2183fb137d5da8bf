//! The one place that runs tree-sitter.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, Parser, Tree};

/// Code nested deeper than this is not looked into.
pub const DEEPEST: u32 = 300;

/// None if it takes longer than `limit`, as error recovery can on text that is not Ruby.
pub fn parse(source: &[u8], limit: Duration) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_ruby::LANGUAGE.into()).ok()?;
    let started = Instant::now();
    let mut in_time =
        |_: &_| if started.elapsed() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let mut read = |offset: usize, _| source.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut in_time)))
}

/// None unless all of the source is understood.
pub fn parse_whole(source: &[u8]) -> Option<Tree> {
    parse(source, Duration::from_secs(10)).filter(|tree| !tree.root_node().has_error())
}
