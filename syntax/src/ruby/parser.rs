//! The one place that runs tree-sitter.

use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
pub use tree_sitter::{Allocator, set_allocator};
use tree_sitter::{Language, Node, ParseOptions, Parser, Tree};

/// Code nested deeper than this is not looked into.
pub const DEEPEST: u32 = 300;

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| tree_sitter_ruby::LANGUAGE.into());

/// As `Node::kind`, which measures and checks the name anew each time.
pub fn kind<'tree>(node: Node<'tree>) -> &'tree str {
    static KINDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
        (0..LANGUAGE.node_kind_count() as u16).map(|id| LANGUAGE.node_kind_for_id(id).unwrap_or_default()).collect()
    });
    KINDS.get(usize::from(node.kind_id())).copied().unwrap_or_else(|| node.kind())
}

/// As `Node::child_by_field_name`, which compares the name with every field's in turn.
pub fn field<'tree>(node: Node<'tree>, name: &str) -> Option<Node<'tree>> {
    static FIELDS: LazyLock<FxHashMap<&str, u16>> = LazyLock::new(|| {
        (1..=LANGUAGE.field_count() as u16).filter_map(|id| Some((LANGUAGE.field_name_for_id(id)?, id))).collect()
    });
    node.child_by_field_id(*FIELDS.get(name)?)
}

/// None if it takes longer than `limit`, as error recovery can on text that is not Ruby.
pub fn parse(source: &[u8], limit: Duration) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&LANGUAGE).ok()?;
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

pub fn parses(source: &[u8]) -> bool {
    parse_whole(source).is_some()
}
