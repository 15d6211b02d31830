//! Keeps a long-lived process as small as what it holds.

/// glibc keeps the pages of a burst of work, in every thread that took part.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena itself.
    unsafe {
        libc::malloc_trim(0)
    };
}
