//! What a person is told, and when.
