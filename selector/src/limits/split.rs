//! `--split`.

use crate::change::Change;
use crate::{Result, Selection, Selector};

#[derive(Clone, Copy, Debug)]
pub struct Part {}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Plan {}

pub fn parse(_: &str) -> std::result::Result<Part, String> {
    Err("not supported yet".into())
}

pub fn apply(_: &Selector, _: &Change, _: Part, _: &mut Selection) -> Result<()> {
    Ok(())
}
