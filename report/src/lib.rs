//! Whole-suite coverage, and a report of a change for its reviewer.
