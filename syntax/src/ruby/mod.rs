//! Ruby source, which has LF line ends here.

pub mod branches;
pub mod definitions;
pub(crate) mod endless;
mod meaning;
pub mod mutations;
mod nodes;
mod outline;
pub(crate) mod parser;
pub mod parting;
mod places;
mod reuse;
mod shortcut;
mod tokens;
pub mod values;

pub use outline::outline;
pub use parser::{Allocator, parses, set_allocator};
pub use shortcut::outline_after_edit;
