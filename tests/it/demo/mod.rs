//! `demo`, and the scripted agent behind it.

mod agent;
