//! Only a crate with a build script is told where it is built, which `suite/recorder.rs` has to know.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
