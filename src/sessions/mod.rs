//! Sessions of each kind, behind one trait.

pub mod tmux;
pub mod web;
