//! The five actors. They route messages and own timers; the model decides.

mod books;
pub mod decider;
mod detector;
mod executor;
mod health;
mod note;
mod outbox;
mod project;
mod serve;
mod shared;
mod supervisor;

pub use books::Books;
pub use serve::serve;
