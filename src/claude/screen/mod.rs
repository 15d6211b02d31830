//! Reads a captured terminal screen.
