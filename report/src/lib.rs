//! Whole-suite coverage, and a report of a change for its reviewer.
//!
//! Both rest on `lines`: which tests run each line of the present files, from the map and from what runs have left.
//! This crate runs no test, knows no more than the public API of the selector and of `impact-run`, and prints nothing.

pub mod coverage;
pub mod html;
mod lines;
pub mod review;
