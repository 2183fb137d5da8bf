//! Runs the selected tests and judges their failures.
