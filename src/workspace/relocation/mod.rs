//! What a scratch copy and a worktree both need, to stand in for the person's checkout: their files
//! are copied, and the paths that lead to their folders are made to lead to the new ones.

pub mod kinds;
pub mod redirection;
pub mod transfer;
