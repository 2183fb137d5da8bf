//! Finds redundant tests.
