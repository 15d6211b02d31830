//! Keeps a long-lived process as small as what it holds.

/// glibc keeps the pages of a burst of work, in every thread that took part.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena itself.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// glibc reserves 64 MB of addresses for each thread that allocates, which a cap such as
/// `ulimit -v` counts as memory. Call it before any thread starts.
pub fn share_memory_among_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and only sets a limit.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 4)
    };
}
