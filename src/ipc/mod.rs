//! The protocol between commands, hooks and the supervisor.
