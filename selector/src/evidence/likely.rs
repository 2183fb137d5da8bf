//! Tests that the change is likely to concern, though nothing shows that it can break them.

use super::Walk;
use crate::Result;

impl Walk<'_> {
    pub fn add_likely_tests(&mut self) -> Result<()> {
        Ok(())
    }
}
