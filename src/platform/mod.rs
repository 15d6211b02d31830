//! Everything that differs between operating systems, and the running of other programs.

#![allow(unsafe_code, reason = "system calls are made here and nowhere else")]

mod awake;
mod check_mark;
mod child;
pub mod confinement;
pub(crate) mod copying;
mod file;
mod home;
pub mod http;
pub mod keeper;
pub mod keyring;
pub(crate) mod launch;
mod owner;
pub mod process;
mod runtime;
pub(crate) mod service;
pub(crate) mod shell;
mod signal;
pub(crate) mod socket;
mod stat;
mod user;
mod variables;
#[cfg(windows)]
mod win32;

pub(crate) use self::awake::KeepAwake;
pub(crate) use self::check_mark::CheckMark;
pub(crate) use self::child::{ChildError, ChildJob};
pub(crate) use self::file::{
    LOW_DISK_BYTES, flush, free_space, identity_of, is_writable, make_link, own_output,
    put_in_place, put_mode, rename, rewrite, set_mode, write_atomically, write_private,
};
pub use self::home::Home;
pub(crate) use self::launch::OwnProgram;
pub(crate) use self::owner::FileOwner;
pub use self::runtime::block_on;
pub(crate) use self::runtime::{
    release_free_memory, run_bounded, runtime, share_memory_among_threads, spawn_blocking,
};
pub(crate) use self::signal::{shutdown_signal, take_terminator};
pub(crate) use self::socket::post_line;
pub(crate) use self::stat::{FileStat, FileType, OpenFolder};
pub use self::user::is_root;
pub(crate) use self::variables::{GIT_REDIRECTIONS, for_supervisor};
