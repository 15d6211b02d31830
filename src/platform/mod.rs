//! Everything that differs between operating systems.

#![allow(unsafe_code, reason = "system calls are made here and nowhere else")]

mod awake;
mod child;
mod diagnosis;
mod disk;
mod file;
mod home;
pub mod http;
pub mod keeper;
pub mod keyring;
pub mod launch;
mod memory;
mod own_program;
mod owner;
pub mod process;
pub mod runtime;
pub mod service;
pub mod shell;
mod signal;
pub mod socket;
mod user;
mod variables;
#[cfg(windows)]
mod win32;

pub use self::awake::KeepAwake;
pub use self::child::{ChildError, ChildJob};
pub use self::diagnosis::Diagnosis;
pub use self::disk::{flush, put_in_place, rename};
pub use self::file::{
    LOW_DISK_BYTES, change_stamp, free_space, is_executable, make_link, own_output, rewrite,
    set_mode, write_atomically, write_private,
};
pub use self::home::Home;
pub use self::memory::{release_free_memory, share_memory_among_threads};
pub use self::own_program::OwnProgram;
pub use self::owner::Owner;
pub use self::runtime::{block_on, run_bounded, runtime};
pub use self::signal::{shutdown_signal, take_terminator};
pub use self::socket::post_line;
pub use self::user::is_root;
pub use self::variables::{GIT_REDIRECTIONS, for_supervisor};
