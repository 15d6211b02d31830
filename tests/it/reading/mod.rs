//! Reading sessions, typing into them, and recovering from their stops.

mod explain;
#[cfg(unix)]
mod typing;
