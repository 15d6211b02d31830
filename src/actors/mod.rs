//! The five actors.
