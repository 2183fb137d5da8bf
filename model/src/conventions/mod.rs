//! What paths and names mean in Ruby, Rails and gems. Every convention is here, and each applies at any
//! depth, so that engines, packs and plugins follow it too.

mod caches;
mod cucumber;
mod folders;
mod frameworks;
mod gems;
mod paths;
mod rails;
mod routes;
mod ruby;
mod subjects;
mod variables;

pub use caches::*;
pub use cucumber::*;
pub use frameworks::*;
pub use gems::*;
pub use paths::*;
pub use rails::*;
pub use routes::*;
pub use ruby::*;
pub use subjects::*;
pub use variables::*;
