//! The sets of a file's lines, which neighbours share.

use std::sync::Arc;

use crate::{NodeSet, Result};

/// Makes the set of each line anew, once for neighbours that have the same.
pub(crate) fn map_lines<Old: PartialEq>(
    lines: impl IntoIterator<Item = (u32, Old)>,
    make: impl Fn(&Old) -> Result<NodeSet>,
) -> Result<Vec<(u32, Arc<NodeSet>)>> {
    let mut last: Option<(Old, Arc<NodeSet>)> = None;
    let of_line = |(line, old)| {
        let new = last.take().filter(|(it, _)| *it == old).map_or_else(|| make(&old).map(Arc::new), |it| Ok(it.1))?;
        Ok((line, Arc::clone(&last.insert((old, new)).1)))
    };
    lines.into_iter().map(of_line).collect()
}
