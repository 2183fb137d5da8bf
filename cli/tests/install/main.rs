//! Installing the gem, checking an installation, the manual and its workflows.

#[path = "../support/mod.rs"]
mod support;

mod doctor;
mod gem;
mod manners;
mod manual;
mod rails_task;
mod workflows;

fn in_checkout(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}
