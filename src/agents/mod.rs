//! Talks to coding agents and to the judge.

pub mod claude;
pub mod judge;
