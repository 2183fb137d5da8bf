//! Proves the selection on history and injected faults.
