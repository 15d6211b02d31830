//! Reads the reset time from a usage-limit message.
