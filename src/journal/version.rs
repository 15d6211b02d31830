//! The version of the log's format.

/// The format that is written. Every earlier one is still read.
pub const VERSION: u8 = 3;
