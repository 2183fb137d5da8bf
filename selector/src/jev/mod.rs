//! Optional re-ranking by TypeSafe's classifier.

use crate::change::Change;
use crate::evidence::Findings;
use crate::{Request, Result, Selection, Selector};

pub fn rerank(_: &Selector, _: &Change, _: &Findings, _: &Request, _: &mut Selection) -> Result<()> {
    Ok(())
}
