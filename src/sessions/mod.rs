//! Sessions of each kind, behind one trait.

pub mod web;
