//! A seeded fuzzer for the readers of maps, shards, settings and CI logs.
//!
//! As a test it tries the first few hundred inputs of each target; `benches/fuzz` goes on for longer. Maps and
//! shards come from a real recording. They are *damaged* as a disk or a transfer would, which must never pass
//! unnoticed, and *forged* with checksums that fit, which must only do no harm.

mod driver;
mod maps;
mod mutate;
mod sample;
mod shards;
#[path = "../support/mod.rs"]
mod support;

// The binary's own renderers, which have to take whatever a damaged map gives them.
#[allow(dead_code)]
#[path = "../../src/output/map.rs"]
mod map_output;
#[allow(dead_code)]
#[path = "../../src/output/text.rs"]
mod text_output;
mod texts;
