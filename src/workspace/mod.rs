//! Reads, keeps and moves the work's files.

pub mod checkpoints;
pub mod repo;
pub mod scanning;
pub mod task_jobs;
