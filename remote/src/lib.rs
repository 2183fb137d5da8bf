//! Ships maps between machines.
