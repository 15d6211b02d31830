//! Tests of looping.
