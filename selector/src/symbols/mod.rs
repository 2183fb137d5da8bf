//! Outlines, and the full names in them.

pub mod cases;
pub mod names;

pub use impact_model::reference;
pub use impact_syntax::ruby::outline_after_edit;
pub use impact_syntax::{diff, lines, outline, ruby, yaml};
