//! git and GitHub.
