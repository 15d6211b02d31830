//! From a plan to commits and pull requests.

mod checkouts;
mod ci;
mod commits;
mod driver;
pub mod github;
mod merges;
mod pull_requests;
mod pushes;
#[cfg(unix)]
mod supervised;
#[cfg(unix)]
mod three_phases;
#[cfg(unix)]
mod tripwire;
