//! Proves the selection on history and injected faults.
//!
//! A [`Trial`] is a change with the tests that should be selected for it. [`history`], [`labelled`],
//! [`faults`] and [`reverts`] make trials, and [`evaluate`] scores them. [`ci`] and [`mutants`] write files of them.
//! This crate knows only the selector's public interface, and never writes to the working tree.

mod baselines;
mod breakdown;
pub mod ci;
mod entries;
pub mod faults;
pub mod history;
pub mod labelled;
pub mod mutants;
mod namesakes;
mod report;
pub mod reverts;
mod score;
mod scratch;
mod table;
mod trial;

pub use report::{Options, Report, evaluate};
pub use trial::{Skipped, Trial, Trials};
