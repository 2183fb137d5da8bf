//! What `impact run` has learnt in this checkout.

use crate::change::Change;
use crate::evidence::Findings;
use crate::{Result, Selection, Selector};

pub fn add_findings(_: &Selector, _: &Change, _: &mut Findings) -> Result<()> {
    Ok(())
}

pub fn annotate(_: &Selector, _: &mut Selection) -> Result<()> {
    Ok(())
}
