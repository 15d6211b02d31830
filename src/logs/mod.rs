//! The text logs and state files, which are views of the event log.
