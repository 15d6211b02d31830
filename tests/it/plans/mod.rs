//! Plans: how they are read, how they are worked through, and what a session may do to them.

#[cfg(unix)]
mod edits;
#[cfg(unix)]
mod night;
mod reading;
#[cfg(unix)]
mod runs;
