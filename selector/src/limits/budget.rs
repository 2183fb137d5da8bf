//! `--budget`.

use std::time::Duration;

use crate::change::Change;
use crate::{Result, Selection, Selector};

pub fn parse(_: &str) -> std::result::Result<Duration, String> {
    Err("not supported yet".into())
}

pub fn apply(_: &Selector, _: &Change, _: Duration, _: &mut Selection) -> Result<()> {
    Ok(())
}
