//! Renderers. They decide nothing, and users' text stays text in each of them.

pub mod evidence;
pub mod map;
pub mod markdown;
pub mod run;
pub mod text;
pub mod watch;
