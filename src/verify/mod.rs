//! Runs the check that proves the work.
