//! Tests of gauntlet.
