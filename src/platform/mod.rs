//! Everything that differs between operating systems.

mod home;

pub use home::Home;
