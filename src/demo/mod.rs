//! A night's work in a few seconds: the real supervisor, watching a scripted agent.

pub mod agent;
