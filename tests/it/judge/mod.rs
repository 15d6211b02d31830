//! The decider: the judge's two routes, its limits, and whole runs that meet it.

mod answers;
mod bench;
mod claude_route;
mod failures;
mod limits;
mod runs;
mod service;
